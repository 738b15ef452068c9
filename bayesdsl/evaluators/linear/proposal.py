"""Draws of the g's from the exact posterior of a mixture of orthogonal designs.

In an orthogonal design the g's are independent given the precision of the errors. So a draw picks a design
and a precision, and then a node of each g's trapezoid rule.
"""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Orthogonal, Priors, approximate_mode
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.rules import InverseGamma, Precision, Rule, refine
from bayesdsl.numerics.logs import log_sum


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
        self._rules, self._df = rules, df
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
        for place, (rule, g) in enumerate(zip(self._rules, self._nodes, strict=True)):
            rank, a, squares, b = (each[..., place, None, None] for each in designs[2:6])
            prior = rule.log_weight(g, self._scales[:, place, None])
            prior[~self._held[:, place]] = np.where(
                g == g[1], 0, -1e3
            )  # any one node serves a g that is absent
            logs = (
                prior[:, None, None] - rank / 2 * np.log1p(a * g) - tau[..., None] * (squares / (1 + b * g))
            )
            top = logs.max(axis=-1, keepdims=True)
            table = np.exp(np.maximum(logs - top, -700, out=logs), out=logs)
            sums = table.sum(axis=-1, keepdims=True)
            tables.append(np.divide(table, sums, out=table))
            joint += (top + np.log(sums))[..., 0]
        mass = log_sum(joint, axis=2)
        chances = np.exp(np.maximum(joint - mass[..., None], -700)) * self._shares[..., None]
        self._log_shares = np.log(self._shares + 1e-300) - mass + designs.log_det / 2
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
        g = np.empty((len(self._rules), *rows.shape))
        for place, (nodes, table) in enumerate(zip(self._nodes, self._tables, strict=True)):
            g[place] = nodes[_choose(table, rows, uniform[:, place + 1]) if self._held[:, place].any() else 0]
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
