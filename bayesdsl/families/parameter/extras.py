"""What a report adds to the Bayes factor: estimates, robustness and the numbers behind figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.posterior import densities, quantiles
from bayesdsl.evaluators.parameter.priors import widened, width
from bayesdsl.families.parameter.model import Model, rows_of, whole_range
from bayesdsl.families.parameter.observed import Observed
from bayesdsl.families.parameter.samples import Sample
from bayesdsl.interpreter.soundness import QUADRATURE, sound_rows
from bayesdsl.interpreter.tables import ROBUSTNESS, against_baseline, labelled

MOST_POINTS = 1_000  # in a figure of the data
_DRAWN = 2 ** np.linspace(-2, 2, 33)  # times the prior's width

Makers = dict[str, Callable[[], Columns]]


def estimates(model: Model, likelihood: Likelihood, rows: Ints) -> Columns:
    model, likelihood = rows_of(model, rows), likelihood.take(rows)
    found = {}
    if any(isinstance(one, Region) for one in model.hypotheses):  # points alone state no prior
        lower, median, upper = quantiles(likelihood, whole_range(model), (0.025, 0.5, 0.975)).T
        found = {"median": median, "lower": lower, "upper": upper}
    with np.errstate(all="ignore"):  # a statistic beyond the floats is shown as missing
        return {"estimate": likelihood.estimate, **found, **likelihood.classical(model.null, model.side)}


def tables_and_curves(
    model: Model, likelihood: Likelihood, observed: Observed, names: Sequence[str]
) -> tuple[Makers, Makers]:
    tables, curves = dict(observed.tables), Makers()
    if observed.raw and model.family.raw and model.family.raw[0] != "pairs":
        tables["descriptives"] = lambda: _descriptives(observed)
    if len(observed.rows) > 1:
        return tables, curves
    curves["density"] = lambda: densities(likelihood, whole_range(model))
    if any(isinstance(one, Region) and width(one.prior) for one in model.hypotheses):
        tables["robustness"] = lambda: _robustness(model, likelihood, names, ROBUSTNESS)
        curves["robustness"] = lambda: _robustness(model, likelihood, names, _DRAWN)
    if observed.samples and model.family.raw and model.family.raw[1] != "successes":
        sample = observed.samples[0]
        curves["observations" if sample.other is None else "scatter"] = lambda: _points(sample)
    return tables, curves


def _robustness(model: Model, likelihood: Likelihood, names: Sequence[str], factors: Floats) -> Columns:
    """The Bayes factors with every prior made wider or narrower by each of `factors`."""
    first = np.zeros(len(factors), dtype=np.intp)
    with np.errstate(all="ignore"):  # a prior widened past the floats gives an unsound row, dropped below
        hypotheses = [
            replace(one, prior=widened(one.prior, factors))
            if isinstance(one, Region) and width(one.prior)
            else one
            for one in rows_of(model, first).hypotheses
        ]
        widths = [width(one.prior) for one in hypotheses if isinstance(one, Region)]
    argument, values = [*filter(None, widths)][-1]
    evidence = evaluate(likelihood.take(first), hypotheses)
    sound = sound_rows(evidence, QUADRATURE)  # a narrowed uniform prior may no longer reach a region
    log_bf = against_baseline(names, evidence.log_marginal[sound])
    return {"factor": factors[sound], argument: values[sound], **log_bf}


def _descriptives(observed: Observed) -> Columns:
    """One line for each group compared, within each response and `by` group."""
    _, rows = np.unique(observed.rows.group, return_index=True)
    sides = ("1", "2") if any(name.endswith("1") for name in observed.given) else ("",)
    inputs = observed.rows.inputs
    labels = {name: inputs[name] for name in observed.rows.labels}
    columns: dict[str, Array] = {}
    if len(sides) == 2:
        named = [
            np.full(len(rows), observed.facts[side], dtype=object)
            if side in observed.facts
            else inputs[side][rows]
            for side in ("first", "second")
        ]
        columns["group" if "group" not in labels else "level"] = np.column_stack(named).ravel()
    for setting in ("n", "xbar", "sd", "successes", "count", "exposure"):
        name = "mean" if setting == "xbar" else setting
        if f"{setting}{sides[0]}" in observed.given:
            columns[name] = np.column_stack([inputs[f"{setting}{side}"][rows] for side in sides]).ravel()
    if "sd" in columns:
        columns["sd"] = np.where(columns["n"] > 1, columns["sd"], np.nan)
        columns["se"] = columns["sd"] / np.sqrt(columns["n"])
    if "successes" in columns:
        columns["proportion"] = columns["successes"] / columns["n"]
    return labelled(columns, labels, rows.repeat(len(sides)))


def _points(sample: Sample) -> Columns:
    """The data, thinned to evenly spaced order statistics if there are too many to draw."""

    def thinned(rows: Ints, most: int) -> Ints:
        if len(rows) <= most:
            return rows
        step = max(1, len(rows) // (100 * most))  # sorting ten million values would show nothing more
        ordered = rows[::step][np.argsort(sample.values[rows[::step]])]
        return ordered[np.linspace(0, len(ordered) - 1, most).round().astype(np.intp)]

    everything = np.arange(len(sample.values))
    if sample.other is not None:
        rows = thinned(everything, MOST_POINTS)
        return {"x": sample.values[rows], "y": sample.other[rows]}
    if sample.level is None:
        rows = thinned(everything, MOST_POINTS)
        return {"group": np.full(len(rows), "", dtype=object), "value": sample.values[rows]}
    rows = np.concatenate(
        [thinned(np.flatnonzero(sample.level == side), MOST_POINTS // 2) for side in (0, 1)]
    )
    levels = np.array([sample.facts["first"], sample.facts["second"]], dtype=object)
    return {"group": levels[sample.level[rows]], "value": sample.values[rows]}
