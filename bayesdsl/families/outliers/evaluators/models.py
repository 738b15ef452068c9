"""The posterior of each population, and that of the error of any row under it.

Under the prior |Sigma|^-(p+1)/2, m kept rows with mean Ybar and sums of squares S give
mu | Sigma ~ N(Ybar, Sigma / m) and Sigma^-1 ~ Wishart(S^-1, m - 1) (Ekiz). A regression with q coefficients
and the prior 1 / sigma gives RSS / sigma^2 ~ chi-square(m - q), and a normal fitted value whose variance is
sigma^2 times the row's leverage (Chaloner and Brant 1988).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.families.outliers.evaluators.faults import FURTHEST, check_reach
from bayesdsl.families.outliers.evaluators.fitting import Scatter, root_of
from bayesdsl.families.outliers.evaluators.gaps import Gaps
from bayesdsl.families.outliers.evaluators.powers import Powers
from bayesdsl.families.outliers.evaluators.samples import Variables
from bayesdsl.families.outliers.evaluators.scaling import RobustScale
from bayesdsl.families.outliers.evaluators.tail import ErrorPosterior


@dataclass(frozen=True)
class NormalInverseWishart:
    """Sigma ~ inverse Wishart(scale, df) and mu | Sigma ~ N(mean, Sigma / kappa)."""

    mean: Floats
    kappa: Floats  # for each sample, as is df
    df: Floats
    scale: Floats

    def updated(self, samples: Ints, scale: RobustScale, fitted: Scatter) -> Scatter:
        """The conjugate posterior: its mean, and the Cholesky root of its scale matrix.

        That matrix is scale + S + kappa m / (kappa + m) (Ybar - mean)(Ybar - mean)'.
        """
        with np.errstate(over="ignore"):
            shift = (self.mean - scale.origin) / scale.unit - fitted.centre
            root = np.linalg.cholesky(self.scale, upper=True) / scale.unit[:, None, :]
        if not max(np.abs(shift).max(), np.abs(root).max()) < FURTHEST:
            raise SpecError("the prior is more than 1e100 times the spread of the data from them")
        count = fitted.count + self.kappa[samples]
        share = self.kappa[samples] / count
        between = np.sqrt(share * fitted.count)[:, None] * shift
        stacked = np.concatenate([fitted.root, root, between[:, None, :]], axis=1)
        return Scatter(count, fitted.centre + share[:, None] * shift, root_of(stacked))


@dataclass(frozen=True)
class Models:
    """The fitted model of each population. Values are first transformed, then scaled, then fitted."""

    variables: Variables  # with heaped values as gaps
    sample: Ints
    powers: Powers
    log_skew: Floats  # (populations, columns): the log Bayes factor against symmetry
    skewed: Bools  # (populations, columns): whether the data reject it
    error_skew: Floats  # the same Bayes factor for a regression's errors where they do, and else 0
    scale: RobustScale
    scatter: Scatter
    df: Floats
    shrinkage: Floats  # the rows that the shrinkage prior is worth; 0 without it

    @classmethod
    def empty(cls, variables: Variables, sample: Ints) -> Self:
        shape = count, columns = len(sample), len(variables.columns)
        scatter = Scatter(np.empty(count), np.empty(shape), np.empty((*shape, columns)))
        skew = np.zeros(shape), np.zeros(shape, dtype=bool), np.zeros(count)
        scale = RobustScale(*np.empty((3, *shape)))
        return cls(
            variables, sample, Powers.none(shape), *skew, scale, scatter, np.empty(count), np.zeros(count)
        )

    @property
    def condition(self) -> Floats:
        """How much each fit magnifies rounding error."""
        condition: Floats = (np.linalg.norm(self.scatter.root, axis=1) / self.scatter.pivots).max(axis=1)
        return condition

    def scaled(self, batch: Ints, rows: Ints) -> tuple[Floats, Gaps]:
        """The values of `rows`, transformed and scaled as for their populations in `batch`."""
        values = self.variables.at(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            self.powers[batch].apply(values)
            self.scale[batch].apply(values)
            if (np.vecdot(values, values) < FURTHEST**2).all():  # none is missing, nor out of reach
                return values, Gaps.none(values.shape)
        gaps = Gaps.zeroed(values)
        check_reach(self.variables, self.sample[batch], values)
        return values, gaps

    def errors(self, batch: Ints, values: Floats, gaps: Gaps) -> ErrorPosterior:
        """The posterior of the errors of rows whose missing values have been imputed.

        A missing column takes a degree of freedom from the inverse Wishart, and gives one back to a
        regression.
        """
        fitted, df = self.scatter[batch], self.df[batch, None]
        leverage = np.broadcast_to(1 / fitted.count[:, None], gaps.counts.shape)
        if self.variables.numeric is None:
            distance = fitted.whole_distances(values)
            return ErrorPosterior(values.shape[1] - gaps.counts, df - gaps.counts, leverage, distance)
        leading, last = fitted.distances(values)
        if gaps:
            whole = leading + last
            leading = fitted.whole_distances(self.predicted(batch, values, gaps))
            last = np.where(gaps.counts > 0, np.maximum(whole - leading, 0), last)
        return ErrorPosterior(np.ones_like(gaps.counts), df + gaps.counts, leverage + leading, last)

    def predicted(self, batch: Ints, values: Floats, gaps: Gaps) -> Floats:
        """The values, with the response and any missing predictors replaced by their conditional means."""
        values, missing = values.copy(), gaps.missing.copy()
        missing[:, -1] = True
        Gaps.of(missing).fill(values, self.scatter[batch])
        return values
