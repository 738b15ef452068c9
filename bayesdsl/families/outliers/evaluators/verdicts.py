"""Each row's Bayes factor for being an outlier: exact, or by the paper's simulation."""

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.families.outliers.evaluators.posterior import Posterior
from bayesdsl.families.outliers.evaluators.tail import TOLERANCE, ErrorPosterior, log_odds
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum
from bayesdsl.results.evidence import Evidence

_KNOWN = 1e30  # degrees of freedom that leave no doubt about the covariance
_DRAWN = 500_000  # rows times draws held at once


def bounds(fitted: Posterior, k: Floats, prior_odds: Floats) -> Floats:
    """Each row's bound k. A row with missing values gets the same tail probability in fewer dimensions."""
    models, dimensions = fitted.models, fitted.errors.dimensions
    by_row, whole = fitted.by_row(k), models.variables.dimensions
    if len(gappy := np.flatnonzero(dimensions < whole)):
        key = models.sample[fitted.population[gappy]] * whole + np.maximum(dimensions[gappy], 1) - 1
        kinds, which = np.unique(key, return_inverse=True)
        sample, left = kinds // whole, kinds % whole + 1
        chance = special.expit(prior_odds[sample])
        by_row = by_row.copy()
        matched = np.where(chance > 0, np.maximum(special.chdtri(left, chance), 1e-300), k[sample])
        by_row[gappy] = matched[which]
    return by_row


def exact(fitted: Posterior, k: Floats, prior_odds: Floats) -> Evidence:
    """B = posterior odds / prior odds. `k` and the log `prior_odds` have one value for each sample."""
    odds = log_odds(fitted.errors, bounds(fitted, k, prior_odds))
    relative = (TOLERANCE + np.finfo(float).eps * fitted.models.condition)[fitted.population]
    return _evidence(
        fitted, odds - fitted.by_row(prior_odds), relative * np.maximum(1, np.abs(odds)), "contour"
    )


def simulated(
    fitted: Posterior, k: Floats, prior_odds: Floats, draws: int, seed: int
) -> tuple[Evidence, Floats]:
    """Ekiz's estimate of each probability, and its standard error.

    It is the mean of a noncentral chi-square tail over Wishart draws of V = Sigma^-1. A row meets V only
    through y' V y, which is d times a chi-square(nu), so that is what is drawn. Rows with one nu share
    their draws, and so the estimate does not depend on their order.
    """
    errors, k = fitted.errors, bounds(fitted, k, prior_odds)
    odds, log_error = np.empty((2, len(k)))
    for df in np.unique(errors.df):
        precision = np.random.default_rng(seed).chisquare(df, draws)
        alike = np.flatnonzero(errors.df == df)
        for some in slices(len(alike), _DRAWN // draws):
            rows = alike[some]
            odds[rows], log_error[rows] = _averaged(errors[rows], k[rows], precision)
    error = np.exp(log_error + np.logaddexp(0, odds) + np.logaddexp(0, -odds))  # se / (p (1 - p))
    # Far in a tail the draws miss the values that matter, and their scatter hides how wrong they are.
    missed = np.abs(odds - log_odds(errors, k))
    error = np.where(missed > 4 * error, missed, error)
    return _evidence(fitted, odds - fitted.by_row(prior_odds), error, "simulation"), np.exp(log_error)


def _averaged(errors: ErrorPosterior, k: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """The log odds of the mean probability, and the log of that mean's standard error."""
    draws = len(precision)
    distance = np.outer(errors.distance, precision / _KNOWN).ravel()
    given = ErrorPosterior(
        errors.dimensions.repeat(draws),
        np.full(len(distance), _KNOWN),
        errors.leverage.repeat(draws),
        distance,
    )
    odds = log_odds(given, k.repeat(draws)).reshape(-1, draws)
    tails = -np.logaddexp(0, np.array([-odds, odds]))
    upper, lower = log_sum(tails, axis=2)
    smaller = np.where((upper < lower)[:, None], tails[0], tails[1])
    peak = smaller.max(axis=1)
    spread = np.exp(smaller - peak[:, None]).std(axis=1, ddof=1) / np.sqrt(draws)
    return upper - lower, peak + np.log(np.maximum(spread, TOLERANCE))


def _evidence(fitted: Posterior, log_bf: Floats, error: Floats, method: str) -> Evidence:
    """The Bayes factors as `Evidence`. A row that could not be screened gets a Bayes factor of 1."""
    log_bf[np.isnan(fitted.size)] = 0
    return Evidence(np.column_stack([np.zeros(len(log_bf)), log_bf]), error, method)
