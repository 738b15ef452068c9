"""Checks a test's steps, runs them in order, and keeps an account of the rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from bayesdsl.data.spelling import tidy
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError, pointing_at, raise_together
from bayesdsl.interpreter.steps import columns_named
from bayesdsl.interpreter.steps.expressions import Translator
from bayesdsl.interpreter.steps.functions import FUNCTIONS
from bayesdsl.interpreter.steps.history import Stages
from bayesdsl.interpreter.steps.lineage import ALL_ROWS
from bayesdsl.interpreter.steps.pivot import pivot_longer
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.selections import selected
from bayesdsl.interpreter.steps.working import LOGICAL, Column, Unknown, Working
from bayesdsl.results.records import Size, Step
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

MOST_PIECES = 20_000
_NO_ROWS = pl.Series(dtype=pl.UInt32)


def prepare(
    source: Table, steps: Sequence[tree.Call], typed: Callable[[tree.Node], str], weights: str | None
) -> tuple[Table, Stages]:
    """The table after the steps. `typed` gives a node's text, and `weights` names any frequency weights."""
    if sum(len(tree.walk(step)) for step in steps) > MOST_PIECES:
        cause = f"the steps of a test may hold at most {MOST_PIECES:,} names, values and operations"
        raise SpecError(cause, steps[0].span)
    start = Working(source, ALL_ROWS, source.names)
    checker = _Pipeline(start.rows(_NO_ROWS), typed, weights)
    for step in steps:
        with checker.gathering():
            checker.run(step)
        if checker.lost:
            break
    raise_together(checker.faults)
    pipeline = _Pipeline(start, typed, weights)
    tables, done = [pipeline.table], []
    for step in steps:
        with pointing_at(step.span):
            done.append(pipeline.run(step))
        tables.append(pipeline.table)
    return pipeline.table.table(), Stages(tables, done, columns_named(steps), pipeline.assigned)


class _Pipeline:
    """On a table without rows it only checks, and gathers the faults."""

    def __init__(self, table: Working, typed: Callable[[tree.Node], str], weights: str | None) -> None:
        self.table = table
        self.faults: list[SpecError] = []
        self.assigned: set[str] = set()
        self.lost = False  # a fault has left the columns in doubt, so later steps cannot be checked
        self._checking = not len(table)
        self._typed = typed
        self._weights = weights

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except SpecError as fault:
            if not self._checking:
                raise
            self.faults.append(fault)
        except Unknown:
            pass

    def run(self, call: tree.Call) -> Step:
        verb = keyword(call.name)
        parts = [argument for argument in call.arguments if argument.name != ".by"]
        self.lost = verb != "filter"
        if verb == "pivot_longer":
            self.table, stacked = pivot_longer(self.table.cut, call)
            self.assigned.update(stacked)
            step = Step(verb, self._typed(call), tuple(stacked), (), Size(len(self.table)))
        else:
            if not parts:
                raise SpecError(f"`{call.name}()` is empty", call.span)
            for part in parts:
                _check_naming(part, verb, self.table)
            by = selected(
                [argument.value for argument in call.arguments if argument.name == ".by"], self.table
            )
            texts, gaps = tuple(map(self._typed, parts)), 0
            if verb == "filter":
                gaps = self._filter(parts, by)
            elif verb == "mutate":
                self._mutate(parts, by)
            else:
                verb = "summarise"
                self._summarise(parts, by)
            step = Step(verb, self._typed(call), texts, tuple(by), Size(len(self.table)), gaps)
        self.lost = False
        if not (self._checking or len(self.table)):
            why = f"; in {step.gaps:,} of them the condition is a gap" if step.gaps else ""
            hint = "a mean over a gap is a gap, unless it has `na.rm = TRUE`" if step.gaps else None
            raise SpecError(f"this leaves none of the rows{why}", call.span, hint)
        return step

    def _translator(self, by: Sequence[str], summarising: bool = False) -> Translator:
        weights = self._weights and self.table.find(self._weights)
        return Translator(Query(self.table, by, summarising), FUNCTIONS, weights)

    def _filter(self, parts: Sequence[tree.Argument], by: Sequence[str]) -> int:
        """Returns the number of rows that were dropped because the condition is a gap."""
        step, conditions = self._translator(by), []
        for part in parts:
            with self.gathering():
                value = step.value(part.value)
                if value.type.kind != "logical":
                    hint = "compare it, as in `correct == 1`"
                    raise SpecError(
                        f"`filter()` needs a condition, not {_KINDS[value.type.kind]}", part.span, hint
                    )
                conditions.append(value.expr)
        if self._checking:
            return 0
        kept = step.query.run([Value(pl.all_horizontal(conditions), LOGICAL)])[0].whole
        self.table, gaps = step.query.aligned.where(kept)
        for part in parts:  # afterwards, since the filter may be what removes them
            step.check_codes(self.table, part.value)
        return gaps

    def _mutate(self, parts: Sequence[tree.Argument], by: Sequence[str]) -> None:
        for part in parts:
            assert part.name is not None
            name, column = tidy(part.name), None
            if part.name in tree.words(part.value):  # `rt = log(rt)` replaces the column headed RT
                name = self.table.find(name) or name
            with self.gathering():
                _check_not_grouping(name, by, part)
                step = self._translator(by)
                value = step.value(part.value)
                step.check_codes(self.table, part.value)
                (column,) = step.query.run([value])
                self.table = step.query.aligned
            self.table = self.table.with_column(name, column)
            self.assigned.add(name)

    def _summarise(self, parts: Sequence[tree.Argument], by: Sequence[str]) -> None:
        made: dict[str, Column | None] = dict.fromkeys([*by, *(tidy(part.name or "") for part in parts)])
        firsts = _NO_ROWS
        with self.gathering():
            step = self._translator(by, summarising=True)
            weights = step.weights
            for part in parts:
                name = tidy(part.name or "")
                _check_not_grouping(name, by, part)
                step.weights = None if name == weights else weights  # `Freq = sum(Freq)` pools rows
                value = step.value(part.value)
                step.results[name] = replace(value, expr=step.query.hold(value.expr))
            self.assigned.update(step.results)
            results = step.query.keys | step.results
            first, *columns = step.query.run([step.query.first_row(), *results.values()])
            if self._checking:
                columns = [replace(column, whole=column.whole.clear()) for column in columns]
            else:
                firsts = first.whole
            made |= dict(zip(results, columns, strict=True))
        self.table = replace(self.table.rows(firsts), names=tuple(made), made=made, reshaping="summarise")


_KINDS = {"number": "numbers", "labels": "labels", "gap": "a gap"}


def _check_not_grouping(name: str, by: Sequence[str], part: tree.Argument) -> None:
    if name in by:
        raise SpecError(f"`{name}` cannot be changed while it makes the groups", part.span)


def _check_naming(part: tree.Argument, verb: str, table: Working) -> None:
    if part.name == "by" and not table.find("by"):
        raise SpecError("a step's groups are named by `.by`, with a dot", part.span, "write `.by = id`")
    if part.name and part.name.startswith("."):
        raise SpecError(f"`{verb}()` has no argument `{part.name}`", part.span, "groups are named by `.by`")
    if verb == "filter" and part.name is not None:
        raise SpecError("`=` names an argument here", part.span, f"to compare, write `{part.name} == ...`")
    if verb != "filter" and not tidy(part.name or ""):
        hint = "write `name = ...`; several grouping columns go inside `c()`: `.by = c(id, cond)`"
        raise SpecError("this new column needs a name", part.span, hint)
