"""Half-samples that are likely to be free of outliers, from which unmasking starts.

They are deterministic, and depend on neither the order of the rows nor the units of the columns. Each
suits a different arrangement of outliers; it is enough that one of them is clean.
"""

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.outliers.evaluators.fitting import fit

EVEN = 1 + 1e-7  # scores this close are tied, and their rows are treated alike
_CONCENTRATION_STEPS = 2
_PURSUIT_STEPS = 6
_REWEIGHTING_STEPS = 10


def for_sample(values: Floats, added_sd: Floats) -> Bools:
    """Halves shaped (starts, samples, rows), each tightened by the C-steps of the minimum covariance
    determinant (Rousseeuw and Van Driessen 1999).

    They begin as the rows nearest to the columns' medians, to the mean in Mahalanobis distance, and to
    the median along the most skewed and the flattest directions, where a cluster that masks itself shows
    (compare Peña and Prieto 2001).
    """
    samples, columns, rows = values.shape
    scores = [np.square(values).sum(axis=1)]
    if columns > 1:
        whole = fit(values, np.ones((samples, rows), dtype=bool), added_sd)
        white = whole.whitener @ (values - whole.centre[:, :, None])
        radius = np.square(white).sum(axis=1)
        pursued = most_skewed(white, radius), flattest(white, radius)
        scores += [radius, *(np.abs(places - np.median(places, axis=1, keepdims=True)) for places in pursued)]
    halves = _nearest_half(np.concatenate(scores), columns)
    values, added_sd = np.tile(values, (len(scores), 1, 1)), np.tile(added_sd, (len(scores), 1))
    for _ in range(_CONCENTRATION_STEPS):
        halves = _nearest_half(fit(values, halves, added_sd).whole_distances(values), columns)
    return halves.reshape(-1, samples, rows)


def for_regression(values: Floats, trusted: Bools) -> Bools:
    """The rows nearest to a least-absolute-deviations fit to the `trusted` ones, for each start.

    The others keep a trace of weight, so that a factor level with no trusted row is fitted by its median.
    """
    values = np.tile(values, (len(trusted), 1, 1))
    weights = prior = np.where(np.concatenate(trusted), 1, 1e-8)
    for _ in range(_REWEIGHTING_STEPS):
        misfit = np.abs(fit(values, weights).residuals(values))
        misfit = np.maximum(misfit, 0.01 * np.median(misfit, axis=1, keepdims=True) + 1e-9)
        weights = prior / misfit
    return _nearest_half(misfit, values.shape[1]).reshape(trusted.shape)


def _nearest_half(scores: Floats, columns: int) -> Bools:
    last = (scores.shape[1] + columns + 1) // 2 - 1
    return scores <= EVEN * np.sort(scores, axis=1)[:, last, None]


def most_skewed(white: Floats, radius: Floats) -> Floats:
    """The rows' projections on a direction of greatest skewness, found by power iteration."""
    weights = radius
    for _ in range(_PURSUIT_STEPS):
        projection = _projected(white, white @ weights[:, :, None])
        weights = projection**2
    return projection


def flattest(white: Floats, radius: Floats) -> Floats:
    """The rows' projections on a direction of low kurtosis, as when two large groups lie apart."""
    _, axes = np.linalg.eigh((white * radius[:, None]) @ white.swapaxes(1, 2))
    projection = _projected(white, axes[:, :, :1])
    for _ in range(_PURSUIT_STEPS):
        # The fixed-point step of FastICA (Hyvärinen 1999), for coordinates whose squares sum to 1.
        gradient = projection * (white.shape[2] * projection**2 - 3)
        projection = _projected(white, white @ gradient[:, :, None])
    return projection


def _projected(white: Floats, direction: Floats) -> Floats:
    """Projections on `direction`; all 0 if it is so short that only rounding error chose it."""
    length = np.sqrt(np.square(direction).sum(axis=1))
    projection: Floats = (direction.swapaxes(1, 2) @ white)[:, 0] / np.where(length > 1e-10, length, np.inf)
    return projection
