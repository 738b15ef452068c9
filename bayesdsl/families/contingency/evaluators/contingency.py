"""Independence in a two-way table, under the five sampling plans of Gunel and Dickey (1974).

Under association the cell probabilities are Dirichlet with concentration a in every cell (for
Poisson sampling, the means are gamma(a, cells a / n)). Under independence the prior is that one,
conditioned on independence. Tables are shaped (rows of results, I, J).
"""

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats
from bayesdsl.errors import SpecError
from bayesdsl.families.contingency import Sampling
from bayesdsl.families.contingency.evaluators.fixed_margins import ROUNDING, log_table_probability
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.stirling import deviance, gamma_excess, log_rising
from bayesdsl.results.evidence import Evidence

_BLOCK = 20_000  # cells at a time, so that temporaries stay in the cache


def evidence(tables: Floats, sampling: Sampling, concentration: Floats) -> Evidence:
    """Log marginal likelihoods of independence and of association, in that order."""
    total = tables.sum(axis=(1, 2))
    if not total.all():
        raise SpecError("the table holds no observations", row=int(total.argmin()))
    if sampling == "cols":
        tables, sampling = tables.swapaxes(1, 2), "rows"
    cells = tables[0].size

    if sampling == "both":
        log_probability, error = log_table_probability(tables, concentration)
        log_bf = log_probability + _minus_log_hypergeometric(tables)
    else:
        # The prior acts as a - 1 further observations in each cell.
        imagined, which = np.unique(concentration - 1, return_inverse=True)
        stacked = np.concatenate([tables, np.zeros((len(imagined), *tables.shape[1:]))])
        stacked += np.append(concentration - 1, imagined)[:, None, None]
        step = 1 + _BLOCK // cells
        ratios = np.concatenate([_log_ratio(stacked[some], sampling) for some in slices(len(stacked), step)])
        before = ratios[len(tables) + which]
        log_bf, error = ratios[: len(tables)] - before, ROUNDING * np.abs(before)
    if sampling == "poisson":
        free = (tables.shape[1] - 1) * (tables.shape[2] - 1)
        shape = cells * concentration
        log_bf += log_rising(total + shape - free, free) - log_rising(shape - free, free)
        log_bf -= free * np.log1p(total / shape)

    error += ROUNDING * (np.abs(log_bf) + cells * np.log1p(total) + np.sqrt(total * np.abs(log_bf)))
    method = "fixed_margins" if sampling == "both" else "dirichlet"
    return Evidence(np.column_stack([np.zeros_like(log_bf), log_bf]), error, method)


def expected_counts(tables: Floats) -> Floats:
    """The expected counts under independence."""
    rows, columns = tables.sum(axis=2, keepdims=True), tables.sum(axis=1, keepdims=True)
    total = rows.sum(axis=1, keepdims=True)
    return np.asarray(rows * columns / np.where(total > 0, total, 1))


def _minus_log_hypergeometric(tables: Floats) -> Floats:
    """-ln of the hypergeometric probability of a table given its margins: G^2 / 2 and small terms."""
    rows, columns = tables.sum(axis=2), tables.sum(axis=1)
    counts = np.column_stack([rows, columns, tables.reshape(len(tables), -1), rows.sum(axis=1)])
    signs = np.where(np.arange(counts.shape[1]) < sum(tables.shape[1:]), -1.0, 1.0)
    half_g2 = deviance(tables, expected_counts(tables)).sum(axis=(1, 2))
    return np.asarray(half_g2 + (signs * gamma_excess(counts, 1)).sum(axis=1))


def _log_ratio(tables: Floats, sampling: Sampling) -> Floats:
    """ln BF of association against independence, under flat Dirichlet priors."""
    _, height, width = tables.shape
    rows = tables.sum(axis=2)
    total = rows.sum(axis=1, keepdims=True)

    def log_product(first: Floats, factors: int) -> Floats:
        """ln of the rising factorial with this many `factors`, summed over the columns of `first`."""
        return np.asarray(np.log(first[..., None] + np.arange(factors)).sum(axis=(1, 2)))

    fixed = (
        log_product(rows + 1, width - 1)
        if sampling == "rows"
        else log_product(total + height, height * (width - 1))
    )
    return _minus_log_hypergeometric(tables) + log_product(total + 1, width - 1) - fixed


def classical(tables: Floats) -> Columns:
    """Pearson's chi-squared test, uncorrected, and Cramer's V; for 2 x 2 also the sample odds ratio.

    Empty rows and columns are left out. What is then undefined is NaN.
    """
    expected = expected_counts(tables)
    chi2 = ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(1, 2))
    height, width = (np.count_nonzero(tables.sum(axis=axis), axis=1) - 1.0 for axis in (2, 1))
    df = height * width
    chi2[df == 0] = np.nan
    statistics = {
        "chi2": chi2,
        "df": df,
        "p_value": special.chdtrc(df, chi2),
        "cramers_v": np.sqrt(chi2 / (tables.sum(axis=(1, 2)) * np.minimum(height, width))),
    }
    if tables.shape[1:] == (2, 2):
        along, across = tables[:, 0, 0] * tables[:, 1, 1], tables[:, 0, 1] * tables[:, 1, 0]
        statistics["odds_ratio"] = along / np.where(across > 0, across, np.nan)
    return statistics
