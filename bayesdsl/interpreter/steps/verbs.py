"""Checks a test's steps, runs them in order, and keeps an account of the rows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from bayesdsl.data.spelling import tidy
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError, pointing_at, raise_together
from bayesdsl.interpreter.steps import MOST_PIECES, columns_named, pieces
from bayesdsl.interpreter.steps.across import assignments
from bayesdsl.interpreter.steps.expressions import Translator
from bayesdsl.interpreter.steps.functions import FUNCTIONS
from bayesdsl.interpreter.steps.history import Stages
from bayesdsl.interpreter.steps.lineage import ALL_ROWS
from bayesdsl.interpreter.steps.longer import pivot_longer
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.selections import selected
from bayesdsl.interpreter.steps.wider import pivot_wider
from bayesdsl.interpreter.steps.working import LOGICAL, Column, Unknown, Wanted, Working
from bayesdsl.interpreter.variables import typeable
from bayesdsl.results.records import Size, Step
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_NO_ROWS = pl.Series(dtype=pl.UInt32)


def prepare(
    source: Table, steps: Sequence[tree.Call], typed: Callable[[tree.Node], str], weights: str | None
) -> tuple[Table, Stages]:
    """The table after the steps. `typed` gives a node's text, and `weights` names any frequency weights."""
    if sum(len(pieces(step)) for step in steps) > MOST_PIECES:
        cause = f"the steps of a test may hold at most {MOST_PIECES:,} names, values and operations"
        raise SpecError(cause, steps[0].span)
    pipeline = _Pipeline(Working(source, ALL_ROWS, source.names), typed, weights)
    waiting = steps
    while waiting:
        ready = _checked(waiting, _Pipeline(pipeline.table.rows(_NO_ROWS), typed, weights))
        for step in ready:
            with pointing_at(step.span):
                pipeline.run(step)
        waiting = waiting[len(ready) :]
    stages = Stages(
        pipeline.tables, pipeline.done, columns_named(steps), pipeline.assigned, +pipeline.new_gaps
    )
    return pipeline.table.table(), stages


def _checked(steps: Sequence[tree.Call], checker: "_Pipeline") -> Sequence[tree.Call]:
    """All the steps, if they are sound; or those up to one whose columns only its rows can tell."""
    checked = []
    for step in steps:
        with checker.gathering():
            checker.run(step)
        checked.append(step)
        if checker.columns_unknown:
            break
    raise_together(checker.faults)
    return checked


class _Pipeline:
    """On a table without rows it only checks, and gathers the faults."""

    def __init__(self, table: Working, typed: Callable[[tree.Node], str], weights: str | None) -> None:
        self.table = table
        self.faults: list[SpecError] = []
        self.assigned: set[str] = set()
        self.tables = [table]  # before the first step, and after each
        self.done: list[Step] = []
        self.new_gaps = Counter[str]()  # in each column that `mutate()` made
        self.columns_unknown = False  # so later steps cannot be checked yet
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

    def run(self, call: tree.Call) -> None:
        verb = keyword(call.name).replace("summarize", "summarise")
        self.columns_unknown = verb != "filter"
        if verb.startswith("pivot"):
            self._pivot(verb, call)
        else:
            self._compute(verb, call)
        self.columns_unknown = False

    def _record(
        self, verb: str, text: str, parts: Sequence[str], by: Sequence[str] = (), gaps: int = 0
    ) -> None:
        if not (self._checking or len(self.table)):
            why = f"; in {gaps:,} of them the condition is a gap" if gaps else ""
            hint = "a mean over a gap is a gap, unless it has `na.rm = TRUE`" if gaps else None
            raise SpecError(f"this leaves none of the rows{why}", hint=hint)
        self.done.append(Step(verb, text, tuple(parts), tuple(by), Size(len(self.table)), gaps))
        self.tables.append(self.table)

    def _pivot(self, verb: str, call: tree.Call) -> None:
        needed: list[str] = []
        if verb == "pivot_longer":
            self.table, moved, needed = pivot_longer(self.table.cut, call)
        else:
            self.table, moved = pivot_wider(self.table.cut, call)
        self.assigned.update(moved)
        self._record(verb, self._typed(call), moved)
        if needed and not self._checking:  # `values_drop_na` is a filter, and is accounted for as one
            present = pl.any_horizontal(self.table.column(name).series.is_not_null() for name in needed)
            self.table = self.table.rows(pl.select(present).to_series())
            condition = " | ".join(f"!is.na({typeable(name)})" for name in needed)
            self._record("filter", "values_drop_na = TRUE", [condition])

    def _compute(self, verb: str, call: tree.Call) -> None:
        parts = [argument for argument in call.arguments if argument.name != ".by"]
        if not parts:
            raise SpecError(f"`{call.name}()` is empty", call.span)
        for part in parts:
            _check_naming(part, verb, self.table)
        by = selected([argument.value for argument in call.arguments if argument.name == ".by"], self.table)
        gaps = 0
        if verb == "filter":
            gaps = self._filter(parts, by)
        elif verb == "mutate":
            self._mutate(parts, by)
        else:
            gaps = self._summarise(parts, by)
        self._record(verb, self._typed(call), [*map(self._typed, parts)], by, gaps)

    def _translator(self, by: Sequence[str], summarising: bool = False) -> Translator:
        weights = self._weights and self.table.find(self._weights)
        return Translator(Query(self.table, by, summarising), FUNCTIONS, weights)

    def _filter(self, parts: Sequence[tree.Argument], by: Sequence[str]) -> int:
        """Returns the number of rows that were dropped because the condition is a gap."""
        step, conditions = self._translator(by), []
        for part in parts:
            with self.gathering():
                conditions.append(step.condition(part.value, "`filter()`"))
        if self._checking:
            return 0
        kept = step.query.run([Value(pl.all_horizontal(conditions), LOGICAL)])[0].whole
        self.table, gaps = step.query.aligned.where(kept)
        for part in parts:  # afterwards, since the filter may be what removes them
            step.check_codes(self.table, part.value, unless=_pinned(part.value))
        return gaps

    def _mutate(self, parts: Sequence[tree.Argument], by: Sequence[str]) -> None:
        for part in parts:
            nodes = assignments(part, self.table, by)
            if part.name in tree.words(part.value):  # `rt = log(rt)` replaces the column headed RT
                nodes = {self.table.find(name) or name: node for name, node in nodes.items()}
            made: dict[str, Column | None] = dict.fromkeys(nodes)
            with self.gathering():
                _check_not_grouping(nodes, by, part)
                step = self._translator(by)
                found, sources = [], {}
                for name, node in nodes.items():
                    sources[name] = step.read = []
                    found.append(step.value(node))
                step.check_codes(self.table, part.value)
                columns = dict(zip(nodes, step.query.run(found), strict=True))
                made |= columns
                self.table = step.query.aligned
                for name, node in nodes.items():
                    if not any(
                        tree.is_call(piece, shift) for piece in pieces(node) for shift in ("lag", "lead")
                    ):
                        self.new_gaps[name] += self._gaps_made(columns[name], sources[name])
            self.table = self.table.with_columns(made)
            self.assigned.update(made)

    def _gaps_made(self, column: Column, sources: Sequence[tuple[str, Wanted]]) -> int:
        """The number of rows in which a new column has a gap, though none of its sources has."""
        if not (sources and column.whole.has_nulls()):
            return 0
        gaps = column.whole.is_null() if self.table.kept is None else column.whole.is_null() & self.table.kept
        for name, wanted in set(sources):
            gaps &= self.table.column(name, wanted).series.is_not_null()
        return int(gaps.sum())

    def _summarise(self, parts: Sequence[tree.Argument], by: Sequence[str]) -> int:
        """Returns the number of groups in which a result is a gap."""
        assigned = [assignments(part, self.table, by) for part in parts]
        made: dict[str, Column | None] = {name: None for nodes in assigned for name in nodes}
        firsts = _NO_ROWS
        with self.gathering():
            step = self._translator(by, summarising=True)
            weights = step.weights
            for part, nodes in zip(parts, assigned, strict=True):
                _check_not_grouping(nodes, by, part)
                results = {}
                for name, node in nodes.items():
                    step.weights = None if name == weights else weights  # `Freq = sum(Freq)` pools rows
                    value = step.value(node)
                    results[name] = replace(value, expr=step.query.hold(value.expr))
                step.results |= results
            self.assigned.update(step.results)
            first, *columns = step.query.run([step.query.first_row(), *step.results.values()])
            if self._checking:
                columns = [replace(column, whole=column.whole.clear()) for column in columns]
            else:
                firsts = first.whole
            made |= dict(zip(step.results, columns, strict=True))
        self.table = self.table.reshaped("summarise", by, firsts).with_columns(made)
        gaps = [column.whole.is_null() for column in made.values() if column]
        return int(pl.select(pl.any_horizontal(False, *gaps)).to_series().sum())


def _pinned(condition: tree.Node) -> list[tree.Node]:
    """The columns that a filter leaves with one value, as `correct == 1` does, and so with no far one."""
    match condition:
        case tree.Chain(operators=("&", *_)):
            return [column for operand in condition.operands for column in _pinned(operand)]
        case tree.Chain(operators=("=",), operands=(column, tree.Number())):
            return [column]
    return []


def _check_not_grouping(names: Collection[str], by: Sequence[str], part: tree.Argument) -> None:
    if name := next((name for name in by if name in names), None):
        raise SpecError(f"`{name}` cannot be changed while it makes the groups", part.span)


def _check_naming(part: tree.Argument, verb: str, table: Working) -> None:
    if part.name == "by" and not table.find("by"):
        raise SpecError("a step's groups are named by `.by`, with a dot", part.span, "write `.by = id`")
    if part.name and part.name.startswith("."):
        raise SpecError(f"`{verb}()` has no argument `{part.name}`", part.span, "groups are named by `.by`")
    if verb == "filter" and part.name is not None:
        sign = "!=" if isinstance(part.value, tree.Not) else "=="  # `age =! 20`
        raise SpecError(
            "`=` names an argument here", part.span, f"to compare, write `{part.name} {sign} ...`"
        )
    across = part.name is None and tree.is_call(part.value, "across")
    if verb != "filter" and not (across or tidy(part.name or "")):
        hint = "write `name = ...`; several grouping columns go inside `c()`: `.by = c(id, cond)`"
        raise SpecError("this new column needs a name", part.span, hint)
