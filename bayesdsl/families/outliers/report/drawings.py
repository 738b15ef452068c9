"""The figures of an outlier analysis, by row."""

import math
from collections.abc import Iterator

from bayesdsl.arrays import Array
from bayesdsl.families.outliers.report.naming import (
    flagged,
    label,
    most_extreme,
    read_as,
)
from bayesdsl.report.document import (
    MUTED,
    Axis,
    Figure,
    Mark,
    Points,
    Rule,
)
from bayesdsl.report.plots import worded
from bayesdsl.report.tables import typical
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

LABELLED = 30  # flagged rows in a figure
_SERIES = {"ordinary": MUTED, "suspect": 0, "outlier": 1}


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    if analysis.facts["settings"] != 1:
        return
    found, k = analysis.curves["rows"], analysis.facts.get("k")
    rows = {reading: read_as(analysis, reading) for reading in _SERIES}
    named = most_extreme(analysis, flagged(analysis), LABELLED)
    counts = {"rows": len(analysis), "outliers": len(rows["outlier"]), "suspects": len(rows["suspect"])}

    def points(x: Array, y: Array) -> list[Mark]:
        marks: list[Mark] = []
        for reading, series in _SERIES.items():
            if len(some := rows[reading]):
                marks.append(Points(x[some], y[some], words(f"word.{reading}"), series))
            if len(some := named[found["reading"][named] == reading]):
                marks.append(
                    Points(x[some], y[some], series=series, names=[label(analysis, row) for row in some])
                )
        return marks

    number, by_row = analysis.inputs["row"], Axis(words("column.row"))
    marks = [Rule("y", 0.5), *points(number, analysis.posterior["outlier"])]
    yield worded("probabilities", by_row, Axis(include=(0, 1)), marks, words, **counts)
    if "mahalanobis" in found:
        distance = found["mahalanobis"]
        rules = [Rule("y", math.sqrt(k))] if isinstance(k, float) else []
        # One wild value must not flatten the rest.
        y = Axis(scale="log") if distance.max() > 100 * typical(distance) > 0 else Axis(include=(0,))
        bound = words("figure.distances.bound") if rules else ""
        yield worded(
            "distances", by_row, y, [*rules, *points(number, distance)], words, bound=bound, **counts
        )
    else:
        rules = [Rule("y", side * k) for side in (-1, 1)] if isinstance(k, float) else []
        bound = words("figure.residuals.bound") if rules else ""
        marks = [*rules, *points(found["fitted"], found["z"])]
        yield worded(
            "residuals",
            Axis(),
            Axis(),
            marks,
            words,
            bound=bound,
            **counts,
            response=analysis.facts["response"],
        )
