"""What a family offers for one test. Robustness and sequential analysis are built around it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.results.evidence import ANY_METHOD, Chances, Evidence
from bayesdsl.results.notation import Notation
from bayesdsl.results.records import Fact, Note, PriorUsed
from bayesdsl.results.robustness import PriorWidth, Robustness

Exports: TypeAlias = dict[str, Callable[[], Columns]]
"""Tables by their names in JSON. Each is computed only if it is read."""


@dataclass(frozen=True)
class Description:
    """What the outputs say about a test, beside its numbers."""

    family: str  # its file of wording, and its name in JSON
    kind: str = "comparison"  # a more general file of wording, read after the family's
    statements: Mapping[str, Notation] = field(default_factory=dict)  # what each hypothesis says
    priors: tuple[PriorUsed, ...] = ()
    facts: Mapping[str, Fact] = field(default_factory=dict)  # common to all rows, for JSON and the wording
    notes: tuple[Note, ...] = ()
    inputs: Columns = field(default_factory=dict)  # further inputs of each row, such as a default's scale
    # For a test that has hypotheses of its own in place of the spec's, such as a formula's submodels.
    hypotheses: Sequence[str] | None = None
    log_prior: Floats | None = None


class Steps(NamedTuple):
    """For each step of a sequential analysis: its row of the result, its sample size and its evidence."""

    row: Ints
    n: Ints
    evidence: Evidence


class Findings(ABC):
    """All that one test can tell. It stays with the analysis, so it must pickle, and compute on demand."""

    @abstractmethod
    def description(self) -> Description: ...

    @property
    def wording(self) -> tuple[str, ...]:
        """Files of wording that are read before the family's own."""
        return ()

    def statistics(self, rows: Ints) -> Columns:
        """Estimates and classical statistics of these rows."""
        return {}

    def tables(self) -> Exports:
        """Further tables, for `Analysis.tables` and JSON. The report reads the attributes behind them."""
        return {}


class Planning(Findings):
    """A study that has yet to be run."""

    @abstractmethod
    def forecast(self) -> Chances: ...


class Model(Findings):
    """Hypotheses that face data, in every row of a result."""

    tolerance = ANY_METHOD  # a larger error in ln BF is refused
    many_hypotheses = False  # if so, CSV gives each of them a line, not a column

    @abstractmethod
    def evaluate(self) -> Evidence:
        """The evidence in every row. It is asked once, by `evidence`."""

    def prior_width(self) -> PriorWidth | None:
        """What `rescaled` multiplies, if the priors have a width. It is asked only of a result of one row."""
        return None

    def rescaled(self, factors: Floats) -> Evidence:
        """The evidence with the priors' widths multiplied by each factor in turn."""
        raise NotImplementedError

    def running(self) -> Steps:
        """The evidence after each observation. It is asked only if the check allowed `sequential`."""
        raise NotImplementedError

    @cached_property
    def evidence(self) -> Evidence:
        return self.evaluate()

    @property
    def tabulates_robustness(self) -> bool:
        return self._width is not None and self._width.in_use

    @cached_property
    def robustness(self) -> Robustness | None:
        """The Bayes factors at a few multiples of the priors' widths, for a table."""
        return self._varied(self._width.tabulated) if self._width and self.tabulates_robustness else None

    @cached_property
    def robustness_curve(self) -> Robustness | None:
        """The same, at the multiples that a figure draws."""
        if self._width is None or self._width.drawn is None:
            return self.robustness
        return self._varied(self._width.drawn)

    @cached_property
    def _width(self) -> PriorWidth | None:
        return self.prior_width() if len(self.evidence.error) == 1 else None

    def _varied(self, factors: Floats) -> Robustness:
        width = self._width
        assert width is not None
        factors = np.unique(np.clip(factors, width.least / width.used, width.most / width.used))
        evidence = self.rescaled(factors)
        kept = evidence.accurate(self.tolerance)  # a narrowed uniform prior may no longer reach a region
        logs = evidence.log_marginal[kept]
        return Robustness(width, factors[kept], logs - logs[:, :1])
