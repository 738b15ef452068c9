"""Finds the skewed columns and a power for each, in such a way that outliers cannot choose it.

The candidates are Box and Cox's (1964) powers from 0 (the logarithm) to 1, of the distance from zero or from
an origin beyond the short tail. As in Raymaekers and Rousseeuw (2021), the fit is to the central values, and
the curve goes on as a straight line past the end of the short tail. Each candidate is scored as a normal
distribution with a share of gross errors, whose density is the same for all candidates.
"""

import numpy as np
from scipy import special

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators.powers import Powers, box_cox
from bayesdsl.families.outliers.evaluators.scaling import median_and_deviation, quantiles
from bayesdsl.numerics.batches import slices

PLAIN_SKEW = 6.0  # the log Bayes factor of one column, above which a sample's skew is beyond doubt
_FEWEST = 8  # values that can show a skew
_QUANTILES = 400  # stand for the values of a longer column
_CELLS = 50_000  # candidates times values, scored at once
_MAD_TO_SD = 1.4826
_FENCE = 3.5  # robust standard deviations, within which values are central
_FURTHEST_ZERO = 8  # robust standard deviations; from further off, every power is nearly a straight line
_LEAST_Z = 1.3  # standard errors of skewness, from which a column's candidates are scored
_TIED = 0.2  # the share of repeated values from which a column counts as rounded
_NEAR_ZERO = 1e-3  # of the least value: how far towards an origin at zero the curve goes on
_GROSS = 0.01  # the least share of gross errors
_SLIGHT = 2.0  # the log Bayes factor, for any column being skewed, from which powers are offered
_UNTRIED = -2.0  # stands for the log Bayes factor of a column with no sign of skew
_OWN_WEIGHT = 12  # columns that the prior of the candidates is worth, against those of the sample

# Each candidate's power; its origin's distance beyond the short tail, in lengths of that tail (NaN for an
# origin at zero); and its prior probability. The logarithm suits lognormal data and the cube root gamma data.
_FROM_ZERO = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 1 / 3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
_LOG_MARGINS, _ROOT_MARGINS = np.geomspace(0.005, 40, 20), np.geomspace(0.002, 1, 6)
_POWER = np.concatenate([_FROM_ZERO, 0 * _LOG_MARGINS, 0 * _ROOT_MARGINS + 1 / 3])
_MARGIN = np.concatenate([np.nan * _FROM_ZERO, _LOG_MARGINS, _ROOT_MARGINS])
_PRIOR = np.where(
    np.isnan(_MARGIN), np.select([_POWER == 0, _POWER == 1 / 3], [0.45, 0.3], 0.15 / 12), 0.1 / 26
)


@np.errstate(over="ignore", invalid="ignore")  # a candidate that overflows gains NaN, and is not chosen
def chosen(values: Floats, eligible: Bools) -> tuple[Powers, Floats]:
    """Choose a power for each `eligible` column, and give its log Bayes factor for being skewed.

    `values` are shaped (samples, columns, rows), and NaN are left out.
    """
    samples, columns, _ = values.shape
    ordered = np.sort(values, axis=2)
    eligible = eligible & ((ordered == ordered).sum(axis=2) >= _FEWEST)
    skewness_z = np.zeros(eligible.shape)
    skewness_z[eligible] = _skewness_z(ordered[eligible])
    powers, log_bf = Powers.none(skewness_z.shape), np.full(skewness_z.shape, _UNTRIED)
    if not (asymmetric := np.abs(skewness_z) > _LEAST_Z).any():
        return powers, log_bf
    candidates = Powers.none((samples, columns, len(_POWER)))
    gain, central_gain = np.full((2, *candidates.power.shape), -np.inf)
    candidates[asymmetric], gain[asymmetric], central_gain[asymmetric] = _scored(
        ordered[asymmetric], np.sign(skewness_z[asymmetric])
    )
    # Outliers alone make no skew: the central values must favour the candidate too.
    evidence = np.where(central_gain[asymmetric] > 0, gain[asymmetric], -np.inf) + np.log(_PRIOR)
    log_bf[asymmetric] = np.logaddexp(np.logaddexp.reduce(evidence, axis=1), _UNTRIED)
    # Either one column is skewed, or each is as likely to be as not.
    one, each = log_bf.max(axis=1) - np.log(columns), (np.logaddexp(0, log_bf) - np.log(2)).sum(axis=1)
    if not (skewed := np.maximum(one, each) > _SLIGHT).any():
        return powers, log_bf
    if (rest := eligible & ~asymmetric & skewed[:, None]).any():
        side = np.where(np.nanmedian(ordered[rest], axis=1) < 0, -1, 1)
        candidates[rest], gain[rest], central_gain[rest] = _scored(ordered[rest], side)
    best = _most_probable(np.where(central_gain > _UNTRIED, gain, -np.inf)[skewed])
    sample, column = np.nonzero(best >= 0)
    at = np.flatnonzero(skewed)[sample], column
    powers[at] = candidates[*at, best[sample, column]]
    return powers, log_bf


def _most_probable(gain: Floats) -> Ints:
    """Each column's most probable candidate, or -1 for none, with priors learnt from all columns by EM."""
    likelihood = special.softmax(np.pad(gain, ((0, 0), (0, 0), (1, 0))), axis=2) + 1e-300
    first = prior = np.append(1, _PRIOR) / 2
    for _ in range(5):
        posterior = likelihood * prior
        posterior /= posterior.sum(axis=2, keepdims=True)
        others = posterior.sum(axis=1, keepdims=True) - posterior
        prior = _OWN_WEIGHT * first + np.maximum(others, 0)
    return np.where(posterior[..., 0] < 0.5, posterior[..., 1:].argmax(axis=2), -1)


def _robust_scores(ordered: Floats) -> tuple[Floats, Floats, Floats]:
    """Quantiles of each row of `ordered` in robust standard deviations, with its median and that unit."""
    values = quantiles(ordered, min(ordered.shape[1], _QUANTILES))
    median, deviation = median_and_deviation(values)
    unit = np.where(deviation > 0, _MAD_TO_SD * deviation, np.inf)
    return np.clip((values - median) / unit, -1e100, 1e100), median, unit


def _skewness_z(ordered: Floats) -> Floats:
    """The skewness of the winsorised values, in standard errors. It is 0 if both tails are long alike:
    a power that shortens one of them would then gain without there being any skew."""
    z, median, unit = _robust_scores(ordered)
    every = (ordered - median) / unit
    low, high = (((side * every > 2.5) & (side * every < 6)).sum(axis=1) for side in (-1, 1))
    alike = (np.minimum(low, high) >= 2) & (np.abs(high - low) < 3 * np.sqrt(high + low))
    near = np.clip(z, -_FENCE, _FENCE)
    near -= near.mean(axis=1, keepdims=True)
    square = near * near
    skewness = (square * near).mean(axis=1) / np.maximum(square.mean(axis=1), 1e-9) ** 1.5
    skewness_z: Floats = ~alike * skewness * np.sqrt((ordered == ordered).sum(axis=1) / 6 + 1)
    return skewness_z


def _scored(ordered: Floats, side: Array) -> tuple[Powers, Floats, Floats]:
    """The candidate transformations for each row of `ordered`, whose long tail is on this `side`.

    Also returns each one's gain in log likelihood, over all the values and over the central ones.
    """
    floor, step = _floor_and_step(ordered, side)
    ordered = np.sort(np.where(ordered == floor, np.nan, ordered), axis=1)
    z, median, unit = _robust_scores(ordered)
    spread = np.isfinite(unit)
    z, unit = np.sort(side[:, None] * z, axis=1), side[:, None] * np.where(spread, unit, 1)
    # The short tail ends with its last central value, and every origin lies beyond that. For rounded values,
    # such as counts, it lies further by part of a step, or the least of them would be too far out.
    start = -side[:, None] * step / 2
    zero, every = (start - median) / unit, (ordered - median) / unit
    end, last = (np.where(each > -_FENCE, each, -1e-3).min(axis=1, keepdims=True) for each in (z, every))
    from_zero = np.isnan(_MARGIN) & (zero < last) & (zero > -_FURTHEST_ZERO)
    origin = np.where(from_zero, zero, last * (1 + np.nan_to_num(_MARGIN, nan=1)) - step / np.abs(unit))
    least = np.where(every > zero, every, np.inf).min(axis=1, keepdims=True)
    knot = np.where(from_zero, (least - zero) * _NEAR_ZERO, end - origin) / -origin
    gains = np.full((2, *origin.shape), -np.inf)
    tried = np.flatnonzero(spread)
    for some in slices(len(tried), _CELLS // (z.shape[1] * len(_POWER))):
        at = tried[some]
        gains[:, at] = _gains(z[at, None], origin[at, :, None], knot[at, :, None])
    gains *= (ordered == ordered).sum(axis=1, keepdims=True) / z.shape[1]
    gains[:, (np.isnan(_MARGIN) & ~from_zero) | ~np.isfinite(gains).all(axis=0)] = -np.inf
    fields = _POWER, np.where(from_zero, start, median + unit * origin), -unit * origin, knot, floor
    return Powers(*np.broadcast_arrays(*fields)), gains[0], gains[1]


def _floor_and_step(ordered: Floats, side: Array) -> tuple[Floats, Floats]:
    """Each column's floor (a zero or a pile at its short tail, else NaN) and rounding step (else 0)."""
    _, median, unit = _robust_scores(ordered)
    central = np.where(np.abs(ordered - median) < _FENCE * unit, side[:, None] * ordered, np.inf)
    end, steps = side[:, None] * central.min(axis=1, keepdims=True), np.diff(ordered, axis=1)
    ties = (ordered == end).sum(axis=1, keepdims=True)
    piled = ((ties >= 3) | (end == 0)) & ((ordered == ordered).sum(axis=1, keepdims=True) - ties >= _FEWEST)
    repeats = (steps == 0).sum(axis=1, keepdims=True) - ties
    rounded = repeats > _TIED * (steps == steps).sum(axis=1, keepdims=True)
    step = np.where(steps > 0, steps, np.inf).min(axis=1, keepdims=True, initial=np.inf)
    return np.where(piled, end, np.nan), np.where(rounded & (step < np.inf), step, 0)


def _gains(z: Floats, origin: Floats, knot: Floats) -> Floats:
    curve, log_slope = box_cox(1 - z / origin, _POWER[:, None], knot)
    # The column as it is comes first.
    curve = np.concatenate([z, curve], axis=1)
    log_slope = np.concatenate([0 * z, log_slope - np.log(-origin)], axis=1)
    # Gross errors are often slips of the decimal point, so their density falls off more slowly than Cauchy's.
    log_gross = np.log(1 / 4) - 1.5 * np.log1p(np.abs(z))
    fits = np.array(
        [_contaminated(curve, log_slope, log_gross), _normal(curve, log_slope, np.abs(z) < _FENCE)]
    )
    gains: Floats = fits[..., 1:] - fits[..., :1]
    return gains


def _contaminated(curve: Floats, log_slope: Floats, log_gross: Floats) -> Floats:
    """The log likelihood of a normal distribution with gross errors, by classification EM."""
    median, deviation = median_and_deviation(curve)
    ordinary = np.abs(curve - median) < _FENCE * _MAD_TO_SD * deviation
    for _ in range(3):
        count = np.maximum(ordinary.sum(axis=2, keepdims=True), 1)
        deviation = curve - (curve * ordinary).sum(axis=2, keepdims=True) / count
        square = np.minimum(deviation * deviation, 1e200)
        variance = (square * ordinary).sum(axis=2, keepdims=True) / count + 1e-12
        share = np.maximum(1 - (count + 1) / curve.shape[2], _GROSS)
        normal = log_slope - square / (2 * variance) + (np.log1p(-share) - np.log(2 * np.pi * variance) / 2)
        gross = log_gross + np.log(share)
        ordinary = normal > gross
    found: Floats = np.maximum(normal, gross).sum(axis=2)
    return found


def _normal(curve: Floats, log_slope: Floats, counted: Bools) -> Floats:
    """The greatest normal log likelihood of the `counted` values, up to a constant."""
    count = counted.sum(axis=2)
    deviation = counted * (curve - ((curve * counted).sum(axis=2) / count)[..., None])
    squares = (deviation * deviation).sum(axis=2)
    found: Floats = (log_slope * counted).sum(axis=2) - count / 2 * np.log(squares)
    return found
