"""Draws of the g's from the exact posterior of a mixture of orthogonal designs.

In an orthogonal design the g's are independent given the precision of the errors. So a draw picks a design
and a precision, and then a node of each g's trapezoid rule.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Orthogonal, Priors, approximate_mode
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.rounds import uniform_points
from bayesdsl.evaluators.linear.rules import InverseGamma, Precision, Rule, refine
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_VALUES = 2**19  # in the largest arrays


class Proposal:
    """For several models. `designs`, and the `shares` of the draws they get, are led by (models, designs)."""

    def __init__(
        self,
        designs: Orthogonal,
        shares: Floats,
        priors: Priors,
        held: Bools,
        rules: Sequence[InverseGamma],
        df: float,
    ) -> None:
        self._designs, self._shares, self._scales, self._held = designs, shares, priors.scales, held
        self._rules, self._df, self.size = rules, df, shares.size
        mode = approximate_mode(designs, priors._replace(scales=priors.scales[:, None]), df)
        self._typical = typical = designs.at(mode)[1]
        self._precision = precision = Precision(df, rules[0].cutoff)
        # With few rows, the errors can stand in for the effects. Each design's tau is in its own unit.
        most = (designs.residual + designs.squares.sum(axis=-1)) / typical
        effective = (designs.rank * (1 - 1 / (1 + designs.a * mode))).sum(axis=-1).max()
        spread = Precision(max(df - effective, df / 16), precision.cutoff)
        high = max(min(most.max(), np.exp(min(40 / df, 30))), np.exp(spread.below - precision.below))
        first = [precision.window(np.exp(precision.above - spread.above), high)]
        for place, rule in enumerate(rules):
            largest = np.where(held[:, None, place], mode[..., place], 0).max()
            first.append(rule.window(2 * rule.shape * rule.replicates * largest))
        refine([precision, *rules], first, self._tabulate)

    def _tabulate(self, windows: Sequence[range]) -> tuple[None, list[Floats]]:
        designs, rules = self._designs, list[Rule]([self._precision, *self._rules])
        tau, *self._nodes = (rule.nodes(window) for rule, window in zip(rules, windows, strict=True))
        tau = tau / self._typical[..., None]  # shaped (models, designs, precisions)
        joint, tables = self._precision.log_weight(tau) - tau * designs.residual[..., None], []
        self._tau, self._log_sums = tau, list[Floats]()
        for place, (rule, g) in enumerate(zip(self._rules, self._nodes, strict=True)):
            rank, a, squares, b = (each[..., place, None, None] for each in designs[2:6])
            prior = rule.log_weight(g, self._scales[:, place, None])
            # Any one node serves a g that is absent.
            prior[~self._held[:, place]] = np.where(g == g[1], 0, -1e3)
            logs = (
                prior[:, None, None] - rank / 2 * np.log1p(a * g) - tau[..., None] * (squares / (1 + b * g))
            )
            top = logs.max(axis=-1, keepdims=True)
            table = np.exp(np.maximum(logs - top, -700, out=logs), out=logs)
            sums = table.sum(axis=-1, keepdims=True)
            tables.append(np.divide(table, sums, out=table))
            self._log_sums.append((top + np.log(sums))[..., 0])
        joint += sum(self._log_sums)
        mass = log_sum(joint, axis=2)
        chances = np.exp(np.maximum(joint - mass[..., None], -700)) * self._shares[..., None]
        self._log_shares = np.log(self._shares + 1e-300) - mass + designs.log_det / 2
        self._log_chances = joint - mass[..., None] + np.log(self._shares + 1e-300)[..., None]
        self._joint = chances.reshape(len(chances), -1).cumsum(axis=1)
        self._tables = [table.reshape(-1, table.shape[-1]).cumsum(axis=1) for table in tables]
        held = zip(tables, self._held.T, strict=True)
        marginals = [
            (chances[..., None, :] @ table)[own].max(axis=(0, 1, 2), initial=0) for table, own in held
        ]
        return None, [np.log(each + 1e-300) for each in (chances.max(axis=(0, 1)), *marginals)]

    def draw(self, uniform: Floats) -> Floats:
        """The g's, shaped (models, points, g's), from uniform numbers shaped (points, 1 + g's)."""
        models = np.arange(len(self._joint))[:, None]
        rows = _choose(self._joint, models, uniform[:, 0]) + models * self._joint.shape[1]
        return self._given(rows, uniform[:, 1:])

    def runs(self, size: int) -> Iterator[tuple[Floats, Floats]]:
        """The replicates of a rule of this size, a run of points at a time, with their `log_densities`."""
        uniform = uniform_points(size, len(self._rules) + 1)
        for run in slices(len(uniform), _VALUES // (len(self._held) * uniform.shape[1] + self.size)):
            g = self.draw(uniform[run])
            yield g, self.log_densities(g)

    def completed(self, leading: Floats, uniform: Floats) -> tuple[Floats, Floats]:
        """Each model's g's given these leading ones, with the log density of these over their prior."""
        count, models = leading.shape[1], len(self._joint)
        own = Orthogonal(*np.zeros((2, 1)), *(each[:, :, None, :count] for each in self._designs[2:]))
        log_det, unexplained = own.at(leading)
        logs = (self._log_chances - sum(self._log_sums[:count]))[..., None] - log_det[:, :, None] / 2
        logs = (logs - self._tau[..., None] * unexplained[:, :, None]).reshape(models, -1, len(leading))
        top = logs.max(axis=1, keepdims=True)
        cumulative = np.exp(np.maximum(logs - top, -700)).cumsum(axis=1)
        rows = np.count_nonzero(cumulative < uniform[:, 0] * cumulative[:, -1:], axis=1)
        rest = self._given(rows + np.arange(models)[:, None] * logs.shape[1], uniform[:, 1:])
        g = np.concatenate([np.broadcast_to(leading, (models, *leading.shape)), rest], axis=2)
        return g, top[:, 0] + np.log(cumulative[:, -1])

    def _given(self, rows: Ints, uniform: Floats) -> Floats:
        """The last so many g's as there are uniform numbers, from these rows of their tables."""
        g = np.empty((uniform.shape[1], *rows.shape))
        for place in range(-len(g), 0):
            held = self._held[:, place].any()
            g[place] = self._nodes[place][
                _choose(self._tables[place], rows, uniform[:, place]) if held else 0
            ]
        return np.ascontiguousarray(g.transpose(1, 2, 0))

    def log_densities(self, g: Floats) -> Floats:
        """Each design's part in the draws' density over their prior, shaped (designs, models, points)."""
        each = (self._designs.take(np.s_[:, place, None]) for place in range(self._shares.shape[1]))
        return np.add([log_likelihood(*one.at(g), self._df) for one in each], self._log_shares.T[..., None])


def _choose(cumulative: Floats, rows: Ints, uniform: Floats) -> Ints:
    """Invert the distribution functions in these rows. One search serves all, once each is lifted."""
    length = cumulative.shape[1]
    lifted = (cumulative + 2 * np.arange(len(cumulative))[:, None]).ravel()
    return np.asarray(np.minimum(np.searchsorted(lifted, uniform + 2 * rows) - rows * length, length - 1))
