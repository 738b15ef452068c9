"""The top of a long list, without sorting all of it."""

import numpy as np

from bayesdsl.arrays import Floats, Ints


def largest(values: Floats, count: int) -> Ints:
    """The positions of the `count` largest values, largest first. Ties keep their order."""
    least = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    candidates = np.flatnonzero(values >= least)
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
