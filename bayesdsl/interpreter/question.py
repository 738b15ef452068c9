"""One test as a family sees it: its settings, its data, and the rows that it asks for."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Columns, Floats
from bayesdsl.errors import Source, SpecError, suggestion
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import Block
from bayesdsl.interpreter.cases import Cases
from bayesdsl.interpreter.domains import PROBABILITY, Domain
from bayesdsl.interpreter.files import Files, Role
from bayesdsl.interpreter.rows import Axis, Rows, apart
from bayesdsl.interpreter.settings import Settings, checked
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
        self._hidden: set[str] = set()
        # Each is opened when it is first asked for: a test that never asks has left it unused.
        self._data: Dataset | None = None
        self._cases: Cases | None = None
        self._wants_cases = True
        self.vocabulary: Collection[str] = ()  # the family's settings, by which `cases` finds its header
        self.faults: list[SpecError] = []  # found so far; reading goes on, to report them all at once
        self.laid_out: Rows | None = None

    @property
    def has_data(self) -> bool:
        return self._files.offers("data", self)

    @property
    def data(self) -> "Dataset":
        if self._data is None:
            self._data = self._open_data()
        return self._data

    @property
    def cases(self) -> Cases | None:
        if self._cases is None and self._wants_cases and self._files.offers("cases", self):
            table = self._files.open("cases", self, list(self.vocabulary), everything=True)
            self._cases = Cases(table, self.place("cases"))
        return self._cases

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
        if name in self.vocabulary and self.cases and self._header(name) not in (None, *self.cases.filling):
            cause = f"`{name}` cannot change from row to row, but it is a column of {self.cases.table.name}"
            raise SpecError(cause, self.place("cases"), "set it in the spec, and rename the column")
        return super().node(name)

    def vector(self, name: str, domain: Domain) -> Floats | None:
        """A result keeps its sample for figures, so typed values count against the spec's limit too."""
        found, most = super().vector(name, domain), limits.SPEC_ROWS // self._tests
        if found is not None and len(found) > most:
            limit = f"the limit is {most:,} in a spec of {self._tests:,} tests"
            raise SpecError(f"`{name}` has {len(found):,} values; {limit}", self.place(name))
        return found

    def sweep(self, name: str, domain: Domain, default: float | None = None) -> None:
        """Declare a numeric setting: one value, a vector to sweep over, or a column of `cases`."""
        with self.gathering():
            if self.cases is not None and (header := self._header(name)):
                if keyword(name) in self.own.clauses:
                    cause = f"`{name}` is given twice: here, and as a column of {self.cases.table.name}"
                    raise SpecError(cause, self.place(name))
                self.cases.fill(name, header, domain)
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
        labels, summaries = labels or {}, summaries or {}
        swept = [name for _, axis in self._sweeps for name in axis.columns]
        ours = {*summaries, *swept, *(self._cases.numbers if self._cases else ())}
        columns = {**{apart(name, ours): label for name, label in labels.items()}, **summaries}
        count = len(next(iter(columns.values()))) if columns else 1
        axes = [Axis(columns, count, tuple(columns)[: len(labels)])]
        if self._shares_cases and not (self._cases and self._cases.numbers):  # they are for the other tests
            self._cases, self._wants_cases = None, False
            self.used.discard("cases")
        if self.cases is not None:
            axes.append(self.cases.axis([*columns, *swept]))
        axes += [axis for _, axis in sorted(self._sweeps, key=lambda sweep: sweep[0])]
        self.laid_out = Rows(axes, frozenset(self._hidden), len(names), self._tests)
        return self.laid_out

    def check_probabilities(self) -> None:
        """Find the faults of `P()` in a test that stopped before its rows were laid out."""
        if self.laid_out is None and any(key.startswith("P(") for key in self.clauses):
            with self.gathering():
                self._declare_probabilities(self.names)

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
        printed = (self.clauses[key] for key in self.used if "<printed>" in key)
        audited = (word for clause in printed for word in tree.words(clause))
        return self._cases.idle(self.vocabulary, audited) if self._cases else ()

    def tables_read(self) -> tuple[DataRead, ...]:
        def record(role: Role, table: "Table", dropped: int, columns: tuple[ColumnRead, ...]) -> DataRead:
            name, partly = self._files.name(role, self), role == "data" and self.data.partly
            return DataRead(role, name, len(table), dropped, columns, table.layout, table.checksum, partly)

        data, cases = self._data, self._cases
        return (
            *([record("data", data.table, data.dropped, tuple(data.read.values()))] if data else []),
            *([record("cases", cases.table, 0, cases.read)] if cases else []),
        )

    def _open_data(self) -> "Dataset":
        from bayesdsl.interpreter.observations import Dataset

        if not self.has_data:
            raise SpecError("this test names columns, but no data", self.span, 'add `data = "file.csv"`')
        names = dict.fromkeys(
            name for key in _NAMING_COLUMNS if key in self.clauses for name in tree.words(self.clauses[key])
        )
        table = self._files.open(
            "data", self, [name for name in names if name != "."], everything="." in names
        )
        return Dataset(table, summands(by) if (by := self.node("by")) else ())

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
        if self.cases is not None and any(map(self.cases.find, tree.words(node))):
            self.cases.compute(label, node, domain, what)
            return True
        found = checked(node, domain, what)
        column = found.astype(np.int64) if domain.whole else found
        axis = Axis({label: column}, len(found), (label,) * (len(found) > 1), span=node.span)
        self._sweeps.append((node.span.start, axis))
        return len(found) > 1


def summands(node: tree.Node) -> tuple[tree.Node, ...]:
    """`site`, `c(site, sex)` or `site + sex`."""
    if isinstance(node, tree.Chain) and set(node.operators) == {"+"}:
        return node.operands
    return values.items(node)
