"""Turns each grammar rule into its node as the parser reduces it."""

import re
import unicodedata
from dataclasses import replace
from typing import Any

from lark import Token, Transformer

from bayesdsl.errors import Span, SpecError
from bayesdsl.syntax import tree
from bayesdsl.syntax.mistakes import comma_in_number
from bayesdsl.syntax.spelling import keyword

_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "‐": "-", "‑": "-", "×": "*", "∗": "*", " ": ""}
    | {"≠": "!=", "≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">="}
)
_SYNONYMS = {"==": "=", "<>": "!=", "&&": "&", "||": "|"}
_NETWORK_PATH = re.compile(r'\\\\[^\\"]+\\[^\\"]')  # \\server\share, with no backslash doubled


def span_of(piece: Token | tree.Node) -> Span:
    return piece.span if isinstance(piece, tree.Node) else Span(piece.start_pos or 0, piece.end_pos or 0)


def _across(pieces: list[Any]) -> Span:
    return span_of(pieces[0]).to(span_of(pieces[-1]))


def _name(token: Token) -> tree.Name:
    text = token[1:-1].replace("\\`", "`") if token[0] == "`" else token.value
    return tree.Name(span_of(token), unicodedata.normalize("NFC", text))


def _operator(token: Token) -> str:
    if token.type == "POWER":
        return "^" if token.endswith(("^", "*")) else "^-"
    return _SYNONYMS.get(token.value) or token.translate(_PLAIN)


class Builder(Transformer[Token, list[tree.Node]]):
    """One method per rule of grammar/bayes.lark; each gets the pieces that the rule matched."""

    def start(self, pieces: list[Any]) -> list[tree.Node]:
        return [piece for piece in pieces if isinstance(piece, tree.Node)]

    def heading(self, pieces: list[Any]) -> tree.Node:
        return tree.Heading(_across(pieces), pieces[1] if len(pieces) > 1 else None)

    def setting(self, pieces: list[Any]) -> tree.Node:
        return tree.Setting(_across(pieces), _name(pieces[0]), pieces[2])

    def probability(self, pieces: list[Any]) -> tree.Node:
        call, _, value = pieces
        match call.arguments:
            case [tree.Argument(name=None, value=inside)] if keyword(call.name) in ("p", "pr"):
                match inside:
                    case tree.Name(text=text) | tree.Number(text=text) | tree.String(value=text):
                        return tree.Probability(_across(pieces), tree.Name(inside.span, text), value)
        hint = "a prior probability is written `P(H0) = 0.8`"
        return tree.Faulty(_across(pieces), SpecError("this cannot be given a value", call.span, hint))

    def versus(self, pieces: list[Any]) -> tree.Node:
        return tree.Versus(_across(pieces), tuple(pieces))

    def labelled(self, pieces: list[Any]) -> tree.Node:
        label = _name(pieces[0])
        # NFKC makes the subscript of H₀ an ordinary digit.
        plain = tree.Name(label.span, unicodedata.normalize("NFKC", label.text))
        return tree.Labelled(_across(pieces), plain, pieces[2])

    def chain(self, pieces: list[Any]) -> tree.Node:
        return tree.Chain(_across(pieces), tuple(pieces[::2]), tuple(map(_operator, pieces[1::2])))

    disjunction = conjunction = comparison = sum = product = special = interaction = power = chain

    def formula(self, pieces: list[Any]) -> tree.Node:
        return tree.Formula(_across(pieces), pieces[0] if len(pieces) == 3 else None, pieces[-1])

    def signed(self, pieces: list[Any]) -> tree.Node:
        operand: tree.Node = pieces[-1]
        negative = [sign.type for sign in pieces[:-1]].count("MINUS") % 2
        return tree.Negation(_across(pieces), operand) if negative else operand

    def negated(self, pieces: list[Any]) -> tree.Node:
        operand: tree.Node = pieces[-1]
        return operand if len(pieces) % 2 else tree.Not(_across(pieces), operand)

    def number(self, pieces: list[Any]) -> tree.Node:
        text = pieces[0].translate(_PLAIN)
        return tree.Number(span_of(pieces[0]), float(text), text)

    def string(self, pieces: list[Any]) -> tree.Node:
        # Only \" and \\ are escapes, so that "C:\new\table.csv" is the path that it looks like.
        text = pieces[0][1:-1]
        if not _NETWORK_PATH.match(text):
            text = re.sub(r'\\(["\\])', r"\1", text)
        return tree.String(span_of(pieces[0]), text)

    def name(self, pieces: list[Any]) -> tree.Node:
        return _name(pieces[0])

    def index(self, pieces: list[Any]) -> tree.Node:
        return tree.Index(_across(pieces), _name(pieces[0]).text, tuple(pieces[2:-1]))

    def bracketed(self, pieces: list[Any]) -> tree.Node:
        inside: tree.Node = pieces[1]
        if isinstance(inside, tree.Chain):  # so that an enclosing span ends at the bracket
            return tree.Chain(_across(pieces), inside.operands, inside.operators)
        return inside

    def magnitude(self, pieces: list[Any]) -> tree.Node:
        inside = _name(pieces[1])
        return tree.Call(_across(pieces), "abs", (tree.Argument(inside.span, None, inside),))

    def call(self, pieces: list[Any]) -> tree.Node:
        call = tree.Call(_across(pieces), _name(pieces[0]).text, tuple(pieces[2:-1]))
        if fault := comma_in_number(call):
            faulty = tree.Faulty(call.span, fault)  # the call keeps its shape, so that checking can go on
            return replace(call, arguments=tuple(replace(each, value=faulty) for each in call.arguments))
        return call

    def argument(self, pieces: list[Any]) -> tree.Node:
        return tree.Argument(_across(pieces), _name(pieces[0]).text if len(pieces) == 3 else None, pieces[-1])
