"""A likelihood that is too costly to compute at every node of the core's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.marginal import CutPrior
from bayesdsl.numerics.log_curves import LogCurve
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class Tabulated(Likelihood):
    """In each row, the sum of the likelihoods in `curves[sample]`. Rows of one sample share the work."""

    sample: Ints
    curves: Sequence[Sequence[LogCurve]]
    errors: Floats

    def log_likelihood(self, position: Floats) -> Floats:
        logs = np.empty(position.shape)
        for sample, rows in self._rows():
            logs[:, rows] = np.logaddexp.reduce([curve(position[:, rows]) for curve in self.curves[sample]])
        return logs

    def peak(self) -> Mark:
        """The mode of the curve that has most mass, with the width of the narrowest curve that matters."""
        centre, width = np.empty((2, len(self)))
        for sample, rows in self._rows():
            centres, widths = np.array([curve.peak for curve in self.curves[sample]])[..., 0].T
            weights = np.fmax(np.log(widths) + [curve.top for curve in self.curves[sample]], -np.inf)
            centre[rows], width[rows] = centres[weights.argmax()], widths[weights >= weights.max() - 20].min()
        return Mark(centre, width)

    def anchored(self, hypotheses: Sequence[Hypothesis]) -> Self:
        """Extends the curves to every place on which a hypothesis may rest."""
        peak, ends = self.peak().centre, []
        for hypothesis in hypotheses:
            if isinstance(hypothesis, Point):
                ends.append(self.axis.place(hypothesis.value))
                continue
            prior = CutPrior(hypothesis, self.axis)
            for low, high in prior.intervals:
                for position in (prior.from_likelihood(peak), *(prior.peak[:1] if prior.peak else ())):
                    ends.append(np.where(low < high, prior.to_likelihood(np.clip(position, low, high)), peak))
        reach, errors = np.array(np.broadcast_arrays(peak, *ends)), np.empty(len(self))
        for sample, rows in self._rows():
            curves, places = self.curves[sample], reach[:, rows]
            own = np.array([curve.cover(places.min(), places.max()) for curve in curves])
            shares = special.softmax([curve(places) for curve in curves], axis=0)
            errors[rows] = np.tensordot(own, shares, 1).max(axis=0)
        return replace(self, errors=errors)

    def error(self) -> Floats:
        return 2 * self.errors

    def _rows(self) -> list[tuple[int, Ints]]:
        return [(sample, np.flatnonzero(self.sample == sample)) for sample in np.unique(self.sample)]
