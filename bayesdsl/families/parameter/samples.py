"""Gathers raw observations for a test of one parameter, from the spec's vectors or from its data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.parameter.choice import says_paired
from bayesdsl.families.parameter.family import Measure, Shape
from bayesdsl.interpreter.domains import COUNT, REAL, whole_from
from bayesdsl.interpreter.question import Question, summands
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree

if TYPE_CHECKING:
    from bayesdsl.data.table import Factor
    from bayesdsl.interpreter.observations import Kind, Observations, Variable


@dataclass(frozen=True)
class Sample:
    """The observations behind one response, or one pair of variables, in the order of the file."""

    values: Floats
    facts: Mapping[str, str]  # the names of what was observed: response, group, first, second, x, y...
    other: Floats | None = None  # the second variable of a pair
    level: Array | None = None  # 0 or 1: which of two groups
    group: Ints | None = None  # which `by` group; None when there is only one
    labels: Columns = field(default_factory=dict)  # of the `by` groups, or of the pairs in `matrix`
    rounding: float = 0.0  # spread that is only the rounding error of a subtraction
    weights: Floats | None = None  # how many observations each row stands for
    notes: tuple[Note, ...] = ()
    # Many pairs at once, as x columns, y columns and each pair's place in both; `values` is the first.
    matrix: tuple[Sequence[Floats], Sequence[Floats], Ints, Ints] | None = None

    @property
    def groups(self) -> int:
        return len(next(iter(self.labels.values()))) if self.labels else 1

    @property
    def codes(self) -> Ints:
        """Each row's `by` group."""
        return np.zeros(len(self.values), dtype=np.intp) if self.group is None else self.group


def samples(question: Question, shape: Shape, measure: Measure) -> Iterator[Sample]:
    if "<formula>" not in question.clauses or "x" in question.own.clauses:
        yield _typed(question, shape, measure)
        return
    from bayesdsl.interpreter.observations import responses

    formula = question.formula
    assert formula is not None
    if shape == "pairs":
        yield from _pairs(question, formula, measure)
        return
    assert formula.left is not None
    question.data.expect((node, _kind(measure)) for node in responses(formula.left))
    for response in responses(formula.left):
        if isinstance(formula.right, tree.Number):
            yield _one_group(question, response, shape, measure)
        elif shape == "groups":
            question.flag("paired", False)
            yield _two_groups(question, response, formula.right, measure)
        else:
            yield _matched(question, response, formula.right)


def _typed(question: Question, shape: Shape, measure: Measure) -> Sample:
    domain = {"successes": replace(whole_from(0, 1), phrase="0 or 1"), "counts": COUNT}.get(measure, REAL)
    _check_vectors(question, measure)
    x = question.vector("x", domain)
    assert x is not None
    if shape == "sample":
        return Sample(x, {})
    y = question.vector("y", domain)
    assert y is not None
    question.flag("paired", False)
    sides = {"first": "x", "second": "y"}
    if shape == "groups":
        return Sample(np.concatenate([x, y]), sides, level=np.repeat([0, 1], [len(x), len(y)]))
    if len(x) != len(y):
        raise SpecError(
            f"`x` has {len(x):,} values and `y` has {len(y):,}, so they cannot be pairs", question.place("y")
        )
    return Sample(x, {"x": "x", "y": "y"}, other=y) if shape == "pairs" else _subtracted(Sample(x, sides), y)


def _check_vectors(question: Question, measure: Measure) -> None:
    """In R, `x` may be a column or a count of successes."""
    node = question.node("x")
    if isinstance(node, tree.Name) and question.has_data:
        hint = "name columns in a formula, as in `score ~ group` or `after - before ~ 1`"
        raise SpecError("`x` and `y` take numbers, not columns", node.span, hint)
    if measure == "successes" and isinstance(node, tree.Number) and node.value > 1:
        cause = "`x` lists the outcomes one by one, each 0 or 1"
        raise SpecError(cause, node.span, f"for their total, write `successes = {node.text}`")


def _subtracted(sample: Sample, second: Floats) -> Sample:
    largest = max(np.abs(sample.values).max(), np.abs(second).max())
    return replace(sample, values=sample.values - second, rounding=float(2 * np.finfo(float).eps * largest))


def _name(question: Question, node: tree.Node) -> str:
    return question.data.header(node) if isinstance(node, tree.Name | tree.String) else question.typed(node)


def _sample(
    seen: "Observations", numbers: Floats, facts: Mapping[str, str], other: Floats | None = None
) -> Sample:
    return Sample(numbers, facts, other, group=seen.group if seen.labels else None, labels=seen.labels)


def _kind(measure: Measure) -> "Kind":
    return "factor" if measure == "successes" else "ranks" if measure == "kendall" else "numeric"


def _response(
    question: Question, node: tree.Node, measure: Measure, *beside: "Variable"
) -> tuple["Observations", Sample]:
    """Observe a response, beside some grouping columns."""
    seen = question.data.observe([(node, _kind(measure)), *beside])
    facts = {"response": _name(question, node)}
    if measure == "successes":
        from bayesdsl.families.parameter.outcomes import counted

        outcome = seen.factor(0)
        success = counted(question, outcome.levels, node.span)
        code = outcome.levels.index(success) if success in outcome.levels else -1
        return seen, _sample(seen, (outcome.narrow == code).astype(float), facts | {"success": success})
    if measure == "counts":
        question.data.within(seen, 0, COUNT, "a count", node.span)
    return seen, _sample(seen, seen.numbers(0), facts)


def _one_group(question: Question, response: tree.Node, shape: Shape, measure: Measure) -> Sample:
    if shape == "sample" or not isinstance(response, tree.Chain):
        return _response(question, response, measure)[1]
    if says_paired(question):
        question.node("paired")
    first, second = response.operands
    seen = question.data.observe([(first, "numeric"), (second, "numeric")])
    facts = {"first": _name(question, first), "second": _name(question, second)}
    return _subtracted(_sample(seen, seen.numbers(0), facts), seen.numbers(1))


def _sides(question: Question, grouping: tree.Node, factor: "Factor") -> dict[str, str]:
    name = _name(question, grouping)
    if len(factor.levels) != 2:
        count = f"{len(factor.levels):,} level{'s' * (len(factor.levels) > 1)}"
        cause = (
            f"a two-sample test needs two groups, but `{name}` has {count}: {listing(factor.levels, most=6)}"
        )
        hint = "give the formula with no hypotheses for an ANOVA, or order the means: `mu[a] < mu[b]`"
        raise SpecError(cause, grouping.span, hint if len(factor.levels) > 2 else None)
    return {"group": name, "first": factor.levels[0], "second": factor.levels[1]}


def _two_groups(question: Question, response: tree.Node, grouping: tree.Node, measure: Measure) -> Sample:
    seen, sample = _response(question, response, measure, (grouping, "factor"))
    return replace(
        sample,
        level=seen.factor(1).narrow,
        facts={**sample.facts, **_sides(question, grouping, seen.factor(1))},
    )


def _matched(question: Question, response: tree.Node, grouping: tree.Node) -> Sample:
    """Pairs found by id. An id with only one of the two measurements says nothing about the difference."""
    ids = question.node("paired")
    assert ids is not None
    if says_paired(question):
        hint = "write `paired = id`, naming the column that identifies each subject"
        raise SpecError("pairs are matched by an id, never by the order of the rows", ids.span, hint)
    seen, sample = _response(question, response, "moments", (grouping, "factor"), (ids, "identifier"))
    level, subject = seen.factor(1), seen.factor(2)
    facts = {**sample.facts, **_sides(question, grouping, level), "id": _name(question, ids)}
    keys = (seen.group * len(subject.levels) + subject.codes) * 2 + level.codes
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    if (repeats := np.flatnonzero(keys[1:] == keys[:-1])).size:
        first, again = order[repeats[0] : repeats[0] + 2]
        places = listing(question.data.table.place(int(seen.positions[row])) for row in (first, again))
        who, where = subject.levels[subject.codes[first]], level.levels[level.codes[first]]
        cause = f"`{facts['id']}` {who} has two values for {facts['group']} = {where}: {places}"
        raise SpecError(cause, ids.span, f"average them first, or model them: `y ~ g + (1 | {facts['id']})`")
    starts = np.flatnonzero(keys[:-1] // 2 == keys[1:] // 2)
    if not starts.size:
        raise SpecError(f"no `{facts['id']}` has a value in both groups, so there are no pairs", ids.span)
    completed = np.maximum(order[starts], order[starts + 1])  # which orders a sequential analysis
    starts = starts[np.argsort(completed)]
    first, second = order[starts], order[starts + 1]
    notes: tuple[Note, ...] = ()
    if (count := len(seen) - 2 * len(starts)) > 0:
        notes = (Note("parameter.unpaired", {"count": count, "id": facts["id"]}, warning=True),)
    group = None if sample.group is None else sample.group[first]
    paired = replace(sample, values=sample.values[first], facts=facts, group=group, notes=notes)
    return _subtracted(paired, sample.values[second])


def _pairs(question: Question, formula: tree.Formula, measure: Measure) -> Iterator[Sample]:
    """Every pair in `~ a + b + c`, or each left side with each right side of `y ~ a + b`."""
    from bayesdsl.interpreter.observations import responses

    data = question.data
    ys = [node for term in summands(formula.right) for node in _expanded(question, term, formula)]
    xs = responses(formula.left) if formula.left else ys
    count = len(xs) * len(ys) if formula.left else len(ys) * (len(ys) - 1) // 2
    if not count:
        raise SpecError("a correlation needs two variables", formula.span, "write `~ x + y`")
    if count > limits.CORRELATIONS:
        cause = f"these variables make {count:,} correlations; the limit is {limits.CORRELATIONS:,}"
        raise SpecError(cause, formula.span)
    if any(isinstance(node, tree.Chain) for node in (*xs, *ys)):
        hint = "put arithmetic inside `I()`"
        raise SpecError("a correlation takes variables joined by `+`", formula.span, hint)
    i, j = np.divmod(np.arange(count), len(ys)) if formula.left else np.triu_indices(len(ys), 1)
    names = {
        side: np.array([_name(question, node) for node in nodes], dtype=object)[chosen]
        for side, nodes, chosen in (("x", xs, i), ("y", ys, j))
    }

    kind = _kind(measure)
    data.expect((node, kind) for node in (*xs, *ys))

    def pair(index: int) -> Sample:
        seen = data.observe([(xs[i[index]], kind), (ys[j[index]], kind)])
        return _sample(seen, seen.numbers(0), {side: names[side][index] for side in names}, seen.numbers(1))

    if count == 1 or measure != "pearson" or data.grouping or question.flag("sequential", False):
        yield from map(pair, range(count))
        return
    first = pair(0)
    left, right = ([data.numbers(node) for node in nodes] for nodes in (xs, ys))
    data.pairwise(left + right)
    shared = {side: name for side, name in first.facts.items() if (names[side] == name).all()}
    matrix = ([column.values for column in left], [column.values for column in right], i, j)
    yield replace(first, facts=shared, labels=names, matrix=matrix)


def _expanded(question: Question, term: tree.Node, formula: tree.Formula) -> list[tree.Node]:
    """`.` stands for the numeric columns that the test does not otherwise name."""
    data = question.data
    if (left_out := data.left_out(term)) is None:
        return [term]
    named = {data.header(node) for node in tree.walk(formula) if isinstance(node, tree.Name)}
    named.update(left_out, data.grouping)
    return [
        tree.Name(term.span, name)
        for name in data.table.names
        if name not in named and data.table.is_numeric(name)
    ]
