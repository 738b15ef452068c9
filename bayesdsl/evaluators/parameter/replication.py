"""A replication, whose prior is the posterior of an earlier study (Verhagen and Wagenmakers 2014).

The two studies share the parameter and nothing else. So the marginal likelihood of the new data is that of
both studies over that of the earlier one, each under the prior that the earlier study started from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.parameter import core, posterior
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.tabulated import Tabulated
from bayesdsl.numerics.axes import Transform
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.results.evidence import Evidence


@dataclass(frozen=True)
class Studies(Likelihood):
    """The product of independent studies' likelihoods. Each keeps its constant, so that it cancels."""

    parts: tuple[Likelihood, ...]

    @property
    def axis(self) -> Transform:  # type: ignore[override]
        return self.parts[0].axis

    @property
    def estimate(self) -> Floats:
        return self.parts[0].estimate

    def log_likelihood(self, position: Floats) -> Floats:
        return np.asarray(np.sum([part.log_likelihood(position) for part in self.parts], axis=0))

    def peak(self) -> Mark:
        centres, widths = np.array([part.peak() for part in self.parts]).swapaxes(0, 1)
        precision = (widths**-2).sum(axis=0)
        return Mark((centres / widths**2).sum(axis=0) / precision, precision**-0.5)

    def classical(self, null: Floats, side: int) -> Columns:
        return self.parts[0].classical(null, side)

    def place(self, prior: Prior) -> Prior:
        return self.parts[0].place(prior)

    def anchored(self, hypotheses: Sequence[Hypothesis]) -> Self:
        """Only a table is touched: it must reach the other study's peak too, and keeps its constant."""
        places = [*hypotheses, *(Point(self.axis.value(part.peak().centre)) for part in self.parts)]
        return type(self)(
            tuple(part.anchored(places) if isinstance(part, Tabulated) else part for part in self.parts)
        )

    def error(self) -> Floats | float:
        return sum(part.error() for part in self.parts)

    def __len__(self) -> int:
        return len(self.parts[0])

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(tuple(part.take(rows) for part in self.parts))


def evaluate(
    new: Likelihood, earlier: Sequence[Likelihood | None], hypotheses: Sequence[Hypothesis]
) -> Evidence:
    """The evidence of the new study, where each hypothesis may have learnt from an `earlier` one."""
    log_marginal, error = np.zeros((len(new), len(hypotheses))), np.zeros(len(new))
    for column, (first, hypothesis) in enumerate(zip(earlier, hypotheses, strict=True)):
        for sign, parts in [(1, (new,))] if first is None else [(1, (new, first)), (-1, (first,))]:
            found = core.evaluate(Studies(parts), [hypothesis])
            with np.errstate(invalid="ignore"):  # a value that both studies rule out is refused later
                log_marginal[:, column] += sign * found.log_marginal[:, 0]
            error += found.error
    return Evidence(log_marginal, error, "quadrature")


def densities(new: Likelihood, earlier: Likelihood, region: Region) -> Columns:
    """As `posterior.densities`, with the earlier study's posterior as the prior."""
    curve, first = posterior.densities(Studies((new, earlier)), region), Studies((earlier,))
    with np.errstate(all="ignore"):
        log_likelihood = first.log_likelihood(first.axis.place(curve["value"])[:, None])[:, 0]
    learnt = np.exp(log_likelihood - core.evaluate(first, [region]).log_marginal.item())
    return {**curve, "prior": curve["prior"] * learnt}
