"""Figures of the observations themselves, spread out so that equal ones can be seen."""

import math

import numpy as np

from bayesdsl.arrays import Array, Floats
from bayesdsl.report.document import Axis, Figure, Intervals, Mark, Points, joined
from bayesdsl.report.plots import MOST_CATEGORIES, worded
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

MOST_RATINGS = 11  # distinct values of a rating scale, as from 0 to 10


def jitter(count: int) -> Floats:
    """Offsets from -1/2 to 1/2, evenly spread and the same each time: multiples of the golden ratio."""
    return np.arange(count) * ((math.sqrt(5) - 1) / 2) % 1 - 0.5


def clusters(x: Floats, y: Floats) -> tuple[Floats, Floats] | None:
    """A sunflower plot: tied pairs of ratings spread over a disc as large as their count. None for others."""
    levels = [np.unique(values) for values in (x, y)]
    if not all(1 < len(each) <= MOST_RATINGS for each in levels):
        return None
    pairs, counts = np.unique(np.column_stack([x, y]), axis=0, return_counts=True)
    if counts.max() == 1:
        return None
    turn = np.concatenate([np.arange(count) for count in counts])
    offset = 0.4 * np.sqrt(turn / counts.max()) * np.exp(2j * math.pi * jitter(counts.max())[turn])
    (across, up), (x_step, y_step) = pairs.repeat(counts, axis=0).T, (np.diff(each).min() for each in levels)
    return across + x_step * offset.real, up + y_step * offset.imag


def observations(groups: Array, values: Floats, analysis: Analysis, words: Words) -> Figure:
    """The data by group, spread sideways by their rank in a fixed way, beside their median and quartiles."""
    levels = list(dict.fromkeys(groups.tolist()))[:MOST_CATEGORIES]
    samples = [np.sort(values[groups == level]) for level in levels]
    spread = [at - 0.07 + 0.3 * jitter(len(sample)) for at, sample in enumerate(samples)]
    lower, median, upper = np.transpose([np.quantile(sample, [0.25, 0.5, 0.75]) for sample in samples])
    beside = np.arange(len(levels)) + 0.2
    marks: list[Mark] = [
        Points(np.concatenate(spread), np.concatenate(samples), words("figure.observation"), faint=True),
        Intervals(beside, lower, upper, series=1),
        Points(beside, median, words("figure.quartiles"), series=1),
    ]
    names = [words.value(level) if level else "" for level in levels]
    x = Axis(_fact(analysis, "group") if len(levels) > 1 else "", categories=names)
    y = Axis(_fact(analysis, "response") or words("column.value"))
    medians = words.listing(
        [joined([name, words.numbers.number(value)], ": ") for name, value in zip(names, median, strict=True)]
    )
    return worded("observations", x, y, marks, words, **{**analysis.facts, "medians": medians})


def _fact(analysis: Analysis, name: str) -> str:
    value = analysis.facts.get(name)
    return value if isinstance(value, str) else ""
