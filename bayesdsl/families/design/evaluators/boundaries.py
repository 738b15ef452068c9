"""The critical values of a study's statistic: where the evidence becomes, or stops being, compelling.

These likelihoods have a monotone ratio, so a Bayes factor crosses a level no more often than the two
weighted priors cross each other (Karlin 1968). A coarse scan about the places that the hypotheses name
therefore brackets every crossing, once each peak and dip that might reach the threshold is looked into.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.hypotheses import Point
from bayesdsl.evaluators.parameter.marginal import CutPrior
from bayesdsl.families.design.evaluators.plan import TIE, PlannedTest, against_best_rival
from bayesdsl.numerics.roots import newton

_OUTWARD = np.array([0.8, 1.7, 2.7, 4, 7, 15, 60, 1e3, 1e6])
OFFSETS = np.concatenate([-_OUTWARD[::-1], [0], _OUTWARD])  # in standard errors
ZOOMS = 14  # each quarters the cells beside a peak
NUDGE = 1e-5  # in standard errors, for slopes


@dataclass(frozen=True)
class Boundaries:
    """Each design's critical values (`cuts`, padded with infinity), and the verdict in each interval.

    `error` estimates that of each cut.
    """

    cuts: Floats
    verdicts: Ints
    error: Floats

    def verdict(self, row: int, statistic: Floats) -> Ints:
        passed = np.zeros(len(statistic), dtype=np.intp)
        for cut in self.cuts[row]:
            passed += statistic > cut
        verdicts: Ints = self.verdicts[row].take(passed)
        return verdicts


class _Scan(NamedTuple):
    """Sorted values of each design's statistic, with each hypothesis's ln BF less the log threshold."""

    row: Ints
    x: Floats
    excess: Floats


def boundaries(plan: PlannedTest) -> Boundaries:
    centres, widths = _landmarks(plan)
    x = np.clip(centres + widths * OFFSETS[:, None, None], *plan.experiment.ends).reshape(-1, len(plan))
    x = np.sort(x.T, axis=1)
    distinct = np.diff(x, axis=1, prepend=-np.inf) > 0
    row = np.nonzero(distinct)[0]
    scan = _zoomed(plan, _Scan(row, x[distinct], _excess(plan.take(row), x[distinct])[0]))

    over = scan.excess >= 0
    hypothesis, cell = np.nonzero((over[:, 1:] != over[:, :-1]) & (np.diff(scan.row) == 0))
    row, sign = scan.row[cell], np.where(over[hypothesis, cell], -1, 1)
    roots, error_bound = _roots(plan, scan, hypothesis, cell, sign, widths.min(axis=0)[row])

    order = np.lexsort((roots, row))
    counts = np.bincount(row, minlength=len(plan))
    place = (row[order], np.arange(len(row)) - (np.cumsum(counts) - counts)[row[order]])
    cuts, error = np.full((2, len(plan), counts.max()), np.inf)
    cuts[place], error[place] = roots[order], error_bound[order]
    # Counted down from `undecided`, a verdict changes by a fixed step when its hypothesis crosses.
    depth = plan.undecided - np.arange(plan.undecided)
    steps = np.zeros((len(plan), counts.max() + 1), dtype=np.intp)
    steps[:, 0] = depth @ over[:, np.flatnonzero(np.diff(scan.row, prepend=-1))]
    steps[:, 1:][place] = (sign * depth[hypothesis])[order]
    verdicts = np.clip(plan.undecided - steps.cumsum(axis=1), 0, plan.undecided)
    return Boundaries(cuts, verdicts, error)


def _excess(plan: PlannedTest, x: Floats) -> tuple[Floats, Floats]:
    """Each hypothesis's ln BF against its best rival less the log threshold, and its error."""
    evidence = plan.evidence(x)
    return against_best_rival(evidence.log_marginal.T) - plan.log_threshold, evidence.error


def _landmarks(plan: PlannedTest) -> tuple[Floats, Floats]:
    """The expected statistic and its standard error at each point hypothesis, boundary and prior mode."""
    experiment, values = plan.experiment, []
    for hypothesis in plan.hypotheses:
        if isinstance(hypothesis, Point):
            values.append(hypothesis.value)
            continue
        prior = CutPrior(hypothesis, experiment.axis)
        values += [prior.value(end) for ends in prior.intervals for end in ends]
        values += [prior.value(prior.peak.centre)] if prior.peak else []
    places = experiment.axis.place(np.array([np.broadcast_to(value, len(plan)) for value in values]))
    finite = np.isfinite(places)
    stand_in = np.where(finite.any(axis=0), places[finite.argmax(axis=0), np.arange(len(plan))], 0)
    distinct = np.array(list({line.tobytes(): line for line in np.where(finite, places, stand_in)}.values()))
    centres, widths = np.broadcast_arrays(*experiment.expected(experiment.axis.value(distinct)))
    return centres, widths


def _zoomed(plan: PlannedTest, scan: _Scan) -> _Scan:
    """Refine the scan around each local extreme of ln BF that might cross the threshold unseen."""
    for _ in range(ZOOMS):
        row, x, excess = scan
        gap, here = np.diff(x), excess[:, 1:-1]
        left, right = (np.sign(here) * (other - here) for other in (excess[:, :-2], excess[:, 2:]))
        # A concave peak lies under the lines through its neighbours; twice that rise allows for others.
        rise = 2 * np.maximum(left * gap[1:] / gap[:-1], right * gap[:-1] / gap[1:])
        suspect = ((left >= 0) & (right >= 0) & (rise > np.abs(here))).any(axis=0) & (row[:-2] == row[2:])
        if not suspect.any():
            break
        cell = np.repeat(np.flatnonzero(np.append(suspect, False) | np.append(False, suspect)), 3)
        more = x[cell] + gap[cell] * np.resize([0.25, 0.5, 0.75], len(cell))
        scan = _Scan(
            np.insert(row, cell + 1, row[cell]),
            np.insert(x, cell + 1, more),
            np.insert(excess, cell + 1, _excess(plan.take(row[cell]), more)[0], axis=1),
        )
    return scan


def _roots(
    plan: PlannedTest, scan: _Scan, hypothesis: Ints, cell: Ints, sign: Ints, width: Floats
) -> tuple[Floats, Floats]:
    """The critical value in each bracketing `cell`, and its error. A `sign` of 1 marks an upward crossing."""
    if not len(cell):
        return np.zeros(0), np.zeros(0)
    low, high = scan.x[cell], scan.x[cell + 1]
    twice, columns = plan.take(np.tile(scan.row[cell], 2)), np.arange(2 * len(cell))
    error_bound = np.zeros(len(cell))

    def rising(x: Floats) -> tuple[Floats, Floats]:
        nudge = np.minimum(NUDGE * np.maximum(width, np.minimum(x - low, high - x)), (high - low) / 2)
        grain = np.spacing(np.abs(x))
        nudge = np.maximum(nudge, 16 * grain)
        beside = x + np.where(x - low < high - x, nudge, -nudge)
        excess, error = _excess(twice, np.concatenate([x, beside]))
        value, other = sign * excess[np.tile(hypothesis, 2), columns].reshape(2, -1)
        slope, error = (other - value) / (beside - x), error[: len(cell)] + TIE
        error_bound[:] = np.fmin(error / np.abs(slope), high - low) + grain
        return value, slope

    before, after = scan.excess[hypothesis, cell], scan.excess[hypothesis, cell + 1]
    start = low + (high - low) * before / (before - after)
    return newton(rising, low, high, start, 1e-7 * np.maximum(width, 1e-2 * (high - low))), error_bound
