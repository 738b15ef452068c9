"""Looks for a plane that parts a sample into two groups with a gap between them.

Two normal groups with one covariance matrix fit best along the direction whose sum of squares has the largest
share, R^2, between them. For any fixed m of the n rows of a normal sample, R^2 has the distribution
beta(p / 2, (n - p - 1) / 2). So Bonferroni's bound over all such subsets is a valid test, however the subset
was found.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators import starts
from bayesdsl.families.outliers.evaluators.fitting import Scatter

_FURTHEST = 6  # rows, towards each of which a search starts
_FEW_COLUMNS = 10  # up to which one starts along each column too
_STEPS = 4
_EARLY = 0.7  # of the cost of the groups' sizes, in the first steps: at full cost they would stay in a tail
_APART = 4.5  # standard deviations between two groups' means; the halves of a uniform sample are 3.5 apart
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class Split:
    """For each sample: the rows whose product with `normal` exceeds `offset` are the smaller group."""

    found: Bools
    normal: Floats  # (samples, columns)
    offset: Floats
    log_likelihood: Floats  # of the two groups if they are `found`, else of one, up to a constant

    def beyond(self, values: Floats) -> Bools:
        beyond: Bools = ((self.normal[:, None] @ values)[:, 0] > self.offset[:, None]) & self.found[:, None]
        return beyond


def best_split(values: Floats, used: Bools, fitted: Scatter, alpha: Floats) -> Split:
    """The best split of the `used` rows into two groups, and whether it is real.

    `fitted` is their joint fit.
    """
    samples, columns, _ = values.shape
    whitener, count = fitted.whitener, fitted.count
    white = whitener @ (values - fitted.centre[:, :, None]) * used[:, None]
    direction, ordered, lower, between, gain = _searched(
        white, used, _first_directions(values, white, fitted)
    )
    smaller, each = np.minimum(lower, count - lower), np.arange(samples)
    edge = ordered[each, lower - 1] / 2 + ordered[each, lower] / 2
    # The level is shared among the sizes of the smaller group. In few columns unmasking leaves more of it.
    allowed = alpha * max(1.4 / columns**2, 0.2) / (smaller * (smaller + 1))
    log_subsets = -np.log(count + 1) - special.betaln(lower + 1, count - lower + 1)
    log_tail = _log_beta_tail(between, columns / 2, np.maximum(count - columns - 1, 1) / 2)
    found = log_tail + log_subsets < np.log(allowed)
    if found.any():
        found &= _gapped(ordered, edge, lower, count, between)
    side = np.where(2 * lower < count, -1, 1)
    normal = side[:, None] * (direction[:, None] @ whitener)[:, 0]
    one = -count * (np.log(fitted.pivots).sum(axis=1) - columns / 2 * np.log(count))
    return Split(found, normal, side * edge + (normal * fitted.centre).sum(axis=1), one + found * gain)


def _first_directions(values: Floats, white: Floats, fitted: Scatter) -> Floats:
    """Starting directions, shaped (samples, starts, columns).

    They are the most skewed, the flattest, those of the most distant rows, and those of the columns.
    """
    samples, columns, rows = white.shape
    if columns == 1:
        return np.ones((samples, 1, 1))
    radius, from_medians = np.square(white).sum(axis=1), np.square(values).sum(axis=1)
    outer = from_medians > starts.EVEN * np.sort(from_medians, axis=1)[:, 4 * rows // 5, None]
    places = np.stack([starts.most_skewed(white, radius), starts.flattest(white, radius), outer], axis=1)
    furthest = np.take_along_axis(white, np.argsort(-radius, axis=1)[:, None, :_FURTHEST], axis=2)
    found = [white @ places.swapaxes(1, 2), furthest, *[fitted.root] * (columns <= _FEW_COLUMNS)]
    return np.concatenate(found, axis=2).swapaxes(1, 2)


def _searched(white: Floats, used: Bools, directions: Floats) -> tuple[Floats, Floats, Ints, Floats, Floats]:
    """Search as 2-means does: cut each direction at its best point, re-aim it between the means, and repeat.

    Returns the best direction, the rows' ordered places along it (the unused ones last), how many lie below
    the cut, R^2, and what the second group adds to the log likelihood.
    """
    samples, columns, rows = white.shape
    count, lower = used.sum(axis=1)[:, None, None], np.arange(1, rows)
    upper = np.maximum(count - lower, 1)
    size_cost = count * (special.entr(lower / (lower + upper)) + special.entr(upper / (lower + upper)))
    size_cost = np.where(lower < count, size_cost, np.inf)
    for left in reversed(range(_STEPS + 1 if columns > 1 else 1)):
        length = np.sqrt(np.square(directions).sum(axis=2, keepdims=True))
        directions = directions / np.where(length > 1e-10, length, np.inf)
        places = np.where(used[:, None], directions @ white, 1e50)
        ordered = np.sort(places, axis=2)
        between = np.minimum(np.cumsum(ordered, axis=2)[..., :-1] ** 2 * (count / (lower * upper)), 1 - 1e-15)
        gain = -count / 2 * np.log1p(-between) - size_cost * (_EARLY if left > 1 else 1)
        if left:
            below = places <= np.take_along_axis(ordered, gain.argmax(axis=2)[..., None], axis=2)
            directions = below @ white.swapaxes(1, 2)
    start, cut = np.unravel_index(gain.reshape(samples, -1).argmax(axis=1), gain.shape[1:])
    best = np.arange(samples), start
    return directions[best], ordered[best], cut + 1, between[*best, cut], gain[*best, cut]


def _log_beta_tail(x: Floats, a: float, b: Floats) -> Floats:
    """ln P(beta(a, b) > x), from the leading term of its series where the probability underflows."""
    tail = special.betainc(b, a, 1 - x)
    leading = b * np.log1p(-x) + special.xlogy(a - 1, x) - np.log(b) - special.betaln(a, b)
    return np.where(tail > 1e-250, np.log(np.maximum(tail, 1e-250)), leading)


def _gapped(ordered: Floats, edge: Floats, lower: Ints, count: Floats, between: Floats) -> Bools:
    """Whether the density dips at the cut. The test alone would also split a flat or long-tailed sample."""
    upper, sd = count - lower, np.sqrt((1 - between) / count)
    ranks = np.hstack([np.outer(lower, _QUARTILES), lower[:, None] + np.outer(upper, _QUARTILES)]).astype(int)
    centres = np.column_stack([edge, np.take_along_axis(ordered, ranks, axis=1)])
    near = (np.abs(ordered[:, None] - centres[..., None]) < sd[:, None, None] / 2).sum(axis=2)
    valley, peak = near[:, 0], np.minimum(near[:, 1:4].max(axis=1), near[:, 4:].max(axis=1))
    apart = np.sqrt(between * count / (lower * upper)) > _APART * sd
    tiny = np.minimum(lower, upper) <= np.maximum(2, count / 20)
    gapped: Bools = (2 * valley < peak) & (apart | tiny | (peak - valley > 4 * np.sqrt(peak + valley)))
    return gapped
