"""One test as a family sees it: its settings, its data, and the rows that it asks for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.errors import Source, SpecError, pointing_at, suggestion
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import Block
from bayesdsl.interpreter.domains import PROBABILITY, Domain
from bayesdsl.interpreter.files import Files
from bayesdsl.interpreter.rows import Axis, Rows
from bayesdsl.interpreter.settings import Settings, checked, outside
from bayesdsl.results.records import ColumnRead, DataRead
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

if TYPE_CHECKING:
    from bayesdsl.data.table import Table
    from bayesdsl.interpreter.observations import Dataset

_NAMING_COLUMNS = ("<formula>", "<hypotheses>", "outliers()", "meta()", "by", "paired", "id", "keep")


class Question(Settings):
    """A family declares its numbers with `sweep`, then calls `rows` once to get them, one value per row."""

    def __init__(self, source: Source, shared: Block, own: Block, files: Files, tests: int) -> None:
        super().__init__(source, shared, own)
        self._files = files
        self._tests = tests  # in the spec, which share its limit on rows
        self._sweeps: list[tuple[int, Axis]] = []
        self._from_cases: dict[str, Array] = {}
        self._filling: set[str] = set()  # headers of `cases` that fill a setting
        self._named: set[str | None] = set()  # those, and the headers that an expression names
        self._hidden: set[str] = set()
        self.vocabulary: Collection[str] = ()  # the family's settings, by which `cases` finds its header
        self.faults: list[SpecError] = []  # found so far; reading goes on, to report them all at once
        self.laid_out: Rows | None = None

    @property
    def has_data(self) -> bool:
        return self._files.offers("data", self)

    @cached_property
    def data(self) -> "Dataset":
        from bayesdsl.interpreter.observations import Dataset

        if not self.has_data:
            raise SpecError("this test names columns, but no data", self.span, 'add `data = "file.csv"`')
        names = dict.fromkeys(name for key in _NAMING_COLUMNS for name in _mentioned(self.clauses.get(key)))
        table = self._files.open(
            "data", self, [name for name in names if name != "."], everything="." in names
        )
        return Dataset(table, summands(by) if (by := self.node("by")) else ())

    @cached_property
    def cases(self) -> "Table | None":
        if not self._files.offers("cases", self):
            return None
        return self._files.open("cases", self, list(self.vocabulary), everything=True)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Keep a fault for later, and read on."""
        try:
            yield
        except SpecError as fault:
            self.faults.append(fault)

    def given(self, name: str) -> bool:
        """Whether the spec or a column of `cases` supplies a setting."""
        return self.has(name) or (self.cases is not None and self.cases.find(name) is not None)

    def node(self, name: str) -> tree.Node | None:
        if name in self.vocabulary and self.cases and self._header(name) not in (None, *self._filling):
            cause = f"`{name}` cannot change from row to row, but it is a column of {self.cases.name}"
            raise SpecError(cause, self.place("cases"), "set it in the spec, and rename the column")
        return super().node(name)

    def sweep(self, name: str, domain: Domain, default: float | None = None) -> None:
        """Declare a numeric setting: one value, a vector to sweep over, or a column of `cases`."""
        with self.gathering():
            if self.cases is not None and (header := self._header(name)):
                if keyword(name) in self.own.clauses:
                    cause = f"`{name}` is given twice: here, and as a column of {self.cases.name}"
                    raise SpecError(cause, self.place(name))
                self._filling.add(header)
                with pointing_at(self.place("cases")):
                    self._by_case(name, tree.Name(self.place("cases"), header), domain, f"`{header}`")
            elif (node := self.node(name)) is not None:
                self._declare(name, node, domain, f"`{name}`")
            elif default is not None:
                self._sweeps.append((0, Axis({name: np.array([default])}, 1)))
                self._hidden.add(name)
            else:
                raise SpecError(f"this test needs `{name}`", self.span)

    def sweep_value(
        self, label: str, node: tree.Node, domain: Domain, what: str, shown: bool = False
    ) -> None:
        """Declare a number inside a hypothesis, prior or call. It is an input if it varies, or is `shown`."""
        with self.gathering():
            if not self._declare(label, node, domain, what) and not shown:
                self._hidden.add(label)

    def rows(self, labels: Columns | None = None, summaries: Columns | None = None) -> Rows:
        """Cross the declared numbers with the groups of the data: their `labels` and their `summaries`."""
        names = self.names if "<hypotheses>" in self.used else ()
        self._declare_probabilities(names)
        if self.faults:
            raise self.faults[0]
        labels = labels or {}
        columns = {
            **{_apart(name, summaries or ()): label for name, label in labels.items()},
            **(summaries or {}),
        }
        count = len(next(iter(columns.values()))) if columns else 1
        axes = [Axis(columns, count, tuple(columns)[: len(labels)])]
        if self._shares_cases and not self._from_cases:  # they are for the other tests
            self.__dict__["cases"] = None
            self.used.discard("cases")
        if self.cases is not None:
            axes.append(self._case_axis(self.cases, columns))
        axes += [axis for _, axis in sorted(self._sweeps, key=lambda sweep: sweep[0])]
        self.laid_out = Rows(axes, frozenset(self._hidden), len(names), self._tests)
        return self.laid_out

    def log_prior(self, rows: Rows) -> Floats:
        """Prior log probabilities of the named hypotheses. Those with no `P()` share the rest equally."""
        names = self.names
        stated = {name: rows[f"P({name})"] for name in names if f"P({name})" in rows}
        if not stated:
            return np.full((1, len(names)), -np.log(len(names)))
        total, free = np.sum(list(stated.values()), axis=0), len(names) - len(stated)
        wrong = total > 1 - 1e-15 if free else np.abs(total - 1) > 1e-9
        if wrong.any():
            row = int(wrong.argmax())
            need = "leave nothing for the other hypotheses" if free else "should add up to 1"
            last = self.clauses.get(f"P({keyword(list(stated)[-1])})")
            span = last.span if last else self.place("cases")
            raise SpecError(f"the prior probabilities add up to {total[row]:.10g}, and {need}", span, row=row)
        rest = (1 - total) / max(free, 1)
        return np.log(np.column_stack([stated.get(name, rest) for name in names]))

    def idle_columns(self) -> tuple[str, ...]:
        """Headers of `cases` that look like settings but were only carried along, as `sd` beside `sigma`."""
        if (table := self.__dict__.get("cases")) is None:
            return ()
        audited = (name for key in self.used if "<printed>" in key for name in _mentioned(self.clauses[key]))
        read = self._named | set(map(table.find, audited))
        likely = dict.fromkeys(map(table.find, (*self.vocabulary, "rscale", "prior_scale", "mu")))
        return tuple(header for header in likely if header and header not in read)

    def tables_read(self) -> tuple[DataRead, ...]:
        found = []
        if data := self.__dict__.get("data"):
            table, name = data.table, self._files.name("data", self)
            columns = tuple(data.read.values())
            found.append(
                DataRead("data", name, len(table), data.dropped, columns, table.layout, table.checksum)
            )
        if (table := self.__dict__.get("cases")) is not None:
            columns = tuple(
                ColumnRead(header, "numeric") for header in table.names if header in self._filling
            )
            name = self._files.name("cases", self)
            found.append(DataRead("cases", name, len(table), 0, columns, table.layout, table.checksum))
        return tuple(found)

    @property
    def _shares_cases(self) -> bool:
        return "cases" in self.clauses and "cases" not in self.own.clauses

    def _header(self, name: str) -> str | None:
        """The column of `cases` for a setting. A test's own setting replaces a shared column."""
        replaced = self._shares_cases and keyword(name) in self.own.clauses
        return None if self.cases is None or replaced else self.cases.find(name)

    def _declare_probabilities(self, names: Sequence[str]) -> None:
        for name in names:
            label = f"P({name})"
            if clause := self.take(f"P({keyword(name)})", tree.Probability):
                self.sweep_value(label, clause.value, PROBABILITY, f"`{label}`")
            elif self.given(label):
                self.sweep(label, PROBABILITY)
        for key, stray in self.own.clauses.items():
            if names and isinstance(stray, tree.Probability) and key not in self.used:
                name, span = stray.hypothesis.text, stray.hypothesis.span
                self.faults.append(
                    SpecError(f"no hypothesis is named `{name}`", span, suggestion(name, names))
                )

    def _declare(self, label: str, node: tree.Node, domain: Domain, what: str) -> bool:
        """Returns whether the value differs between rows."""
        cases = self.cases
        if cases is not None and any(cases.find(name) for name in _mentioned(node)):
            self._by_case(label, node, domain, what)
            return True
        found = checked(node, domain, what)
        column = found.astype(np.int64) if domain.whole else found
        axis = Axis({label: column}, len(found), (label,) * (len(found) > 1), span=node.span)
        self._sweeps.append((node.span.start, axis))
        return len(found) > 1

    def _by_case(self, label: str, node: tree.Node, domain: Domain, what: str) -> None:
        table = self.cases
        assert table is not None
        self._named.update(map(table.find, _mentioned(node)))
        with pointing_at(node.span):
            found = values.numbers(
                node, lambda name: table.numbers(name.text).values if table.find(name.text) else None
            )
        if len(found) != len(table):
            raise SpecError(f"{what} must have one value for each row of {table.name}", node.span)
        if (bad := domain.first_outside(found)) is not None:
            fault = outside(found[bad], domain, what, node.span)
            cause = (
                f"{what} is missing" if np.isnan(found[bad]) and isinstance(node, tree.Name) else fault.cause
            )
            raise SpecError(f"{table.place(bad)}: {cause}", node.span)
        self._from_cases[label] = found.astype(np.int64) if domain.whole else found

    def _case_axis(self, table: "Table", taken: Columns) -> Axis:
        swept = [name for _, axis in self._sweeps for name in axis.columns]
        carried = {
            _apart(header, [*self._from_cases, *taken, *swept]): table.verbatim(header)
            for header in table.names
            if header not in self._filling
        }
        if not self._from_cases:
            cause = f"no column of {table.name} is named like a setting of this test"
            raise SpecError(cause, self.place("cases"))
        columns: Mapping[str, Array] = carried | self._from_cases
        return Axis(columns, len(table), tuple(columns), table.place, self.place("cases"))


def _apart(name: str, taken: Collection[str]) -> str:
    """A column's name, marked if one of our own inputs has it already."""
    return _apart(f"{name}_", taken) if name in taken else name


def summands(node: tree.Node) -> tuple[tree.Node, ...]:
    """`site`, `c(site, sex)` or `site + sex`."""
    if isinstance(node, tree.Chain) and set(node.operators) == {"+"}:
        return node.operands
    return values.items(node)


def _mentioned(clause: tree.Node | None) -> list[str]:
    """The words in a clause that could be column names."""
    match clause:
        case None:
            return []
        case tree.Labelled():
            return _mentioned(clause.body)
        case tree.Setting():
            return _mentioned(clause.value)
        case tree.Versus():
            return [
                name
                for one in clause.hypotheses
                if isinstance(one.body, tree.Formula)
                for name in _mentioned(one.body)
            ]
    return [values.text(node) for node in tree.walk(clause) if isinstance(node, tree.Name | tree.String)]
