"""Highlighting for Pygments, which finds this as `bayes`."""

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_CLAUSE = r"(?:^|(?<=;))([^\S\n]*)"  # where one starts


class BayesLexer(RegexLexer):
    name = "bayesdsl"
    aliases = ["bayes", "bayesdsl"]  # noqa: RUF012
    filenames = ["*.bayes"]  # noqa: RUF012

    tokens = {  # noqa: RUF012
        "root": [
            (r"#.*", Comment.Single),
            (rf"{_CLAUSE}(test\b(?![^\S\n]*[~=])|(?:prior|printed)(?=\s*:))", bygroups(Whitespace, Keyword)),
            (rf"{_CLAUSE}(\w[\w.]*)(?=\s*:)", bygroups(Whitespace, Name.Label)),
            (rf"{_CLAUSE}({_NAME})(?=\s*(?:=(?!=)|<-))", bygroups(Whitespace, Name.Attribute)),
            (r"(vs\.?|versus)(\s+)(\w[\w.]*)(?=\s*:)", bygroups(Keyword, Whitespace, Name.Label)),
            (r'"(?:[^"\\\n]|\\.)*"|\'[^\'\n]*\'|“[^”\n]*”', String),
            (r"`(?:[^`\\\n]|\\.)+`", Name),
            (r"(?:TRUE|FALSE|NA|Inf|otherwise|unconstrained)\b(?!\.)", Keyword.Constant),
            (rf"{_NAME}(?=\()", Name.Function),
            (_NAME, Name),
            (r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", Number),
            (r"%\w*/?%|[-+*/^~=!<>&|:≠≤≥−×]+", Operator),
            (r"[()\[\],;]", Punctuation),
            (r"\n|[^\S\n]+", Whitespace),
            (r".", Text),
        ]
    }
