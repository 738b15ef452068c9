"""The normal model where some values are missing: their expectations, and the fit by the EM algorithm.

With precision matrix P, the missing columns M of a row have the covariance P_MM^-1 given the rest. Filled
with their expectations, they add nothing to the row's distance, which is then that in the columns it has.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators.fitting import Scatter, fit, root_of
from bayesdsl.families.outliers.evaluators.samples import pilot_size
from bayesdsl.numerics.batches import slices

_CELLS = 200_000  # worked on at once
_MOST_STEPS = 60
_SETTLED = 3e-3  # the relative change in every conditional standard deviation at which EM stops
_RIDGE = 0.5  # imaginary rows, for each gap in the average row


@dataclass(frozen=True)
class Gaps:
    """The pattern of missing values in an array shaped (samples, columns, rows)."""

    missing: Bools
    counts: Ints  # in each row
    parts: list[tuple[Ints, Ints, Ints]]  # samples, rows and missing columns, of rows with equally many gaps

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.zeros(shape, dtype=bool), np.zeros(shape[::2], dtype=np.int16), [])

    @classmethod
    def of(cls, missing: Bools) -> Self:
        if not missing.any():
            return cls.none(missing.shape)
        counts, parts = missing.sum(axis=1, dtype=np.int16), []
        sample, row = np.nonzero(counts)
        each = counts[sample, row]
        for count in np.flatnonzero(np.bincount(each)).tolist():
            alike = np.flatnonzero(each == count)
            for some in slices(len(alike), _CELLS // (count * missing.shape[1])):
                at = sample[alike[some]], row[alike[some]]
                parts.append((*at, np.nonzero(missing[at[0], :, at[1]])[1].reshape(-1, count)))
        return cls(missing, counts, parts)

    @classmethod
    def zeroed(cls, values: Floats) -> Self:
        """Find the missing values among scaled ones, and set them to 0, the median, as a first imputation."""
        gaps = cls.of(np.isnan(values))
        for sample, row, absent in gaps.parts:
            values[sample[:, None], absent, row[:, None]] = 0
        return gaps

    def __bool__(self) -> bool:
        return bool(self.parts)

    def fill(self, values: Floats, fitted: Scatter, weights: Bools | Floats | None = None) -> Floats:
        """The E step: impute conditional means in place, and return the summed conditional covariances."""
        samples, columns, _ = values.shape
        lacking = np.zeros(samples * columns * columns)
        precision = fitted.whitener.swapaxes(1, 2) @ fitted.whitener
        for sample, row, absent in self.parts:
            own, count = sample[:, None], absent.shape[1]
            deviations = values[sample, :, row] - fitted.centre[sample]
            np.put_along_axis(deviations, absent, 0, axis=1)
            links = precision[own, absent]
            # The factor keeps a block invertible whose columns are collinear to rounding error.
            block = np.take_along_axis(links, absent[:, None, :], axis=2) * (1 + 1e-13 * np.eye(count))
            covariance = 1 / block if count == 1 else np.linalg.inv(block)
            shift = np.einsum("rab,rb->ra", covariance, np.einsum("raj,rj->ra", links, deviations))
            values[own, absent, row[:, None]] = fitted.centre[own, absent] - shift
            if weights is not None:
                cells = ((own * columns + absent) * columns)[:, :, None] + absent[:, None, :]
                weighted = covariance * (weights[sample, row] / fitted.count[sample])[:, None, None]
                lacking += np.bincount(cells.ravel(), weighted.ravel(), len(lacking))
        return lacking.reshape(samples, columns, columns)

    def fit(
        self, values: Floats, weights: Bools | Floats, added_sd: Floats, start: Scatter | None = None
    ) -> Scatter:
        """The EM estimate from the weighted rows. It imputes in place the `values`, which must be finite.

        A few imaginary rows of uncorrelated values, more as the gaps grow, keep the fit from collapsing onto
        the few rows that are complete. A large sample takes one step from the fit to its pilot.
        """
        if not self:
            return fit(values, weights, added_sd)
        share = np.einsum("sjr,sr->sj", self.missing, weights, dtype=float) / weights.sum(axis=1)[:, None]
        _, columns, rows = values.shape
        if large := (size := pilot_size(rows, columns)) < rows:
            start = Gaps.of(self.missing[..., :size]).fit(
                values[..., :size], weights[:, :size], added_sd, start
            )
        fitted = start or fit(values, weights, np.hypot(added_sd, np.sqrt(share)))
        ridge = _RIDGE * share.sum(axis=1)[:, None, None] * np.eye(columns)
        going = np.ones(len(values), dtype=bool)
        for _ in range(1 if large else _MOST_STEPS):
            squares, axes = np.linalg.eigh(self.fill(values, fitted, weights) + ridge)
            filled = fit(values, weights, added_sd)
            stacked = [filled.root, np.sqrt(np.maximum(squares, 0))[..., None] * axes.swapaxes(1, 2)]
            step = Scatter(filled.count, filled.centre, root_of(np.concatenate(stacked, axis=1)))
            # A sample that has settled stays as it is, so that its fit does not depend on the others.
            step[~going] = fitted[~going]
            going &= np.abs(step.conditional_sd / fitted.conditional_sd - 1).max(axis=1) > _SETTLED
            fitted = step
            if not going.any():
                break
        self.fill(values, fitted)
        return fitted

    def added_sd(self, fitted: Scatter) -> Floats:
        """Roughly the standard deviation that each column loses by imputing conditional means."""
        added_sd: Floats = fitted.conditional_sd * np.sqrt(self.missing.mean(axis=2))
        return added_sd

    def p_values(self, values: Floats, fitted: Scatter, rows: Ints) -> Floats:
        """Hotelling's predictive p value of these imputed rows, each in the columns that it has."""
        columns = values.shape[1]
        present = np.maximum(columns - self.counts[:, rows], 1)
        # A covariance is learnt from the rows that have both its columns.
        share = (1 - self.counts.mean(axis=1, keepdims=True) / columns) ** 2
        count = np.maximum(fitted.count[:, None] * share, present + 2)
        score = fitted.whole_distances(values[..., rows]) * fitted.count[:, None] / (count + 1)
        p_values: Floats = special.betainc((count - present) / 2, present / 2, 1 / (1 + score))
        return p_values
