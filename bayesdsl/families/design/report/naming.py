"""Names and phrases that a design's paragraph, tables and figures share."""

from typing import TypeAlias

import numpy as np

from bayesdsl.arrays import Array, Floats
from bayesdsl.families.design.findings import NULL
from bayesdsl.families.design.model import PlannedStudy
from bayesdsl.report.document import Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Forecast
from bayesdsl.results.notation import Notation, applied

Planned: TypeAlias = Forecast[PlannedStudy]


def size_name(analysis: Planned) -> str:
    return "n1" if analysis.model.plan.study.two_groups else "n"


def size_in_words(analysis: Planned, words: Words, style: str = "size") -> Text:
    """What to call the sample size: that of the sample, of the first group, or of each equal group."""
    first, *second = analysis.model.group_sizes(np.full(len(analysis), 1e9))
    return words(f"{style}.{'n' if not second else 'n1' if np.any(first != second) else 'group'}")


def sizes_found(analysis: Planned) -> Floats:
    """The first group's size in each row; NaN where a search found none."""
    answer = analysis.model.answer
    n = answer.design.plan.experiment.n
    return np.where(answer.search.reached, n, np.nan) if answer.search else n


def verdicts(analysis: Planned, words: Words) -> list[Text]:
    return [*map(hypothesis, analysis.hypotheses), words("column.undecided")]


def supposed(analysis: Planned, scenario: int, words: Words) -> Text:
    """The assumed truth, as in "delta = 0.5". A swept number is shown by its name."""
    model, effect = analysis.model, analysis.model.plan.effect
    parameter = model.framing.parameter.name

    def value(label: str, column: Array) -> str | float:
        return float(column[0]) if (column == column[0]).all() else label

    stated = {label: value(label, analysis.inputs[label]) for label in effect.labels}
    rates: list[Notation] = [(name, "=", stated.pop(name)) for name in ("p1", "p2") if name in stated]
    parts: list[Notation] = rates
    if scenario == NULL:
        null = value("null", model.null)
        parts = [(parameter, "=", null), *rates[-1:]]
        if rates and null == 0:
            return words.notation(("p1", "=", *(rates[-1] if isinstance(rates[-1][-1], float) else ["p2"])))
    elif effect.distribution:
        parts = [(parameter, "~", *applied(effect.distribution, *stated.values())), *rates]
    elif stated:
        parts = [(parameter, "=", *stated.values()), *rates]
    swept = words("notation.swept")
    return words.listing(
        [
            words.notation(part)
            if isinstance(part[-1], float) or part[-1] == ")"
            else [words.notation(part[:-2]), " ", swept]
            for part in parts
        ]
    )
