"""The likelihood with each subject's random effects integrated out, in time linear in the subjects.

"Subjects" are the levels of the grouping that has the most effects. Each is integrated by a small rule
that is centred and scaled on its own posterior, as in adaptive Gauss-Hermite quadrature. But the rule is a
randomly shifted net, so its estimate is unbiased whatever the number of effects, and its error shows.
Arrays about subjects are shaped (effects, subjects, fits, ...).
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.families import Independent, gram
from bayesdsl.evaluators.generalised.likelihood import CACHE, Expansion, Fixed
from bayesdsl.evaluators.generalised.points import shifted_nets
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

_STEPS = 40  # of Newton's method. An unfinished search only makes the rule less efficient
_MANY = 2000  # subjects, whose rules' errors add up to something
_WIDER = 1.05  # than the normal approximation, whose tails are too light


class _Normal(NamedTuple):
    """Near the subjects' posteriors: effects = centre + root @ standard normal."""

    centre: Floats
    root: Floats  # triangular, shaped (effects, effects, subjects, fits, 1)

    def times(self, values: Floats) -> Floats:
        return np.asarray(np.einsum("ij...,j...->i...", self.root, values))

    def whiten(self, gradient: Floats) -> Floats:
        return np.asarray(np.einsum("ji...,j...->i...", self.root, gradient))

    def step(self, gradient: Floats) -> Floats:
        return self.times(self.whiten(gradient))


class Mixed(Fixed):
    family: Independent

    def __init__(
        self, family: Independent, x: Floats, offset: Floats | None, subject: Ints, z: Floats, owner: Ints
    ) -> None:
        """`z` has a column for each of a subject's effects, and `owner` finds that effect's variance."""
        super().__init__(family, x, offset)
        self.variances, self._owner = owner.max() + 1, owner
        self.nodes = 8 if len(owner) <= 2 and subject.max() < _MANY else 16  # for each subject
        self._subject, self._shape = subject, (len(owner), subject.max() + 1)
        # Sums over rows, within subjects, of products of columns.
        member = scipy.sparse.csr_array((np.ones(len(z)), (np.arange(len(z)), subject)))
        own, columns = _crossed(scipy.sparse.csr_array(z), member), scipy.sparse.csr_array(x)
        self._sum, self._z_sum = member.T.tocsr(), own.T.tocsr()
        self._zz_sum, self._zx_sum = _crossed(scipy.sparse.csr_array(z), own).T, _crossed(own, columns).T
        self._xx_sum = _crossed(columns, columns).T if columns.nnz < x.size / 5 else None  # as with items
        self._z, self._reach = own, np.abs(z).max(axis=0)
        self._start = np.zeros((*self._shape, 1, 1))
        self._fixed_rule = self._rule(8, (1,), np.random.default_rng(0))

    @property
    def cost(self) -> int:
        return super().cost + self.nodes * (len(self.x) + 4 * math.prod(self._shape))

    def remember(self, centre: Expansion) -> None:
        self._start = self._unpacked(centre.subjects)[0].centre

    @property
    def _fits(self) -> int:
        return CACHE // (2 * len(self.x))

    def _values(self, points: Floats, variances: Floats, near: Expansion, rng: np.random.Generator) -> Floats:
        values, room = np.empty(points.shape[:2]), 4 * CACHE // (len(self.x) * self.nodes)
        for fits in slices(len(points), room // points.shape[1]):
            middle, (normal, weight) = (
                self.predictor(near.point[fits, None]),
                self._unpacked(near.subjects[fits]),
            )
            for some in slices(points.shape[1], room):
                eta = self.predictor(points[fits, some])
                centre = normal.centre - normal.step(self._gather(weight * (eta - middle)))
                standard, log_weight = self._rule(self.nodes, centre.shape[2:], rng)
                spread = _Normal(centre, normal.root[..., None])
                for nodes in slices(self.nodes, max(16, 4 * CACHE // eta.size)):  # to stay in the cache
                    effects = centre[..., None] + spread.times(standard[..., nodes])
                    moved = self._spread(effects)
                    moved += eta[..., None]
                    log_weight[..., nodes] += self._joint(moved, effects, variances[fits])
                values[fits, some] = log_sum(log_weight, axis=-1).sum(axis=0)
            values[fits] += self._log_volume(normal, variances[fits])[:, None]
        return values

    def _expand(self, point: Floats, variances: Floats) -> tuple[Floats, ...]:
        """The information is that of the joint posterior's normal approximation, without the subjects."""
        normal, value, score, weight = self._moments(self.predictor(point[:, None]), variances)
        shared = normal.whiten(
            _product(self._zx_sum, weight[..., 0]).reshape(*self._shape, -1, len(point)).mT
        )
        shared = shared.reshape(-1, *shared.shape[2:]).transpose(1, 0, 2)
        if self._xx_sum is None:
            information = gram(self.x, weight[..., 0])
        else:
            information = _product(self._xx_sum, weight[..., 0]).T.reshape(len(point), -1, self.x.shape[1])
        packed = np.concatenate([part.reshape(-1, len(point)) for part in (*normal, weight)]).T
        return value, score[..., 0].T @ self.x, information - shared.mT @ shared, packed

    def _unpacked(self, packed: Floats) -> tuple[_Normal, Floats]:
        count, effects = self._shape[0], math.prod(self._shape)
        centre, root, weight = np.split(packed.T.copy()[..., None], [effects, effects * (1 + count)])
        return _Normal(centre.reshape(*self._shape, -1, 1), root.reshape(count, *self._shape, -1, 1)), weight

    def _moments(self, eta: Floats, variances: Floats) -> tuple[_Normal, Floats, Floats, Floats]:
        """The subjects' posteriors, the log likelihood, and each row's expected score and curvature.

        The rule is the same in every call, which keeps these smooth.
        """
        precision, (normal, at_mode) = self._precision(variances), self._modes(eta, variances)
        standard, log_weight = self._fixed_rule
        effects = normal.centre + normal.times(standard)
        eta = eta + self._spread(effects)
        joint = self._joint(eta, effects, variances) + log_weight
        each = log_sum(joint, axis=-1, keepdims=True)
        value = each.sum(axis=0)[:, 0] + self._log_volume(normal, variances)

        chance = np.exp(joint - each)
        rows = chance[self._subject]
        score, weight = (
            np.vecdot(rows, part)[..., None] for part in self.family.scores(eta, variances[:, :1])
        )
        # A wide posterior that ends at a wall has a great mean curvature, which says nothing of its width.
        weight = np.minimum(weight, 2 * at_mode)
        normal = self._normal(np.vecdot(chance, effects)[..., None], weight, precision)
        # A posterior's gradient averages to zero. Making it do so removes most of the rule's error.
        step = normal.step(self._gather(score) - precision * normal.centre)
        return (
            normal._replace(centre=normal.centre + step),
            value,
            score - weight * self._spread(step),
            weight,
        )

    def _modes(self, eta: Floats, variances: Floats) -> tuple[_Normal, Floats]:
        """With each row's curvature there."""
        precision, centre = self._precision(variances), np.repeat(self._start, len(variances), axis=2)
        for _ in range(_STEPS):
            score, weight = self.family.scores(eta + self._spread(centre), variances[:, :1])
            normal = self._normal(centre, weight, precision)
            step = normal.step(self._gather(score) - precision * centre)
            # A step cut to ln(1 + its length) always gains, as no third derivative exceeds the second.
            length = np.tensordot(self._reach, np.abs(step), 1) + 1e-300
            centre = centre + step * (np.log1p(length) / length)
            if not (length**2 > 0.5 * np.minimum(normal.root[-1, -1], 1)).any():
                break
        return normal._replace(centre=centre), weight

    def _normal(self, centre: Floats, weight: Floats, precision: Floats) -> _Normal:
        """Eliminates one effect at a time, for all subjects together: LAPACK would take them singly."""
        count = len(centre)
        matrix = _product(self._zz_sum, weight).reshape(count, *centre.shape)
        root = np.zeros_like(matrix)
        root[range(count), range(count)] = 1
        for i in range(count):
            pivot = np.sqrt(np.maximum(matrix[i, i], 0) + precision[i])
            below = matrix[i + 1 :, i] / pivot
            matrix[i + 1 :, i + 1 :] -= below[:, None] * below
            root[: i + 1, i] /= pivot
            root[: i + 1, i + 1 :] -= root[: i + 1, i, None] * below
        return _Normal(centre, root)

    def _rule(self, nodes: int, copies: tuple[int, ...], rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Nodes for integrands that are close to standard normal, and the logs of their weights."""
        count, subjects = self._shape
        uniform = shifted_nets(count, nodes, (subjects, *copies), rng)
        if count == 1:  # wide logistic nodes make the integrand periodic, and the rule converge very fast
            return 1.5 * np.log(uniform / (1 - uniform)), np.log(1.5 / nodes / (uniform * (1 - uniform)))[0]
        scores = special.ndtri(uniform)
        constant = count * math.log(_WIDER * math.sqrt(2 * math.pi)) - math.log(nodes)
        return _WIDER * scores, np.einsum("i...,i...->...", scores, scores) / 2 + constant

    def _joint(self, eta: Floats, effects: Floats, variances: Floats) -> Floats:
        """The log of each subject's likelihood times its prior, but for the prior's constant."""
        rows = self.family.log_likelihood(eta.reshape(*eta.shape[:2], -1), variances[:, :1])
        penalty = np.einsum("fi,isf...,isf...->sf...", 0.5 / variances[:, self._owner], effects, effects)
        return np.asarray(_product(self._sum, rows).reshape(penalty.shape) - penalty)

    def _log_volume(self, normal: _Normal, variances: Floats) -> Floats:
        relative = np.einsum("ii...->i...", normal.root) * np.sqrt(self._precision(variances) / (2 * np.pi))
        return np.asarray(np.log(relative).sum(axis=(0, 1, 3)))

    def _precision(self, variances: Floats) -> Floats:
        return 1 / variances.T[self._owner, None, :, None]

    def _spread(self, effects: Floats) -> Floats:
        """From subjects' effects to rows."""
        return _product(self._z, effects.reshape(-1, *effects.shape[2:]))

    def _gather(self, rows: Floats) -> Floats:
        """From rows to subjects' effects."""
        return _product(self._z_sum, rows).reshape(*self._shape, *rows.shape[1:])


def _crossed(first: "csr_array", second: "csr_array") -> "csr_array":
    """In each row, every product of a column of the first and one of the second, which varies fastest."""
    one = first.tocoo()
    products = (second[one.row] * one.data[:, None]).tocoo()
    place = one.row[products.row], one.col[products.row].astype(np.intp) * second.shape[1] + products.col
    return scipy.sparse.csr_array((products.data, place), (first.shape[0], first.shape[1] * second.shape[1]))


def _product(matrix: "csr_array | csc_array", values: Floats) -> Floats:
    return np.asarray(matrix @ values.reshape(len(values), -1)).reshape(matrix.shape[0], *values.shape[1:])
