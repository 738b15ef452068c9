"""Two proportions as percentages, and the arms of a trial."""

import numpy as np

from bayesdsl.families.parameter.report import estimation
from bayesdsl.families.parameter.trials import Arms, Proportions
from bayesdsl.report import tables
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.estimates import intervals, written
from bayesdsl.report.wording import Words
from bayesdsl.results.records import Estimate


def sentence(found: Proportions, analysis: estimation.Result, words: Words) -> Text:
    scaled = _scaled(found)
    percentages = Estimate(*np.hstack([scaled.pop("p1"), scaled.pop("p2")]))  # to the same decimals
    observed = 100 * np.append(found.observed["p1"], found.observed["p2"])
    seen = [each["median"] for each in written(percentages._replace(median=observed), words)]
    p1, p2 = intervals(percentages, words)
    names = analysis.model.samples.facts
    return words(
        "proportions.sentence",
        first=names.get("first") or words("proportions.first"),
        second=names.get("second") or words("proportions.second"),
        observed1=seen[0],
        observed2=seen[1],
        p1=p1,
        p2=p2,
        **{name: intervals(estimate, words, ratios=name == "ratio")[0] for name, estimate in scaled.items()},
    )


def columns(found: Proportions, words: Words) -> list[Column]:
    return [
        Column(words(f"proportions.{name}"), intervals(estimate, words, ratios=name == "ratio"))
        for name, estimate in _scaled(found).items()
    ]


def arms_table(arms: Arms, words: Words) -> Table:
    rows = tables.shown(len(arms.n))
    made = [
        *(tables.column(name, labels[rows], words) for name, labels in arms.labels.items()),
        tables.column(words("arms.arm"), arms.arm[rows], words),
        tables.column(tables.heading("n", words), arms.n[rows], words),
        tables.column(words("arms.percent"), 100 * arms.successes[rows] / arms.n[rows], words),
        tables.column(words("arms.best"), arms.probability_best[rows], words, "probability"),
        tables.column(words("arms.loss"), 100 * arms.expected_loss[rows], words, "number"),
    ]
    return Table(
        words("arms.caption"),
        made,
        joined([words("arms.note"), tables.cut_note(len(rows), len(arms.n), words)]),
    )


def _scaled(found: Proportions) -> dict[str, Estimate]:
    """Everything but the ratio in percent."""
    return {
        name: estimate if name == "ratio" else Estimate(*(100 * values for values in estimate))
        for name, estimate in found.estimated.items()
    }
