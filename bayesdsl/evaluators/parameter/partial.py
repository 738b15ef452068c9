"""What is left of variables when others are held constant."""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics.rescaling import near_one

_ROUNDING = 1e-10  # of a variable's spread: less than this is nothing left


def residuals(variables: Floats, controls: Floats, weights: Floats | None) -> tuple[Floats, int]:
    """The columns of `variables` less their least-squares fit on `controls`, and the rank of those."""
    root = np.ones((len(variables), 1)) if weights is None else np.sqrt(weights)[:, None]
    variables, controls = (
        each - np.average(each, 0, weights) for each in (variables - variables[0], controls - controls[0])
    )
    controls = near_one(controls.T).T
    slopes, _, rank, _ = np.linalg.lstsq(root * controls, root * variables, rcond=_ROUNDING)
    left = variables - controls @ slopes
    return left * (np.abs(left).max(axis=0) > _ROUNDING * np.abs(variables).max(axis=0)), int(rank)
