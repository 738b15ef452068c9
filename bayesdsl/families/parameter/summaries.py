"""Reduces a sample to the settings that a user could have typed, so that raw data and summaries agree."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.concordance import running_tau_b, tau_b
from bayesdsl.evaluators.moments import Grouped, Moments, Running, Tally, Whole, pairwise
from bayesdsl.families.parameter.family import Measure, Shape

if TYPE_CHECKING:
    from bayesdsl.families.parameter.samples import Sample

_EPSILON = float(np.finfo(float).eps)
_NAMES: dict[Measure, tuple[str, ...]] = {
    "moments": ("xbar", "sd", "n"),
    "successes": ("successes", "n"),
    "counts": ("count", "exposure"),
    "pearson": ("r", "n"),
    "kendall": ("r", "n", "se"),
}


def supplied(shape: Shape, measure: Measure) -> tuple[str, ...]:
    """The settings that raw data of this kind stand in for."""
    return tuple(
        f"{name}{side}" for side in (("1", "2") if shape == "groups" else ("",)) for name in _NAMES[measure]
    )


def summarise(sample: "Sample", shape: Shape, measure: Measure, running: bool = False) -> dict[str, Floats]:
    """One value for each `by` group, or with `running` one after each observation."""
    sides = 1 if sample.level is None else 2
    tally: Tally
    if sample.group is None or running:
        tally = (Running if running else Whole)(len(sample.values), sample.level, sides)
    else:
        tally = Grouped(sample.level, sides, sample.group, sample.groups)
    with np.errstate(all="ignore"):  # an empty or constant group gives NaN, which the family's checks explain
        columns = _reduced(sample, measure, tally, running)
    flat = [column[side] for side in range(sides) for column in columns]
    return dict(zip(supplied(shape, measure), flat, strict=True))


def _reduced(sample: "Sample", measure: Measure, tally: Tally, running: bool) -> tuple[Floats, ...]:
    x, n = sample.values, tally.count
    if measure in ("successes", "counts"):
        return tally.total(x), n
    if sample.other is None:
        x, unit = _rescaled(x)
        (mean,), ((squares,),) = tally.moments(x)
        squares = _beyond_rounding(squares, mean, n, sample.rounding / unit)
        return mean * unit, np.sqrt(squares / np.maximum(n - 1, 1)) * unit, n
    if measure == "kendall":
        if running:
            return running_tau_b(x, sample.other)[None], n, np.full(n.shape, np.nan)  # no p at each step
        group = np.zeros(len(x), dtype=np.intp) if sample.group is None else sample.group
        tau, se = tau_b(x, sample.other, group, sample.groups)
        return tau[None], n, se[None]
    if sample.matrix is None:
        return _correlation(n, tally.moments(_rescaled(x)[0], _rescaled(sample.other)[0]))
    xs, ys, i, j = sample.matrix
    return _correlation(*pairwise([_rescaled(x)[0] for x in xs], [_rescaled(y)[0] for y in ys], i, j))


def _rescaled(values: Floats) -> tuple[Floats, float]:
    """The values and their unit: 1, or a power of two if their squares would overflow or vanish."""
    size = np.fmax.reduce(np.abs(values[:: len(values) // 1000 + 1]), initial=0)
    exponent = math.frexp(size)[1] - 1
    return (values, 1.0) if abs(exponent) < 300 else (np.ldexp(values, -exponent), 2.0**exponent)


def _correlation(n: Floats, moments: Moments) -> tuple[Floats, Floats]:
    means, products = moments
    x_norm, y_norm = (np.sqrt(_beyond_rounding(products[i][i], means[i], n, 0.0)) for i in (0, 1))
    r = np.where((x_norm > 0) & (y_norm > 0), products[0][1] / x_norm / y_norm, np.nan)
    return np.where(np.abs(r) > 1 - 8 * _EPSILON, np.sign(r), r), n


def _beyond_rounding(squares: Floats, mean: Floats, n: Floats, rounding: float) -> Floats:
    """A sum of squares that is only rounding error is zero: a constant column must not look significant."""
    return np.where(np.sqrt(squares / n) > np.maximum(_EPSILON * np.abs(mean), rounding), squares, 0.0)
