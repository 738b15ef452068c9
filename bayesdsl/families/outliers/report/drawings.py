"""The figures of an outlier analysis, by row."""

import math
from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.families.outliers.model import Reading
from bayesdsl.families.outliers.report.naming import Screened, flagged, label, most_extreme, read_as
from bayesdsl.report.document import MUTED, Axis, Figure, Mark, Points, Rule
from bayesdsl.report.plots import worded
from bayesdsl.report.wording import Words

LABELLED = 30  # flagged rows in a figure
_SERIES = {Reading.ordinary: MUTED, Reading.suspect: 0, Reading.outlier: 1}


def figures(analysis: Screened, words: Words) -> Iterator[Figure]:
    if analysis.model.samples.sweeps != 1 or (analysis.model.reading == Reading.unscreened).all():
        return
    model, every = analysis.model, np.arange(len(analysis))
    k = None if np.ptp(model.samples.bound.k) else float(model.samples.bound.k[0])
    rows = {reading: read_as(analysis, reading) for reading in _SERIES}
    named = most_extreme(analysis, flagged(analysis), LABELLED)
    counts = {
        "rows": len(analysis),
        "outliers": len(rows[Reading.outlier]),
        "suspects": len(rows[Reading.suspect]),
    }

    def points(x: Array, y: Array) -> list[Mark]:
        marks: list[Mark] = []
        for reading, series in _SERIES.items():
            if len(some := rows[reading]):
                marks.append(Points(x[some], y[some], words(f"word.{reading.name}"), series))
            if len(some := named[model.reading[named] == reading]):
                marks.append(
                    Points(x[some], y[some], series=series, names=[label(analysis, row) for row in some])
                )
        return marks

    number, by_row = analysis.inputs["row"], Axis(words("column.row"))
    above = words(f"figure.probabilities.{'paper' if model.by_the_paper else 'above'}")
    marks = [Rule("y", 0.5), *points(number, analysis.posterior["outlier"])]
    yield worded("probabilities", by_row, Axis(include=(0, 1)), marks, words, above=above, **counts)
    if not model.regression:
        distance = model.fitted.size
        rules = [Rule("y", math.sqrt(k))] if k else []
        # One wild value must not flatten the rest.
        y = (
            Axis(scale="log")
            if np.nanmax(distance) > 100 * np.nanmedian(distance) > 0 and np.nanmin(distance) > 0
            else Axis(include=(0,))
        )
        bound = words(f"figure.distances.{'gaps' if model.gaps.any() else 'bound'}") if rules else ""
        yield worded(
            "distances", by_row, y, [*rules, *points(number, distance)], words, bound=bound, **counts
        )
    else:
        rules = [Rule("y", side * k) for side in (-1, 1)] if k else []
        bound = words("figure.residuals.bound") if rules else ""
        residuals = model.residuals(every)
        marks = [*rules, *points(residuals.fitted, residuals.z)]
        response = model.target.names[0]
        yield worded("residuals", Axis(), Axis(), marks, words, bound=bound, response=response, **counts)
