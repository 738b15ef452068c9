"""The raw data of a test of one parameter, as a table and as points to draw."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import labelled

MOST_POINTS = 1_000  # in a figure of the data


def table(rows: Rows, facts: Mapping[str, str], ranked: Sequence[Sample]) -> Columns:
    """One line for each group compared, within each response and `by` group. `ranked` gives quartiles."""
    _, first = np.unique(rows.group, return_index=True)
    inputs = rows.inputs
    sides = ("1", "2") if inputs.keys() & {"n1", "count1"} - set(rows.labels) else ("",)
    labels = {name: inputs[name] for name in rows.labels}
    columns: dict[str, Array] = {}
    if len(sides) == 2:
        named = [
            np.full(len(first), facts[side], dtype=object) if side in facts else inputs[side][first]
            for side in ("first", "second")
        ]
        columns["group" if "group" not in labels else "level"] = np.column_stack(named).ravel()
    for setting in ("n", "xbar", "sd", "successes", "count", "exposure"):
        if f"{setting}{sides[0]}" in rows.dimensions[0].columns.keys() - labels.keys():
            values = np.column_stack([inputs[f"{setting}{side}"][first] for side in sides]).ravel()
            columns["mean" if setting == "xbar" else setting] = values
    if "sd" in columns:
        columns["sd"] = np.where(columns["n"] > 1, columns["sd"], np.nan)
        columns["se"] = columns["sd"] / np.sqrt(columns["n"])
    if "successes" in columns:
        columns["proportion"] = columns["successes"] / columns["n"]
    if ranked:
        found = [_quartiles(ranked[group], side) for group in rows.groups for side in range(len(sides))]
        columns |= dict(zip(("median", "first_quartile", "third_quartile"), np.transpose(found), strict=True))
    return labelled(columns, labels, first.repeat(len(sides)))


def _quartiles(sample: Sample, side: int) -> Floats:
    """The median first. They are R's default ones, of the rows repeated by their weights."""
    part = sample if sample.level is None else sample.take(sample.level == side)
    order = np.argsort(part.values)
    ends = np.cumsum(np.ones(len(part)) if part.weights is None else part.weights[order])
    place = (ends[-1] - 1) * np.array([0.5, 0.25, 0.75])
    below, above = part.values[order[np.searchsorted(ends, [np.floor(place), np.ceil(place)], "right")]]
    return np.asarray(below + place % 1 * (above - below))


def thinned(sample: Sample) -> Sample:
    """The observations, or evenly spaced order statistics of each group if there are too many to draw."""
    everything = np.arange(len(sample))
    sides = [everything] if sample.level is None else [everything[sample.level == side] for side in (0, 1)]
    return sample.take(np.concatenate([_spaced(sample, rows, MOST_POINTS // len(sides)) for rows in sides]))


def _spaced(sample: Sample, rows: Ints, most: int) -> Ints:
    if sample.weights is None:
        if len(rows) <= most:
            return rows
        # Sorting ten million values would show nothing more.
        rows = rows[:: max(1, len(rows) // (100 * most))]
    ordered = rows[np.argsort(sample.values[rows])]
    ends = np.cumsum(np.ones(len(rows)) if sample.weights is None else sample.weights[ordered])
    return ordered[np.searchsorted(ends, np.linspace(1, ends[-1], int(min(most, ends[-1]))).round())]
