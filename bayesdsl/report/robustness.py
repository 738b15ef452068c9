"""Prior robustness as a sentence, a table and a figure."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.report import evidence, plots, tables
from bayesdsl.report.document import Axis, Figure, Mark, Points, Table, Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.model import Model
from bayesdsl.results.robustness import Robustness


def sentence(found: Robustness | None, analysis: Comparison[Any], words: Words) -> Text:
    """Whether the conclusion, or its lack of one, survives halving and doubling the priors."""
    if found is None or (kept := np.abs(np.log2(found.factors)) < 1.001).sum() < 2:
        return ""
    log_bf, factors = found.log_bf[kept], found.factors[kept]
    whole = factors.max() / factors.min() > 3.99  # some priors cannot be halved
    (best,), (second,), margin = analysis.leaders
    leader, runner_up = (log_bf[:, found.followed.index(place)] for place in (best, second))
    ordered = np.sort(log_bf, axis=1)
    leads = ordered[:, -1] - ordered[:, -2]
    settled = evidence.conclusive(leads, analysis.scale)
    key, weakest = "depends", evidence.grade(leads.min(), analysis.scale, words)
    if not (settled.any() or evidence.conclusive(margin, analysis.scale)[0]):
        key, weakest = "same", words("grade.inconclusive")
    elif settled.all() and (leader == ordered[:, -1]).all():
        key = "same" if len(set(analysis.scale.grade(leads))) == 1 else "holds"
    name, sign = evidence.directed(analysis, best, second)
    shown = sign * (leader - runner_up)
    return words(
        f"robustness.{key}",
        grade=weakest,
        varied=words(
            "robustness.varied" if whole else "robustness.partly", least=factors.min(), most=factors.max()
        ),
        name=name if analysis.statements else words("bf"),
        low=shown.min(),
        high=shown.max(),
    )


def table(analysis: Comparison[Model], words: Words) -> Iterator[Table]:
    if (found := analysis.model.robustness) is None:
        return
    lines = [
        (label, tables.column("", logs, words, "bf").cells)
        for label, logs in _traced(found, analysis)[: tables.SHOWN]
    ]
    if found.width.name:
        lines.insert(0, (tables.heading(found.width.name, words), tables.aligned(found.widths, words)))
    columns = tables.by_multiple(tables.heading("factor", words), found.factors, lines, words)
    note = words.fitting("table_note.robustness", **analysis.facts)
    yield Table(words("table.robustness", **analysis.facts), columns, note)


def figure(analysis: Comparison[Model], words: Words) -> Iterator[Figure]:
    """The Bayes factor against the prior's width, with its numbers at half, once and twice the width used."""
    if (curve := analysis.model.robustness_curve) is None:
        return
    marked: list[Mark] = []
    if found := analysis.model.robustness:
        best = analysis.log_bf.matrix[0, found.followed[1 : 1 + plots.MOST_CURVES]].argmax()
        _, log_bf = _traced(found, analysis)[best]
        used, ends = (np.isclose(np.abs(np.log2(found.factors)), steps) for steps in (0, 1))
        for series, (rows, label) in enumerate([(ends, "half_twice"), (used, "used")]):
            names = [words.numbers.bf(value) for value in log_bf[rows].tolist()]
            marked.insert(
                0, Points(found.widths[rows], log_bf[rows], words(f"figure.{label}"), series, names)
            )
    name = tables.lower_case(tables.heading(curve.width.name or "factor", words))
    x = Axis(words("figure.width", name=name), "log")
    yield plots.bayes_factors(
        "robustness", x, curve.widths, _traced(curve, analysis), analysis, words, marked
    )


def _traced(found: Robustness, analysis: Comparison[Model]) -> list[tuple[Text, Floats]]:
    return evidence.traced(analysis, found.log_bf, found.followed)
