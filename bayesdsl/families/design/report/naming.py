"""What the paragraph, tables and figures of a design all need to name."""

from typing import cast

import numpy as np

from bayesdsl.arrays import Array, Floats
from bayesdsl.report.document import Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.notation import Notation, applied

PREFIXES = ("", "null_")  # of the statistics under the stated effect and under the null value


def size_name(analysis: Analysis) -> str:
    return "n1" if analysis.facts["groups"] == 2 else "n"


def size_in_words(analysis: Analysis, words: Words, style: str = "size") -> Text:
    """The entry `<style>.n`, or with two groups `.n1`, or `.group` if they are equal."""
    inputs = analysis.inputs
    unequal = np.any(inputs["n1"] != inputs["n2"] if "n2" in inputs else inputs.get("ratio", 1) != 1)
    return words(f"{style}.{'n' if analysis.facts['groups'] == 1 else 'n1' if unequal else 'group'}")


def verdicts(analysis: Analysis, words: Words) -> dict[str, Text]:
    return {
        **{name: hypothesis(name) for name in analysis.hypotheses},
        "undecided": words("column.undecided"),
    }


def chances(analysis: Analysis, prefix: str) -> Floats:
    """Shaped (rows, verdicts)."""
    if not prefix:
        return analysis.probability.matrix
    return np.column_stack(
        [analysis.statistics[f"{prefix}probability_{name}"] for name in analysis.probability]
    )


def power(analysis: Analysis, prefix: str) -> Floats:
    """Each row's probability of compelling evidence for the hypothesis that is true."""
    true = analysis.statistics[f"{prefix}true"][:, None] == np.array(analysis.hypotheses, dtype=object)
    right: Floats = chances(analysis, prefix)[:, :-1][true]
    return right


def scenario(analysis: Analysis, prefix: str, words: Words) -> Text:
    """What is taken to be true, as in "delta = 0.5". A number that varies stands as its name."""
    parameter, distribution = str(analysis.facts["parameter"]), analysis.facts["distribution"]
    labels = cast("tuple[str, ...]", analysis.facts["effect"])

    def value(label: str, column: Array) -> str | float:
        return float(column[0]) if (column == column[0]).all() else label

    stated = {label: value(label, analysis.inputs[label]) for label in labels}
    rates: list[Notation] = [(name, "=", stated.pop(name)) for name in ("p1", "p2") if name in stated]
    parts: list[Notation] = rates
    if prefix:
        null = value("null", analysis.statistics["null"])
        parts = [(parameter, "=", null), *rates[-1:]]
        if rates and null == 0:
            return words.notation(("p1", "=", *(rates[-1] if isinstance(rates[-1][-1], float) else ["p2"])))
    elif distribution:
        parts = [(parameter, "~", *applied(str(distribution), *stated.values())), *rates]
    elif stated:
        parts = [(parameter, "=", stated["effect"]), *rates]
    swept = words("notation.swept")
    return words.listing(
        [
            words.notation(part)
            if isinstance(part[-1], float) or part[-1] == ")"
            else [words.notation(part[:-2]), " ", swept]
            for part in parts
        ]
    )
