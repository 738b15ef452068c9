"""Chooses how a population's columns are transformed and which of its rows are kept, and fits those."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.outliers.evaluators import shrinkage
from bayesdsl.families.outliers.evaluators.faults import FURTHEST
from bayesdsl.families.outliers.evaluators.fitting import Scatter, fit
from bayesdsl.families.outliers.evaluators.gaps import Gaps
from bayesdsl.families.outliers.evaluators.powers import PLAIN_SKEW, Powers
from bayesdsl.families.outliers.evaluators.samples import FITTED, section
from bayesdsl.families.outliers.evaluators.scaling import Scale, scale_of
from bayesdsl.families.outliers.evaluators.unmasking import kept_rows

_NEAR = 8  # median absolute deviations, within which all the values of a first fit with gaps lie
_RETURNS = 10


@dataclass(frozen=True)
class Selection:
    kept: Bools
    scatter: Scatter
    shrinkage: Floats  # the rows that the shrinkage prior is worth; 0 without it


def needed(
    powers: Powers, log_skew: Floats, raw: Floats, ratings: Floats, level: Floats, barred: Bools
) -> Powers:
    """A slight sign of skew is acted on only where the normal model would set a row aside."""
    slight = np.flatnonzero(powers.used.any(axis=1) & (log_skew.max(axis=1) < PLAIN_SKEW))
    if len(slight):
        values = raw[slight]
        with np.errstate(over="ignore", invalid="ignore"):
            scale = scale_of(values)
            scale.apply(values)
        np.clip(values, -FURTHEST, FURTHEST, out=values)
        blur = ratings[slight] / scale.unit
        kept = of_columns(values, Gaps.zeroed(values), scale, blur, level[slight], barred[slight]).kept
        needless = slight[(kept | barred[slight]).all(axis=1)]
        powers[needless] = Powers.none(powers.power[needless].shape)
    return powers


def of_columns(
    values: Floats, gaps: Gaps, scale: Scale, blur: Floats, level: Floats, barred: Bools
) -> Selection:
    """For scaled values, whose gaps this fills. The `barred` rows are set aside in any case."""
    samples, columns, rows = values.shape
    if shrinkage.is_wide(rows, columns):
        selection = Selection(*shrinkage.shrunk(values, gaps.missing, blur, level))
        gaps.fill(values, selection.scatter)
        return selection
    searching = np.maximum(blur, scale.grain / 2)
    if not gaps:
        kept = kept_rows(values, searching, scale.rounding, level, barred=barred)
        return Selection(kept, fit(values, kept, blur), np.zeros(samples))

    # Rows are first unmasked with their gaps filled from a rough fit.
    some = section(values, FITTED)
    near = ~section(barred, FITTED) & (np.abs(some).max(axis=1) < _NEAR)
    near |= 2 * near.sum(axis=1, keepdims=True) <= near.shape[1]
    fitted = (gaps if some is values else Gaps.of(section(gaps.missing, FITTED))).fit(some, near, searching)
    gaps.fill(values, fitted)
    kept = kept_rows(values, np.hypot(searching, gaps.blur(fitted)), scale.rounding, level, barred=barred)
    # Filling can make a row look worse than it is, so those that pass in the columns they have come back.
    for left in reversed(range(_RETURNS)):
        fitted = gaps.fit(values, kept, blur, fitted)
        doubted = np.flatnonzero((~kept & ~barred).any(axis=0))
        least = level * np.count_nonzero(~kept, axis=1) / rows
        back = (~kept & ~barred)[:, doubted] & (gaps.chances(values, fitted, doubted) > least[:, None])
        if not (left and back.any()):
            break
        kept[:, doubted] |= back
    return Selection(kept, fitted, np.zeros(samples))
