"""Reads `contrast = ...`: sums and multiples of `mu[...]`, of `b[...]`, or of trends."""

from collections.abc import Callable

import numpy as np

from bayesdsl import limits
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.contrast.weights import Contrast, Part
from bayesdsl.families.formula.formulas import Formulas
from bayesdsl.families.formula.means import Place, as_number, read_place, variable
from bayesdsl.interpreter.domains import REAL, single
from bayesdsl.interpreter.variables import Variable, spelling, typeable
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

TRENDS = {"linear": 1, "quadratic": 2, "cubic": 3}
_USAGE = "write means as in `mu[a] - (mu[b] + mu[c]) / 2`, a slope as `b[x]`, or a trend as `linear(dose)`"


def read_contrasts(node: tree.Node, formulas: Formulas, typed: Callable[[tree.Node], str]) -> list[Contrast]:
    """One, or those in `c(...)`, each labelled by its name there or else as it was `typed`."""
    named: list[tuple[str | None, tree.Node]] = [(None, node)]
    if tree.is_call(node, "c") and node.arguments:
        named = [(each.name, each.value) for each in node.arguments]
    if len(named) > 1 and all(_is_weight(each) for _, each in named):
        cause = "weights need the means that they belong to, so that the order of the levels cannot matter"
        raise SpecError(cause, node.span, "for weights of 1, 1 and -2, write `mu[a] + mu[b] - 2 * mu[c]`")
    if len(named) > limits.CONTRASTS:
        raise SpecError(f"a test may have {limits.CONTRASTS:,} contrasts", node.span)
    found = [
        Contrast(name or typed(each), each.span, _parts(each, formulas), _has_trend(each))
        for name, each in named
    ]
    for contrast in found:
        weights = np.array([part.weight for part in contrast.parts])
        if len({part.slope_of for part in contrast.parts}) > 1:
            cause = "a contrast takes either means, or slopes of one variable, since their units differ"
            raise SpecError(cause, contrast.span)
        if not 0 < np.abs(weights).max() < np.inf:
            raise SpecError("the weights of a contrast must be finite, and not all zero", contrast.span)
        if not contrast.slope_of and abs(weights.sum()) > 1e-9 * np.abs(weights).sum():
            cause = f"the weights of the means must add up to 0, not to {weights.sum():.6g}"
            raise SpecError(cause, contrast.span, "compare averages, as in `(mu[a] + mu[b]) / 2 - mu[c]`")
    return found


def _parts(node: tree.Node, formulas: Formulas) -> list[Part]:
    match node:
        case tree.Index(levels=(_, *_)) if keyword(node.name) == "mu":
            return [Part(1.0, read_place(node.levels, formulas))]
        case tree.Index(levels=(first, *rest)) if keyword(node.name) == "b":
            name = _variable(first, formulas)
            if formulas.predictors[name].kind != "numeric":
                raise SpecError(f"`{name}` is a factor, so it has means, but no slope", first.span, _USAGE)
            if name in (place := read_place(rest, formulas)).numbers and formulas.sharing_a_column(name):
                cause = f"`b[{name}]` is one coefficient of a curve, not its slope at a point"
                raise SpecError(cause, node.span, "compare two points, as in `mu[x = 51] - mu[x = 50]`")
            return [Part(1.0, place, name)]
        case tree.Call(arguments=(first, *rest)) if keyword(node.name) in TRENDS:
            return _trend(node, _variable(first, formulas), read_place(rest, formulas), formulas)
        case tree.Negation():
            return _times(-1, _parts(node.operand, formulas))
        case tree.Chain(operators=("+" | "-", *_)):
            signed = zip(("+", *node.operators), node.operands, strict=True)
            return [
                part
                for sign, each in signed
                for part in _times(1 if sign == "+" else -1, _parts(each, formulas))
            ]
        case tree.Chain() if set(node.operators) <= {"*", "/"}:
            factor, inner = np.float64(1), list[Part]()
            for sign, each in zip(("*", *node.operators), node.operands, strict=True):
                if _is_number(each):
                    with np.errstate(all="ignore"):
                        factor *= np.float64(single(each, REAL, "a weight")) ** (1 if sign == "*" else -1)
                elif inner and sign == "/" and formulas.response.ratio_base:
                    hint = "write `mu[a] - mu[b]`, which the answer turns into a ratio"
                    raise SpecError(
                        "these means are logs, so a difference tests their ratio", each.span, hint
                    )
                elif inner or sign == "/":
                    raise SpecError("means can only be multiplied or divided by numbers", each.span, _USAGE)
                else:
                    inner = _parts(each, formulas)
            if inner:
                return _times(float(factor), inner)
    if isinstance(node, tree.String):
        raise SpecError("a contrast is not text", node.span, "write it in the spec itself, without quotes")
    if isinstance(node, tree.Number):
        hint = "to test against a value, write `H0: contrast = 5`; " + _USAGE
        raise SpecError("a number alone is no part of a contrast", node.span, hint)
    if keyword(spelling(node)) in ("pairwise", "pairs", "tukey", "posthoc"):
        hint = "leave out `contrast`: the report then compares each pair, with corrected prior odds"
        raise SpecError("all pairs of levels are compared without being asked for", node.span, hint)
    raise SpecError(f"`{spelling(node)}` is not a mean, a slope or a trend", node.span, _USAGE)


def _is_weight(node: tree.Node) -> bool:
    return not any(
        isinstance(each, tree.Name | tree.Index | tree.Call | tree.String) for each in tree.walk(node)
    )


def _has_trend(node: tree.Node) -> bool:
    return any(isinstance(each, tree.Call) and keyword(each.name) in TRENDS for each in tree.walk(node))


def _is_number(node: tree.Node) -> bool:
    return not (_has_trend(node) or any(isinstance(each, tree.Index) for each in tree.walk(node)))


def _times(factor: float, parts: list[Part]) -> list[Part]:
    return [part._replace(weight=factor * part.weight) for part in parts]


def _variable(argument: tree.Argument, formulas: Formulas) -> str:
    if isinstance(argument.value, tree.Chain) and argument.value.operators[0] in ":*":
        hint = "write `b[x, a] - b[x, b]` for two groups, or `b[x, z = 1] - b[x, z = 0]` for a number"
        raise SpecError("an interaction is a difference between slopes", argument.span, hint)
    bare = Variable.of(argument.value).bare
    return variable(bare.node.text if isinstance(bare.node, tree.Name) else bare.name, argument, formulas)


def _trend(call: tree.Call, name: str, place: Place, formulas: Formulas) -> list[Part]:
    """An orthogonal polynomial in the levels' values, or else their ranks. Its positive weights sum to 1."""
    predictor, degree = formulas.predictors[name], TRENDS[keyword(call.name)]
    levels, column = predictor.levels, typeable(predictor.title)
    if not levels:
        hint = f"write `b[{name}]` for its slope, or `factor({name})` in the formula"
        raise SpecError(f"`{name}` is read as a number, so it has no levels", call.span, hint)
    if len(levels) <= degree:
        raise SpecError(
            f"this trend needs at least {degree + 1} levels, but `{name}` has {len(levels)}", call.span
        )
    scores = np.array([as_number(level) for level in levels])
    if not np.isfinite(scores).all() or len(set(scores)) < len(levels):
        if not predictor.ordered:
            hint = f"give the order with `mutate({column} = ordered({column}, levels = c(...)))`"
            raise SpecError(
                f"the levels of `{name}` have no order: {listing(levels, most=6)}", call.span, hint
            )
        scores = np.arange(len(levels), dtype=float)
    scores = (scores - scores.mean()) / np.ptp(scores)
    basis, triangle = np.linalg.qr(np.vander(scores, degree + 1, increasing=True))
    weights = basis[:, -1] * np.sign(triangle[-1, -1]) * 2 / np.abs(basis[:, -1]).sum()
    return [
        Part(weight, place._replace(levels={**place.levels, name: level}))
        for weight, level in zip(weights.round(14).tolist(), levels, strict=True)
    ]
