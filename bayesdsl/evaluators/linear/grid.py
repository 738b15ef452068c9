"""Exact sums over up to three g's at a time, by the trapezoid rule on each.

A model with no more g's than that is one sum. A larger one may fall into blocks of terms that are orthogonal
to one another, as a repeated-measures design does: each fixed effect goes with its random slopes. Given
the precision of the errors, each block is then a sum of its own, which serves every model that holds it.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import Divergence
from bayesdsl.evaluators.linear.groups import distinct_rows
from bayesdsl.evaluators.linear.likelihood import ROUNDED, MixedModel, log_likelihood
from bayesdsl.evaluators.linear.products import Products, flattened
from bayesdsl.evaluators.linear.reduction import EPSILON
from bayesdsl.evaluators.linear.rules import Precision, refine
from bayesdsl.evaluators.linear.sample import Sample
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

DIMENSIONS = 3
_VALUES = 2**19  # about the most to hold at once for the models on one grid
_NODES = 28  # about as many as a window has
_SATURATED = 1e-2  # a first guess at the least Q that matters where it has no bound; the windows will grow


class Grid:
    """Models that have the same g's, on the same nodes."""

    def __init__(self, mixed: MixedModel, models: Bools, scales: Scales, cutoff: float) -> None:
        self.mixed, selection = mixed, mixed.select(models)
        # Each term is integrated out at all nodes of those before it, so the widest go first.
        owners, column_counts = np.unique(selection.owner[0], return_counts=True)
        fixed, self._column_counts = (
            owners[np.argsort(-column_counts, kind="stable")],
            -np.sort(-column_counts),
        )
        order = np.concatenate([[0], *(1 + np.flatnonzero(selection.owner[0] == each) for each in fixed)])
        self._selection = selection._replace(basis=selection.basis[..., order])
        self._axes, rules = (
            np.r_[: mixed.leading, mixed.leading + fixed],
            mixed.rules(scales, selection, cutoff),
        )
        self.rules, self._scales = [rules[axis] for axis in self._axes], mixed.scales(scales)[:, self._axes]

    def windows(self, residual: float) -> list[range]:
        """All the nodes that can matter if Q is at least this."""
        explained = self.mixed.df * max(1 - self.mixed.residual.min(), 0) / residual
        return [rule.window(explained) for rule in self.rules]

    def _nodes(self, windows: Sequence[range]) -> list[Floats]:
        return [rule.nodes(window) for rule, window in zip(self.rules, windows, strict=True)]

    def evaluate(self, windows: Sequence[range]) -> tuple[Floats, Floats]:
        """ln det V and Q, shaped (models, *nodes, 1) and (models, *nodes, responses)."""
        mixed, values, parts = self.mixed, self._nodes(windows), list[Products]()
        locals_, random = len(mixed.layout.local), mixed.leading
        points = np.array(list(product(*values[:locals_])))
        for batch in mixed.batches(len(points)):
            shared = mixed.over_subjects(points[batch])
            for fixed in shared.on_grid(mixed.column_counts[locals_:random], values[locals_:random]):
                own = self._selection.restrict(Products(*(each[None] for each in fixed)))
                own = flattened(Products(*(each.swapaxes(0, 1) for each in own)))
                parts += own.without_intercept().on_grid(self._column_counts, values[random:])
        shape = [len(each) for each in values]
        shape.insert(random, len(self._selection.basis))
        log_det = np.concatenate([part.log_det for part in parts]).reshape(*shape, 1)
        unexplained = np.concatenate([np.maximum(part.squares, EPSILON**3) for part in parts])
        return np.moveaxis(log_det, random, 0), np.moveaxis(unexplained.reshape(*shape, -1), random, 0)

    def _log_prior(self, windows: Sequence[range], scales: Floats) -> Floats:
        each = zip(self.rules, self._nodes(windows), scales, strict=True)
        return np.expand_dims(sum(np.ix_(*(rule.log_weight(g, scale) for rule, g, scale in each))), -1)

    def total(self, logs: Floats, windows: Sequence[range]) -> tuple[Floats, list[Floats]]:
        """Sum exp(logs), shaped (models, *nodes, columns), under the priors of each row of scales.

        Returns the logs of the sums, shaped (rows, models, columns), and for each g the log probabilities
        of its nodes, shaped (rows, models, nodes, columns).
        """
        letters, tops, marginals = "abc"[: len(windows)], [], []
        for scales in self._scales:
            joint = logs + self._log_prior(windows, scales)
            tops.append(joint.reshape(len(logs), -1, logs.shape[-1]).max(axis=1))
            joint -= np.expand_dims(tops[-1], tuple(range(1, len(windows) + 1)))
            np.exp(np.maximum(joint, -700, out=joint), out=joint)
            rest = joint.sum(axis=1)  # which spares the later g's a pass over the whole grid
            later = (np.einsum(f"m{letters[1:]}r->m{letter}r", rest) for letter in letters[1:])
            marginals.append([np.einsum(f"m{letters}r->mar", joint), *later])
        sums = np.array([each[0].sum(axis=1) for each in marginals])
        return tops + np.log(sums), [np.log(each / sums[:, :, None]) for each in zip(*marginals, strict=True)]

    def integrate(self, depth: float = 0) -> tuple[Floats, Floats, Sequence[range]]:
        """ln BF, shaped (rows of scales, models, responses); the log likelihoods, and their windows."""
        mixed = self.mixed

        def summed(windows: Sequence[range]) -> tuple[tuple[Floats, Floats, Sequence[range]], list[Floats]]:
            log_det, unexplained = self.evaluate(windows)
            logs = log_likelihood(log_det, unexplained, mixed.df)
            if (
                mixed.saturated.all()
                and unexplained.flat[(logs + self._log_prior(windows, self._scales[0])).argmax()] < ROUNDED
            ):
                raise Divergence
            sums, marginals = self.total(logs, windows)
            return (sums, logs, windows), [each.max(axis=(0, 1, 3)) for each in marginals]

        return refine(
            self.rules,
            self.windows(np.where(mixed.saturated, _SATURATED, mixed.residual).min()),
            summed,
            depth,
        )

    def points(self, depth: float) -> tuple[Floats, Floats]:
        """The first model's nodes within `depth` of its highest log density, and their log prior weights."""
        _, logs, windows = self.integrate(max(depth - self.rules[0].cutoff, 0))
        prior = self._log_prior(windows, self._scales[0])[..., 0]
        logs = prior + logs[0, ..., 0]
        kept = np.nonzero(logs > logs.max() - depth)
        nodes = np.column_stack([g[places] for g, places in zip(self._nodes(windows), kept, strict=True)])
        return nodes[:, np.argsort(self._axes)], prior[kept]


def grids(
    sample: Sample, models: Bools, scales: Scales, cutoff: float, among: Bools | bool = True
) -> Iterator[tuple[Ints, Grid]]:
    """These models in batches that can share a grid, with their places. The intercept alone needs none."""
    for mixed, same in sample.by_random_terms(models, among):
        for held, members in distinct_rows(mixed.held(models[same])):
            members = same[members[np.argsort(models[same[members]].sum(axis=1), kind="stable")]]
            size = _NODES ** held.sum() * len(mixed.residual) + mixed.gram.size
            for batch in slices(len(members), _VALUES // size) if held.any() else ():
                yield members[batch], Grid(mixed, models[members[batch]], scales, cutoff)


def integrate_blocks(sample: Sample, models: Bools, scales: Scales, cutoff: float) -> tuple[Floats, Floats]:
    """ln BF of models in orthogonal blocks and its rounding error, both shaped (rows of scales, models)."""
    parts: list[tuple[Grid, list[Ints]]] = []  # with the models that hold each of a grid's parts
    residual = 1.0
    for block in sample.blocks:
        variants, holders = zip(*distinct_rows(models & block), strict=True)
        own = list(grids(sample, np.array(variants), scales, cutoff, block))
        parts += [(grid, [holders[each] for each in some]) for some, grid in own]
        residual -= 1 - min((float(grid.mixed.residual[0]) for _, grid in own), default=1)
    precision, residual = (
        Precision(sample.reduced.n - 1, cutoff),
        residual if residual > 1e-13 else _SATURATED,
    )

    def summed(windows: Sequence[range]) -> tuple[tuple[Floats, Floats], list[Floats]]:
        tau, rest, conditionals = precision.nodes(windows[0]), iter(windows[1:]), []
        logs = np.tile(precision.log_weight(tau) - tau, (len(scales.fixed), len(models), 1))
        for grid, holders in parts:
            own = [next(rest) for _ in grid.rules]
            log_det, unexplained = grid.evaluate(own)
            sums, given = grid.total((1 - unexplained) * tau - log_det / 2, own)
            conditionals.append(given)
            for place, members in enumerate(holders):
                logs[:, members] += sums[:, place, None]
        totals, rounding = log_sum(logs, axis=2), 4 * EPSILON * len(sample.blocks) * tau[logs.argmax(axis=2)]
        if rounding.max() > 1:
            raise Divergence
        logs -= totals[..., None]
        marginals = [logs.max(axis=(0, 1))]
        for (_, holders), given in zip(parts, conditionals, strict=True):
            chances = np.stack([logs[:, members].max(axis=1) for members in holders], axis=1)[:, :, None]
            marginals += [(each + chances).max(axis=(0, 1, 3)) for each in given]
        return (totals, rounding), marginals

    windows = [precision.window(residual, 1), *(each for grid, _ in parts for each in grid.windows(residual))]
    return refine([precision, *(rule for grid, _ in parts for rule in grid.rules)], windows, summed)
