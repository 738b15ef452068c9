"""Tests with just two hypotheses to choose from, of which one may be written `otherwise`."""

from collections.abc import Callable

from bayesdsl.errors import SpecError
from bayesdsl.interpreter.checker import Checker
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword


def read_opposites(
    checker: Checker, pair: tuple[str, str], read: Callable[[tree.Node], str], usage: str
) -> list[str]:
    """Which of the `pair` each hypothesis claims. `read` says that of any but `otherwise`, or refuses it."""
    claims: list[str | None] = []
    for hypothesis in checker.hypotheses():
        body = hypothesis.body
        claim = None if isinstance(body, tree.Name) and keyword(body.text) == "otherwise" else read(body)
        if claim in claims or len(claims) == len(pair):
            raise SpecError("this says the same as an earlier hypothesis", body.span, usage)
        claims.append(claim)
    null, alternative = pair
    return [claim or (null if alternative in claims else alternative) for claim in claims]
