"""The ways in which raw data come, each of which takes its samples from a test's table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.parameter.procedure import Measure
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.interpreter.domains import COUNT, POSITIVE
from bayesdsl.interpreter.observations import Dataset, Observations, Variable
from bayesdsl.interpreter.schema import Kind
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree

Named: TypeAlias = tuple[str, tree.Node]
"""A variable, after the name that outputs give it."""


class Source(Protocol):
    def samples(self, data: Dataset) -> Iterator[Sample]: ...


def kind_of(measure: Measure) -> Kind:
    if measure == "successes":
        return "factor"
    return "ranks" if measure in ("kendall", "spearman", "ranks") else "numeric"


def _sample(seen: Observations, values: Floats, facts: Mapping[str, str]) -> Sample:
    return Sample(
        values, facts, group=seen.group if seen.labels else None, labels=seen.labels, weights=seen.weights
    )


@dataclass(frozen=True)
class Typed:
    """`x = c(...)`, and perhaps `y`."""

    sample: Sample

    def samples(self, data: Dataset) -> Iterator[Sample]:
        yield self.sample


@dataclass(frozen=True)
class Responses:
    """`y ~ 1` or `y ~ g`. With a `reference`, each other group makes a sample with that one."""

    measure: Measure
    responses: tuple[Named, ...]
    successes: tuple[str | None, ...]  # the outcome counted, of each response
    grouping: Named | None
    reference: str | None
    exposure: tree.Node | float | None

    def samples(self, data: Dataset) -> Iterator[Sample]:
        beside: list[Variable] = [(self.grouping[1], "factor")] if self.grouping else []
        beside += [(self.exposure, "numeric")] if isinstance(self.exposure, tree.Node) else []
        for (name, node), success in zip(self.responses, self.successes, strict=True):
            seen = data.observe([(node, kind_of(self.measure)), *beside])
            if success is not None:
                outcome = seen.factor(0)
                code = outcome.levels.index(success) if success in outcome.levels else -1
                sample = _sample(
                    seen, (outcome.narrow == code).astype(float), {"response": name, "success": success}
                )
            elif self.measure == "counts":
                sample = _sample(seen, data.within(seen, 0, COUNT, "a count", node.span), {"response": name})
                sample = replace(sample, exposure=self._exposures(data, seen))
            else:
                sample = _sample(seen, seen.numbers(0), {"response": name})
            yield from self._compared(sample, self.grouping, seen.factor(1)) if self.grouping else [sample]

    def _exposures(self, data: Dataset, seen: Observations) -> Floats | None:
        if isinstance(self.exposure, tree.Node):
            return data.within(seen, -1, POSITIVE, "an exposure", self.exposure.span)
        return None if self.exposure is None else np.full(len(seen), self.exposure)

    def _compared(self, sample: Sample, grouping: Named, factor: Factor) -> Iterator[Sample]:
        if self.reference is None or len(factor.levels) == 1:
            others = "give the formula with no hypotheses for an ANOVA, or order the means: `mu[a] < mu[b]`"
            hint = f'compare each with one of them: `reference = "{factor.levels[0]}"`'
            hint += "; or keep two with `filter()`"
            sides = _sides(grouping, factor, f"{hint}; or {others}" if self.measure == "spreads" else hint)
            yield replace(sample, level=factor.narrow, facts={**sample.facts, **sides})
            return
        if self.reference not in factor.levels:
            raise SpecError(f"the reference group, {self.reference}, has no complete rows", grouping[1].span)
        if len(factor.levels) > limits.ARMS:
            cause = f"`{grouping[0]}` has {len(factor.levels):,} groups; the limit is {limits.ARMS:,}"
            raise SpecError(cause, grouping[1].span)
        of_reference = factor.narrow == factor.levels.index(self.reference)
        for code, level in enumerate(factor.levels):
            if level != self.reference:
                facts = {**sample.facts, "group": grouping[0], "first": level, "second": self.reference}
                pair = replace(sample, level=of_reference.astype(np.int8), facts=facts)
                yield pair.take(of_reference | (factor.narrow == code))


def _sides(grouping: Named, factor: Factor, hint: str) -> dict[str, str]:
    (name, node), levels = grouping, factor.levels
    if len(levels) != 2:
        count = f"{len(levels):,} level{'s' * (len(levels) > 1)}"
        cause = f"a two-sample test needs two groups, but `{name}` has {count}: {listing(levels, most=6)}"
        lost = "rows with a gap are left out first; `bayesdsl data` counts the gaps in each column"
        raise SpecError(cause, node.span, hint if len(levels) > 2 else lost)
    return {"group": name, "first": levels[0], "second": levels[1]}


@dataclass(frozen=True)
class Subtracted:
    """`after - before ~ 1`."""

    sides: tuple[Named, ...]

    def samples(self, data: Dataset) -> Iterator[Sample]:
        (first, _), (second, _) = self.sides
        seen = data.observe([(node, "numeric") for _, node in self.sides])
        yield _sample(seen, seen.numbers(0), {"first": first, "second": second}).minus(seen.numbers(1))


@dataclass(frozen=True)
class Matched:
    """`y ~ g; paired = id`. An id with only one of the two measurements says nothing about the difference."""

    responses: tuple[Named, ...]
    grouping: Named
    ids: Named

    def samples(self, data: Dataset) -> Iterator[Sample]:
        return (self._differences(data, *response) for response in self.responses)

    def _differences(self, data: Dataset, name: str, node: tree.Node) -> Sample:
        (id_name, ids), (_, grouping) = self.ids, self.grouping
        seen = data.observe([(node, "numeric"), (grouping, "factor"), (ids, "identifier")])
        level, subject = seen.factor(1), seen.factor(2)
        anova = f"for more, give `y ~ g + (1 | {id_name})` with no hypotheses"
        sample = _sample(
            seen, seen.numbers(0), {"response": name, **_sides(self.grouping, level, anova), "id": id_name}
        )
        keys = (seen.group * len(subject.levels) + subject.codes) * 2 + level.codes
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        if (repeats := np.flatnonzero(keys[1:] == keys[:-1])).size:
            first, again = order[repeats[0] : repeats[0] + 2]
            places = listing(data.table.place(int(seen.positions[row])) for row in (first, again))
            who, where = subject.levels[subject.codes[first]], level.levels[level.codes[first]]
            cause = f"`{id_name}` {who} has two values for {self.grouping[0]} = {where}: {places}"
            average = f"average them first, with `summarise(y = mean(y), .by = c({id_name}, g))`"
            model = f"model them, with `y ~ g + (1 | {id_name})` and no hypotheses"
            raise SpecError(cause, ids.span, f"{average}, or {model}")
        starts = np.flatnonzero(keys[:-1] // 2 == keys[1:] // 2)
        if not starts.size:
            raise SpecError(f"no `{id_name}` has a value in both groups, so there are no pairs", ids.span)
        completed = np.maximum(order[starts], order[starts + 1])  # which orders a sequential analysis
        starts = starts[np.argsort(completed)]
        first, second = order[starts], order[starts + 1]
        weights = np.ones(len(seen)) if seen.weights is None else seen.weights
        if (unequal := np.flatnonzero(weights[first] != weights[second])).size:
            places = listing(
                data.table.place(int(seen.positions[rows[unequal[0]]])) for rows in (first, second)
            )
            raise SpecError(f"the two rows of a pair must have the same weight: {places}", ids.span)
        if (count := int(weights.sum() - 2 * weights[first].sum())) > 0:
            sample = replace(
                sample, notes=(Note("parameter.unpaired", {"count": count, "id": id_name}, warning=True),)
            )
        return sample.take(first).minus(sample.values[second])


@dataclass(frozen=True)
class Pairs:
    """Each variable on the `left` with each on the `right`; with none on the left, each two on the right."""

    measure: Measure
    left: tuple[Named, ...]
    right: tuple[Named, ...]
    controls: tuple[Named, ...]
    at_once: bool  # whether the pairs may be summarised together, and not kept one by one

    def samples(self, data: Dataset) -> Iterator[Sample]:
        xs, ys = self.left or self.right, self.right
        i, j = np.divmod(np.arange(len(xs) * len(ys)), len(ys)) if self.left else np.triu_indices(len(ys), 1)
        plain = self.at_once and self.measure == "pearson" and not (data.grouping or self.controls)
        first = self._pair(data, xs[i[0]], ys[j[0]])
        if len(i) == 1 or not plain or first.weights is not None:
            yield first
            yield from (self._pair(data, xs[x], ys[y]) for x, y in zip(i[1:], j[1:], strict=True))
            return
        left, right = ([data.numbers(node) for _, node in side] for side in (xs, ys))
        data.pairwise(left + right)
        names = {
            side: np.array([name for name, _ in variables], dtype=object)[chosen]
            for side, variables, chosen in (("x", xs, i), ("y", ys, j))
        }
        shared = {side: name for side, name in first.facts.items() if (names[side] == name).all()}
        matrix = ([column.values for column in left], [column.values for column in right], i, j)
        yield replace(first, facts=shared, labels=names, matrix=matrix)

    def _pair(self, data: Dataset, x: Named, y: Named) -> Sample:
        kind = kind_of(self.measure)
        controls: list[Variable] = [(node, "either") for _, node in self.controls]
        seen = data.observe([(x[1], kind), (y[1], kind), *controls])
        sample = replace(_sample(seen, seen.numbers(0), {"x": x[0], "y": y[0]}), other=seen.numbers(1))
        if not controls:
            return sample
        columns = [
            _columns(column, *named) for column, named in zip(seen.columns[2:], self.controls, strict=True)
        ]
        return replace(sample, controls=np.column_stack(columns))


def _columns(column: Numeric | Factor, name: str, node: tree.Node) -> Floats:
    """A number is itself; a factor is an indicator of each level but the first."""
    if isinstance(column, Numeric):
        return column.values
    if len(column.levels) > limits.FIXED_LEVELS:
        raise SpecError(
            f"`{name}` has {len(column.levels):,} levels; the limit is {limits.FIXED_LEVELS:,}", node.span
        )
    return np.asarray(column.narrow[:, None] == np.arange(1, len(column.levels)), dtype=float)
