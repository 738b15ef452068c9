"""Cox's partial likelihood, with Efron's rule for ties. Sums over risk sets are kept as logs."""

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.families import (
    Derivatives,
    Family,
    Observations,
    examples,
    gram,
    numbered,
)
from bayesdsl.evaluators.generalised.links import Link
from bayesdsl.evaluators.linear.groups import combinations, totals

_NOTHING = -1e300  # the log of an empty sum, which unlike -inf can be subtracted from itself


class Cox(Family):
    """Rows run from the last time to the first, the censored before the events of their time.

    A risk set is then a run of rows from the top.
    """

    has_intercept = False

    def __init__(self, observed: Observations, cell: Ints, link: Link) -> None:
        time, event, _, weights = observed
        keys = [numbered(-time), (event.astype(np.intp), 2), (cell, cell.max() + 1)]
        row, rows = combinations(keys, len(cell))
        self.source, self.columns, self.start = examples(row), np.zeros((rows, 0)), np.zeros(0)
        weights, time, event = totals(row, weights), time[self.source], event[self.source]
        self._log_weights, self._events = np.log(weights)[:, None, None], weights * event

        self._failed = np.flatnonzero(event)
        self.times, first, self._tie = np.unique(-time[self._failed], return_index=True, return_inverse=True)
        self.times *= -1
        # For each time with events: how many rows come before those events, and how many are at risk.
        self._before = self._failed[first]
        self._through = self._before + np.bincount(self._tie)
        # Efron's rule takes the tied events in turn, each time with a larger share of them gone.
        tied = totals(self._tie, weights[self._failed]).astype(np.intp)
        self.events = tied
        self._time, self._first = np.repeat(np.arange(len(tied)), tied), tied.cumsum() - tied
        self._gone = ((np.arange(tied.sum()) - self._first[self._time]) / tied[self._time])[:, None, None]

    def log_likelihood(self, eta: Floats, dispersion: Floats) -> Floats:
        return np.asarray(np.tensordot(self._events, eta, 1)[None] - self._log_risks(eta).sum(axis=0))

    def derivatives(self, x: Floats, eta: Floats, dispersion: Floats) -> Derivatives:
        log_risks = self._log_risks(eta)
        # A row's expected number of events is its hazard times the cumulative baseline hazard.
        log_hazard, baseline = eta + self._log_weights, np.full(eta.shape, _NOTHING)
        baseline[self._through - 1] = self._log_inverses(log_risks, 1.0)
        expected = np.exp(log_hazard + np.logaddexp.accumulate(baseline[::-1])[::-1])
        spared = self._log_inverses(log_risks, self._gone + 1e-300)  # while a row is gone, it is not at risk
        expected[self._failed] -= np.exp(log_hazard[self._failed] + spared[self._tie])

        # The mean of x over each risk set. A shift makes x positive, and leaves its covariances alone.
        x = x - x.min(axis=0, initial=0) + 1
        mean = np.exp(self._log_risks(eta + np.log(x)[:, None, :]) - log_risks)
        return Derivatives(
            (self._events[:, None] - expected[..., 0]).T @ x,
            gram(x, np.maximum(expected[..., 0], 0)) - mean.transpose(1, 2, 0) @ mean.transpose(1, 0, 2),
        )

    def baseline(self, eta: Floats) -> Floats:
        """The log of the hazard at each of `times`, where the linear predictor is 0."""
        return self._log_inverses(self._log_risks(eta), 1.0)

    def _log_risks(self, eta: Floats) -> Floats:
        """For each event, the log of the total hazard of those still at risk."""
        logs, tied = eta + self._log_weights, np.flatnonzero(self._gone)
        top, gone = logs.max(axis=0), self._gone[tied]
        last, before = self._through[self._time] - 1, self._before[self._time[tied]] - 1
        survivors = gone * (before >= 0)[:, None, None]  # there are none if all the last ones fail
        if (top - logs[0]).max(initial=0) < 600:  # no sum can underflow, and plain sums are far quicker
            sums = np.exp(logs - top).cumsum(axis=0)
            risks = sums[last]
            risks[tied] = (1 - gone) * risks[tied] + survivors * sums[before]
            return np.asarray(np.log(risks) + top)
        sums = np.logaddexp.accumulate(logs)
        risks = sums[last]
        risks[tied] += np.log(1 - gone + survivors * np.exp(np.minimum(sums[before] - risks[tied], 0)))
        return np.asarray(risks)

    def _log_inverses(self, log_risks: Floats, weights: Floats | float) -> Floats:
        """For each time, the log of the sum over its events of weight / risk."""
        whole = log_risks[self._first]
        sums = np.add.reduceat(weights * np.exp(whole[self._time] - log_risks), self._first)
        return np.asarray(np.log(sums) - whole)


def kaplan_meier(times: Floats, events: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The times of events, and the observed chance of outliving each."""
    distinct, place = np.unique(times, return_inverse=True)
    failed, at_risk = totals(place, weights * events), totals(place, weights)[::-1].cumsum()[::-1]
    return distinct[failed > 0], np.cumprod(1 - failed / at_risk)[failed > 0]


def median_survival(times: Floats, events: Floats, weights: Floats) -> float:
    """Where the Kaplan-Meier curve passes one half, or the middle of a step at that height. NaN if never."""
    at, chances = kaplan_meier(times, events, weights)
    level = np.isclose(chances, 0.5, rtol=1e-10)
    reached = at[level | (chances < 0.5)]
    return float(reached[: 1 + level.any()].mean()) if len(reached) else np.nan
