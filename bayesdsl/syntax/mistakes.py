"""Says what is wrong where the parser stopped, by recognising the mistakes that people make."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bayesdsl.errors import Span, SpecError
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_QUOTES = "\"'“”„‘’«»`"
_PIECE = re.compile(
    r"""#[^\n]*|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*'|`[^`\n]*`|[“„‘][^“”„‘’\n]*+[”“’]|\\[\\"]"""
    r"|(?:\s*+(?<!\w)vs\b\.?\s*+(?=[\w`][^\n:;]{0,80}:))|[-+*/^&][^\S\n]*\n|[()\[\];]|\n\s*+|[^\S\n]++",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w.]+|[<>=!]+|\S")
_SETTING = re.compile(r"([^\W\d][\w.]*)[^\S\n]*(?:=|<-)")
_NUMBER = r"(?<![\w.])-?\d+"

# Patterns for the clause up to the fault and from it on, then the cause and the hint.
# Groups of the two patterns, in order, fill the braces.
_MISTAKES = (
    (rf"({_NUMBER})", r",(\d{3})(?!\d)", "a number cannot contain a comma",
     "write `{0}{1}` for thousands, or `{0}.{1}` for a decimal"),
    (rf"({_NUMBER})", r",(\d+)", "a decimal is written with a point, not a comma", "write `{0}.{1}`"),
    (rf"({_NUMBER}(?:\.\d+)?) ?", "%", "a percentage is written as a proportion", "write `{0}/100`"),
    (r"", r"%>%|\|>", "steps need no pipe", "write each on a line of its own, in order"),
    (r"\|", ">", "steps need no pipe", "write each on a line of its own, in order"),
    (r"\s", r"(?:where|if)\s+\S", "rows are chosen by a step of its own",
     "write `filter(rt > 200)` on a line of its own"),
    (r"^(?:where|filter|subset|if|select)\s+", r".", "rows are chosen by `filter()`",
     "write `filter(rt > 200)`"),
    (r"\bfunction\(\w+\)\s*", r".", "a function is written with `~`, and `.x` for its column",
     "write `across(A1:A5, ~ 6 - .x)`"),
    (r"\b(\d+)", r"L\b", "a whole number needs no `L`", "write `{0}`"),
    (r"\[(?:[^\]]*[\s,=])?(\d+)", r"([^\W\d]\w*)", "a level that starts with a digit goes in quotes",
     'write `"{0}{1}"`'),
    (r"[^\W\d]\w*", r"\$([^\W\d][\w.]*)", "a column is named by itself, without its table",
     "write `{0}`; a new one is made by `mutate({0} = ...)`"),
    (r"^data\s*=.*|^cases\s*=.*", r"[^,;\n]", "a file name goes in quotes", 'write `data = "my file.csv"`'),
    (r"", r"[{}]", "braces are not needed", 'a test runs from its `test` line to the next'),
    (r"^test\s.*|^(?:title|note)\s*=.*", r"[^,;\n]", "text goes in quotes", 'write `"Some words"`'),
    (r"", r"(?:vs|versus)\b\.?\s*$", "no hypothesis follows `vs`", "write `H0: mu = 0 vs H1: mu != 0`"),
    (r"", r"(?:vs|versus)\b", "`vs` goes between hypotheses, each with a name and a colon",
     "write `H0: mu = 0 vs H1: mu != 0`"),
    (r"^(H\w{0,3})\s+", r"[^\W\d]", "a colon is missing after the hypothesis's name", "write `{0}: ...`"),
    (r"^prior\s+", r"[^\W\d]", "a colon is missing after `prior`", "write `prior: delta ~ cauchy(0, 1)`"),
    (r"^[\w.]+\s*:.*", r",?\s*([\w.]+)\s*:", "hypotheses are joined by `vs`", "write `vs {0}:`"),
    (r"", r",\s*([^\W\d][\w.]*)\s*=", "settings are separated by `;` or a line end, not a comma",
     "write `; {0} = ...`"),
    (r"^[\w.]+\s*=\s*(-?[\d.]+)", r",\s*(-?[\d.]+)", "several values go inside `c()`", "write `c({0}, {1})`"),
    (r"=\s*", r"\[", "several values go inside `c()`, not square brackets", "write `c(1, 2, 3)`"),
    (r"=", r"([<>])", "`={0}` is not a comparison", "write `{0}=`"),
    (r"^(?:sigma|σ|R)\s*(?:\^|\*\*)\s*2\s*", "=", "a setting's name has no `^`", "write `sigma2` or `R2`"),
    (r"([&|])\s*", r"[<>=≠≤≥]|!=", "each side of `{0}` must be a whole condition",
     "repeat the name before this sign"),
    (r"\(.*~", "=", "`~=` is not a comparison", "write `!=`"),
    (r"^[^=:~]+", r"(?:[<>≠≤≥]|!=)[^:;~]*~", "a condition cannot be the response",
     "make it a column first, as in `mutate(old = age > 65)`"),
    (r"^[^=:~]+", r"[<>≠≤≥]|!=", "a hypothesis needs a name", "write `H0: mu = 0 vs H1: mu != 0`"),
    (r"[\w)\"]\s+", r"([^\W\d][\w.]*)\s*=", "`;` or a line end is missing before `{0}`", None),
    (r"^([\w.]+)\s+", r"(-?[\d.]+)", "`=` is missing after `{0}`", "write `{0} = {1}`"),
    (r"\(.*[\w)\"]\s+", r"(and|or|not|in|AND|OR)\b", "`{0}` is written as a sign",
     "write `a & b`, `a | b`, `!a` or `x %in% c(...)`"),
    (r"\(.*[\w)\"]\s+", r"[\w.\"]", "a comma or an operator is missing here", None),
    (r"~.*[\w)]\s+", r"[^\W\d]", "an operator is missing here",
     "terms are joined by `+`; a column name with spaces goes in backticks"),
    (r"\(.*", ";", "values inside brackets are separated by commas, not `;`", "write `c(1.5, 2.5)`"),
)  # fmt: skip


def diagnose(text: str, position: int) -> tree.Node:
    """The clause that holds `position`, as a faulty node. A setting keeps its name."""
    clause, unclosed = next(found for found in clause_spans(text) if found[0].end >= min(position, len(text)))
    body = text[clause.start : clause.end]
    start = clause.start + len(body) - len(body.lstrip())
    if not body.strip():  # the scan and the lexer disagree; give up this character, so that parsing moves on
        start, clause = position, Span(position, position + 1)
    clause = Span(min(start, position), clause.end)
    faulty = tree.Faulty(clause, _explain(text, clause, position, unclosed))
    if setting := _SETTING.match(text, clause.start, clause.end):
        return tree.Setting(clause, tree.Name(Span(*setting.span(1)), setting[1]), faulty)
    return faulty


def comma_in_number(call: tree.Call) -> SpecError | None:
    """`c(1,5, 2,25)` and `c(1,000)` parse, but their spacing or their zeros show other numbers."""
    digits = []
    for argument in call.arguments:
        value = argument.value.operand if isinstance(argument.value, tree.Negation) else argument.value
        if not (isinstance(value, tree.Number) and value.text.isdigit()):
            return None
        digits.append(value)
    tight = [at for at, pair in enumerate(pairwise(digits)) if pair[1].span.start == pair[0].span.end + 1]
    spaced = sum(second.span.start == first.span.end + 2 for first, second in pairwise(call.arguments))
    in_pairs = (
        keyword(call.name) == "c"
        and max(2, spaced) <= len(tight) == len(digits) - 1 - spaced
        and all(later > at + 1 for at, later in pairwise(tight))
    )
    for at in tight:
        first, second = digits[at : at + 2]
        padded = [len(number.text) > 1 and number.text[0] == "0" for number in (first, second)]
        if in_pairs or padded == [False, True]:
            typed = f"{first.text},{second.text}"
            hint = "write decimals with a point and thousands with no mark, or put a space after every comma"
            return SpecError(f"`{typed}` could be one number or two", first.span.to(second.span), hint)
    return None


def clause_spans(text: str) -> Iterator[tuple[Span, int | None]]:
    """Each clause, with the position of a bracket that it never closes."""
    start, brackets = 0, list[int]()
    for piece in _PIECE.finditer(text):
        if piece[0] in "([":
            brackets.append(piece.start())
        elif piece[0] in ")]":
            brackets = brackets[:-1]
        elif piece[0][0] in ";\n" and not brackets and not piece[0].strip("; \t\n"):
            yield Span(start, piece.start()), None
            start = piece.end()
    yield Span(start, len(text)), brackets[0] if brackets else None


def _explain(text: str, clause: Span, position: int, unclosed: int | None) -> SpecError:
    before, after = text[clause.start : position], text[position : clause.end]
    word = _WORD.match(after)
    here = Span(position, position + (word.end() if word else 1))
    if after[:1] and after[0] in _QUOTES and after.partition("\n")[0].count(after[0]) % 2:
        return SpecError(
            "this quote is never closed", here, "text ends with the same quote, on the same line"
        )
    if unclosed is not None and unclosed < position:
        return SpecError("this bracket is never closed", Span(unclosed, unclosed + 1))
    for behind, ahead, cause, hint in _MISTAKES:
        first = re.search(f"(?:{behind})\\Z", before[-200:], re.IGNORECASE | re.DOTALL)
        second = first and re.match(ahead, after[:200], re.IGNORECASE)
        if first and second:
            parts = first.groups() + second.groups()
            return SpecError(cause.format(*parts), here, hint and hint.format(*parts))
    last = [*_WORD.finditer(before.partition("#")[0] if "\n" not in before else before)][-1:]
    if word is None and last:
        place = Span(clause.start + last[0].start(), clause.start + last[0].end())
        if re.match(r"[\w.)\]\"']", last[0][0]):
            hint = (
                "a clause is a setting (`n = 20`), hypotheses, a prior, a formula (`y ~ x`) or a `test` line"
            )
            return SpecError("this is not a whole clause", Span(clause.start, place.end), hint)
        return SpecError(f"something is missing after `{last[0][0]}`", place)
    if (
        word
        and word[0] in ")]"
        and before.count("(") + before.count("[") <= before.count(")") + before.count("]")
    ):
        return SpecError("this bracket was never opened", here)
    shown = word[0] if word else after[:1]
    shown = f"`{shown[:40]}`" if shown.isprintable() else f"the character U+{ord(shown[0]):04X}"
    return SpecError(
        f"{shown} cannot follow `{last[0][0][:40]}`" if last else f"a clause cannot start with {shown}", here
    )
