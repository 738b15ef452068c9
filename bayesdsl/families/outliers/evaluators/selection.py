"""Chooses how a population's columns are transformed and which of its rows are kept, and fits those."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.outliers.evaluators import shrinkage
from bayesdsl.families.outliers.evaluators.faults import FURTHEST
from bayesdsl.families.outliers.evaluators.fitting import Scatter, fit
from bayesdsl.families.outliers.evaluators.gaps import Gaps
from bayesdsl.families.outliers.evaluators.powers import Powers
from bayesdsl.families.outliers.evaluators.samples import pilot_size
from bayesdsl.families.outliers.evaluators.scaling import RobustScale, scale_of
from bayesdsl.families.outliers.evaluators.skewness import PLAIN_SKEW, chosen
from bayesdsl.families.outliers.evaluators.unmasking import kept_rows

_NEAR = 8  # median absolute deviations, within which all the values of a first fit with gaps lie
_RETURNS = 10
_RESPONSE_POWERS = 1, 1 / 2, 1 / 3, 0
_RESPONSE_PRIOR = 0.1, 0.2, 0.7  # of the powers below 1
_RESPONSE_SKEW = 2.5  # the log Bayes factor from which a response is transformed


@dataclass(frozen=True)
class Selection:
    kept: Bools
    scatter: Scatter
    shrinkage: Floats  # the rows that the shrinkage prior is worth; 0 without it


def powers_of_columns(raw: Floats, ratings: Floats, alpha: Floats, excluded: Bools) -> tuple[Powers, Floats]:
    """Box-Cox powers for the columns, with each one's log Bayes factor against symmetry.

    Weak evidence of skew is acted on only if the normal model would set a row aside. `ratings` is the SD
    added to rating scales, and 0 for other columns.
    """
    powers, log_skew = chosen(np.where(excluded[:, None], np.nan, raw), ratings == 0)
    if len(slight := np.flatnonzero(powers.used.any(axis=1) & (log_skew.max(axis=1) < PLAIN_SKEW))):
        values, scale = _scaled(raw[slight])
        added_sd = ratings[slight] / scale.unit
        kept = of_columns(values, Gaps.zeroed(values), scale, added_sd, alpha[slight], excluded[slight]).kept
        needless = slight[(kept | excluded[slight]).all(axis=1)]
        powers[needless] = Powers.none(powers.power[needless].shape)
    return powers, log_skew


def power_of_response(raw: Floats, ratings: Floats, alpha: Floats, numeric: Bools) -> tuple[Powers, Floats]:
    """Box and Cox's power for a regression's positive response, with the log Bayes factor for having one.

    It is sought only where some rows would be set aside, and it is the others that choose it. They lack the
    tail of a skewed response, so the choice is made again from the rows that the first power keeps.
    A power that sets more rows aside than none does is dropped.
    """
    powers, log_bf = Powers.none(ratings.shape), np.zeros(len(raw))
    tried = np.flatnonzero((np.mean(raw[:, -1] > 0, axis=1) > 0.5) & (ratings[:, -1] == 0))
    plain_kept = np.zeros(len(raw), dtype=np.intp)
    for step in range(3):
        if not len(tried):
            break
        values = raw[tried]
        powers[tried].apply(values)
        values, scale = _scaled(values)
        kept = kept_rows(values, scale.resolution / 2, scale.rounding, alpha[tried], numeric)
        if not step:
            plain_kept[tried] = kept.sum(axis=1)
        worse = (kept.sum(axis=1) < plain_kept[tried]) | (plain_kept[tried] == kept.shape[1])
        powers[tried[worse]] = Powers.none(ratings[tried[worse]].shape)
        response = np.where(kept, raw[tried, -1], np.nan)
        able = ~worse & (np.nanmin(response, axis=1) >= 0) & (np.nanmedian(response, axis=1) > 0)
        if step == 2 or not len(tried := tried[able]):
            break
        best, evidence = _best_power(values[able], response[able, None])
        log_bf[tried] = np.maximum(log_bf[tried], evidence)
        plain = log_bf[tried] > _RESPONSE_SKEW
        tried = tried[plain]
        powers[tried, -1:] = best[plain]
    return powers, log_bf


def _best_power(values: Floats, response: Floats) -> tuple[Powers, Floats]:
    """The best Box-Cox power of the response, and ln BF for having one. It is NaN in rows left out."""
    kept, span = ~np.isnan(response[:, 0]), np.nanmedian(response, axis=2)
    least = np.where(response > 0, response, np.inf).min(axis=2) / span
    knot = least * np.where((response == 0).any(axis=2), 1, 1e-3)  # where zeros occur, they are ordinary
    powers = Powers(np.ones_like(span), 0 * span, span, knot, np.nan * span)
    log_likelihood = []
    for power in _RESPONSE_POWERS:
        powers.power[:], values[:, -1:] = power, response if power < 1 else response / span[..., None]
        powers.apply(values[:, -1:])
        root_rss = fit(np.nan_to_num(values), kept).pivots[:, -1]
        log_likelihood.append(powers.log_jacobian(response).sum(axis=1) - kept.sum(axis=1) * np.log(root_rss))
    gains = np.array(log_likelihood[1:]) - log_likelihood[0] + np.log(_RESPONSE_PRIOR)[:, None]
    powers.power[:, 0] = np.take(_RESPONSE_POWERS[1:], gains.argmax(axis=0))
    return powers, np.logaddexp.reduce(gains)


def _scaled(values: Floats) -> tuple[Floats, RobustScale]:
    """Scale the values robustly in place, and clip any so extreme that a fit would overflow."""
    scale = scale_of(values)
    scale.apply(values)
    return np.clip(values, -FURTHEST, FURTHEST, out=values), scale


def of_columns(
    values: Floats, gaps: Gaps, scale: RobustScale, added_sd: Floats, alpha: Floats, excluded: Bools
) -> Selection:
    """Choose the rows to keep, and fit them.

    Missing values are imputed in place; `excluded` rows stay out.
    """
    samples, columns, rows = values.shape
    if shrinkage.is_wide(rows, columns):
        selection = Selection(*shrinkage.shrunk(values, gaps.missing, added_sd, alpha))
        gaps.fill(values, selection.scatter)
        return selection
    searching = np.maximum(added_sd, scale.resolution / 2)
    if not gaps:
        kept = kept_rows(values, searching, scale.rounding, alpha, excluded=excluded)
        return Selection(kept, fit(values, kept, added_sd), np.zeros(samples))

    # Rows are first unmasked with their gaps filled from a rough fit.
    pilot = np.s_[..., : pilot_size(rows, columns)]
    some = values[pilot]
    near = ~excluded[pilot] & (np.abs(some).max(axis=1) < _NEAR)
    near |= 2 * near.sum(axis=1, keepdims=True) <= near.shape[1]
    fitted = (gaps if some.shape == values.shape else Gaps.of(gaps.missing[pilot])).fit(some, near, searching)
    gaps.fill(values, fitted)
    kept = kept_rows(
        values, np.hypot(searching, gaps.added_sd(fitted)), scale.rounding, alpha, excluded=excluded
    )
    # Filling can make a row look worse than it is, so those that pass in the columns they have come back.
    for left in reversed(range(_RETURNS)):
        fitted = gaps.fit(values, kept, added_sd, fitted)
        doubted = np.flatnonzero((~kept & ~excluded).any(axis=0))
        least = alpha * np.count_nonzero(~kept, axis=1) / rows
        back = (~kept & ~excluded)[:, doubted] & (gaps.p_values(values, fitted, doubted) > least[:, None])
        if not (left and back.any()):
            break
        kept[:, doubted] |= back
    return Selection(kept, fitted, np.zeros(samples))
