"""A fixed trapezoid rule on a stretched axis, which judges its own error."""

import numpy as np

from bayesdsl.arrays import Floats


def stretched(step: float, count: int, reach: float) -> tuple[Floats, Floats]:
    """The nodes and weights of a rule with `count` steps each way, which lengthen beyond `reach`."""
    steps = step * np.arange(-count, count + 1)
    return reach * np.sinh(steps / reach), step * np.cosh(steps / reach)


class Trapezoid:
    """The nodes are a smooth map of equally spaced points, and the weights its slope times their step."""

    def __init__(self, nodes: Floats, weights: Floats) -> None:
        self.nodes = nodes[:, None]
        place = np.arange(len(nodes))
        wave = weights * np.exp(0.85j * np.pi * place)
        self._sums = np.vstack([weights, wave.real, wave.imag, np.isin(place, place[[0, -1]])])

    def __call__(self, logs: Floats) -> tuple[Floats, Floats]:
        """The log integral and its error, from the log integrand shaped (nodes, rows), which is used up."""
        top = logs.max(axis=0)
        logs -= top
        log_total, error = self.of_values(np.exp(np.maximum(logs, -600, out=logs), out=logs))
        return top + log_total, error

    def of_values(self, values: Floats) -> tuple[Floats, Floats]:
        """The same from the integrand itself, where that cannot leave the range of the floats.

        The rule errs by the integrand's spectrum at one cycle a step. The spectrum falls at least
        exponentially, so that is below the square of its size at 0.425 cycles. The ends add the rest.
        """
        sums = self._sums.dot(values)
        total, real, imaginary, ends = sums[0], sums[1], sums[2], sums[3]
        return np.log(total), ((real * real + imaginary * imaginary) / total + ends) / total
