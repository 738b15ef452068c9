"""Reduces a sample to the settings that a user could have typed, so that raw data and summaries agree."""

from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.concordance import running_tau_b, tau_b
from bayesdsl.evaluators.moments import Grouped, Moments, Running, Tally, Whole, pairwise
from bayesdsl.families.parameter.family import Measure, Shape
from bayesdsl.numerics.rescaling import unit_of

if TYPE_CHECKING:
    from bayesdsl.families.parameter.samples import Sample

_EPSILON = float(np.finfo(float).eps)
_NAMES: dict[Measure, tuple[str, ...]] = {
    "moments": ("xbar", "sd", "n"),
    "spreads": ("xbar", "sd", "n", "kurtosis"),
    "successes": ("successes", "n"),
    "counts": ("count", "exposure"),
    "pearson": ("r", "n", "cokurtosis"),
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
    if running:
        tally = Running(len(sample.values), sample.level, sides, sample.weights)
    elif sample.group is None and sample.weights is None:
        tally = Whole(len(sample.values), sample.level, sides)
    else:
        tally = Grouped(sample.level, sides, sample.codes, sample.groups, sample.weights)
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
        found = mean * unit, np.sqrt(squares / np.maximum(n - 1, 1)) * unit, n
        return (*found, n * tally.fourth(x, x, (mean, mean)) / squares**2) if measure == "spreads" else found
    if measure == "kendall":
        if running:
            tau, se = running_tau_b(x, sample.other, sample.weights)
        else:
            tau, se = tau_b(x, sample.other, sample.codes, sample.groups, sample.weights)
        return tau[None], n, se[None]
    if sample.matrix is None:
        x, y = _rescaled(x)[0], _rescaled(sample.other)[0]
        moments = tally.moments(x, y)
        return _correlation(n, moments, tally.fourth(x, y, moments[0]))
    xs, ys, i, j = sample.matrix
    return _correlation(*pairwise([_rescaled(x)[0] for x in xs], [_rescaled(y)[0] for y in ys], i, j))


def _rescaled(values: Floats) -> tuple[Floats, float]:
    """The values and their unit, which is 1 unless their fourth powers could overflow or vanish."""
    unit = unit_of(np.fmax.reduce(np.abs(values[:: len(values) // 1000 + 1]), initial=0)).item()
    return (values, 1.0) if 1e-50 < unit < 1e50 else (values / unit, unit)


def _correlation(n: Floats, moments: Moments, fourth: Floats) -> tuple[Floats, Floats, Floats]:
    means, products = moments
    x_norm, y_norm = (np.sqrt(_beyond_rounding(products[i][i], means[i], n, 0.0)) for i in (0, 1))
    r = np.where((x_norm > 0) & (y_norm > 0), products[0][1] / x_norm / y_norm, np.nan)
    return np.where(np.abs(r) > 1 - 8 * _EPSILON, np.sign(r), r), n, n * fourth / (x_norm * y_norm) ** 2


def _beyond_rounding(squares: Floats, mean: Floats, n: Floats, rounding: float) -> Floats:
    """A sum of squares that is only rounding error is zero: a constant column must not look significant."""
    return np.where(np.sqrt(squares / n) > np.maximum(_EPSILON * np.abs(mean), rounding), squares, 0.0)
