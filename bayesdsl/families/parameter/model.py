"""Claims and numbers together: the likelihood, and the points and regions that the core integrates over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.normal_mean import StudentMean
from bayesdsl.evaluators.parameter.two_proportions import TwoProportions
from bayesdsl.families.parameter.claims import Claim, Comparison, comparisons
from bayesdsl.families.parameter.families import CAUCHY_SCALE
from bayesdsl.families.parameter.family import Family, Numbers, Parameter
from bayesdsl.families.parameter.priors import check_flat, stated_prior, usable_default
from bayesdsl.families.parameter.regions import Intervals, intervals, require_somewhere
from bayesdsl.interpreter.rows import Rows


@dataclass(frozen=True)
class Model:
    """A test's hypotheses as numbers, one element per row. It holds no data, so a design can use it too."""

    family: Family
    parameter: Parameter
    in_units: bool  # a t test whose hypotheses are about the mean itself, not the standardised effect
    origin: Floats  # the mean from which the standardised effect is measured
    null: Floats  # the parameter's null value
    side: int  # of the classical test: -1, 0 or 1
    hypotheses: tuple[Hypothesis, ...]
    default_prior: Prior | None
    intercept: Prior | None = None

    def likelihood(self, given: Numbers) -> Likelihood:
        with np.errstate(all="ignore"):  # overflow ends as a non-finite Bayes factor, which is refused
            if self.in_units and self.family.units:
                return StudentMean(*self.family.units.student(given))
            likelihood = self.family.likelihood({**given, "origin": self.origin})
        if self.intercept and isinstance(likelihood, TwoProportions):
            return replace(likelihood, intercept=self.intercept)
        return likelihood


def build(family: Family, claims: Sequence[Claim], rows: Rows, given: Numbers) -> Model:
    parameter, origin = _scale(family, claims, rows, given)
    in_units = parameter is not family.parameter

    def bound(comparison: Comparison) -> Floats:
        if comparison.parameter is not parameter:  # the null mean, which is a standardised effect of 0
            return np.zeros(1)
        return rows.compact(comparison.bound.label) if comparison.bound else np.array([float(parameter.even)])

    def spread(values: Floats) -> Floats:
        return values if len(values) == len(rows) else np.broadcast_to(values, len(rows))

    regions = intervals(claims, parameter, bound)
    for claim in claims:
        require_somewhere(
            regions.get(claim.name), claim, f"`{claim.name}` is empty: no value meets its conditions"
        )
    points = {claim.name: bound(claim.point) for claim in claims if claim.point}
    null = spread(next(iter(points.values())) if points else _centre(regions[claims[0].name], parameter))
    default = None
    if in_units and family.units:
        default = Prior("cauchy", (null, CAUCHY_SCALE * family.units.spread(given)))
    elif (
        family.flat_for_half_lines
        and not any(claim.prior for claim in claims)
        and _half_lines(claims, regions)
    ):
        default = Prior("flat")
    elif family.prior:
        with np.errstate(all="ignore"):  # a null value of 0 for a rate, which `usable_default` explains
            default = family.prior(given, null)
    hypotheses: list[Hypothesis] = []
    for claim in claims:
        if claim.point:
            if not np.isfinite(points[claim.name]).all():
                raise SpecError(f"`{claim.name}` puts the parameter at infinity", claim.span)
            hypotheses.append(Point(spread(points[claim.name])))
            continue
        prior = (
            stated_prior(claim.prior, claim, regions[claim.name], rows)
            if claim.prior
            else usable_default(default, claim, parameter)
        )
        hypotheses.append(
            Region(tuple((spread(low), spread(high)) for low, high in regions[claim.name]), prior)
        )
    check_flat(claims, hypotheses)
    side = _side(claims, regions, null, parameter)
    stated = claims[0].intercept
    intercept = (
        Prior(stated.name, tuple(rows.compact(slot.label) for slot in stated.arguments))
        if stated
        else family.intercept
    )
    return Model(
        family, parameter, in_units, spread(origin), null, side, tuple(hypotheses), default, intercept
    )


def _scale(family: Family, claims: Sequence[Claim], rows: Rows, given: Numbers) -> tuple[Parameter, Floats]:
    """Hypotheses about a mean are about delta when they name one value, from which delta is then measured."""
    units = family.units
    if units is None:
        return family.parameter, np.zeros(1)
    mentioned = [one for claim in claims for one in (*comparisons(claim.condition), claim.prior) if one]
    raw = [one for one in mentioned if one.parameter is units.parameter]
    if not raw:
        return family.parameter, np.zeros(1)
    bounds = [
        rows.compact(one.bound.label) if one.bound else np.zeros(1)
        for one in raw
        if isinstance(one, Comparison)
    ]
    plain = all(isinstance(one, Comparison) and not one.absolute for one in raw)
    if plain and all((bound == bounds[0]).all() for bound in bounds[1:]):
        return family.parameter, bounds[0]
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


def whole_range(model: Model) -> Region:
    """The alternative's prior, uncut: estimates should not be squeezed into the region under test."""
    priors = [one.prior for one in model.hypotheses if isinstance(one, Region)]
    prior = priors[-1] if priors else model.default_prior or Prior("flat")
    low, high = (
        np.broadcast_to(float(end), model.null.shape) for end in (model.parameter.low, model.parameter.high)
    )
    return Region(((low, high),), prior)


def rows_of(model: Model, rows: Ints) -> Model:
    """The model for a selection of its rows, which may repeat."""

    def pick(values: Floats) -> Floats:
        return (
            np.broadcast_to(values[0], len(rows))
            if len(values) == 1 or not values.strides[0]
            else values[rows]
        )

    hypotheses = tuple(one.each(pick) for one in model.hypotheses)
    default = model.default_prior and model.default_prior.each(pick)
    return replace(
        model,
        origin=pick(model.origin),
        null=pick(model.null),
        hypotheses=hypotheses,
        default_prior=default,
        intercept=model.intercept and model.intercept.each(pick),
    )
