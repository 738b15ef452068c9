"""Checks of the assumptions behind the tests of one parameter, from each row's summaries."""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Point, Region
from bayesdsl.evaluators.parameter.variances import TwoVariances, variances_prior
from bayesdsl.results.assumptions import REJECTING_LOG_BF

_ONE_IN_20, _ONE_IN_100 = 1.645, 2.326  # upper quantiles of the standard normal
_NOTICEABLE = 1.25  # times the variance of r under normality: less hardly moves a Bayes factor


class Verdict(NamedTuple):
    """In which rows the data reject an assumption, and the numbers that say so."""

    rejected: Bools
    evidence: Columns


def equal_variances(sd: Floats, n: Floats, kurtosis: Floats | None) -> Verdict:
    """The default test of two variances, where the sizes differ. Arrays are shaped (2, rows).

    With equal sizes the pooled t statistic is Welch's, so unequal variances do little harm.
    """
    log_bf = np.full(n.shape[1], np.nan)
    unequal = (n[0] != n[1]) & (n > 1).all(axis=0)
    if (rows := np.flatnonzero(unequal & (sd > 0).all(axis=0))).size:
        size = n[:, rows]
        if kurtosis is not None:
            tails = normal_tails(size, kurtosis[:, rows])
            size = np.where(tails.rejected, effective_sizes(size, tails.evidence["kurtosis"]), size)
        one = np.ones(1)
        anywhere = Region(((0 * one, np.inf * one),), variances_prior(one))
        found = evaluate(TwoVariances(sd[0, rows], size[0], sd[1, rows], size[1]), [Point(one), anywhere])
        log_bf[rows] = found.log_marginal[:, 1] - found.log_marginal[:, 0]
    # A few equal ratings are chance, but pooling with a larger constant group hides the other's spread.
    larger = np.arange(2)[:, None] == n.argmax(axis=0)
    log_bf[unequal & ((sd == 0) == larger).all(axis=0)] = np.inf
    return Verdict(log_bf > REJECTING_LOG_BF, {"log_bf": log_bf})


def normal_tails(n: Floats, kurtosis: Floats) -> Verdict:
    """Whether two groups, shaped (2, rows), have more kurtosis than normal samples of their sizes.

    The evidence has the larger of the two, corrected for size: an outlier may be in one group only.
    """
    with np.errstate(all="ignore"):  # three values or fewer have no kurtosis to speak of, and give NaN
        expected = 3 * (n - 1) / (n + 1)
        variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
        total = (n * expected).sum(axis=0)
        z = np.log((n * kurtosis).sum(axis=0) / total) * total / np.sqrt((n**2 * variance).sum(axis=0))
        larger = (3 * kurtosis / expected).max(axis=0)
    return Verdict((z > _ONE_IN_20) & (z < np.inf), {"kurtosis": larger, "z": z})


def effective_sizes(n: Floats, kurtosis: Floats) -> Floats:
    """The size of a normal sample whose variance is as precise: 1 more than Shoemaker's (2003) df."""
    return 1 + 2 * n / (kurtosis - (n - 3) / (n - 1))


def normal_pairs(r: Floats, n: Floats, cokurtosis: Floats) -> Verdict:
    """Whether extreme values of two variables coincide more than in a bivariate normal sample.

    `cokurtosis` is the mean of x^2 y^2 in standard units. It is 1 + 2 rho^2 for normal pairs, and n times
    the variance of r for any uncorrelated ones. So the ratio of the two says how many pairs count as one.
    """
    with np.errstate(all="ignore"):
        inflation = cokurtosis / (1 + 2 * r**2)
        z = np.log(inflation) * np.sqrt(n + 8) / 2  # 4 / n in large samples; the 8 is from simulation
        pairs = np.maximum(np.round(n / inflation), 3)
    rejected = (z > _ONE_IN_100) & (inflation > _NOTICEABLE)
    return Verdict(rejected, {"inflation": inflation, "z": z, "pairs": pairs})


def poisson_scatter(total: Floats, excess: Floats, squares: Floats) -> Verdict:
    """The score test of Poisson counts against negative binomial ones.

    With m a count's fitted mean, `squares` sums m^2 and `excess` sums (count - m)^2 - count, corrected
    for the fitting so that it averages 0 for Poisson counts.
    """
    with np.errstate(all="ignore"):  # no events at all give NaN
        z = excess / np.sqrt(2 * squares)
        return Verdict(z > _ONE_IN_100, {"dispersion": 1 + excess / total, "z": z})
