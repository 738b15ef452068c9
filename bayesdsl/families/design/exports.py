"""A design's answer under the names that it has in JSON and CSV."""

from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.families.design.evaluators.experiments import Experiment
from bayesdsl.families.design.evaluators.sequential import standard_error
from bayesdsl.families.design.findings import NULL, PREFIXES, QUANTILES, STATED, Answer
from bayesdsl.results.model import Exports


def sizes(name: str, experiment: Experiment, n: Floats) -> dict[str, Array]:
    """A column of sample sizes, NaN where there is none, and as `<name>2` any second group's."""
    groups = replace(experiment, n=n).sizes
    labels = (name, f"{name.removesuffix('1')}2")
    return {
        label: size if np.isnan(size).any() else size.astype(np.int64)
        for label, size in zip(labels, groups, strict=False)
    }


def statistics(answer: Answer) -> dict[str, Array]:
    columns = _sought(answer) | _by_verdict(answer, PREFIXES[NULL], answer.outlooks[NULL].probability)
    for prefix, outlook in zip(PREFIXES, answer.outlooks, strict=True):
        columns[f"{prefix}true"] = answer.design.verdicts[outlook.true]
        columns[f"{prefix}misleading"] = outlook.misleading
    for prefix, outlook, final in zip(PREFIXES, answer.outlooks, answer.final_sizes, strict=False):
        shares = _by_verdict(answer, prefix, outlook.probability) | {
            f"{prefix}misleading": outlook.misleading
        }
        draws = answer.runs[STATED][0].draws
        columns |= {f"{name}_se": standard_error(share, draws) for name, share in shares.items()}
        for name, pair in zip(("expected_n", *QUANTILES), (final.mean, *final.quantiles), strict=True):
            columns[prefix + name], columns[f"{prefix}{name}_se"] = pair
    return columns


def tables(answer: Answer) -> Exports:
    def critical() -> Columns:
        row, hypothesis, low, high = answer.critical
        return {"row": row + 1, "hypothesis": hypothesis, "from": low, "to": high}

    def stopping() -> Columns:
        looks = [len(run.looks) for run in answer.runs[STATED]]
        columns: dict[str, Array] = {
            "row": np.repeat(np.arange(len(looks)) + 1, looks),
            "n": answer.stopping.n,
        }
        for prefix, chances in zip(PREFIXES, answer.stopping.chances, strict=True):
            columns |= _by_verdict(answer, prefix, chances)
        return columns

    if answer.runs:
        return {"stopping": stopping}
    return {"critical": critical} if answer.has_critical_values else {}


def _by_verdict(answer: Answer, prefix: str, chances: Floats) -> dict[str, Array]:
    named = zip(answer.design.verdicts, chances.T, strict=True)
    return {f"{prefix}probability_{name}": column for name, column in named}


def _sought(answer: Answer) -> dict[str, Array]:
    if (found := answer.search) is None:
        return {}
    experiment = answer.design.plan.experiment
    name = "n1" if len(experiment.sizes) == 2 else "n"
    columns = sizes(name, experiment, np.where(found.reached, found.n, np.nan))
    columns |= {"reached": found.reached, "obstacle": found.obstacle}
    if not found.reached.all():
        columns |= sizes("best_n", experiment, np.where(found.reached, np.nan, found.n))
    return columns | (sizes("steady_n", experiment, found.steady) if experiment.discrete else {})
