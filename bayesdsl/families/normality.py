"""Responses whose shape makes a normal model mislead: a floor or ceiling, strong skew, or a few wild values.

No one model suits them all, so the result stays that of the normal model, and a note says what to use.
"""

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.numerics.ranking import largest
from bayesdsl.results.records import Fact, Note

MOST_RESPONSES = 20  # of one test, that are looked at
_FEWEST, _MOST = 8, 100_000  # observations that are looked at
_FALSE_ALARMS = 0.001  # of the check for wild values, in normal samples


def misfit(name: str, values: Floats, weights: Floats | None, skew_matters: bool) -> Note | None:
    """The first of the three shapes that the response has. Skew gets a warning only if it `skew_matters`."""
    ordered = _ordered(values, weights)
    if len(ordered) < _FEWEST:
        return None
    wild = _wild(ordered)
    rest = np.delete(ordered, wild)
    low, high, skew = float(rest[0]), float(rest[-1]), _skewness(rest)
    clear = max(0.5, 2.5 * np.sqrt(6 / len(rest)))  # 2.5 standard errors of a normal sample's skewness
    for end, value, tail in (("lowest", ordered[0], skew), ("highest", ordered[-1], -skew)):
        count = int(np.count_nonzero(ordered == value))
        if count >= max(5, len(ordered) * (0.15 if tail > clear else 1 / 3)):
            facts: dict[str, Fact] = {"share": count / len(ordered), "value": float(value), "end": end}
            return Note("piled", {"name": name, **facts, "advice": _advice(ordered, end)}, warning=True)
    # Values that lie far from 0 for their spread, as most reaction times do, gain little from a logarithm.
    if skew > clear and low >= 0 and (rest / high).std() > (rest / high).mean() / 2:
        facts = {"skewness": _skewness(ordered), "advice": _advice(ordered, None)}
        return Note("skewed", {"name": name, **facts}, warning=skew_matters)
    return wild_values(name, ordered, None) if len(wild) else None


def wild_values(name: str, values: Floats, weights: Floats | None) -> Note | None:
    ordered = _ordered(values, weights)
    if len(ordered) < _FEWEST or not len(wild := _wild(ordered)):
        return None
    return Note("wild", {"name": name, "value": float(ordered[wild[0]])}, warning=True)


def _ordered(values: Floats, weights: Floats | None) -> Floats:
    """The observations that the rows stand for, sorted. Of very many, an even selection."""
    total = len(values) if weights is None else int(weights.sum())
    chosen = np.arange(0, total, total // _MOST + 1)
    return np.sort(values[chosen if weights is None else np.searchsorted(weights.cumsum(), chosen + 0.5)])


def _wild(ordered: Floats) -> Ints:
    """The farthest values, if no more than 2% hold over half the sum of squares; the farthest first.

    In a small sample one normal value can hold that much, so there Grubbs's test must agree.
    """
    size, squares = len(ordered), _deviations(ordered) ** 2
    critical = special.betaincinv(0.5, size / 2 - 1, 1 - _FALSE_ALARMS / size) * (size - 1) / size
    farthest = largest(squares, 1 + size // 50)
    return farthest if squares[farthest].sum() > max(0.5, critical) * squares.sum() else farthest[:0]


def _deviations(ordered: Floats) -> Floats:
    """From the mean, in a unit in which their powers cannot overflow."""
    scaled = ordered / (max(-ordered[0], ordered[-1]) or 1)
    return np.asarray(scaled - scaled.mean())


def _skewness(ordered: Floats) -> float:
    deviations = _deviations(ordered)
    squares = deviations**2
    return float((squares * deviations).mean() / squares.mean() ** 1.5) if ordered[0] < ordered[-1] else 0.0


def _advice(ordered: Floats, end: str | None) -> str:
    """The entry of the wording that names a better model, for values that pile up at this `end`, if any."""
    low, high = ordered[0], ordered[-1]
    if low >= 0 and end and (high <= 1 or (high == 100 and end == "highest")):
        return "use_binomial"
    if low > 0 and not end:
        return "use_log"
    counts = low in (0, 1) and end != "highest" and (ordered == ordered.round()).all()
    return "use_counts" if counts else "use_ordinal"
