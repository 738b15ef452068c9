"""Samples with too few rows to estimate a covariance matrix, under a prior that shrinks it to a diagonal one.

The prior is Sigma ~ inverse Wishart(lambda D, lambda + p + 1), whose mean D holds the columns' variances. It
is worth lambda rows, and lambda is that under which the kept rows are most probable (empirical Bayes).
"""

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.outliers.evaluators.fitting import Scatter, fit
from bayesdsl.families.outliers.evaluators.scaling import scale_of
from bayesdsl.families.outliers.evaluators.unmasking import kept_rows

FEWEST = 5  # rows
_EACH = 1 / 12  # of the level, for each of three tests: with so few rows they reject more often than they say
_STRENGTHS = np.geomspace(0.1, 1e5, 121)


def is_wide(rows: int, columns: int) -> bool:
    return FEWEST <= rows < 2 * columns


def shrunk(values: Floats, missing: Bools, added_sd: Floats, alpha: Floats) -> tuple[Bools, Scatter, Floats]:
    """The rows kept, the posterior scatter matrix, and lambda. Missing values must be set to 0, the median.

    No F test applies, so rows are set aside by comparison with one another: those with a gross value, those
    far from the mean column by column, and those that the other rows predict badly.
    """
    _, columns, rows = values.shape
    alpha = alpha * _EACH
    alone = _ordinary(np.where(missing, np.nan, values).reshape(-1, rows), (alpha / columns).repeat(columns))
    kept = alone.reshape(values.shape).all(axis=1)
    kept |= 2 * kept.sum(axis=1, keepdims=True) <= rows
    present = np.maximum((~missing).sum(axis=1), 1)
    z, _ = _standardised(values, alone.reshape(values.shape) & ~missing, missing, added_sd)
    size = np.square(z).sum(axis=1) / present
    kept &= _not_large(size, kept, alpha) | (_p_value(size, z * kept[:, None]) > alpha[:, None] / rows)
    z, _ = _standardised(values, kept[:, None] & ~missing, missing, added_sd)
    kept &= _not_large(_left_out(z, kept) / present, kept, alpha)
    z, sd = _standardised(values, kept[:, None] & ~missing, missing, added_sd)
    strength, count = _strength(z, kept), kept.sum(axis=1)
    spread = np.hypot(added_sd, sd * np.sqrt(strength / count)[:, None])
    return kept, fit(values, kept, np.hypot(spread, sd * np.sqrt(missing.mean(axis=2)))), strength


def _standardised(values: Floats, counted: Bools, missing: Bools, added_sd: Floats) -> tuple[Floats, Floats]:
    """Each column's z scores and standard deviation, from its `counted` values."""
    count = np.maximum(counted.sum(axis=2), 1)
    deviations = ~missing * (values - ((values * counted).sum(axis=2) / count)[..., None])
    # The added unit, a median absolute deviation, is for columns that have too few values to show a spread.
    sd = np.hypot(
        added_sd, np.sqrt((np.square(deviations * counted).sum(axis=2) + 1) / np.maximum(count - 0.5, 1))
    )
    return deviations / sd[..., None], sd


def _ordinary(values: Floats, alpha: Floats) -> Bools:
    """Which values are no outliers, with each row of `values` screened as a univariate sample."""
    values = values[:, None].copy()
    scale = scale_of(values)
    scale.apply(values)
    gaps = np.isnan(values)
    added_sd = np.hypot(scale.resolution / 2, 1.5 * np.sqrt(gaps.mean(axis=2)))
    return kept_rows(np.where(gaps, 0, values), added_sd, scale.rounding, alpha)


def _not_large(distance: Floats, kept: Bools, alpha: Floats) -> Bools:
    """Which squared distances do not stand out above those of the `kept` rows."""
    logs = np.where(kept, np.log(np.maximum(distance, 1e-6)), np.nan)
    return _ordinary(logs, alpha) | (logs < np.nanmedian(logs, axis=1, keepdims=True))


def _p_value(size: Floats, z: Floats) -> Floats:
    """The p-value of each mean square. Correlated columns give it fewer degrees of freedom."""
    _, columns, rows = z.shape
    products = np.square(z.swapaxes(1, 2) @ z) * (1 - np.eye(rows))
    df = np.minimum(columns**2 * rows * (rows - 1) / (products.sum(axis=(1, 2)) + 1e-9), columns)[:, None]
    chance: Floats = special.chdtrc(df, df * size)
    return chance


def _left_out(z: Floats, kept: Bools) -> Floats:
    """Each kept row's squared distance from the others, in the metric of their posterior."""
    strength = _strength(z, kept)[:, None, None]
    inside = z * kept[:, None]
    # A constant in the products of rows stands for the unknown mean.
    products = inside.swapaxes(1, 2) @ inside + 1e3 * strength * (kept[:, None] & kept[..., None])
    inverse = np.linalg.inv(products / strength + np.eye(z.shape[2]))
    distance: Floats = 1 / np.diagonal(inverse, axis1=1, axis2=2) - 1
    return distance


def _strength(z: Floats, kept: Bools) -> Floats:
    """The lambda of greatest marginal likelihood, for z scores."""
    columns, df = z.shape[1], kept.sum(axis=1, keepdims=True) - 1
    squares = np.linalg.svd(z * kept[:, None], compute_uv=False) ** 2
    prior_df = _STRENGTHS + columns + 1
    # The ratio of two multivariate gamma functions, whose terms cancel but for `df` of them.
    steps = np.arange(1, z.shape[2])[:, None]
    gammas = special.gammaln((prior_df + steps) / 2) - special.gammaln((prior_df + steps - columns) / 2)
    log_determinant = np.log1p(squares[..., None] / _STRENGTHS).sum(axis=1)
    log_likelihood = np.cumsum(gammas, axis=0)[df[:, 0] - 1] - df * columns / 2 * np.log(_STRENGTHS)
    best: Floats = _STRENGTHS[(log_likelihood - (prior_df + df) / 2 * log_determinant).argmax(axis=1)]
    return best
