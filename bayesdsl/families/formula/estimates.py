"""Tables about one sample: descriptives, posterior estimates, post hoc tests, and points for figures."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.evaluators import post_hoc as pairwise
from bayesdsl.evaluators.descriptives import by_group, overall
from bayesdsl.evaluators.linear.design import Design, Factor
from bayesdsl.interpreter.tables import joined, words

if TYPE_CHECKING:
    from bayesdsl.evaluators.linear.posterior import Posterior

POST_HOC_LEVELS = 50  # of a factor whose levels are compared in pairs
_DRAWN_CELLS = 16
_DRAWN_ROWS = 2000


def groupings(design: Design) -> list[tuple[str, ...]]:
    """The sets of fixed factors that have means to report: each factor, and each interaction of factors."""
    fixed = _factors(design, random=False)
    crossed = (term.variables for term in design.terms if fixed.keys() >= set(term.variables))
    return list(dict.fromkeys([*((name,) for name in fixed), *crossed]))


def post_hoc_factors(design: Design) -> list[str]:
    """With two levels, the effect's own test is the pairwise one."""
    fixed = _factors(design, random=False)
    return [name for name, factor in fixed.items() if 2 < len(factor.levels) <= POST_HOC_LEVELS]


def post_hoc(design: Design, scale: float) -> Columns:
    """The units of a design with random terms are the levels of its first grouping column."""
    unit, units = next(iter(_factors(design, random=True).items()), (None, None))
    parts: list[Columns] = []
    for name, factor in _factors(design, random=False).items():
        if name not in post_hoc_factors(design):
            continue
        pairs = pairwise.pairs(design.response, factor.codes, units.codes if units else None)
        log_bf, odds = pairs.log_bf(scale), pairwise.prior_odds(len(factor.levels))
        parts.append(
            {
                "term": _filled(name, len(log_bf)),
                "first": words(factor.levels)[pairs.first],
                "second": words(factor.levels)[pairs.second],
                "paired_by": np.where(pairs.paired, _filled(unit, 1), _filled(None, 1)),
                "difference": pairs.difference,
                "t": pairs.t,
                "df": pairs.df,
                "log_bf": log_bf,
                "prior_odds": np.full(len(log_bf), odds),
                "log_posterior_odds": log_bf + np.log(odds),
            }
        )
    return joined(parts)


def descriptives(design: Design) -> Columns:
    """The response, as a whole and in each group, and then each numeric predictor."""
    numeric = {name: x for name, x in design.variables.items() if not isinstance(x, Factor)}
    parts = [_described(None, design.response)]
    for names in groupings(design):
        levels = _levels(design, names)
        n, mean, sd = by_group(design.response, _cells(design, names), len(levels))
        parts.append(_lines(":".join(names), levels, n=n, mean=mean, sd=sd))
    return joined(parts + [_described(name, x) for name, x in numeric.items()])


def coefficients(design: Design, held: Bools, posterior: "Posterior") -> Columns:
    parts = [_estimates("(Intercept)", [None], posterior.intercept())]
    random = _factors(design, random=True)
    for place, term in enumerate(design.terms):
        if held[place] and not random.keys() & term.variables:
            parts.append(_estimates(term.label, _levels(design, term.variables), posterior.effects(place)))
    return joined(parts)


def means(design: Design, posterior: "Posterior") -> Columns:
    return joined(
        [
            _estimates(":".join(names), _levels(design, names), posterior.means(names))
            for names in groupings(design)
        ]
    )


def cells(design: Design, posterior: "Posterior") -> Columns:
    """The means of the groups in the figure of the data, with a column for each factor's level."""
    names = _drawn(design)
    levels = product(*(_factors(design, random=False)[name].levels for name in names))
    labels = {
        f"level:{name}": words(each) for name, each in zip(names, zip(*levels, strict=True), strict=True)
    }
    return labels | dict(zip(("estimate", "lower", "upper"), posterior.means(names), strict=True))


def observations(design: Design) -> Columns:
    """Rows for the figures of the data: the response, its place in `cells`, and each numeric predictor."""
    rows = _thinned(design)
    numeric = {f"x:{name}": x[rows] for name, x in design.variables.items() if not isinstance(x, Factor)}
    return {"value": design.response[rows], "cell": _cells(design, _drawn(design))[rows], **numeric}


def residuals(design: Design, posterior: "Posterior") -> Columns:
    """With the normal quantile that each residual should have, on the residuals' own scale."""
    rows = _thinned(design)
    fitted = posterior.fitted(rows)
    residual = design.response[rows] - fitted
    ranks = residual.argsort(kind="stable").argsort()
    mean, sd = overall(residual)
    return {
        "fitted": fitted,
        "residual": residual,
        "expected": mean + sd * special.ndtri((ranks + 0.5) / len(rows)),
    }


def _factors(design: Design, random: bool) -> dict[str, Factor]:
    variables = design.variables.items()
    return {name: each for name, each in variables if isinstance(each, Factor) and each.random == random}


def _levels(design: Design, names: Sequence[str]) -> list[str | None]:
    """The combinations of the levels of those variables that are factors, the last varying fastest."""
    factors = [factor.levels for name in names if isinstance(factor := design.variables[name], Factor)]
    return [":".join(levels) for levels in product(*factors)] if factors else [None]


def _cells(design: Design, names: Sequence[str]) -> Ints:
    codes = np.zeros(len(design.response), np.intp)
    for factor in map(_factors(design, random=False).__getitem__, names):
        codes *= len(factor.levels)
        codes += factor.codes
    return codes


def _drawn(design: Design) -> tuple[str, ...]:
    """The first two fixed factors if their cells are few, or else the first alone."""
    fixed = _factors(design, random=False)
    names = tuple(fixed)[:2]
    return names if prod(len(fixed[name].levels) for name in names) <= _DRAWN_CELLS else names[:1]


def _thinned(design: Design) -> Ints:
    """All rows, or a fixed sample of them: a regular one could fall in step with the design."""
    n = len(design.response)
    return (
        np.arange(n) if n <= _DRAWN_ROWS else np.sort(np.random.default_rng(0).choice(n, _DRAWN_ROWS, False))
    )


def _described(term: str | None, values: Floats) -> Columns:
    mean, sd = overall(values)
    return _lines(term, [None], n=np.array([len(values)]), mean=np.array([mean]), sd=np.array([sd]))


def _estimates(term: str, levels: Sequence[str | None], found: Sequence[Floats]) -> Columns:
    estimate, lower, upper = found
    return _lines(term, levels, estimate=estimate, lower=lower, upper=upper)


def _lines(term: str | None, levels: Sequence[str | None], **columns: Array) -> Columns:
    return {"term": _filled(term, len(levels)), "level": words(levels), **columns}


def _filled(text: str | None, count: int) -> Array:
    return np.full(count, text, dtype=object)
