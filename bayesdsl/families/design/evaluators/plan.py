"""A planned study with the test that will be run on it, and what counts as compelling evidence."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis
from bayesdsl.families.design.evaluators.experiments import Experiment
from bayesdsl.results.evidence import Evidence

TIE = 1e-9  # in ln BF: counts can give exactly the threshold, and rounding must not decide that
USABLE = 1e-3  # the largest error in ln BF, relative to its size; at a critical value it is carried forward


@dataclass(frozen=True)
class PlannedTest:
    """Evidence for a hypothesis is compelling if its Bayes factor against every other is `threshold` or more.

    A verdict is the position of that hypothesis, or `undecided`, which is one past the last.
    """

    experiment: Experiment
    hypotheses: tuple[Hypothesis, ...]
    threshold: Floats
    row: Ints  # of the result, for messages

    def __len__(self) -> int:
        return len(self.row)

    @property
    def undecided(self) -> int:
        return len(self.hypotheses)

    @property
    def log_threshold(self) -> Floats:
        """The log Bayes factor to be reached."""
        exact = np.log(self.threshold)
        return exact - np.minimum(TIE, exact / 2)

    def take(self, rows: Ints) -> "PlannedTest":
        hypotheses = tuple(narrowed(hypothesis, rows) for hypothesis in self.hypotheses)
        return PlannedTest(self.experiment.take(rows), hypotheses, self.threshold[rows], self.row[rows])

    def at(self, sizes: Floats, row: int = 0) -> "PlannedTest":
        """Copies of one row's design, with these sample sizes."""
        plan = self.take(np.full(len(sizes), row))
        return replace(plan, experiment=replace(plan.experiment, n=np.asarray(sizes, dtype=float)))

    def evidence(self, statistic: Floats) -> Evidence:
        """The evidence that each row's study would give, if its statistic had this value."""
        evidence = evaluate(self.experiment.likelihood(statistic), self.hypotheses)
        spread = np.ptp(evidence.log_marginal, axis=1)
        if not (usable := np.isfinite(spread) & (evidence.error <= USABLE * np.maximum(spread, 1))).all():
            cause = "the Bayes factors that this study could give cannot be computed accurately"
            raise SpecError(cause, row=int(self.row[usable.argmin()]))
        return evidence


def against_best_rival(log_marginal: Floats) -> Floats:
    """Each hypothesis's log Bayes factor against its best rival; hypotheses run along the first axis."""
    if len(log_marginal) == 2:
        return log_marginal - log_marginal[::-1]
    second, best = np.sort(log_marginal, axis=0)[-2:]
    rival: Floats = np.where(log_marginal == best, second, best)
    return log_marginal - rival
