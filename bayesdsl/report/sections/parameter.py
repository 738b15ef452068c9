"""A test of one parameter: the hypotheses' answer, with an estimate and the figures that suit it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from bayesdsl.arrays import Columns
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Block, Column, Figure, Paragraph, Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_POSTERIOR = ("median", "lower", "upper")
_STOPPING = ("crossed_at", "crossed_for")


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    written, statistics = written_estimates(analysis, words), _classical(analysis)
    if not written:
        yield from hypotheses.answer(analysis, words, statistics)
    elif len(analysis) == 1:
        cut = any(evidence.restricted(analysis, prior.hypothesis) for prior in analysis.priors)
        values = {name: cells[0] for name, cells in written.items()} | named(analysis, words)
        sentence = words("estimate.uncut" if cut else "estimate.sentence", **values)
        yield from hypotheses.answer(analysis, words, statistics, sentence)
    else:
        ends = zip(written["lower"], written["upper"], strict=True)
        intervals = [words("estimate.interval", lower=lower, upper=upper) for lower, upper in ends]
        columns = [
            Column(words("estimate.head", **named(analysis, words)), written["median"]),
            Column(words("estimate.interval_head"), intervals),
        ]
        yield from hypotheses.answer(analysis, words, statistics, columns=columns)
    if analysis.facts.get("threshold") is not None and len(analysis) == 1:
        winner = analysis.facts.get("crossed_for")
        crossing = {**analysis.facts, "hypothesis": hypothesis(str(winner)) if winner else None}
        yield Paragraph(words.fitting("sequence.crossed", "sequence.not_crossed", **crossing))


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, _classical(analysis))


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.report.sections import parameter_figures

    return parameter_figures.figures(analysis, words)


def named(analysis: Analysis, words: Words) -> dict[str, Text]:
    """The parameter as a symbol and in words. A difference or a ratio is spelled as its prior spells it."""
    token = str(analysis.facts["parameter"])
    subjects = (prior.notation[: prior.notation.index("~")] for prior in analysis.priors)
    spellings = [
        subject[at - 1 : at + 2]
        for subject in subjects
        for at, word in enumerate(subject)
        if word in ("-", "/")
    ]
    return {
        "symbol": words.notation(spellings[0] if spellings else (token,)),
        "parameter": words.get(f"parameters.{token}") or words("parameter"),
    }


def estimates(analysis: Analysis) -> Columns:
    """The posterior medians and intervals of the rows shown; empty if no hypothesis has a prior."""
    statistics = _described(analysis)
    known = analysis.priors and "median" in statistics and np.isfinite(statistics["median"]).any()
    return {name: statistics[name] for name in _POSTERIOR if known}


def written_estimates(analysis: Analysis, words: Words) -> dict[str, list[str]]:
    """To the decimals that give an interval's width two or three digits."""
    if not (found := estimates(analysis)):
        return {}
    widths = np.sort(found["upper"] - found["lower"])
    unit = 3 * widths[np.isfinite(widths).sum() // 4]
    return {name: tables.aligned(values, words, unit) for name, values in found.items()}


def _classical(analysis: Analysis) -> Columns:
    told = _POSTERIOR + (_STOPPING if len(analysis) == 1 else ())
    statistics = {name: values for name, values in _described(analysis).items() if name not in told}
    if (estimate := statistics.pop("estimate", None)) is None:
        return statistics
    if any(np.array_equal(estimate, values[: len(estimate)]) for values in analysis.inputs.values()):
        return statistics
    return {"d" if analysis.facts["parameter"] == "delta" else "estimate": estimate, **statistics}


@lru_cache(maxsize=1)  # the answer, the tables and the figures all ask in turn
def _described(analysis: Analysis) -> Columns:
    return analysis.describe(tables.shown(len(analysis)))
