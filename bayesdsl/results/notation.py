"""Hypotheses and priors as tokens, so that each output can set them in its own way."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Verbatim:
    """The user's own text (a column, a level), never to be read as a symbol or as markup."""

    text: str


Notation: TypeAlias = tuple[str | float | Verbatim, ...]
"""Tokens of the spec language and numbers: `("delta", "~", "cauchy", "(", 0.0, ",", 0.707, ")")`."""

_SPACED = {"=", "!=", "<", "<=", ">", ">=", "~", "&", "|", "+", "-", "*", "/"}


def applied(function: str, *arguments: str | float | Verbatim) -> Notation:
    """`function(a, b)`."""
    separated = [token for argument in arguments for token in (",", argument)]
    return (function, "(", *separated[1:], ")")


def spec_text(notation: Notation) -> str:
    """The notation as it would be typed in a spec."""
    return "".join(map(_typed, notation)).strip()


def _typed(token: str | float | Verbatim) -> str:
    if isinstance(token, Verbatim):
        return token.text
    if isinstance(token, str):
        return f" {token} " if token in _SPACED else ", " if token == "," else token
    return f"{token:.15g}"
