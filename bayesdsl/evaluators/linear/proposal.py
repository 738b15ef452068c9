"""A distribution over nodes that is easy to draw from: given the precision, the g's are independent."""

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.groups import totals
from bayesdsl.numerics.logs import log_sum

NEVER = -1e300  # the log of a probability of 0


class Proposal:
    """Probabilities of each `level` of the precision, and of the g's `given` it, over windows of `nodes`.

    `given` is shaped (levels, g's, nodes). A point is a row of node indices: the g's, then the precision.
    """

    def __init__(self, nodes: list[range], log_level: Floats, log_given: Floats) -> None:
        self._nodes = nodes
        self._low, self._lengths = np.array([(each.start, len(each)) for each in nodes]).T
        self.log_level = log_level - log_sum(log_level)
        self.log_given = log_given - log_sum(log_given, axis=2, keepdims=True)
        self.level, self.given = np.exp(self.log_level), np.exp(np.maximum(self.log_given, -300))

    def marginals(self) -> list[Floats]:
        padded = np.tensordot(self.level, self.given, 1)
        return [*(row[:length] for row, length in zip(padded, self._lengths[:-1], strict=True)), self.level]

    def draw(self, uniform: Floats) -> Ints:
        """Invert the distribution functions: the first column picks the precision."""
        levels, count, longest = self.given.shape
        level = np.searchsorted(self.level.cumsum()[:-1], uniform[:, 0])
        row = level[:, None] * count + np.arange(count)
        # One search serves every table, once each is lifted above the one before.
        ladder = self.given.cumsum(axis=2).reshape(-1, longest) + 2 * np.arange(levels * count)[:, None]
        offset = np.searchsorted(ladder.ravel(), uniform[:, 1:] + 2 * row) - row * longest
        points: Ints = self._low + np.minimum(np.column_stack([offset, level]), self._lengths - 1)
        return points

    def log_chance(self, points: Ints) -> Floats:
        _, count, longest = self.given.shape
        offset = np.clip(points - self._low, 0, self._lengths - 1)
        flat = (offset[:, -1:] * count + np.arange(count)) * longest + offset[:, :-1]
        logs = self.log_level[offset[:, -1]] + self.log_given.take(flat).sum(axis=1)
        return np.where((offset + self._low == points).all(axis=1), logs, NEVER)

    def flattened(self) -> "Proposal":
        """With the root of every probability, to reach further into the tails."""
        return Proposal(self._nodes, self.log_level / 2, self.log_given / 2)

    def matched(self, points: Ints, weights: Floats) -> "Proposal":
        """Tilted on each axis towards the marginal distribution of these weighted points."""
        weights = weights / weights.sum()
        noise, (levels, _, longest) = 3 * weights @ weights, self.given.shape
        *offsets, level = np.clip(points - self._low, 0, self._lengths - 1).T
        seen_level = totals(level, weights, levels)
        seen = np.array([totals(offset, weights, longest) for offset in offsets])

        def tilt(observed: Floats, expected: Floats) -> Floats:
            index = np.arange(observed.shape[-1])
            smoother = np.exp(-np.minimum(np.square(index[:, None] - index), 600) / 2) / 2.5
            logs: Floats = np.log((observed @ smoother + noise) / (expected @ smoother + noise))
            return logs

        log_given: Floats = self.log_given + tilt(seen, np.tensordot(seen_level, self.given, 1))
        return Proposal(self._nodes, self.log_level + tilt(seen_level, self.level), log_given)
