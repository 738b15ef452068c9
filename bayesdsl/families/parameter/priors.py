"""Checks that each region's prior, stated or default, gives a Bayes factor that means something."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS, LINKS
from bayesdsl.families.parameter.claims import Claim, StatedPrior
from bayesdsl.families.parameter.procedure import Parameter
from bayesdsl.families.parameter.procedures import PROCEDURES
from bayesdsl.families.parameter.regions import Intervals, first_row, require_somewhere
from bayesdsl.interpreter.rows import Rows


def stated_prior(stated: StatedPrior, claim: Claim, region: Intervals | None, rows: Rows) -> Prior:
    """`region` is None if the claim is stated on another scale than its prior."""
    support = DISTRIBUTIONS[stated.name].support([rows.compact(slot.label) for slot in stated.arguments])
    if (empty := support[0] >= support[1]).any():
        raise SpecError("this prior's `min` must be below its `max`", stated.span, row=first_row(empty))
    with np.errstate(all="ignore"):
        least, most = map(LINKS[stated.link].value, support)
    covered = tuple(
        (np.maximum(low, least), np.minimum(high, most)) for low, high in region or [(least, most)]
    )
    require_somewhere(covered, claim, f"the prior gives no weight to any value that `{claim.name}` allows")
    return Prior(stated.name, tuple(rows[slot.label] for slot in stated.arguments), stated.link)


def earlier_study(stated: StatedPrior | None, rows: Rows, origin: Floats) -> Likelihood | None:
    """The likelihood of the study whose posterior this prior is, if it is one."""
    if stated is None or stated.earlier is None:
        return None
    procedure, names = PROCEDURES[stated.earlier.procedure], stated.earlier.summaries
    given = {name: rows[slot.label] for name, slot in zip(names, stated.arguments, strict=True)}
    try:
        procedure.require_answerable(given, {})
    except SpecError as fault:
        raise SpecError(f"in the earlier study, {fault.cause}", stated.span, row=fault.row) from None
    with np.errstate(all="ignore"):
        return procedure.likelihood({**given, "origin": origin})


def usable_default(default: Prior | None, claim: Claim, parameter: Parameter) -> Prior:
    if default and all(np.isfinite(argument).all() for argument in default.arguments):
        return default
    why = (
        "its default cannot be centred on this null value"
        if default
        else f"`{parameter.name}` has no default"
    )
    example = "gamma(2, 1)" if parameter.low == 0 else "normal(0, 1)"
    hint = f"state one, as in `prior: {parameter.name} ~ {example}`"
    raise SpecError(f"`{claim.name}` needs a prior: {why}", claim.span, hint)


def check_flat(claims: Sequence[Claim], hypotheses: Sequence[Hypothesis]) -> None:
    """A flat prior's constant cancels only between regions that are all flat, and equally unbounded."""
    flat = [one for one in hypotheses if isinstance(one, Region) and one.prior.name == "flat"]
    if not flat:
        return
    claim = next(claim for claim, one in zip(claims, hypotheses, strict=True) if one is flat[0])
    span = claim.prior.span if claim.prior else claim.span
    hint = "use a proper prior, such as `normal(mean, sd)` or `uniform(min, max)`"
    if any(isinstance(one, Point) for one in hypotheses):
        raise SpecError("a flat prior against a point makes the Bayes factor arbitrary", span, hint)
    open_ends = []
    for region in flat:
        scale = LINKS[region.prior.link]
        ends = [(low < high) & (end == far) for low, high in region.intervals
                for end, far in ((low, scale.low), (high, scale.high))]  # fmt: skip
        open_ends.append(np.sum(ends, axis=0))
    alike = len(flat) == len(hypotheses) and len({region.prior.link for region in flat}) == 1
    if np.any(open_ends) and (not alike or np.ptp(open_ends, axis=0).any()):
        raise SpecError("a flat prior on an unbounded region makes this Bayes factor arbitrary", span, hint)
