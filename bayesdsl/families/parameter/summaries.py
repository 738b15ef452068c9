"""Reduces a sample to the settings that a user could have typed, so that raw data and summaries agree."""

from dataclasses import replace

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.concordance import running_tau_b, tau_b
from bayesdsl.evaluators.moments import Grouped, Moments, Running, Tally, Whole, pairwise
from bayesdsl.evaluators.parameter.partial import residuals
from bayesdsl.evaluators.ranks.order import midranks
from bayesdsl.families.parameter.procedure import Measure, Numbers, Shape
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.numerics.rescaling import unit_of
from bayesdsl.results.columns import joined

_EPSILON = float(np.finfo(float).eps)
_NAMES: dict[Measure, tuple[str, ...]] = {
    "moments": ("xbar", "sd", "n"),
    "spreads": ("xbar", "sd", "n", "kurtosis"),
    "successes": ("successes", "n"),
    "counts": ("count", "exposure", "excess", "squares"),
    "pearson": ("r", "n", "cokurtosis"),
    "kendall": ("r", "n", "se"),
    "spearman": ("r", "n"),
    "ranks": ("centre", "spread", "n"),
    "signs": ("nonzero", "n"),
}


def supplied(shape: Shape, measure: Measure) -> tuple[str, ...]:
    """The settings that raw data of this kind stand in for, and the numbers that check an assumption."""
    sides = ("1", "2") if shape == "groups" else ("",)
    return tuple(f"{name}{side}" for side in sides for name in _NAMES[measure])


def summarise(sample: Sample, shape: Shape, measure: Measure) -> Numbers:
    """One value for each `by` group."""
    if sample.controls is not None or measure == "spearman":
        return joined([_transformed(part) for part in sample.by_group()])
    sides = 1 if sample.level is None else 2
    if sample.group is None and sample.weights is None:
        return _named(sample, shape, measure, Whole(len(sample), sample.level, sides))
    return _named(
        sample, shape, measure, Grouped(sample.level, sides, sample.codes, sample.groups, sample.weights)
    )


def running_summaries(sample: Sample, shape: Shape, measure: Measure, looks: Ints) -> Numbers:
    """One group's summaries after each of these numbers of rows. "observations" sums their weights."""
    if sample.controls is None and measure != "spearman":
        tally = Running(len(sample), sample.level, 1 if sample.level is None else 2, sample.weights)
        found = {name: column[looks - 1] for name, column in _named(sample, shape, measure, tally).items()}
    elif len(looks) <= limits.WHOLE_SAMPLES:
        found = dict(joined([_transformed(sample.take(slice(rows))) for rows in looks]))
    else:
        cause = f"this correlation can be monitored at {limits.WHOLE_SAMPLES:,} looks, not {len(looks):,}"
        raise SpecError(cause, hint="look less often, as with `every = 100`")
    counted = looks.astype(float) if sample.weights is None else np.cumsum(sample.weights)[looks - 1]
    return found | {"observations": counted}


def adjusted(sample: Sample) -> tuple[Sample, int]:
    """A group's pairs with its controls regressed out, and the degrees of freedom that this takes."""
    if sample.controls is None or sample.other is None:
        return sample, 0
    left, rank = residuals(np.column_stack([sample.values, sample.other]), sample.controls, sample.weights)
    return replace(sample, values=left[:, 0], other=left[:, 1], controls=None), rank


def _transformed(sample: Sample) -> Numbers:
    """Pearson's correlation of residuals or, if nothing is held constant, of ranks."""
    if sample.controls is None and sample.other is not None:
        x, y = (midranks(values, sample.weights) for values in (sample.values, sample.other))
        found = summarise(replace(sample, values=x, other=y, labels={}), "pairs", "pearson")
        return {name: found[name] for name in _NAMES["spearman"]}
    pairs, rank = adjusted(sample)
    return {**summarise(pairs, "pairs", "pearson"), "controls": np.full(1, float(rank))}


def _named(sample: Sample, shape: Shape, measure: Measure, tally: Tally) -> Numbers:
    with np.errstate(all="ignore"):  # an empty or constant group gives NaN, which the checks explain
        columns = _reduced(sample, measure, tally)
    flat = [column[side] for side in range(len(tally.count)) for column in columns]
    return dict(zip(supplied(shape, measure), flat, strict=True))


def _reduced(sample: Sample, measure: Measure, tally: Tally) -> tuple[Floats, ...]:
    x, n = sample.values, tally.count
    if measure == "successes":
        return tally.total(x), n
    if measure == "signs":
        return tally.total((np.abs(x) > sample.rounding).astype(float)), n
    if measure == "counts":
        return _counts(x, sample.exposure, tally)
    if sample.other is None:
        x, unit = _rescaled(x)
        (mean,), ((squares,),) = tally.moments(x)
        squares = _beyond_rounding(squares, mean, n, sample.rounding / unit)
        found = mean * unit, np.sqrt(squares / np.maximum(n - 1, 1)) * unit, n
        return (*found, n * tally.fourth(x, x, (mean, mean)) / squares**2) if measure == "spreads" else found
    if measure == "kendall":
        if isinstance(tally, Running):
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


def _counts(counts: Floats, exposure: Floats | None, tally: Tally) -> tuple[Floats, ...]:
    """The total count and exposure, and the sums that `diagnostics.poisson_scatter` takes."""
    total, exposed, crossed, spread = tally.total(counts), tally.count, tally.total(counts), tally.count
    if exposure is not None:
        exposed, crossed, spread = (tally.total(exposure * each) for each in (np.ones(1), counts, exposure))
    rate = total / exposed
    squares = rate**2 * spread
    excess = tally.total(counts**2) - 2 * rate * crossed + squares - total + rate * spread / exposed
    return total, exposed, excess, squares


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
