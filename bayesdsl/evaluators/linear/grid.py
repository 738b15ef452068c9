"""Exact sums over up to three g's at a time, by the trapezoid rule on each.

A model with no more g's than that is one sum. A larger one may fall into blocks of terms that are orthogonal
to one another, as a repeated-measures design does: each fixed effect goes with its random slopes. Given
the precision of the errors, each block is then a sum of its own, which serves every model that holds it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import Divergence
from bayesdsl.evaluators.linear.groups import blocks, distinct_rows
from bayesdsl.evaluators.linear.likelihood import MixedModel, Products
from bayesdsl.evaluators.linear.reduction import EPSILON
from bayesdsl.evaluators.linear.rules import Precision, refine
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

DIMENSIONS = 3
_VALUES = 2**19  # about the most to hold at once for the models on one grid
_NODES = 32  # about as many as a window has


class Grid:
    """Models that have the same g's, on the same nodes."""

    def __init__(self, mixed: MixedModel, models: Bools, scales: Scales, cutoff: float) -> None:
        self._mixed, selection = mixed, mixed.select(models)
        # Each term is integrated out at all nodes of those before it, so the widest go first.
        owners, widths = np.unique(selection.owner[0], return_counts=True)
        fixed = owners[np.argsort(-widths, kind="stable")]
        order = np.concatenate([[0], *(1 + np.flatnonzero(selection.owner[0] == each) for each in fixed)])
        self._selection, self._widths = (
            selection._replace(basis=selection.basis[..., order]),
            -np.sort(-widths),
        )
        axes, rules = (
            [*range(len(mixed.random)), *(len(mixed.random) + fixed)],
            mixed.rules(scales, selection, cutoff),
        )
        self._axes, self.rules, self._scales = (
            axes,
            [rules[axis] for axis in axes],
            mixed.scales(scales)[:, axes],
        )

    def windows(self, residual: float) -> list[range]:
        """All the nodes that can matter if Q is at least this."""
        explained = self._mixed.df * max(1 - self._mixed.residual.min(), 0) / residual
        return [rule.window(explained) for rule in self.rules]

    def evaluate(self, windows: Sequence[range]) -> tuple[Floats, Floats]:
        """ln det V and Q, shaped (models, *nodes, 1) and (models, *nodes, responses)."""
        mixed, values = (
            self._mixed,
            [rule.nodes(each) for rule, each in zip(self.rules, windows, strict=True)],
        )
        locals_, random, models = len(mixed.layout.local), len(mixed.random), len(self._selection.basis)
        points, parts = np.array(list(product(*values[:locals_]))), list[Products]()
        for batch in mixed.batches(len(points)):
            products = mixed.over_subjects(points[batch])
            for fixed in _descend(products, mixed.widths[locals_:random], values[locals_:random]):
                own = self._selection.restrict(Products(*(each[None] for each in fixed)))
                parts += _descend(_without_intercept(own), self._widths, values[random:])
        shape = [len(each) for each in values]
        shape.insert(random, models)
        log_det = np.concatenate([part.log_det for part in parts]).reshape(*shape, 1)
        unexplained = np.concatenate([part.squares for part in parts]).reshape(*shape, -1)
        return np.moveaxis(log_det, random, 0), np.moveaxis(np.maximum(unexplained, EPSILON**3), random, 0)

    def total(self, logs: Floats, windows: Sequence[range]) -> tuple[Floats, list[Floats]]:
        """Sum exp(logs), shaped (models, *nodes, columns), under the priors of each row of scales.

        Returns the logs of the sums, shaped (rows, models, columns), and for each g the log probabilities
        of its nodes, shaped (rows, models, nodes, columns).
        """
        axes, sums, marginals = range(1, len(windows) + 1), [], []
        for scales in self._scales:
            joint = logs + self._log_prior(windows, scales)
            top = joint.reshape(len(logs), -1, logs.shape[-1]).max(axis=1)
            joint -= np.expand_dims(top, tuple(axes))
            np.exp(np.maximum(joint, -700, out=joint), out=joint)
            marginals.append(
                [np.einsum(joint, range(joint.ndim), [0, axis, joint.ndim - 1]) for axis in axes]
            )
            sums.append(top)
        totals = np.array([each[0].sum(axis=1) for each in marginals])
        return np.array(sums) + np.log(totals), [
            np.log(each / totals[:, :, None]) for each in zip(*marginals, strict=True)
        ]

    def _log_prior(self, windows: Sequence[range], scales: Floats) -> Floats:
        weights = zip(self.rules, windows, scales, strict=True)
        return np.expand_dims(
            sum(np.ix_(*(rule.log_weight(rule.nodes(each), scale) for rule, each, scale in weights))), -1
        )

    def integrate(self) -> Floats:
        """ln BF, shaped (rows of scales, models, responses)."""
        return self._refined(0)[0]

    def points(self, depth: float) -> tuple[Floats, Floats, Floats]:
        """The first model's nodes and their log prior and posterior weights, down to `depth` below those that matter."""
        _, logs, windows = self._refined(depth)
        nodes = np.array(
            list(product(*(rule.nodes(each) for rule, each in zip(self.rules, windows, strict=True))))
        )
        prior = self._log_prior(windows, self._scales[0]).ravel()
        return nodes[:, np.argsort(self._axes)], prior, prior + logs[0].ravel()

    def _refined(self, depth: float) -> tuple[Floats, Floats, Sequence[range]]:
        mixed = self._mixed
        first = self.windows(_least(mixed.residual.min(), mixed.reduced.negligible.max()))

        def summed(windows: Sequence[range]) -> tuple[tuple[Floats, Floats, Sequence[range]], list[Floats]]:
            log_det, logs = self.evaluate(windows)
            np.log(logs, out=logs)
            logs *= -mixed.df / 2
            logs -= log_det / 2
            sums, marginals = self.total(logs, windows)
            return (sums, logs, windows), [each.max(axis=(0, 1, 3)) for each in marginals]

        return refine(self.rules, first, summed, depth)


def grids(mixed: MixedModel, models: Bools, scales: Scales, cutoff: float) -> Iterator[tuple[Ints, Grid]]:
    """These models, which have the same random terms, in batches that can share a grid."""
    for held, members in distinct_rows(mixed.held(models)):
        members = members[np.argsort(models[members].sum(axis=1), kind="stable")]
        for batch in slices(
            len(members), _VALUES // (_NODES ** held.sum() * len(mixed.residual) + mixed.transform.size)
        ):
            yield members[batch], Grid(mixed, models[members[batch]], scales, cutoff)


def integrate_blocks(
    split: Sequence[tuple[Callable[[Bools], MixedModel], Bools]], scales: Scales, cutoff: float
) -> tuple[Floats, Floats]:
    """ln BF of models in orthogonal blocks and its rounding error, both shaped (rows of scales, models).

    For each block, `split` has what gives a part its `MixedModel`, and each model's part in the block.
    """
    parts: list[tuple[Grid, list[Ints]]] = []  # with the models that hold each of a grid's parts
    residual = 1.0
    for mixed_model, models in split:
        variants = [(part, members) for part, members in distinct_rows(models) if part.any()]
        table, holders = np.array([part for part, _ in variants]), [members for _, members in variants]
        found = [mixed_model(part) for part in table]
        for mixed in dict.fromkeys(found):
            same = np.flatnonzero([each is mixed for each in found])
            parts += [
                (grid, [holders[each] for each in same[some]])
                for some, grid in grids(mixed, table[same], scales, cutoff)
            ]
        residual -= 1 - min((float(each.residual[0]) for each in found), default=1)
    precision, residual = Precision(mixed.df, cutoff), _least(residual, 1e-13)
    shape = len(scales.fixed), len(split[0][1])

    def summed(windows: Sequence[range]) -> tuple[tuple[Floats, Floats], list[Floats]]:
        tau, rest, conditionals = precision.nodes(windows[0]), iter(windows[1:]), []
        logs = np.tile(precision.log_weight(tau) - tau, (*shape, 1))
        for grid, holders in parts:
            own = [next(rest) for _ in grid.rules]
            log_det, unexplained = grid.evaluate(own)
            pieces = [
                grid.total((1 - unexplained) * tau[some] - log_det / 2, own)
                for some in slices(len(tau), _VALUES // log_det.size)
            ]
            sums = np.concatenate([each for each, _ in pieces], axis=-1)
            conditionals.append(
                [np.concatenate(each, axis=-1) for each in zip(*(each for _, each in pieces), strict=True)]
            )
            for place, members in enumerate(holders):
                logs[:, members] += sums[:, place, None]
        totals, rounding = log_sum(logs, axis=2), 4 * EPSILON * len(split) * tau[logs.argmax(axis=2)]
        if rounding.max() > 1:
            raise Divergence
        logs -= totals[..., None]
        marginals = [logs.max(axis=(0, 1))]
        for (_, holders), given in zip(parts, conditionals, strict=True):
            chances = np.stack([logs[:, members].max(axis=1) for members in holders], axis=1)[:, :, None]
            marginals += [(each + chances).max(axis=(0, 1, 3)) for each in given]
        return (totals, rounding), marginals

    rules = [precision, *(rule for grid, _ in parts for rule in grid.rules)]
    return refine(
        rules,
        [precision.window(residual, 1), *(each for grid, _ in parts for each in grid.windows(residual))],
        summed,
    )


def _least(residual: float, negligible: float) -> float:
    """A first guess at the least Q that matters. A saturated model has no bound, and its windows will grow."""
    return residual if residual > negligible else 1e-2


def _without_intercept(products: Products) -> Products:
    """Integrates out the first column, whose prior is flat. Also joins the leading axes, points first."""
    shape = products.gram.shape[:2]
    gram, cross, squares, log_det, centre = (
        np.broadcast_to(each, shape + each.shape[2:])
        .swapaxes(0, 1)
        .reshape(math.prod(shape), *each.shape[2:])
        for each in products
    )
    pivot = np.maximum(gram[:, :1, :1], EPSILON**3)
    along = gram[:, 1:, :1] / pivot
    return Products(
        gram[:, 1:, 1:] - along * gram[:, :1, 1:],
        cross[:, 1:] - along * cross[:, :1],
        squares - np.square(cross[:, 0]) / pivot[:, 0],
        log_det + np.log(pivot.ravel()),
        centre[:, 1:],
    )


def _descend(products: Products, widths: Ints, values: Sequence[Floats]) -> Iterator[Products]:
    """Integrate out the leading terms in turn, at every combination of these values of their g's, in order.

    The eigenvalues of a term's block serve all values of its g.
    """
    if not len(widths):
        yield products
        return
    g, width, (_, size, responses) = values[0], int(widths[0]), products.cross.shape
    rest = size - width
    for batch in blocks(len(products.gram), len(g) * ((rest + 1) * (size + responses))):
        gram, cross, squares, log_det, centre = (each[batch] for each in products)
        eigenvalues, vectors = np.linalg.eigh(gram[:, :width, :width])
        eigenvalues = np.maximum(eigenvalues, 0)[:, :, None]
        links, fits, centres = (vectors.mT @ each[:, :width] for each in (gram[..., width:], cross, centre))
        variances = 1 + g[:, None] * eigenvalues.mT  # shaped (batch, g, width)
        gains = g[:, None] / variances
        log_det = log_det[:, None] + np.log(variances).sum(axis=2)
        squares = squares[:, None] - gains @ np.square(fits)
        if centres.any():
            squares += (1 / variances) @ (centres * (centres * eigenvalues + 2 * fits))
        count = log_det.size
        if not rest:
            yield Products(gram[:0], cross[:0], squares.reshape(count, -1), log_det.ravel(), centre[:0])
            continue
        for some in blocks(len(g), rest * (size + responses)) if len(gram) == 1 else [slice(None)]:
            weighted, count = links.mT[:, None] * gains[:, some, None], log_det[:, some].size
            moved = links.mT[:, None] / variances[:, some, None] @ centres[:, None] if centres.any() else 0
            left = Products(
                (gram[:, None, width:, width:] - weighted @ links[:, None]).reshape(count, rest, rest),
                (cross[:, None, width:] - weighted @ fits[:, None] + moved).reshape(count, rest, -1),
                squares[:, some].reshape(count, -1),
                log_det[:, some].ravel(),
                np.repeat(centre[:, width:], count // len(gram), axis=0),
            )
            yield from _descend(left, widths[1:], values[1:])
