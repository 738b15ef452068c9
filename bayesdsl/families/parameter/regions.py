"""Turns conditions into intervals, row by row.

All the bounds cut the parameter's range into pieces, and a condition holds on a piece or it does not.
That makes unions, intersections and `otherwise` one computation, in whatever order a sweep puts the bounds.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.families.parameter.claims import Claim, Condition, Constraint, Joined, constraints
from bayesdsl.families.parameter.procedure import Parameter

Intervals = tuple[tuple[Floats, Floats], ...]


def intervals(
    claims: Sequence[Claim], parameter: Parameter, bound: Callable[[Constraint], Floats]
) -> dict[str, Intervals]:
    """The region of each claim that is not a point. Arrays have one element, or one per row."""
    regions = [claim for claim in claims if not claim.point]
    cuts = [np.array([parameter.low]), np.array([parameter.high])]
    for constraint in (
        one for claim in regions for one in constraints(claim.condition) if one.operator != "!="
    ):
        cuts += [bound(constraint), -bound(constraint)] if constraint.absolute else [bound(constraint)]
    if len(cuts) == 2 and not any(claim.otherwise for claim in regions):  # the common case, and the quickest
        return {claim.name: ((cuts[0], cuts[1]),) for claim in regions}
    edges = np.empty((len(cuts), max(map(len, cuts))))
    for edge, cut in zip(edges, cuts, strict=True):
        edge[:] = cut
    edges = np.sort(np.maximum(edges, parameter.low), axis=0)  # only -bound can leave the range
    low, high = edges[:-1], edges[1:]

    def holds(condition: Condition | None) -> Bools:
        if isinstance(condition, Joined):
            return reduce(
                np.logical_and if condition.operator == "&" else np.logical_or, map(holds, condition.parts)
            )
        if condition is None or condition.operator == "!=":
            return np.ones(low.shape, dtype=bool)
        value = bound(condition)
        if condition.operator[0] == "<":
            return (high <= value) & (low >= -value) if condition.absolute else high <= value
        return (low >= value) | (high <= -value) if condition.absolute else low >= value

    inside = {claim.name: holds(claim.condition) for claim in regions}
    for claim in regions:
        if claim.otherwise:
            for other in regions:
                if other is not claim:
                    inside[claim.name] &= ~inside[other.name]
    return {name: _merged(low, np.where(pieces, high, low)) for name, pieces in inside.items()}


def _merged(lows: Floats, highs: Floats) -> Intervals:
    """Drop the pieces that are empty in every row, and join those that touch in every row."""
    found: list[tuple[Floats, Floats]] = []
    for low, high in zip(lows, highs, strict=True):
        if found and (found[-1][1] == low).all():
            found[-1] = (found[-1][0], high)
        elif (low < high).any():
            found.append((low, high))
    return tuple(found)


def require_somewhere(region: Intervals | None, claim: Claim, cause: str) -> None:
    """Refuse a region that is empty in any row."""
    if region is not None:
        somewhere = reduce(np.logical_or, (low < high for low, high in region), np.zeros(1, dtype=bool))
        if not somewhere.all():
            raise SpecError(cause, claim.span, row=first_row(~somewhere))


def first_row(faulty: Bools) -> int | None:
    """The first faulty row; None when one element stands for all the rows, so that none is blamed."""
    return int(faulty.argmax()) if len(faulty) > 1 else None
