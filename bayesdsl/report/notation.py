"""The language's names, hypotheses and priors, set as mathematics."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import zip_longest

from bayesdsl.report.document import Strong, Text
from bayesdsl.report.mathematics import GREEK, Accent, Math, Node, Scripts, Symbol
from bayesdsl.report.numbers import Numbers, Numeral
from bayesdsl.results.notation import Notation, Verbatim

_OPERATORS = {"!=": "≠", "<=": "≤", ">=": "≥", "~": "∼", "-": "−", "*": "×"}
_SQUARES = {"sigma2": "sigma", "var": "sigma", "R2": "R", "chi2": "chi"}
_NAME = re.compile(r"(?P<stem>sigma2|R2|chi2|[A-Za-z]+)(?P<index>\d*)")


@lru_cache
def symbol(name: str) -> Math:
    """A name of the language as it is printed: `xbar1` has a bar and a subscript, `delta` is Greek."""
    match = _NAME.fullmatch(name)
    if not match:
        return Math(Symbol(name, "word"))
    stem = _SQUARES.get(match["stem"], match["stem"])
    if stem == "xbar":
        base: Node = Accent(Math(Symbol("x", "variable")), "bar")
    elif stem in GREEK or len(stem) == 1:
        base = Symbol(GREEK.get(stem, stem), "variable")
    elif stem == "sd":
        base = Symbol("s", "variable")
    else:
        return Math(Symbol(name, "word"))
    below = Math(Symbol(match["index"], "number")) if match["index"] else None
    above = Math(Symbol("2", "number")) if match["stem"] in _SQUARES else None
    return Math(Scripts(base, below, above) if below or above else base)


@lru_cache
def hypothesis(name: str) -> Math:
    """H with the name as its subscript, so that `over` or `none` cannot be read as part of a sentence."""
    if re.fullmatch(r"[HM]\d+", name):
        return symbol(name)
    below = name[1:].lstrip("_") if re.fullmatch(r"H(_.+|\d\w*|[A-Za-z])", name) else name
    return Math(Scripts(Symbol("H", "variable"), Math(Symbol(below, "word"))))


@lru_cache
def bayes_factor(favoured: str, other: str) -> Math:
    """BF with the subscript 10 for H1 over H0, or else with both names."""
    if re.fullmatch(r"H\d H\d", f"{favoured} {other}"):
        below = Math(Symbol(favoured[1] + other[1], "number"))
    else:
        below = Math(Symbol(f"{favoured}/{other}", "word"))
    return Math(Scripts(Symbol("BF", "word"), below))


def with_powers(text: Text) -> Text:
    """The text with 4.3e-06 as 4.3 × 10 to the power −6."""
    if isinstance(text, Numeral) and "e" in text.lower():
        mantissa, _, exponent = text.lower().partition("e")
        power = Math(Symbol(str(int(exponent)).replace("-", "−"), "number"))
        return [mantissa, "\u00a0×\u00a0", Math(Scripts(Symbol("10", "number"), None, power))]
    if isinstance(text, Strong):
        return Strong(with_powers(text.text))
    return [with_powers(part) for part in text] if isinstance(text, list) else text


def typeset(notation: Notation, numbers: Numbers, entries: Mapping[str, str]) -> Math:
    """Words such as `cauchy` and `otherwise` are the catalogue's entries `notation.<word>`."""
    nodes: list[Node] = []
    subscripted: list[int] = []  # where each open `[` began
    for token, following in zip_longest(notation, notation[1:]):
        if isinstance(token, Verbatim):
            nodes.append(Symbol(token.text, "word"))
        elif not isinstance(token, str):
            nodes.append(Symbol(numbers.exact(token), "number"))
        elif token == "[" and nodes:
            subscripted.append(len(nodes))
        elif token == "]" and subscripted:
            start = subscripted.pop()
            nodes[start - 1 :] = [Scripts(nodes[start - 1], Math(*nodes[start:]))]
        elif token == "beta" and following == "(":  # the distribution, not the slope
            nodes.append(Symbol(entries["notation.beta_distribution"], "word"))
        elif word := entries.get(f"notation.{token}"):
            nodes.append(Symbol(word, "operator" if token == "," else "word"))
        elif token.startswith("prior_"):  # an argument that differs from row to row
            name = token.removeprefix("prior_")
            word = entries.get(f"notation.argument.{name}")
            nodes.extend([Symbol(word, "word")] if word else symbol(name).nodes)
        elif token[:1].isalpha():
            nodes.extend(symbol(token).nodes)
        else:
            nodes.append(Symbol(_OPERATORS.get(token, token), "operator"))
    return Math(*nodes)
