"""Spec text to clauses."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import cast

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from bayesdsl import limits
from bayesdsl.caches import cache_folder
from bayesdsl.errors import Source, Span, SpecError
from bayesdsl.syntax import tree
from bayesdsl.syntax.builder import Builder, span_of
from bayesdsl.syntax.mistakes import diagnose

MOST_SYNTAX_ERRORS = 25
_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_CONTINUING = {"PLUS", "MINUS", "TIMES", "POWER", "AND"}
_TOO_LONG = "put long columns of numbers in a file, and name it with `data` or `cases`"


class _JoinLines(PostLex):
    """Drops the line ends inside brackets and after an operator, and bounds the size and nesting."""

    always_accept = ("END",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, previous = 0, ""
        for count, token in enumerate(stream):
            kind = token.type
            if count == limits.SPEC_TOKENS:
                cause = f"a spec may hold at most {limits.SPEC_TOKENS:,} numbers, words and signs"
                raise SpecError(cause, span_of(token), _TOO_LONG)
            if kind == "END" and token[0] != ";" and (depth or previous in _CONTINUING):
                continue
            if kind in ("OPEN", "OPEN_SQUARE"):
                depth += 1
                if depth > limits.NESTING:
                    raise SpecError(f"brackets are nested more than {limits.NESTING} deep", span_of(token))
            elif kind in ("CLOSE", "CLOSE_SQUARE"):
                depth -= 1
            previous = kind
            yield token


@cache
def lark_parser() -> Lark:
    grammar = files("bayesdsl.grammar") / "bayes.lark"
    folder = cache_folder()
    return Lark(
        grammar.read_text(encoding="utf-8"),
        parser="lalr",
        postlex=_JoinLines(),
        transformer=Builder(),
        maybe_placeholders=False,
        cache=str(folder / "parser") if folder else False,
    )


def source_of(name: str, text: str) -> Source:
    """The text with one kind of line end, which is what spans count in."""
    if len(text) > limits.SPEC_CHARACTERS:
        raise SpecError(
            f"{name} has {len(text):,} characters; the limit for a spec is {limits.SPEC_CHARACTERS:,}",
            hint=_TOO_LONG,
        )
    # Lone surrogates, which a shell makes of undecodable bytes, could not be written to any output.
    return Source(name, _LINE_END.sub("\n", text).encode("utf-8", "replace").decode())


def parse(text: str) -> list[tree.Node]:
    """The clauses in order. One that cannot be parsed becomes a `Faulty` node, and parsing goes on."""
    clauses, faulty, stretches = list[tree.Node](), list[tree.Node](), [Span(0, len(text))]
    while stretches and len(faulty) < MOST_SYNTAX_ERRORS:
        start, end = stretches.pop()
        stretch = " " * start + text[start:end]  # padded, so that spans count from the start of the spec
        try:
            clauses += cast("list[tree.Node]", lark_parser().parse(stretch))
        except UnexpectedInput as failure:
            token = getattr(failure, "token", None)
            at_end = token is not None and token.type == "$END"
            clause = diagnose(stretch, end if at_end else failure.pos_in_stream or 0)
            faulty.append(clause)
            stretches += [Span(clause.span.end, end), Span(start, clause.span.start)]
    return sorted(clauses + faulty, key=lambda clause: clause.span) if faulty else clauses
