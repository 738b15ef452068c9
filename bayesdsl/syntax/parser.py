"""Spec text to clauses."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import cast

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from bayesdsl import limits
from bayesdsl.errors import Source, Span, SpecError
from bayesdsl.syntax import tree
from bayesdsl.syntax.builder import Builder, span_of
from bayesdsl.syntax.mistakes import diagnose

MOST_SYNTAX_ERRORS = 25  # each costs another pass over the text
_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_CONTINUING = {"PLUS", "MINUS", "TIMES", "POWER", "AND"}


class _JoinLines(PostLex):
    """Drops the line ends inside brackets and after an operator, and bounds the nesting."""

    always_accept = ("END",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, previous = 0, ""
        for token in stream:
            kind = token.type
            if kind == "END" and token.value != ";" and (depth or previous in _CONTINUING):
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
    text = (files("bayesdsl.grammar") / "bayes.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", postlex=_JoinLines(), transformer=Builder(), maybe_placeholders=False)


def source_of(name: str, text: str) -> Source:
    """The text with one kind of line end, which is what spans count in."""
    if len(text) > limits.SPEC_CHARACTERS:
        raise SpecError(
            f"{name} has {len(text):,} characters; the limit for a spec is {limits.SPEC_CHARACTERS:,}",
            hint="put long columns of numbers in a file, and name it with `data` or `cases`",
        )
    # Lone surrogates, which a shell makes of undecodable bytes, could not be written to any output.
    return Source(name, _LINE_END.sub("\n", text).encode("utf-8", "replace").decode())


def parse(text: str) -> list[tree.Node]:
    """The clauses in order. One that cannot be parsed becomes a `Faulty` node, and parsing goes on."""
    faulty: list[tree.Node] = []
    while len(faulty) < MOST_SYNTAX_ERRORS:
        try:
            clauses = cast("list[tree.Node]", lark_parser().parse(text))
        except UnexpectedInput as failure:
            token = getattr(failure, "token", None)
            at_end = token is not None and token.type == "$END"
            clause = diagnose(text, len(text) if at_end else failure.pos_in_stream or 0)
            faulty.append(clause)
            text = _blanked(text, clause.span)
        else:
            return sorted(clauses + faulty, key=lambda clause: clause.span) if faulty else clauses
    return faulty


def _blanked(text: str, span: Span) -> str:
    return text[: span.start] + " " * (span.end - span.start) + text[span.end :]
