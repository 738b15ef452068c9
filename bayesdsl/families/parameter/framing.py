"""A test's claims as numbers: the points and regions that the evaluators integrate over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.evaluators.parameter import core, posterior, proportion_scales, replication
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.normal_mean import StudentMean
from bayesdsl.evaluators.parameter.priors import widened, width
from bayesdsl.evaluators.parameter.two_proportions import TwoProportions
from bayesdsl.families.parameter.claims import Claim, Constraint, constraints
from bayesdsl.families.parameter.priors import check_flat, earlier_study, stated_prior, usable_default
from bayesdsl.families.parameter.procedure import Numbers, Parameter, Procedure
from bayesdsl.families.parameter.procedures import CAUCHY_SCALE
from bayesdsl.families.parameter.regions import Intervals, intervals, require_somewhere
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.robustness import PriorWidth

_DRAWN = 2 ** np.linspace(-2, 2, 33)  # times the prior's width, in a figure


@dataclass(frozen=True)
class Framing:
    """A test's hypotheses, one element per row. It holds none of the test's data, so a design can use it."""

    parameter: Parameter
    in_units: bool  # a t test whose hypotheses are about the mean itself, not the standardised effect
    origin: Floats  # the mean from which the standardised effect is measured
    null: Floats  # the parameter's null value
    side: int  # of the classical test: -1, 0 or 1
    hypotheses: tuple[Hypothesis, ...]
    default_prior: Prior | None
    intercept: Prior | None
    earlier: tuple[Likelihood | None, ...]  # for each hypothesis, the study that its prior has learnt from
    scale: Parameter | None  # what the points and regions are values of, if not the parameter

    @cached_property
    def common_null(self) -> float | None:
        null = self.null
        return float(null[0]) if null.min() == null.max() and np.isfinite(null[0]) else None

    @property
    def estimating(self) -> int | None:
        """The hypothesis whose prior the estimates use: the last that has one."""
        return max((at for at, one in enumerate(self.hypotheses) if isinstance(one, Region)), default=None)

    @property
    def estimation(self) -> tuple[Region, Likelihood | None]:
        """The prior for estimates. It is unrestricted, lest they be squeezed into the region under test."""
        at = self.estimating
        one = None if at is None else self.hypotheses[at]
        prior = one.prior if isinstance(one, Region) else self.default_prior or Prior("flat")
        low, high = (
            np.broadcast_to(float(end), self.null.shape) for end in (self.parameter.low, self.parameter.high)
        )
        return Region(((low, high),), prior), None if at is None else self.earlier[at]

    def likelihood(self, procedure: Procedure, given: Numbers) -> Likelihood:
        with np.errstate(all="ignore"):  # overflow ends as a non-finite Bayes factor, which is refused
            if self.in_units and procedure.units:
                return StudentMean(*procedure.units.student(given))
            likelihood = procedure.likelihood({**given, "origin": self.origin})
        if self.intercept and isinstance(likelihood, TwoProportions):
            return replace(likelihood, intercept=self.intercept)
        return likelihood

    def evaluate(self, likelihood: Likelihood) -> Evidence:
        if self.scale:
            assert isinstance(likelihood, TwoProportions)
            if len(likelihood) > (most := limits.MARGIN_ROWS):
                cause = f"this margin has {len(likelihood):,} results or looks; the limit is {most:,}"
                raise SpecError(cause, hint="a sequential one can look less often, as with `every = 100`")
            return proportion_scales.evaluate(
                likelihood, proportion_scales.SCALES[self.scale.name], self.hypotheses
            )
        if any(self.earlier):
            return replication.evaluate(likelihood, self.earlier, self.hypotheses)
        return core.evaluate(likelihood, self.hypotheses)

    def quantiles(self, likelihood: Likelihood, probabilities: Sequence[float]) -> Floats:
        region, earlier = self.estimation
        both = replication.Studies((likelihood, earlier)) if earlier else likelihood
        return posterior.quantiles(both, region, probabilities)

    def densities(self, likelihood: Likelihood) -> Columns:
        region, earlier = self.estimation
        return (
            replication.densities(likelihood, earlier, region)
            if earlier
            else posterior.densities(likelihood, region)
        )

    def prior_width(self) -> PriorWidth | None:
        """The width of the first row's prior. An earlier study's posterior has none to vary."""
        widths = [found for one in self.hypotheses if isinstance(one, Region) and (found := width(one.prior))]
        if not widths or any(self.earlier):
            return None
        name, values = widths[-1]
        return PriorWidth(name, float(values[0]), drawn=None if self.scale else _DRAWN)

    def widened(self, factors: Floats) -> "Framing":
        """The first row, with every prior made wider or narrower by each of the factors."""
        first = self.take(np.zeros(len(factors), dtype=np.intp))
        with np.errstate(all="ignore"):  # a prior widened past the floats gives a row that is dropped
            hypotheses = [
                replace(one, prior=widened(one.prior, factors)) if isinstance(one, Region) else one
                for one in first.hypotheses
            ]
        return replace(first, hypotheses=tuple(hypotheses))

    def take(self, rows: Ints) -> "Framing":
        """Some of the rows, which may repeat."""

        def pick(values: Floats) -> Floats:
            constant = len(values) == 1 or not values.strides[0]
            return np.broadcast_to(values[0], len(rows)) if constant else values[rows]

        return replace(
            self,
            origin=pick(self.origin),
            null=pick(self.null),
            hypotheses=tuple(one.each(pick) for one in self.hypotheses),
            default_prior=self.default_prior and self.default_prior.each(pick),
            intercept=self.intercept and self.intercept.each(pick),
            earlier=tuple(study and study.take(rows) for study in self.earlier),
        )


def frame(procedure: Procedure, claims: Sequence[Claim], rows: Rows, given: Numbers) -> Framing:
    parameter, origin = _units(procedure, claims, rows, given)
    in_units, scale = parameter != procedure.parameter, _derived(procedure, claims, rows)
    stated_on = scale or parameter

    def bound(constraint: Constraint) -> Floats:
        """A constraint on another scale can only be at the null value, which is the same on all of them."""
        if constraint.bound and constraint.parameter == stated_on:
            return rows.compact(constraint.bound.label)
        return np.array([float(stated_on.even)])

    def spread(values: Floats) -> Floats:
        return values if len(values) == len(rows) else np.broadcast_to(values, len(rows))

    regions = intervals(claims, stated_on, bound)
    for claim in claims:
        require_somewhere(
            regions.get(claim.name), claim, f"`{claim.name}` is empty: no value meets its conditions"
        )
    points = {claim.name: bound(claim.point) for claim in claims if claim.point}
    null = spread(next(iter(points.values())) if points else _centre(regions[claims[0].name], parameter))
    null = np.zeros(len(rows)) if scale else null
    default = None
    if in_units and procedure.units:
        default = Prior("cauchy", (null, CAUCHY_SCALE * procedure.units.spread(given)))
    elif (
        procedure.flat_for_half_lines
        and not any(claim.prior for claim in claims)
        and _half_lines(claims, regions)
    ):
        default = Prior("flat")
    elif procedure.prior:
        with np.errstate(all="ignore"):  # a null value of 0 for a rate, which `usable_default` explains
            default = procedure.prior(given, null)
    hypotheses: list[Hypothesis] = []
    for claim in claims:
        if claim.point:
            if not np.isfinite(points[claim.name]).all():
                raise SpecError(f"`{claim.name}` puts the parameter at infinity", claim.span)
            hypotheses.append(Point(spread(points[claim.name])))
            continue
        if claim.prior is None:
            prior = usable_default(default, claim, parameter)
        elif claim.prior.earlier:
            prior = usable_default(default or Prior("flat"), claim, parameter)
        else:
            prior = stated_prior(claim.prior, claim, None if scale else regions[claim.name], rows)
        hypotheses.append(
            Region(tuple((spread(low), spread(high)) for low, high in regions[claim.name]), prior)
        )
    earlier = tuple(earlier_study(claim.prior, rows, spread(origin)) for claim in claims)
    unlearnt = [
        (claim, one) for claim, one, study in zip(claims, hypotheses, earlier, strict=True) if not study
    ]
    check_flat([claim for claim, _ in unlearnt], [one for _, one in unlearnt])
    side = 0 if scale else _side(claims, regions, null, parameter)
    intercept = procedure.intercept
    if stated := claims[0].intercept:
        intercept = Prior(stated.name, tuple(rows.compact(slot.label) for slot in stated.arguments))
    return Framing(
        parameter, in_units, spread(origin), null, side, tuple(hypotheses), default, intercept, earlier, scale
    )


def _derived(procedure: Procedure, claims: Sequence[Claim], rows: Rows) -> Parameter | None:
    """The scale, such as `p1 - p2`, on which the hypotheses name values other than no effect."""
    if not procedure.derived:
        return None
    named = {
        one.parameter: claim
        for claim in claims
        for one in constraints(claim.condition)
        if one.bound and (one.absolute or (rows.compact(one.bound.label) != one.parameter.even).any())
    }
    if len(named) > 1:
        hint = "state them all for `p1 - p2`, all for `p1 / p2`, or all for `logor`"
        raise SpecError("these hypotheses name values on different scales", [*named.values()][-1].span, hint)
    scale = next((parameter for parameter in named if parameter in procedure.derived), None)
    for prior in (claim.prior for claim in claims if scale):
        if prior and prior.name in ("flat", "posterior"):
            cause = f"hypotheses on this scale cannot take a `{prior.name}` prior"
            raise SpecError(cause, prior.span, "write `prior: logor ~ normal(mean, sd)`")
    return scale


def _units(
    procedure: Procedure, claims: Sequence[Claim], rows: Rows, given: Numbers
) -> tuple[Parameter, Floats]:
    """Hypotheses about a mean are about delta when they name one value, from which delta is then measured."""
    units = procedure.units
    if units is None:
        return procedure.parameter, np.zeros(1)
    mentioned = [one for claim in claims for one in (*constraints(claim.condition), claim.prior) if one]
    raw = [one for one in mentioned if one.parameter == units.parameter]
    if not raw:
        return procedure.parameter, np.zeros(1)
    bounds = [
        rows.compact(one.bound.label) if one.bound else np.zeros(1)
        for one in raw
        if isinstance(one, Constraint)
    ]
    plain = all(isinstance(one, Constraint) and not one.absolute for one in raw)
    if plain and all((bound == bounds[0]).all() for bound in bounds[1:]):
        return procedure.parameter, bounds[0]
    culprit = claims[-1].prior.span if claims[-1].prior else claims[-1].span
    if len(raw) < len(mentioned):
        hint = "state both the hypotheses and the prior for the mean, or both for `delta`"
        raise SpecError("this test mixes values in the data's units with standardised ones", culprit, hint)
    if not all(name in given for name in units.needs):
        needs = listing(f"`{name}`" for name in units.needs)
        hint = f"give {needs}, or state the hypotheses and prior for `delta`"
        raise SpecError(
            "a t statistic does not tell the data's units, which these hypotheses are in", culprit, hint
        )
    return units.parameter, np.zeros(1)


def _centre(region: Intervals, parameter: Parameter) -> Floats:
    """The null value when no hypothesis is a point: no effect, or else the baseline's edge or middle."""
    if parameter.name == "delta" or (parameter.pair and not parameter.operator):
        return np.array([float(parameter.even)])
    ends = np.array(np.broadcast_arrays(*(end for interval in region for end in interval)))
    inner = (ends > parameter.low) & (ends < parameter.high)
    geometric = parameter.low == 0 and parameter.high == np.inf
    lowest, highest = np.where(inner, ends, np.inf).min(axis=0), np.where(inner, ends, -np.inf).max(axis=0)
    with np.errstate(all="ignore"):
        middle = np.sqrt(lowest * highest) if geometric else (lowest + highest) / 2
    # A baseline over the whole range has no edge. A rate or a proportion then has no null value at all.
    unplaced = np.nan if parameter.low == 0 and not parameter.pair else parameter.even
    return np.where(inner.any(axis=0), np.where(lowest == highest, lowest, middle), unplaced)


def _half_lines(claims: Sequence[Claim], regions: dict[str, Intervals]) -> bool:
    if len(claims) != 2 or [len(region) for region in regions.values()] != [1, 1]:
        return False
    ((low1, high1),), ((low2, high2),) = regions.values()
    meet = (high1 == low2) | (high2 == low1)
    halves = meet & np.isinf(np.minimum(low1, low2)) & np.isinf(np.maximum(high1, high2))
    if halves.any() and not halves.all():
        cause = (
            "these regions split the line between them in some rows only, so no one default prior suits all"
        )
        raise SpecError(cause, claims[1].span, "state one with `prior:`, or write two tests")
    return bool(halves.all())


def _side(claims: Sequence[Claim], regions: dict[str, Intervals], null: Floats, parameter: Parameter) -> int:
    """One-sided when there are two hypotheses and the alternative runs from the null value to one end."""
    if len(claims) != 2 or not regions or len(alternative := list(regions.values())[-1]) != 1:
        return 0
    ((low, high),) = alternative
    above, below = high[0] == parameter.high, low[0] == parameter.low
    return int(above) - int(below) if above != below and ((low if above else high) == null).all() else 0
