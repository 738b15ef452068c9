"""The samples that the evaluator sees, and the bound beyond which a row of each is an outlier."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats, Ints
from bayesdsl.families.outliers.evaluators.samples import Variables
from bayesdsl.families.outliers.evaluators.tail import prior_log_odds, threshold


class Bound(NamedTuple):
    """The bound beyond which an error is outlying, in each sample, and the prior that follows from it."""

    squared: Floats  # the bound on the squared standardised error
    k: Floats  # as it is written: for a regression, in standard deviations
    log_odds: Floats  # of a row's being an outlier
    log_prior: Floats  # of the two hypotheses
    log_p_none: Floats


@dataclass(frozen=True)
class Layout:
    """The samples to screen: one for each `by` group and each combination of swept values.

    With `newdata`, the rows of the `reference` come first, and only the others are rows of the result.
    """

    variables: Variables
    by_row: Ints
    weights: Floats | Bools  # the observations that each row gives to the fit
    reference: int
    grouping: tuple[str, ...]
    sweeps: int  # combinations of swept values
    swept: Columns  # one value for each sample
    labels: Columns  # what tells the samples apart

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def groups(self) -> int:
        """How many `by` groups there are."""
        return len(self) // self.sweeps

    @cached_property
    def sizes(self) -> Ints:
        """The observations that each sample fits."""
        return np.bincount(self.by_row, self.weights).astype(np.int64)

    @cached_property
    def tested(self) -> Ints:
        """The number of rows that `p_none` refers to: the larger of the sample and its `newdata`."""
        new = np.bincount(self.by_row[self.reference :], minlength=len(self)) if self.reference else 1
        return np.maximum(self.sizes, new)

    @cached_property
    def bound(self) -> Bound:
        power, dimensions = 1 if self.variables.numeric is None else 2, self.variables.dimensions
        if "k" in self.swept:
            squared = self.swept["k"] ** power
        else:
            squared = threshold(dimensions, self.tested, self.swept["p_none"])
        odds = prior_log_odds(dimensions, squared)
        log_prior = -np.logaddexp(0, np.column_stack([odds, -odds]))
        return Bound(squared, squared ** (1 / power), odds, log_prior, log_prior[:, 0] * self.tested)
