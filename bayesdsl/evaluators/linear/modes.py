"""Finding the modes of the integrand over the g's, about which its nodes are laid."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.faults import Divergence
from bayesdsl.evaluators.linear.lattice import LARGEST_LOG_G, Axis, Likelihood, Peak

_NUDGE = 1e-3
_MODES, _ATTEMPTS = 24, 200  # at most: modes kept, and modes looked for
_LARGE = 8.0  # times its scale squared: a g that could have a second mode at its prior's
_SLIGHT = 20.0  # how far below the summit a mode can matter
_HUGE = 30.0  # from this g on, the valley between two modes may be too deep for a window to cross


def climb(
    likelihood: Likelihood,
    axes: Sequence[Axis],
    start: Floats | None = None,
    tau: float | None = None,
    held: Bools | bool = False,
) -> Peak:
    """Find a mode in ln g by MacKay's (1992) update, g = (|effects|^2 + scale^2) / (effective df + 1).

    The precision is integrated out, unless `tau` fixes it. The g's that are `held` stay at their `start`.
    """
    squares, steps = np.array([(axis.scale**2, axis.step) for axis in axes]).T
    nudges = np.exp(_NUDGE * np.eye(len(axes) + 1, len(axes), -1))
    g = np.maximum(squares, 1) if start is None else start
    for _ in range(200):
        log_det, unexplained = likelihood.at(g * nudges)
        likelihood.focus(g, unexplained[0])
        effective = np.clip((log_det[1:] - log_det[0]) / _NUDGE, 0, likelihood.widths)
        fall = np.clip((unexplained[0] - unexplained[1:]) / _NUDGE, 0, unexplained[0])
        pull = fall * (2 * tau if tau else likelihood.df / unexplained[0])
        ratio = np.where(held, 1, (pull + squares / g) / (effective + 1))
        g = g * ratio
        if g.max() > math.exp(LARGEST_LOG_G):
            raise Divergence
        if (np.abs(np.log(ratio)) < steps / 5).all():
            break
    return Peak(g, float(unexplained[0]), effective)


def height(likelihood: Likelihood, axes: Sequence[Axis], g: Floats) -> float:
    """The log integrand at one point, but for a constant, with the precision integrated out."""
    log_det, unexplained = likelihood.at(g[None])
    ratio = np.square([axis.scale for axis in axes]) / g
    return float((np.log(ratio) - ratio).sum() - log_det[0] - likelihood.df * np.log(unexplained[0])) / 2


def summit(likelihood: Likelihood, axes: Sequence[Axis]) -> Peak:
    """The best mode found. On the way up, the wrong term may take a huge effect, so try from above too."""
    peak = climb(likelihood, axes)
    if peak.g.max() < _HUGE:
        return peak
    while True:
        other = climb(likelihood, axes, np.full(len(axes), _HUGE * peak.g.max()))
        if height(likelihood, axes, other.g) < height(likelihood, axes, peak.g) + 1:
            likelihood.focus(peak.g, 0.0)
            return peak
        peak = other


def peaks(likelihood: Likelihood, axes: Sequence[Axis], first: Peak) -> list[Peak]:
    """The highest modes, best first, found from this one.

    Where terms overlap, either can take up an effect: a random slope can stand in for its fixed effect. Under
    a narrow prior, so can the error. So hold each large g at its prior's mode, see where the rest go, and go
    on from the highest point so far.
    """
    squares, steps = np.array([(axis.scale**2, axis.step) for axis in axes]).T
    top, seen = height(likelihood, axes, first.g), set[bytes]()
    found, waiting = [(top, first)], [(top, first, np.zeros(len(axes), bool))]
    while waiting and len(seen) < _ATTEMPTS:
        waiting.sort(key=lambda each: each[0])
        _, start, before = waiting.pop()
        for held in np.eye(len(axes), dtype=bool)[start.g > _LARGE * squares] | before:
            if held.tobytes() in seen:
                continue
            seen.add(held.tobytes())
            arm = climb(likelihood, axes, np.where(held, squares, start.g.max()), held=held)
            level = height(likelihood, axes, arm.g)
            # Two terms may have shared what either would take better alone.
            if level > top - _SLIGHT or np.count_nonzero(arm.g > _HUGE * np.maximum(squares, start.g)) > 1:
                waiting.append((level, arm, held))
            if level > top - _SLIGHT:
                # The end of a long ridge is as hard to reach as a mode.
                peak = arm if (arm.g > _HUGE * start.g).any() else climb(likelihood, axes, arm.g)
                if all((np.abs(np.log(peak.g / other.g)) > 1 + 2 * steps).any() for _, other in found):
                    found.append((height(likelihood, axes, peak.g), peak))
                    top = max(top, found[-1][0])
    found.sort(key=lambda each: -each[0])
    return [peak for level, peak in found[:_MODES] if level > top - _SLIGHT]
