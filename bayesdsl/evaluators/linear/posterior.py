"""Posterior means and intervals of one model, in the data's units.

Given the g's, the effects have a multivariate t distribution with n - 1 degrees of freedom. The posterior is
the mixture of these over weighted nodes of the g's.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear import grid, sampling, sparse
from bayesdsl.evaluators.linear.coding import codings, crossed
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.evidence import axes_of, naming, term_scales
from bayesdsl.evaluators.linear.lattice import Axis, Nodes
from bayesdsl.evaluators.linear.layout import is_intercept, lay_out
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.modes import peaks, summit
from bayesdsl.evaluators.linear.reduction import Reduced, Rows
from bayesdsl.evaluators.linear.subjects import Subjects
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.lattice_rules import SIZES
from bayesdsl.numerics.student_mixture import quantile

TAIL = 0.025
_NODES = 2017  # at most, with more g's than a grid can have
_NANOSECONDS = 3e8  # to spend on them, which only large models reach
_BLOCK = 2**20


class Estimates(NamedTuple):
    """Posterior means and central 95% intervals."""

    mean: Floats
    lower: Floats
    upper: Floats


def posterior(reduced: Reduced, model: Bools, scales: Scales, row: int = 0) -> "Posterior":
    """The posterior of the model that holds these terms, under one row of `scales`."""
    terms = np.flatnonzero(model).tolist()
    with naming(reduced, terms):
        likelihood = DenseLikelihood(Subjects(reduced, lay_out(reduced, terms)), terms)
        axes = axes_of(likelihood, term_scales(reduced, scales)[row])
        return Posterior(likelihood, _nodes(likelihood, axes))


def _nodes(likelihood: DenseLikelihood, axes: Sequence[Axis]) -> Nodes:
    if not axes:
        return Nodes(np.ones((1, 0)), np.ones(1))
    peak = summit(likelihood, axes)
    if len(axes) <= grid.DIMENSIONS:
        return grid.nodes(likelihood, axes, peak)
    affordable = min(_NANOSECONDS / likelihood.cost, _NODES)
    size = max((each for each in SIZES if each <= affordable), default=SIZES[0])
    modes = peaks(likelihood, axes, peak)
    if any(axis.half_cauchy for axis in axes):
        return sampling.nodes(likelihood, axes, modes, size)
    return sparse.nodes(likelihood, axes, modes, size) or sampling.nodes(likelihood, axes, modes, size)


class Posterior:
    def __init__(self, likelihood: DenseLikelihood, nodes: Nodes) -> None:
        self._likelihood, self._nodes = likelihood, nodes
        self._reduced, self._layout = likelihood.subjects.reduced, likelihood.subjects.layout
        shared = self._layout.shared
        self._fixed = {term: part for term, part in shared.items() if not self._reduced.parts[term].random}
        self._kept = np.r_[0, *self._fixed.values()]
        basis, locations, covariances = likelihood.basis[:-1, :-1], [], []
        for part in likelihood.batches(len(nodes.g)):
            factors, _ = likelihood.factorised(nodes.g[part])
            roots = np.linalg.inv(factors[:, :-1, :-1])
            locations.append((likelihood.centre + (factors[:, -1:, :-1] @ roots)[:, 0]) @ basis.T)
            roots = roots @ basis[self._kept].T
            covariance = roots.mT @ roots
            for position, (term, *_) in enumerate(likelihood.owners):
                if term in shared and term not in self._fixed and is_intercept(self._reduced, term):
                    # Its columns sum to zero, which left the mean of its effects in the intercept.
                    covariance[:, 0, 0] += nodes.g[part, position] / (self._layout.widths[term] + 1)
            covariances.append(covariance * np.square(factors[:, -1:, -1:]) / likelihood.df)
        self._location, self._covariance = np.concatenate(locations), np.concatenate(covariances)

    def intercept(self) -> Estimates:
        """The mean where numeric variables are 0, over all levels of the fixed factors equally."""
        return self._responses(self._cells((), at_means=False))

    def means(self, factors: Sequence[str]) -> Estimates:
        """The mean in each combination of these fixed factors' levels, the last varying fastest.

        Other fixed factors are averaged with equal weights, and numeric variables are at their means.
        """
        return self._responses(self._cells(factors, at_means=True))

    def effects(self, term: int) -> Estimates:
        """A fixed term's effect, or its slope, in each combination of its factors' levels."""
        parts, response = self._reduced.parts[term], self._reduced.columns[-1]
        coding: Floats = np.ones((1, 1))
        for each in codings(self._reduced, term):
            coding = np.kron(coding, each).astype(float)
        unit = response.spread * response.unit
        if parts.numeric:
            column = self._reduced.columns[parts.column - 1]
            unit /= column.spread * column.unit
        else:
            coding = coding - coding.mean(axis=0)
        weights = np.zeros((len(coding), self._layout.size - 1))
        weights[:, self._fixed[term]] = coding
        return Estimates(*(unit * each for each in self._estimates(weights)))

    def fitted(self, rows: Ints) -> Floats:
        """The posterior mean of these rows of the data, with their random effects."""
        response = self._reduced.columns[-1]
        return (
            self._predicted(self._reduced.original(rows)) * response.spread + response.mean
        ) * response.unit

    def _cells(self, factors: Sequence[str], at_means: bool) -> Floats:
        """The weights of the coefficients in the mean of each cell."""
        reduced = self._reduced
        sizes = [reduced.levels[name] for name in factors]
        cells = math.prod(sizes)
        level = dict(zip(factors, np.indices(sizes).reshape(len(sizes), cells), strict=True))
        weights = np.ones((cells, self._layout.size - 1))
        weights[:, 1:] = 0
        for term, place in self._fixed.items():
            parts, value = reduced.parts[term], 1.0
            if parts.numeric:
                column = reduced.columns[parts.column - 1]
                means = (float(np.asarray(reduced.design.variables[name]).mean()) for name in parts.numeric)
                value = 0.0 if at_means else math.prod(-mean for mean in means) / column.unit
                value = (value - (0 if parts.fixed else column.mean)) / column.spread
            blocks = [
                coding[level[name]] if name in level else np.tile(coding.mean(axis=0), (cells, 1))
                for name, coding in zip(parts.fixed, codings(reduced, term), strict=True)
            ]
            weights[:, place] = crossed([np.full((cells, 1), value), *blocks])
        return weights

    def _responses(self, weights: Floats) -> Estimates:
        response = self._reduced.columns[-1]
        return Estimates(
            *((each * response.spread + response.mean) * response.unit for each in self._estimates(weights))
        )

    def _estimates(self, weights: Floats) -> Estimates:
        location, kept = weights @ self._location.T, weights[:, self._kept]
        blocks = (self._covariance[some] for some in slices(len(self._covariance), _BLOCK // kept.size))
        scale = np.sqrt(np.hstack([np.einsum("nfp,fp->fn", kept @ block, kept) for block in blocks]))
        chances, df = self._nodes.weights, self._likelihood.df
        return Estimates(
            location @ chances, *(quantile(chances, location, scale, df, p) for p in (TAIL, 1 - TAIL))
        )

    @cached_property
    def _subject_effects(self) -> Floats:
        """The mean of G R' (I + R G R')^-1 times each subject's residuals from the shared terms."""
        subjects, (g, chances) = self._likelihood.subjects, self._nodes
        if not self._layout.local:
            return np.zeros((1, 0))
        sizes = [part.stop - part.start for part in self._layout.local.values()]
        residual = np.column_stack([-self._location, np.ones(len(g))]) * chances[:, None]
        operator = np.zeros((*subjects.triangles.shape, self._layout.size))
        for part in self._likelihood.batches(len(g)):
            local = g[part, : len(sizes)]
            whitener = subjects.whiteners(local)[0].transpose(2, 3, 0, 1)
            gain = np.repeat(local, sizes, axis=1)[:, :, None] * (whitener @ subjects.triangles[:, None]).mT
            operator += np.tensordot(gain @ whitener, residual[part], (1, 0))
        effects = np.zeros(subjects.inside.shape[:2])
        for row in range(self._layout.depth):
            effects += np.einsum("sac,sc->sa", operator[subjects.pattern, :, row], subjects.inside[:, row])
        return effects

    def _predicted(self, rows: Rows) -> Floats:
        layout, coefficients = self._layout, self._nodes.weights @ self._location
        result = np.empty(len(rows.cell))
        for some in slices(len(result), _BLOCK // (layout.depth + layout.size)):
            part = Rows(rows.cell[some], rows.values[some])
            local, shared = np.split(layout.matrix(self._reduced, part)[:, :-1], [layout.depth], axis=1)
            own = self._subject_effects[layout.subject[part.cell]]
            result[some] = shared @ coefficients + (local * own).sum(axis=1)
        return result
