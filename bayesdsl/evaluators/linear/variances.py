"""A variance for each cell of a design without random terms, and the check of whether that is needed.

The cells' shares of the sum of their variances are Dirichlet, and effects are standardised by the root of the
mean variance. With two groups that is the model of the Welch t test (Maier et al. 2025).
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.groups import totals
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.products import Products
from bayesdsl.evaluators.linear.reduction import Reduced
from bayesdsl.evaluators.linear.selection import Selection
from bayesdsl.numerics.logs import log_sum

_OWN, _CLASSES = 24, 8  # with more cells than the first, those of like size share one of so many variances
_CHECKED = 64  # cells, at most: with more, the model without equal variances is out of reach
_CONSTANT = 1e-12  # a cell's variance, against the largest, that counts as none


def unequal_variances(reduced: Reduced) -> Floats:
    """For each response, ln BF for a variance in each cell against one for all; NaN if nothing can tell."""
    if len(reduced.counts) > _CHECKED:
        return np.full(len(reduced.responses), np.nan)
    members = np.equal.outer(np.unique(classes := _classes(reduced.counts)), classes)
    df, squares = (
        members @ np.maximum(reduced.counts - 1 - len(reduced.columns), 0),
        members @ reduced.within_cells[1],
    )
    df, squares = df[df > 0], squares[df > 0]
    varying = squares / df[:, None] > _CONSTANT * (squares / df[:, None]).max(axis=0, initial=0)
    log_bf = np.full(squares.shape[1], np.nan)
    patterns, which = np.unique(varying, axis=1, return_inverse=True) if len(df) else (varying[:, :0], 0)
    for place, cells in enumerate(patterns.T):
        if np.count_nonzero(cells) > 1:
            responses = np.ravel(which) == place
            log_bf[responses] = log_bf_unequal(df[cells], squares[np.ix_(cells, responses)])
    # A few equal ratings are chance, but pooling with a large constant cell hides the others' spread.
    log_bf[varying.any(axis=0) & (df @ ~varying > df @ varying)] = np.inf
    return log_bf


def log_bf_unequal(df: Floats, squares: Floats) -> Floats:
    """From sums of squares shaped (groups, responses): ln BF for a variance in each group.

    A Dirichlet(1/2) prior expects many groups to differ widely, and would overlook a few that differ a
    little. So it is mixed evenly with one that grows narrower with the number of groups.
    """
    each = [_log_bf(df, squares / squares.sum(axis=0), shape) for shape in (0.5, (len(df) - 1) / 2)]
    return np.asarray(np.logaddexp(*each) - math.log(2), float)


def _classes(counts: Floats) -> Ints:
    """Which cells share a variance. Pooling misleads only where spread goes with size."""
    if len(counts) <= _OWN:
        return np.arange(len(counts))
    ranks = np.searchsorted(np.sort(counts), counts)
    return np.unique(ranks * _CLASSES // len(counts), return_inverse=True)[1]


def _log_bf(df: Floats, squares: Floats, shape: float) -> Floats:
    """Given a common rate, the variances are independent gammas, and each integral is a Bessel function."""
    total, half = shape * len(df), df[:, None, None] / 2
    step = 0.9 / math.sqrt(total + 1)
    offsets = np.arange(-1.5 - 4 / math.sqrt(total) - 6 / total, 1.5 + 2 / math.sqrt(total), step)
    rate = (total / (squares / df[:, None]).sum(axis=0))[:, None] * np.exp(offsets)
    energy, order = squares[..., None] / 2, shape - half
    cells = (
        shape * np.log(rate)
        + order / 2 * np.log(energy / rate)
        + _log_bessel(order, 2 * np.sqrt(energy * rate))
    )
    constant = len(df) * (math.log(2) - math.lgamma(shape)) + math.log(step)
    equal = math.lgamma(df.sum() / 2) + df.sum() / 2 * math.log(2)
    return log_sum(cells.sum(axis=0), axis=1) + float(constant - equal)


def _log_bessel(order: Floats, x: Floats) -> Floats:
    """ln K, by Debye's expansion where that is good to four digits: SciPy's function would overflow."""
    order, x = np.broadcast_arrays(np.abs(order), x)
    size = np.hypot(order, x)
    logs = (
        np.log(np.pi / 2 / size) / 2
        - size
        + order * np.arcsinh(order / x)
        - (3 - 5 * (order / size) ** 2) / (24 * size)
    )
    small = size < 8
    logs[small] = np.log(special.kve(order[small], x[small])) - x[small]
    return np.asarray(logs, float)


class UnequalVariances(MixedModel):
    """Its first g's are `ratios`: the error variances of some groups of rows, over that of the largest group.

    The sampler gives each of those the half-Cauchy prior of a random term. The likelihood is multiplied by
    what turns that into the Dirichlet prior.
    """

    def _add_ratios(self, sizes: Floats, estimates: Floats) -> None:
        """From each group's number of rows, and a rough estimate of its variance."""
        self.sizes, self._estimates, self.ratios = sizes, estimates, len(sizes) - 1
        self.leading = self.ratios + len(self.random)
        # Of the half-Cauchy. Like the Dirichlet, it falls off only where one variance is most of the sum.
        self._scale = math.sqrt(estimates.sum() / estimates[0]) if self.ratios else 1.0
        # Three shares are uniform. More get the same total weight, lest it outweigh a small, noisy cell.
        self.shape = 3 / len(sizes) if self.ratios > 1 else 0.5
        self.log_constant = math.lgamma(self.shape * len(sizes)) - len(sizes) * math.lgamma(self.shape)
        self.column_counts = np.append(np.ceil(sizes[1:]).astype(np.intp) + len(sizes), self.column_counts)

    @cached_property
    def replicates(self) -> list[float]:
        """A ratio's are such that its nodes are evenly spaced in its log wherever it can be."""
        return [*(1e3 * self._estimates[0] / self._estimates[1:]), *super().replicates]

    def scales(self, scales: Scales) -> Floats:
        return np.pad(super().scales(scales), ((0, 0), (self.ratios, 0)), constant_values=self._scale)

    def half_cauchy(self, scales: Scales) -> Bools:
        return super().half_cauchy(scales) | (np.arange(len(self.column_counts)) < self.ratios)

    def variances(self, g: Floats) -> Floats:
        """The groups' error variances at each point, with a mean of 1."""
        variances = np.column_stack([np.ones(len(g)), g[:, : self.ratios]])
        return np.asarray(variances / variances.mean(axis=1, keepdims=True), float)

    def factorise(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        factors, log_det = super().factorise(selection, g)
        ratios = g[..., : self.ratios]
        prior = (
            np.log(np.pi * (self._scale + ratios / self._scale)) + (self.shape - 0.5) * np.log(ratios)
        ).sum(axis=-1)
        prior += self.log_constant - self.shape * len(self.sizes) * np.log1p(ratios.sum(axis=-1))
        return factors, log_det - 2 * prior

    def probes(self, g: Floats) -> Floats:
        """The effects keep their prior variances, or a wide cell would seem to own all their columns."""
        points = super().probes(g)
        sums = 1 + points[..., : self.ratios].sum(axis=-1, keepdims=True)
        points[..., self.leading :] *= sums[:, :1] / sums
        return points

    def monotone(self, g: Floats, log_det: Floats, unexplained: Floats) -> tuple[Floats, Floats]:
        """In units of the largest group's variance."""
        mean = (1 + g[..., : self.ratios].sum(axis=-1)) / (self.ratios + 1)
        return log_det + self.df * np.log(mean), unexplained / mean


class CellVariances(UnequalVariances):
    """Several responses must have the same `variance_groups`."""

    def __init__(self, reduced: Reduced, terms: Sequence[int]) -> None:
        super().__init__(reduced, terms)
        group, estimates = variance_groups(reduced.counts, reduced.within_cells[1][:, 0])
        self._add_ratios(totals(group, reduced.counts), estimates)
        rows = reduced.by_cell()
        columns = self.layout.matrix(reduced, rows)[:, : self.layout.size] @ self.fixed.transform
        self.rows = np.hstack([columns, rows.responses - columns @ self.centre])
        self.group = group[rows.cell]

    @property
    def cost(self) -> float:
        return self.rows.size * (2 + len(self.gram) / 10)

    def over_random(self, g: Floats) -> Products:
        variances = self.variances(g)
        products = self.rows.T / variances[:, None, self.group] @ self.rows
        centre = np.broadcast_to(self.centre, (len(g), *self.centre.shape))
        return Products(
            products[:, :-1, :-1],
            products[:, :-1, -1:],
            products[:, -1, -1:],
            np.log(variances) @ self.sizes,
            centre,
        )


def variance_groups(counts: Floats, squares: Floats) -> tuple[Ints, Floats]:
    """The variance that each cell has, the largest cell's first, and an estimate of each.

    One row tells no variance, so its cell shares the widest. A constant cell shares the narrowest.
    """
    classes = _classes(counts)
    df, counts = totals(classes, counts - 1), totals(classes, counts)
    estimates = totals(classes, squares) / np.maximum(df, 1)
    own = np.flatnonzero(estimates > _CONSTANT * estimates.max()) if estimates.any() else np.zeros(1, np.intp)
    own = own[np.argsort(-counts[own], kind="stable")]
    group = np.where(df > 0, estimates[own].argmin(), estimates[own].argmax())
    group[own] = np.arange(len(own))
    return group[classes], estimates[own]
