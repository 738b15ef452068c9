"""What makes up one test of one parameter, such as the paired t test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Literal, TypeAlias

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import RowsError, Span, SpecError
from bayesdsl.evaluators.parameter.diagnostics import Verdict
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.interpreter.domains import Domain
from bayesdsl.results.assumptions import Assumption
from bayesdsl.results.evidence import QUADRATURE

Numbers: TypeAlias = Mapping[str, Floats]
"""A procedure's settings, one value per row, and "origin": the null value in the data's units."""

Shape: TypeAlias = Literal["sample", "differences", "groups", "pairs"]
"""How raw data come: `y ~ 1`, paired, `y ~ g` or `~ x + y`."""

Measure: TypeAlias = Literal[
    "moments", "spreads", "successes", "counts", "pearson", "kendall", "spearman", "ranks", "signs"
]
"""Which summaries of raw data a procedure needs."""

Stance: TypeAlias = Literal["unstated", "stated", "dropped"]
"""What the spec says about a procedure's assumption."""


@dataclass(frozen=True)
class Parameter:
    """What hypotheses are about: `delta`, or a comparison such as `var1 / var2`, or either."""

    name: str
    low: float = -inf
    high: float = inf
    pair: tuple[str, str] | None = None  # comparing these two compares the parameter with `even`
    even: float = 0.0
    operator: str | None = None  # `pair[0] operator pair[1]` spells the parameter itself

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset((self.name, *(self.pair or ())))

    @cached_property
    def domain(self) -> Domain:
        bounded = f"from {self.low:g} to {self.high:g}" if self.high < inf else f"{self.low:g} or more"
        return Domain(bounded if self.low > -inf else "a number", self.low, self.high, False, False)


@dataclass(frozen=True)
class Check:
    """Values for which the test has no answer. `cause` may mention settings, as `{n:.0f}`."""

    fails: Callable[[Numbers], Bools]
    cause: str
    hint: str | None = None
    reads: str | None = None  # a setting without which the check does not apply


@dataclass(frozen=True)
class Units:
    """Lets a test of a standardised effect take hypotheses about the mean, in the data's units."""

    parameter: Parameter
    needs: tuple[str, ...]  # the settings that give the data's units
    student: Callable[[Numbers], tuple[Floats, Floats, Floats]]  # estimate, standard error, df
    spread: Callable[[Numbers], Floats]  # the standard deviation that scales the default prior


@dataclass(frozen=True)
class Assumed:
    """An assumption that is checked. The likelihood does without it in the rows where "relaxed" is 1."""

    key: str  # of its wording
    needs: str  # a summary without which it cannot be checked
    check: Callable[[Numbers], Verdict]
    distributions: tuple[str, ...] = ()  # the `family` that states it, then any that does without it
    relaxed: str | None = None  # the procedure's name when every row does without it


@dataclass(frozen=True)
class Procedure:
    name: str  # of its wording file
    parameter: Parameter
    forms: tuple[tuple[str, ...], ...]  # the sets of settings, any one of which is enough
    likelihood: Callable[[Numbers], Likelihood]
    prior: Callable[[Numbers, Floats], Prior] | None  # the default, given the null value
    raw: tuple[Shape, Measure] | None = None
    checks: tuple[Check, ...] = ()
    units: Units | None = None
    derived: tuple[Parameter, ...] = ()  # other scales that hypotheses, but not priors, may be stated on
    var_equal: bool | None = None  # what that setting must be, which by default is TRUE
    assumed: Assumed | None = None
    intercept: Prior | None = None  # the default prior of the likelihood's field of this name
    from_sample: Callable[[Sample], object] | None = None  # "sample", where summaries are not enough
    prior_in_units: bool = False  # the default prior takes its scale from the settings
    flat_for_half_lines: bool = False
    of_pairs: bool | None = None  # what `paired` must be, where summaries look the same either way
    tolerance: float = QUADRATURE

    @property
    def ranked(self) -> bool:
        """Whether it is asked for with `rank()`."""
        return self.raw is not None and self.raw[1] in ("spearman", "ranks", "signs")

    @cached_property
    def words(self) -> frozenset[str]:
        return self.parameter.words | (self.units.parameter.words if self.units else frozenset())

    def answerable(self, given: Numbers) -> Bools:
        """The rows that pass all the checks."""
        passing = np.ones(len(next(iter(given.values()))), dtype=bool)
        for _, failing in self._failures(given):
            passing &= ~failing
        return passing

    def require_answerable(self, given: Numbers, places: Mapping[str, Span]) -> None:
        """`places` are those of the settings that the spec gave."""
        if not (failures := self._failures(given)):
            return

        def fault(row: int) -> SpecError:
            check = next(check for check, failing in failures if failing[row])
            cause = check.cause.format_map({name: column[row] for name, column in given.items()})
            return SpecError(cause, places.get(check.reads or ""), check.hint)

        raise RowsError(np.flatnonzero(~self.answerable(given)).tolist(), fault)

    def checked(self, given: Numbers, stance: Stance) -> tuple[Numbers, Assumption | None]:
        """The numbers with "relaxed", which marks the rows that do without the assumption, and its record."""
        if self.assumed is None or self.assumed.needs not in given:
            return given, None
        rejected, evidence = self.assumed.check(given)
        testable = ~np.isnan(next(iter(evidence.values())))
        without = testable if stance == "dropped" else rejected & (stance == "unstated")
        given = {**given, "relaxed": without.astype(float)}
        if stance == "dropped" or not testable.any():
            return given, None
        return given, Assumption.checked(self.assumed.key, stance == "stated", rejected, **evidence)

    def _failures(self, given: Numbers) -> list[tuple[Check, Bools]]:
        """The checks that some rows fail, with those rows."""
        with np.errstate(all="ignore"):
            found = [
                (each, each.fails(given)) for each in self.checks if not each.reads or each.reads in given
            ]
        return [(check, failing) for check, failing in found if np.count_nonzero(failing)]


def relaxed(given: Numbers) -> Bools:
    """The rows that do without the procedure's assumption."""
    return given["relaxed"] > 0 if "relaxed" in given else np.zeros(1, dtype=bool)


def fixed(name: str, *arguments: float | Floats, like: Floats) -> Prior:
    """A prior whose constant arguments are spread over the rows of `like`."""
    return Prior(name, tuple(np.broadcast_to(argument, like.shape) for argument in arguments))
