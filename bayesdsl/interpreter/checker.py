"""What a family checks one test with. It lives only as long as that check."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np

from bayesdsl import limits
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError, suggestion
from bayesdsl.interpreter.blocks import FORMULA, HYPOTHESES, PRIOR
from bayesdsl.interpreter.clauses import Clauses, key_of
from bayesdsl.interpreter.common import BY, SEQUENTIAL, STOPPING
from bayesdsl.interpreter.domains import PROBABILITY, Domain, checked
from bayesdsl.interpreter.family import Family
from bayesdsl.interpreter.files import CASES, Opener
from bayesdsl.interpreter.language import Language
from bayesdsl.interpreter.schema import Kind, Schema, summands
from bayesdsl.interpreter.settings import Setting, Swept, Vector
from bayesdsl.interpreter.sweeps import Sweep, filling
from bayesdsl.syntax import tree

T = TypeVar("T")
Clause = TypeVar("Clause", bound=tree.Node)
Typed: TypeAlias = tuple[tree.Node, Kind, tuple[str, ...] | None]
"""A variable, what it was read as, and its levels."""


class Checker:
    """Keeps what a family takes from the spec, and the faults in it. A clause that is not taken is a fault.

    To look at a clause without taking it, ask `written`.
    """

    def __init__(
        self, written: Clauses, opener: Opener, family: Family, language: Language, tests: int
    ) -> None:
        self.written = written
        self.faults: list[SpecError] = []
        self.taken: set[str] = set()
        self.sweeps: list[Sweep] = []
        self.names: tuple[str, ...] = ()  # of the hypotheses, once they are taken
        self.schema: Schema | None = None  # once `data` is taken
        self.new_schema: Schema | None = None  # once `newdata` is
        self.variables: list[Typed] = []  # of the data, as far as they have been checked
        self.uses_weights = False  # the family has asked for them
        self.threshold: float | None = None  # of a sequential analysis
        self._opener = opener
        self._language = language
        self._vocabulary = [setting.name for setting in family.settings]
        self._tests = tests  # in the spec, which share its limit on rows

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Keep a fault for later, and read on."""
        try:
            yield
        except SpecError as fault:
            self.faults.append(fault)

    def require_no_faults(self) -> None:
        """Stop here, if what follows would only be guesswork after a fault."""
        if self.faults:
            raise self.faults[0]

    def take(self, key: str, kind: type[Clause]) -> Clause | None:
        clause = self.written.all.get(key)
        if not isinstance(clause, kind):
            return None
        self.taken.add(key)
        return clause

    def hypotheses(self, implied: Sequence[str] = ()) -> tuple[tree.Labelled, ...]:
        """Take the spec's hypotheses. Where it has none, `P()` may refer to the `implied` names."""
        self.take(HYPOTHESES, tree.Versus)
        self.names = tuple(one.label.text for one in self.written.hypotheses) or tuple(implied)
        return self.written.hypotheses

    def formula(self) -> tree.Formula | None:
        return self.take(FORMULA, tree.Formula)

    def call(self, name: str) -> tree.Call | None:
        return self.take(f"{name}()", tree.Call)

    def prior(self, subjects: Sequence[str] = ("",)) -> tree.Node | None:
        """What follows `prior:` in the test itself, or else in a shared clause about one of `subjects`."""
        own = [key for key in self.written.own.clauses if key.startswith(PRIOR) and key not in self.taken]
        keys = own or [key for subject in subjects if (key := f"{PRIOR} {subject}") in self.written.all]
        clause = self.take(keys[0], tree.Labelled) if keys else None
        return clause.body if clause else None

    def get(self, setting: Setting[T]) -> T:
        """A setting that is the same in every row."""
        name = setting.name
        if (
            name in self._vocabulary
            and self.cases
            and self._header(name) not in (None, *filling(self.sweeps))
        ):
            cause = f"`{name}` cannot change from row to row, but it is a column of {self.cases.name}"
            raise SpecError(cause, self.written.place(CASES), "set it in the spec, and rename the column")
        self.take(key_of(setting), tree.Setting)
        found = self.written.value(setting)
        # A result keeps its sample for figures, so typed values count against the spec's limit too.
        most = limits.SPEC_ROWS // self._tests
        if isinstance(setting, Vector) and isinstance(found, np.ndarray) and len(found) > most:
            limit = f"the limit is {most:,} in a spec of {self._tests:,} tests"
            raise SpecError(f"`{name}` has {len(found):,} values; {limit}", self.written.place(name))
        return found

    def given(self, setting: Setting[object] | str) -> bool:
        """Whether the spec or a column of `cases` supplies a setting. This does not take it."""
        name = setting if isinstance(setting, str) else setting.name
        return self.written.has(name) or (self.cases is not None and self.cases.find(name) is not None)

    def sweep(self, setting: Swept) -> None:
        """Take a number that may differ from row to row. The model finds it as `rows[setting.name]`."""
        name, domain, written = setting.name, setting.domain, self.written
        with self.gathering():
            if self.cases is not None and (header := self._header(name)):
                if written.owns(setting):
                    cause = f"`{name}` is given twice: here, and as a column of {self.cases.name}"
                    raise SpecError(cause, written.place(setting))
                self.sweeps.append(Sweep(name, header, domain, f"`{header}`", written.place(CASES), True))
                return
            self.take(key_of(setting), tree.Setting)
            node = written.node(setting)
            source = node if node and self.names_cases(node) else setting.read(node)
            if source is None:
                raise SpecError(f"this test needs `{name}`", written.span)
            self.sweeps.append(
                Sweep(name, source, domain, f"`{name}`", node.span if node else None, bool(node))
            )

    def sweep_value(
        self, label: str, node: tree.Node, domain: Domain, what: str, shown: bool = False
    ) -> None:
        """The same for a number inside a hypothesis, prior or call: an input if it varies, or is `shown`."""
        with self.gathering():
            source = node if self.names_cases(node) else checked(node, domain, what)
            self.sweeps.append(Sweep(label, source, domain, what, node.span, shown))

    def sequential(self, obstacle: str | None) -> bool:
        """Whether the test asks to be monitored, which is a fault if there is an `obstacle`."""
        if not self.get(SEQUENTIAL):
            return False
        if obstacle:
            raise SpecError(obstacle, self.written.place(SEQUENTIAL), self._language.monitoring_hint)
        self.threshold = self.get(STOPPING)
        return True

    @property
    def has_data(self) -> bool:
        return self._opener.offers("data")

    @property
    def data(self) -> Schema:
        """The names and types of the columns. Asking for them takes `data` and `by`."""
        if self.schema is None:
            if not self.has_data:
                cause = "this test names columns, but no data"
                raise SpecError(cause, self.written.span, 'add `data = "file.csv"`')
            self.taken |= self._opener.keys("data")
            by = self.get(BY)
            self.schema = self._opener.schema(summands(by) if by else ())
            for node in self.schema.by:
                self.variable(node, "factor")
        return self.schema

    def newdata(self) -> Schema | None:
        """Takes `newdata`, for a family that lists it among its settings."""
        if self._opener.offers("newdata"):
            self.taken |= self._opener.keys("newdata")
            self.new_schema = self._opener.schema(self.data.by, "newdata")
        return self.new_schema

    def weights(self) -> bool:
        """Whether the rows have frequency weights. Asking promises to use them; else they are refused."""
        self.uses_weights = True
        return self.data.weighting is not None

    def variable(self, node: tree.Node, kind: Kind) -> tuple[str, ...] | None:
        """Check a column, or an expression of columns. Returns its levels, or None if it is numeric.

        A fault in it is kept for later, so that those of all the variables are listed together.
        """
        known = len(self.faults)
        levels = self.data.levels(node, kind, self.faults) if known < limits.FAULTS else None
        if isinstance(node, tree.Call) and self.faults[known:]:  # it may be a function of another tool
            self.faults[-1].hint = self._language.hints.get(key_of(f"{node.name}()"), self.faults[-1].hint)
        self.variables.append((node, kind, levels))
        return levels

    @cached_property
    def cases(self) -> Table | None:
        return self._opener.cases(self._vocabulary) if self._opener.offers("cases") else None

    def names_cases(self, node: tree.Node) -> bool:
        """Whether an expression names a column of `cases`."""
        return self.cases is not None and any(map(self.cases.find, tree.words(node)))

    def probabilities(self) -> None:
        """Take `P()` for each hypothesis."""
        for name in self.names:
            label = f"P({name})"
            if clause := self.take(f"P({key_of(name)})", tree.Probability):
                with self.gathering():
                    node, what = clause.value, f"`{label}`"
                    source = node if self.names_cases(node) else checked(node, PROBABILITY, what)
                    self.sweeps.append(Sweep(label, source, PROBABILITY, what, clause.span, False))
            elif self.given(label):
                self.sweep(Swept(label, "", PROBABILITY))
        for key, stray in self.written.own.clauses.items():
            if self.names and isinstance(stray, tree.Probability) and key not in self.taken:
                name, span = stray.hypothesis.text, stray.hypothesis.span
                hint = suggestion(name, self.names)
                self.faults.append(SpecError(f"no hypothesis is named `{name}`", span, hint))

    def _header(self, name: str) -> str | None:
        """The column of `cases` for a setting. A test's own setting replaces a shared column."""
        written = self.written
        replaced = written.has(CASES) and not written.owns(CASES) and written.owns(name)
        return None if self.cases is None or replaced else self.cases.find(name)
