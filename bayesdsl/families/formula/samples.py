"""The data of a formula, one sample for each response in `cbind()` and each group in `by`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.evaluators.linear import design as linear
from bayesdsl.families import normality
from bayesdsl.families.formula.formulas import Formulas
from bayesdsl.families.formula.response import Sample, Variables
from bayesdsl.interpreter.family import Groups
from bayesdsl.interpreter.observations import Dataset, Observations
from bayesdsl.results.columns import apart, joined
from bayesdsl.results.records import Note


@dataclass(frozen=True, kw_only=True)
class Samples(Groups):
    """Samples whose predictors and weights are the same, row for row, have the very same `variables`."""

    each: Sequence[Sample]
    misfit: Note | None  # of the first response that a normal model does not suit


def read_samples(data: Dataset, formulas: Formulas) -> Samples:
    """Each has the rows with every variable, so that all its models see the same ones."""
    response, predictors = formulas.response, formulas.predictors
    wanted = [(each.variable.node, each.kind) for each in predictors.values()]
    outcomes = response.outcomes
    each, labels, misfit = list[Sample](), list[Columns](), None
    # Skew does little to the test of a main effect, but an interaction depends on the response's scale.
    interacts = any(names[1:] for formula in formulas.each for names in formula.tested)
    complete: tuple[Observations, list[Ints | None], list[Variables]] | None = None
    for name, variables in outcomes.items():
        columns = [data.column(node, kind) for node, kind in variables]
        whole = all(column.complete for column in columns)
        if whole and complete:
            seen, parts, shared = complete
        else:
            seen = data.observe([*wanted, *variables], response=len(wanted))
            parts = _parts(seen)
            shared = _designs(formulas, seen, parts)
            complete = (seen, parts, shared) if whole else complete
        columns = columns if seen.kept is None else [column.subset(seen.kept) for column in columns]
        if response.has_residual and not misfit and len(labels) < normality.MOST_RESPONSES:
            assert isinstance(columns[0], Numeric)
            misfit = normality.misfit(name, columns[0].values, seen.weights, interacts)
        for part, own in zip(parts, shared, strict=True):
            outcome = columns if part is None else [column.subset(part) for column in columns]
            each.append(response.sample(data, name, outcome, own, seen, part))
        named = {apart("response", seen.labels): np.full(seen.groups, name, dtype=object)}
        labels.append({**(named if len(outcomes) > 1 else {}), **seen.labels})
    sizes = {"n": np.array([one.size for one in each])}
    return Samples(labels=joined(labels), summaries=sizes, each=each, misfit=misfit)


def _parts(seen: Observations) -> list[Ints | None]:
    """The observations of each `by` group; None for all of them."""
    if seen.groups == 1:
        return [None]
    return [*np.split(np.argsort(seen.group, kind="stable"), np.bincount(seen.group).cumsum()[:-1])]


def _designs(formulas: Formulas, seen: Observations, parts: Sequence[Ints | None]) -> list[Variables]:
    """The variables of each group. Groups with one design share them, and can then be weighed together."""
    if len(parts) == 1:
        return [_variables(formulas, seen, None)]
    predictors = seen.columns[: len(formulas.predictors)]
    columns = [each.narrow if isinstance(each, Factor) else each.values for each in predictors]
    columns += [np.ones(len(seen), bool) if seen.weights is None else seen.weights]
    keys = [tuple(column[part].tobytes() for column in columns) for part in parts]
    designs = {
        key: _variables(formulas, seen, part) for key, part in dict(zip(keys, parts, strict=True)).items()
    }
    return [designs[key] for key in keys]


def _variables(formulas: Formulas, seen: Observations, part: Ints | None) -> Variables:
    def variable(column: Numeric | Factor, random: bool) -> linear.Factor | Floats:
        column = column if part is None else column.subset(part)
        return (
            linear.Factor(column.narrow, column.levels, random)
            if isinstance(column, Factor)
            else column.values
        )

    named = zip(formulas.predictors.items(), seen.columns, strict=False)
    return {name: variable(column, each.kind == "identifier") for (name, each), column in named}
