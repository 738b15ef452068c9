"""Quantiles of mixtures of Student's t distributions that share their degrees of freedom."""

from functools import lru_cache

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.roots import newton

_REACH, _PER_UNIT = 16, 256  # the table covers asinh(t) from -_REACH to _REACH
_BLOCK = 2**16


@lru_cache(maxsize=4)
def _table(df: float) -> tuple[Floats, Floats]:
    """The distribution function and its increments: a mixture needs it too often to call `stdtr`."""
    chances = special.stdtr(df, np.sinh(np.linspace(-_REACH, _REACH, 2 * _REACH * _PER_UNIT + 1)))
    return chances.astype(float), np.append(np.diff(chances), 0)


def quantile(weights: Floats, location: Floats, scale: Floats, df: float, probability: float) -> Floats:
    """One quantile, to about 1e-6 in probability, for each row of `location` and `scale`."""
    parts = slices(len(location), _BLOCK // len(weights))
    return np.concatenate(
        [_quantile(weights, location[part], scale[part], df, probability) for part in parts]
    )


def _quantile(weights: Floats, location: Floats, scale: Floats, df: float, probability: float) -> Floats:
    chances, increments = _table(df)

    def excess(x: Floats) -> tuple[Floats, Floats]:
        t = (x[:, None] - location) / scale
        position = (np.clip(np.arcsinh(t), -_REACH, _REACH) + _REACH) * _PER_UNIT
        index = position.astype(np.intp)
        rise = increments[index]
        density = rise * _PER_UNIT / (scale * np.sqrt(1 + t * t))
        return (chances[index] + (position - index) * rise) @ weights - probability, density @ weights

    own = location + scale * special.stdtrit(df, probability)
    return newton(excess, own.min(axis=1), own.max(axis=1), own @ weights, 1e-5 / (1 / scale @ weights))
