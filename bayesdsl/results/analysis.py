"""One analysis: its numbers, and what follows from them, written once for every family."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import Source
from bayesdsl.results.evidence import Evidence, Forecast
from bayesdsl.results.notation import Notation
from bayesdsl.results.records import Audit, DataRead, Fact, Note, PriorUsed
from bayesdsl.results.scales import DEFAULT_SCALE, TIE, Scale


class Deferred(Mapping[str, Columns]):
    """Named tables, each computed the first time that it is read."""

    def __init__(self, **makers: Callable[[], Columns]) -> None:
        self._makers = makers
        self._made: dict[str, Columns] = {}

    def __getitem__(self, name: str) -> Columns:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


class ByHypothesis(Mapping[str, Floats]):
    """The columns of a (rows, hypotheses) array by name. A million models need no million arrays."""

    def __init__(self, names: Sequence[str], matrix: Floats) -> None:
        self._names = names
        self.matrix = matrix

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names)}

    def __getitem__(self, name: str) -> Floats:
        return self.matrix[:, self._positions[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    """The result of one test. Whatever costs time to compute is deferred until it is read."""

    kind: str  # which report section presents it: parameter, comparison, models, outliers or design
    family: str  # its section of the wording catalogue
    hypotheses: Sequence[str]  # names, the baseline first
    outcome: Evidence | Forecast
    log_prior: Floats  # prior log probabilities, shaped (1 or rows, hypotheses)
    inputs: Columns  # what each row was given
    varying: tuple[str, ...] = ()  # the inputs that tell rows apart, slowest first
    statements: Mapping[str, Notation] = field(default_factory=dict)  # what each hypothesis says
    priors: tuple[PriorUsed, ...] = ()
    describe: Callable[[Ints], Columns] = lambda rows: {}  # further statistics of the chosen rows
    facts: Mapping[str, Fact] = field(default_factory=dict)  # values common to all rows
    tables: Deferred = field(default_factory=Deferred)  # further tables, which are exported
    curves: Deferred = field(default_factory=Deferred)  # numbers that only figures need
    notes: tuple[Note, ...] = ()
    # The interpreter adds the rest, in the same way for every family.
    title: str | None = None
    remark: str | None = None  # the spec's own `note`
    scale: Scale = DEFAULT_SCALE
    data: tuple[DataRead, ...] = ()
    audits: tuple[Audit, ...] = ()
    spec: str = ""  # the clauses that reproduce this analysis alone

    def __len__(self) -> int:
        return len(self.outcome.error)

    def __repr__(self) -> str:
        return (
            f"<Analysis {self.title or self.family!r}: {len(self):,} x {len(self.hypotheses):,} hypotheses>"
        )

    @property
    def error(self) -> Floats:
        return self.outcome.error

    @cached_property
    def log_bf(self) -> ByHypothesis:
        """The natural log of each hypothesis's Bayes factor against the baseline."""
        if isinstance(self.outcome, Forecast):
            raise AttributeError("a design has `probability`, not Bayes factors")
        return ByHypothesis(self.hypotheses, self.outcome.log_marginal - self.outcome.log_marginal[:, :1])

    @cached_property
    def probability(self) -> ByHypothesis:
        """For a design: the chance of compelling evidence for each hypothesis, and of "undecided"."""
        if isinstance(self.outcome, Evidence):
            raise AttributeError("only a design has `probability`; see `posterior`")
        return ByHypothesis([*self.hypotheses, "undecided"], self.outcome.probability)

    @cached_property
    def log_posterior(self) -> ByHypothesis:
        joint = self.log_bf.matrix + self.log_prior
        joint -= joint.max(axis=1, keepdims=True)
        return ByHypothesis(self.hypotheses, joint - np.log(np.exp(joint).sum(axis=1, keepdims=True)))

    @cached_property
    def posterior(self) -> ByHypothesis:
        return ByHypothesis(self.hypotheses, np.exp(self.log_posterior.matrix))

    @cached_property
    def decision(self) -> Array:
        """The name of each row's most probable hypothesis, or None for a tie."""
        best, _, margin = _top_two(self.log_posterior.matrix)
        return np.where(margin > TIE, self.names(best), np.array(None))

    @cached_property
    def leaders(self) -> tuple[Ints, Ints, Floats]:
        """For each row: the hypothesis that the data favour most, the next, and ln BF between them."""
        return _top_two(self.log_bf.matrix)

    @cached_property
    def strength(self) -> Array:
        """The grade, on `scale`, of the evidence for each row's leader over the next."""
        return self.scale.grade(self.leaders[2])

    @cached_property
    def statistics(self) -> Columns:
        """Estimates, intervals and classical statistics, for every row."""
        return self.describe(np.arange(len(self)))

    def names(self, positions: Ints) -> Array:
        """The hypotheses at these positions."""
        distinct, inverse = np.unique(positions, return_inverse=True)
        return np.array([self.hypotheses[position] for position in distinct], dtype=object)[inverse]


def _top_two(matrix: Floats) -> tuple[Ints, Ints, Floats]:
    rows = np.arange(len(matrix))
    best = matrix.argmax(axis=1)
    others = matrix.copy()
    others[rows, best] = -np.inf
    second = others.argmax(axis=1)
    return best, second, matrix[rows, best] - matrix[rows, second]


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """Everything that one spec produced."""

    analyses: tuple[Analysis, ...]
    source: Source
    title: str | None = None
    remark: str | None = None
    lang: str = "en"
