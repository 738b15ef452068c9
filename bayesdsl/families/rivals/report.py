"""The answer for rival distributions, and the sample's histogram under them."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.rivals.model import Rivals
from bayesdsl.report import estimates, evidence, plots, tables
from bayesdsl.report.document import MUTED, Axis, Bars, Figure, Line, Mark, Points, Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison

FEWEST_COUNTED = 5  # observations that make a histogram


def _best_fit(analysis: Comparison[Rivals], words: Words) -> Text:
    fits, best = analysis.model.fits, analysis.hypotheses[analysis.leaders[0][0]]
    assert fits.posterior is not None
    lines = np.flatnonzero(fits.hypothesis == best)
    values = [
        evidence.equals(words(f"word.{name}"), value)
        for name, value in zip(
            fits.parameter[lines], estimates.intervals(fits.posterior, words, lines, ratios=True), strict=True
        )
    ]
    return words("best_fit", hypothesis=hypothesis(best), count=len(values), values=words.listing(values))


def _histogram(analysis: Comparison[Rivals], words: Words) -> Iterator[Figure]:
    if len(n := analysis.model.samples.n) > 1 or n[0] < FEWEST_COUNTED:
        return
    x, observed, expected = analysis.model.histogram()
    step = float(x[1] - x[0]) if len(x) > 1 else 1
    marks: list[Mark] = [Bars(x, observed, tables.heading("observed", words), MUTED, 0.9 * step)]
    for series, (family, counts) in enumerate(expected.items()):
        marks.append(Line(x, counts, tables.heading(family, words), series))
        if x.dtype.kind == "i" and len(x) <= plots.MARKED:
            marks.append(Points(x, counts, series=series))
    yield plots.worded("fit", Axis(), Axis(), marks, words, **analysis.facts)


SECTION = hypotheses.standard(
    _best_fit, drawings=_histogram, styles={"fitted": "number", "parameter": "word"}
)
