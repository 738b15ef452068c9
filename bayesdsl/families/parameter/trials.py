"""What a trial or an A/B test wants beside its Bayes factor: percentages, and the best of several arms."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.evaluators.parameter.best_arm import best_arm
from bayesdsl.evaluators.parameter.proportion_scales import SCALES, quantiles
from bayesdsl.evaluators.parameter.two_proportions import TwoProportions
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.families.parameter.procedure import Numbers
from bayesdsl.results.columns import joined, labelled, words
from bayesdsl.results.records import Estimate, quantile_levels

MOST_ESTIMATED = 200  # rows of the exported table, each of which takes some milliseconds


class Proportions(NamedTuple):
    """Each of `SCALES`, as the samples have it and as it is estimated."""

    observed: Mapping[str, Floats]
    estimated: Mapping[str, Estimate]

    def table(self, labels: Columns) -> Columns:
        count = len(self.observed["p1"])
        lines = np.array([[self.observed[name], *self.estimated[name]] for name in SCALES])
        numbers = lines.transpose(1, 2, 0).reshape(4, -1)
        columns = {"quantity": np.tile(words(list(SCALES)), count)}
        columns |= dict(zip(("observed", *Estimate._fields), numbers, strict=True))
        return labelled(columns, labels, np.arange(count).repeat(len(SCALES)))


def proportions(counts: TwoProportions, framing: Framing, level: float) -> Proportions | None:
    """Under the same prior as the estimate of the log odds ratio."""
    prior, earlier = framing.estimation
    if earlier:
        return None
    first, second = counts.successes1 / counts.n1, counts.successes2 / counts.n2
    ratio = first / np.where(second > 0, second, np.nan)
    observed = {"p1": first, "p2": second, "difference": first - second, "ratio": ratio}
    levels = quantile_levels(level)
    return Proportions(
        observed,
        {name: Estimate(*quantiles(counts, scale, prior.prior, levels).T) for name, scale in SCALES.items()},
    )


class Arms(NamedTuple):
    """One line for each arm of each trial, the reference first."""

    labels: Columns  # of the trial: its response and `by` group, if there are several
    arm: Array
    n: Ints
    successes: Ints
    probability_best: Floats
    expected_loss: Floats

    def table(self) -> Columns:
        return labelled(dict(zip(self._fields[1:], self[1:], strict=True)), self.labels)


def arms(labels: Columns, numbers: Numbers, reference: str, groups: Ints) -> Arms:
    """Each arm's results, from the `groups` that each compare one arm with the reference."""
    others = {name: column for name, column in labels.items() if name != "first"}
    trials: dict[tuple[str, ...], list[int]] = {}
    for group in groups.tolist():
        trials.setdefault(tuple(column[group] for column in others.values()), []).append(group)
    parts = []
    for own in trials.values():
        successes, n = (
            np.append(numbers[f"{name}2"][own[0]], numbers[f"{name}1"][own]) for name in ("successes", "n")
        )
        names, counts = (
            words([reference, *labels["first"][own]]),
            {"n": n.astype(int), "successes": successes.astype(int)},
        )
        parts.append({"owner": np.full(len(n), own[0]), "arm": names, **counts, **best_arm(successes, n)})
    lines = dict(joined(parts))
    owner = lines.pop("owner")
    return Arms({name: column[owner] for name, column in others.items()}, **lines)
