"""Points in the g's that cover their posterior, and also that posterior times the chance of an event.

Given an event that the data oppose, such as the wrong order of means, the g's lie far out in the tail: the
effects shrink, or a random slope or a cell's variance takes them up.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.approximation import Designs, joined, tempered
from bayesdsl.evaluators.linear.conditional import Conditional, Model
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import mode_shares
from bayesdsl.evaluators.linear.rounds import AIM, REPLICATES, SIZES, WORST, ratio_deviations, sampling_error
from bayesdsl.numerics.logs import log_sum

_STARTS = 8  # at most, besides the posterior's own mode
_DEPTH = 3.0  # in log density, by which a grid reaches below the event's chance
_NEGLIGIBLE = 23.0  # points with so much less log probability than the event are left out
# Errors to aim for, each with the nanoseconds that one rule may take for it.
_AIMS = (AIM, 2e8), (WORST, 5e8), (4 * WORST, 5e9)
_GRID_ERRORS = 4e-7, 1e-5, 1e-3  # by the number of g's


class Tilted:
    """`log_chance` gives the event's log probability at each point, for about `cost` nanoseconds.

    A smooth upper bound will do.
    """

    def __init__(self, model: Model, log_chance: Callable[[Conditional], Floats], cost: float) -> None:
        self._model, self._log_chance, self._cost = model, log_chance, cost

    def points(self, rough: bool) -> tuple[Floats, Conditional, float]:
        """Log posterior probabilities of points, the effects at each, and the error in ln of the chance."""
        given, logs, tilted, error = self._sampled(rough) if self._model.sampled else self._on_a_grid()
        kept = (tilted > tilted.max() - _NEGLIGIBLE) | (logs > logs.max() - _NEGLIGIBLE)
        return logs[kept], Conditional(*(part[kept] for part in given)), error

    def _weighed(self, g: Floats, log_weights: Floats) -> tuple[Conditional, Floats, Floats]:
        """The effects, and the log probability of each point: by itself, and together with the event."""
        given = self._model.conditional(g)
        logs = log_weights + log_likelihood(given.log_det, given.unexplained, self._model.mixed.df)
        logs -= log_sum(logs, axis=0)
        return given, logs, logs + self._log_chance(given)

    def _on_a_grid(self) -> tuple[Conditional, Floats, Floats, float]:
        # A point that is far less probable than the event cannot add to its chance.
        depth = _DEPTH - min(float(log_sum(self._weighed(*self._model.points())[2], axis=0)), 0)
        return *self._weighed(*self._model.points(depth)), _GRID_ERRORS[len(self._model.mixed.owners) - 1]

    def _sampled(self, rough: bool) -> tuple[Conditional, Floats, Floats, float]:
        model, mixture = self._model, self._mixture()
        for size, following in pairwise(SIZES[1:]):
            g, parts = model.draw(size, mixture)
            given, logs, tilted = self._weighed(g, -log_sum(parts, axis=0))
            weights = special.softmax([tilted, logs], axis=1)
            error = float(sampling_error(ratio_deviations(*weights)))
            if size == SIZES[1]:  # so small a rule is a poor judge of itself
                error *= 2
            time = REPLICATES * following * (model.landscape.exact_cost + self._cost) * (10 if rough else 1)
            if not any(error > aim and time < most for aim, most in _AIMS[rough:]):
                break
            # The variance is least when the weights have the same mean square under every design.
            squares = special.softmax(parts, axis=0) @ np.square(weights).sum(axis=0)
            shares, heaviest = np.sqrt(mixture.shares * squares), g[weights[0].argmax(keepdims=True)]
            added = model.landscape.matched(heaviest, self._probe(heaviest))
            mixture = Designs(joined(mixture.designs, added), np.append(shares, shares.sum() / 8))
        return given, logs, tilted, error

    def _mixture(self) -> Designs:
        """The posterior's own designs and, if the event is unlikely, those at the modes given it."""
        model, own = self._model, self._model.mixture
        if self._log_chance(model.conditional(model.landscape.start[None]))[0] > -_DEPTH / 2:
            return own
        raised = model.landscape.raised(lambda g: log_likelihood(*self._fit(g), model.mixed.df), _STARTS)
        starts = np.vstack([model.landscape.start, raised[:, 0]])
        modes, densities = model.landscape.modes_of(lambda _, g: self._probe(g), starts)
        shares = mode_shares(modes, densities)
        return Designs(
            joined(own.designs, modes, tempered(modes, 0.3)),
            np.concatenate([own.shares / own.shares.sum(), shares, shares / 8]),
        ).leading(4 * _STARTS)

    def _fit(self, g: Floats) -> tuple[Floats, Floats]:
        """ln det V, and the Q with which the likelihood takes in the event's chance."""
        given, df = self._model.conditional(g), self._model.mixed.df
        return given.log_det, given.unexplained * np.exp(-2 * self._log_chance(given) / df)

    def _probe(self, g: Floats) -> tuple[Floats, Floats]:
        points = self._model.mixed.probes(g)
        log_det, unexplained = (each.reshape(len(g), -1) for each in self._fit(np.vstack(list(points))))
        return self._model.mixed.monotone(points, log_det, unexplained)
