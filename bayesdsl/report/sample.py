"""The sample behind a result, as a paper states it."""

import numpy as np

from bayesdsl.report import tables
from bayesdsl.report.document import Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_FULLEST_FIRST = ("sample.units", "sample.means", "sample.sizes", "sample.mean", "sample.size")


def dropped(analysis: Analysis) -> int:
    """The rows of `data` that were left out for missing values."""
    return sum(read.dropped for read in analysis.data if read.role == "data")


def sentence(analysis: Analysis, words: Words, **more: object) -> Text:
    """The size of a lone result's sample, with its means in the data's units. Nothing without `data`."""
    if len(analysis) > 1 or not any(read.role == "data" for read in analysis.data):
        return ""
    given = {**tables.described(analysis), **analysis.inputs}
    values: dict[str, object] = {name: int(given[name][0]) for name in ("n", "n1", "n2") if name in given}
    for group in ("", "1", "2"):
        names = (f"xbar{group}", f"sd{group}")
        found = np.array([given[name][0] if name in given else np.nan for name in names])
        if np.isfinite(found).all():
            values.update(zip(names, tables.aligned(found, words, found[1]), strict=True))
    held = words.fitting(*_FULLEST_FIRST, **{**analysis.facts, **values, **more, "count": values.get("n")})
    count = dropped(analysis)
    return words("sample.incomplete" if count else "sample.whole", held=held, count=count) if held else ""
