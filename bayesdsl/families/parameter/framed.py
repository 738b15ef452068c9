"""What follows from a likelihood of one parameter and the hypotheses about it, whatever the data are."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import RowsError
from bayesdsl.evaluators.parameter.hypotheses import Point
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Model
from bayesdsl.results.records import Estimate, quantile_levels
from bayesdsl.results.robustness import PriorWidth


@dataclass(frozen=True, kw_only=True)
class Framed(Model):
    claims: tuple[Claim, ...]
    framing: Framing
    rows: Rows
    level: float

    @cached_property
    @abstractmethod
    def likelihood(self) -> Likelihood: ...

    def evaluate(self) -> Evidence:
        evidence = self.framing.evaluate(self.likelihood)
        ends = (self.framing.parameter.low, self.framing.parameter.high)
        if ends == (-np.inf, np.inf):
            return evidence
        for claim, one, column in zip(
            self.claims, self.framing.hypotheses, evidence.log_marginal.T, strict=True
        ):
            if isinstance(one, Point) and column.min() == -np.inf:
                rows = np.flatnonzero(np.isin(one.value, ends) & (column == -np.inf))
                if rows.size:
                    raise RowsError(rows.tolist(), claim.impossible)
        return evidence

    def prior_width(self) -> PriorWidth | None:
        return self.framing.prior_width()

    def rescaled(self, factors: Floats) -> Evidence:
        return self.framing.widened(factors).evaluate(self.likelihood.take(np.zeros(len(factors), np.intp)))

    def statistics(self, rows: Ints) -> Columns:
        found, classical = self.estimate(rows), dict(self.classical(rows))
        return {"estimate": classical.pop("estimate"), **(found._asdict() if found else {}), **classical}

    def estimate(self, rows: Ints) -> Estimate | None:
        """Under the last prior, uncut. Points alone state no prior, and so give no estimate."""
        if self.framing.estimating is None:
            return None
        return Estimate(
            *self.framing.take(rows).quantiles(self.likelihood.take(rows), quantile_levels(self.level)).T
        )

    def raw_estimate(self, rows: Ints) -> Estimate | None:
        """The estimate in the data's units, where the parameter is a standardised one."""
        return None

    def classical(self, rows: Ints) -> Columns:
        """The sample's own `estimate`, and the classical test of the null value."""
        framing, likelihood = self.framing.take(rows), self.likelihood.take(rows)
        with np.errstate(all="ignore"):  # a statistic beyond the floats is shown as missing
            test = {} if framing.scale else likelihood.classical(framing.null, framing.side)
            return {"estimate": likelihood.estimate, **test}

    def densities(self) -> Columns:
        """The prior and the posterior of the first row, along a grid."""
        return self.framing.densities(self.likelihood)
