"""A test of one parameter: the hypotheses' answer, with an estimate and the figures that suit it."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Columns, Ints
from bayesdsl.report import tables
from bayesdsl.report.document import Block, Column, Figure, Paragraph, Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    rows = tables.shown(len(analysis))
    estimates = written_estimates(analysis, rows, words)
    if not estimates:
        yield from hypotheses.answer(analysis, words)
    elif len(analysis) == 1:
        sentence = words(
            "estimate.sentence",
            **{name: cells[0] for name, cells in estimates.items()},
            **named(analysis, words),
        )
        yield from hypotheses.answer(analysis, words, estimate=sentence)
    else:
        intervals = [
            words("estimate.interval", lower=lower, upper=upper)
            for lower, upper in zip(estimates["lower"], estimates["upper"], strict=True)
        ]
        columns = [
            Column(words("estimate.head", **named(analysis, words)), estimates["estimate"]),
            Column(words("estimate.interval_head"), intervals),
        ]
        yield from hypotheses.answer(analysis, words, columns=columns)
    yield from _sequence(analysis, words)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words)


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.report.sections import parameter_figures

    return parameter_figures.figures(analysis, words)


def named(analysis: Analysis, words: Words) -> dict[str, Text]:
    """The parameter as a symbol and in words."""
    token = str(analysis.facts["parameter"])
    return {
        "symbol": words.notation((token,)),
        "parameter": words.get(f"parameters.{token}") or words.get("parameter"),
    }


def estimates_of(analysis: Analysis, rows: Ints) -> Columns:
    """The estimates and intervals of these rows; empty if the hypotheses give none."""
    statistics = analysis.describe(rows)
    if "estimate" not in statistics or not np.isfinite(statistics["estimate"]).any():
        return {}
    return {name: statistics[name] for name in ("estimate", "lower", "upper")}


def written_estimates(analysis: Analysis, rows: Ints, words: Words) -> dict[str, list[str]]:
    """To the decimals that give an interval's width two or three digits."""
    if not (estimates := estimates_of(analysis, rows)):
        return {}
    widths = np.sort(estimates["upper"] - estimates["lower"])
    unit = 3 * widths[np.isfinite(widths).sum() // 4]
    return {name: tables.aligned(values, words, unit) for name, values in estimates.items()}


def _sequence(analysis: Analysis, words: Words) -> Iterator[Paragraph]:
    facts = analysis.facts
    if facts.get("threshold") is not None and len(analysis) == 1:
        winner = facts.get("crossed_for")
        values = {**facts, "hypothesis": hypothesis(str(winner)) if winner else None}
        yield Paragraph(words.fitting("sequence.crossed", "sequence.not_crossed", **values))
