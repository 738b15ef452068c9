"""What the registry says about a test of one parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Literal, TypeAlias

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.parameter.diagnostics import Verdict
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.interpreter.domains import Domain

Numbers: TypeAlias = Mapping[str, Floats]
"""A family's settings, one value per row, and "origin": the null value in the data's units."""

Shape: TypeAlias = Literal["sample", "differences", "groups", "pairs", "studies"]
"""How raw data come: `y ~ 1`, paired, `y ~ g`, `~ x + y`, or `meta()`."""

Measure: TypeAlias = Literal["moments", "spreads", "successes", "counts", "pearson", "kendall"]
"""Which summaries of raw data a family needs."""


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
    setting: tuple[str, str]  # that states it: a name and a value
    needs: str  # a summary without which it cannot be checked
    check: Callable[[Numbers], Verdict]
    relaxed: str | None = None  # the family's name when every row does without it


@dataclass(frozen=True)
class Family:
    name: str  # of its wording file
    parameter: Parameter
    forms: tuple[tuple[str, ...], ...]  # the sets of settings, any one of which is enough
    likelihood: Callable[[Numbers], Likelihood]
    prior: Callable[[Numbers, Floats], Prior] | None  # the default, given the null value
    raw: tuple[Shape, Measure] | None = None
    checks: tuple[Check, ...] = ()
    units: Units | None = None
    flag: tuple[str, bool, bool] | None = None  # a switch that selects it: name, value needed, default
    assumed: Assumed | None = None
    intercept: Prior | None = None  # the default prior of the likelihood's field of this name
    flat_for_half_lines: bool = False
    of_pairs: bool | None = None  # what `paired` must be, where summaries look the same either way

    @cached_property
    def words(self) -> frozenset[str]:
        return self.parameter.words | (self.units.parameter.words if self.units else frozenset())


def fixed(name: str, *arguments: float | Floats, like: Floats) -> Prior:
    """A prior whose constant arguments are spread over the rows of `like`."""
    return Prior(name, tuple(np.broadcast_to(argument, like.shape) for argument in arguments))
