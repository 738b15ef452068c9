"""The likelihood of a mixed model, with each subject's random effects integrated out.

Expectation propagation gives a normal approximation to the posterior of all the effects. Each subject is then
integrated by a small rule, centred and scaled on its own part of that, as in adaptive Gauss-Hermite
quadrature.
"""

import math
from typing import Literal

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.families import Independent
from bayesdsl.evaluators.generalised.likelihood import (
    CACHE,
    Expansion,
    Fixed,
    Laplace,
    Prior,
    nudged,
)
from bayesdsl.evaluators.generalised.points import REPLICATES, stream
from bayesdsl.evaluators.generalised.propagation import Sites, started
from bayesdsl.evaluators.generalised.rules import Rules, random_rules
from bayesdsl.evaluators.generalised.subjects import Products, Subjects, times
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_SWEEPS = 40  # unfinished sites only make the sampling less efficient
LARGE = 1000  # rows, from which a fit is costly
_POOL = 2**23  # numbers in the rules that are held at once


class Mixed(Fixed):
    family: Independent

    def __init__(
        self, family: Independent, x: Floats, offset: Floats | None, subject: Ints, z: Floats, owner: Ints
    ) -> None:
        """`z` has a column for each of a subject's effects, and `owner` finds that effect's variance."""
        super().__init__(family, x, offset)
        self.variances, self._owner = owner.max() + 1, owner
        # Sums of the variances: of all a subject's effects, and any dispersion alone.
        self._kinds = np.column_stack([np.bincount(owner), *np.eye(self.variances)[: family.dispersed]])
        self.far = 0.8 if len(x) >= LARGE else 0.1
        self._subjects = Subjects(subject, z, x)

    def costs(self, nodes: int) -> tuple[float, float]:
        effects, size = math.prod(self._subjects.shape), self.x.shape[1]
        point = (2 + nodes) * (len(self.x) + 2 * effects)
        return point, 60 * (len(self.x) + effects) + size**2 * (4 + effects / 50)

    def predictor(self, points: Floats) -> Floats:
        eta = self._subjects.columns @ points.reshape(-1, points.shape[2]).T
        return np.asarray(eta if self.offset is None else eta + self.offset[:, None]).reshape(
            -1, *points.shape[:2]
        )

    def expand(self, point: Floats, variances: Floats) -> Expansion:
        """Sites with the subjects' effects at zero, which are only a place to start from."""
        sites = started(self.family, self.predictor(point[:, None]), variances[:, :1])
        empty = np.zeros((len(point), 0))
        return Expansion(point, variances[:, : self.variances], empty, empty, empty, sites.packed(), empty)

    def fit(self, variances: Floats, prior: Prior, start: Expansion, near: float) -> Laplace:
        """Sites are matched anew only for fits that lie far from the start. With plenty of data, few do."""
        products = self._subjects.products(Sites.unpacked(start.sites).weight)
        runs = slices(len(variances), 16 * CACHE // (8 * len(self.x) + products.across.size))
        parts = [self._fitted(variances[some], prior.take(some), start, products, near) for some in runs]
        point, information, sites, roots = map(np.concatenate, zip(*parts, strict=True))
        value, gradient = np.full(len(point), np.nan), np.matvec(prior.precision, point - prior.mean)
        at = Expansion(point, variances[:, : self.variances], value, gradient, information, sites, roots)
        return Laplace(point, information + prior.precision, value, at)

    def _third(self, normal: Laplace, variances: Floats, axes: Floats) -> Floats:
        """Third derivatives from the change of each row's curvature, as the subjects follow the axes."""
        sites, root = Sites.unpacked(normal.expansion.sites), normal.expansion.roots
        moved = (self._subjects.columns @ axes.T)[:, None]
        moved -= self._subjects.spread(times(root @ root.mT, self._subjects.gather(sites.weight * moved)))
        rows, change = moved[:, 0], sites.third(self.family, variances[:, :1])[:, 0]
        return np.array([(rows * (change * column[:, None])).T @ rows for column in rows.T])

    def rules(self, centre: Expansion, count: int, nodes: int, rng: np.random.Generator) -> Rules:
        """About `count` rules that estimate the likelihood over that at the `centre`."""
        effects, subjects = shape = self._subjects.shape
        while count > 2 * REPLICATES and count * nodes * subjects * (effects + 1) > _POOL:
            count //= 2
        rules = random_rules(shape, count, nodes, rng)
        return rules.relative(self._each(centre, rules), rng)

    def at_centre(self, centre: Expansion, nodes: int) -> Floats:
        shape, replicates = self._subjects.shape, []
        for seed in range(REPLICATES):
            parts = slices(nodes, _POOL // (8 * math.prod(shape)))
            rules = (random_rules(shape, 1, nodes, stream(seed), some) for some in parts)
            replicates.append(log_sum(np.hstack([self._each(centre, each) for each in rules]), axis=1))
        return np.transpose(replicates)

    def _fitted(
        self, variances: Floats, prior: Prior, start: Expansion, products: Products, near: float
    ) -> tuple[Floats, ...]:
        """Each fit's mean, information, packed sites, and roots of its subjects' covariances."""
        subjects, count, own = self._subjects, len(variances), slice(len(self.family.start))
        fits, sites, point = np.arange(count), Sites.unpacked(start.sites), start.point
        points, informations = point.repeat(count, axis=0), np.empty_like(prior.precision)
        packed = start.sites.repeat(count, axis=0)
        roots = np.empty((count, *products.across.shape[1:3], len(self._owner)))
        pace, last, sharpened = np.ones(count), np.zeros((len(self.x), count)), np.zeros(count, bool)
        for left in reversed(range(_SWEEPS)):
            # Newton's step from the point solves the weighted regression that the sites make.
            roots[fits] = root = subjects.root(products, 1 / variances[fits][:, self._owner])
            shared, given = root.mT @ products.across, prior.take(fits)
            flat, extra = shared.reshape(len(fits), -1, shared.shape[3]), self.own_derivatives(point)
            score = sites.linear - sites.weight * self.predictor(point[:, None])
            own_gradient = root.mT @ subjects.gather(score).transpose(2, 1, 0, 3)
            gradient = (subjects.columns.T @ score[..., 0]).T - np.vecmat(
                own_gradient.reshape(len(fits), -1), flat
            )
            gradient[:, own] += extra.gradient
            gradient -= np.matvec(given.precision, point - given.mean)
            information = nudged(products.other) - flat.mT @ flat
            information[:, own, own] += extra.information
            information[:, range(own.stop), range(own.stop)] += self.family.restraint(point[:, own])
            informations[fits], precision = information, information + given.precision
            step = np.linalg.solve(precision, gradient[..., None])[..., 0]
            step *= self.family.room(point[:, own], step[:, own])[:, None]
            points[fits] = point = point + step
            effects = root @ (own_gradient - np.matvec(flat, step).reshape(own_gradient.shape))
            eta = self.predictor(point[:, None]) + subjects.spread(effects.transpose(2, 1, 0, 3))

            going = (sites.misfit(eta) > near**2 / 2) | sharpened
            # At first, the predictor may stay put although the sites no longer suit the variances.
            if left == _SWEEPS - 1:
                now, before = (
                    each[:, : self.variances] @ self._kinds for each in (variances, start.variances)
                )
                going |= (np.abs(np.log(now / before)) > near / 2 + 0.1).any(axis=1)
                near = min(near, 0.4)
            if not (going.any() and left):
                break
            fits, point = fits[going], point[going]
            spread = subjects.variances(root[going], shared[going], precision[going])
            sites, eta = Sites.unpacked(packed[fits]), eta[:, going]
            # Rows that say the same all correct the same fault, and may overshoot for ever unless slowed.
            move = (eta - sites.mean)[..., 0]
            turned = np.vecdot(move.T, last[:, fits].T) < -0.3 * np.vecdot(last[:, fits].T, last[:, fits].T)
            pace[fits], last[:, fits] = pace[fits] * np.where(turned, 0.6, 1), move
            old, sites = sites, sites.matched(self.family, eta, spread, variances[fits, :1], pace[fits, None])
            sharpened = ((sites.weight - old.weight) * spread).max(axis=(0, 2)) > 1  # and may have more to go
            packed[fits], products = sites.packed(), subjects.products(sites.weight)
        return points, informations, packed, roots

    def _each(self, centre: Expansion, rules: Rules) -> Floats:
        """What each rule gives for each subject at one fit, shaped (subjects, rules)."""
        effects, subjects, count, nodes = rules.nodes.shape
        flat = Rules(
            rules.nodes.reshape(effects, subjects, 1, -1), rules.log_weights.reshape(subjects, 1, -1)
        )
        return log_sum(
            self._terms(centre.point[:, None], centre, flat).reshape(subjects, count, nodes), axis=2
        )

    def _values(self, points: Floats, near: Expansion, rules: Rules | None) -> Floats:
        assert rules
        values, room = np.empty(points.shape[:2]), 8 * CACHE // (len(self.x) * rules.nodes.shape[3])
        for fits in slices(len(points), room // points.shape[1]):
            for some in slices(points.shape[1], max(room, 4)):
                terms = self._terms(
                    points[fits, some],
                    near.take(fits),
                    Rules(rules.nodes[:, :, fits], rules.log_weights[:, fits]),
                )
                values[fits, some] = log_sum(np.ascontiguousarray(np.moveaxis(terms, 3, 0)), axis=0).sum(
                    axis=0
                )
        return values

    def _terms(self, points: Floats, near: Expansion, rules: Rules) -> Floats:
        """The logs of the integrands times the rules' weights, shaped (subjects, fits, points, nodes)."""
        subjects, sites, root = self._subjects, Sites.unpacked(near.sites), near.roots
        eta, sd = self.predictor(points), np.sqrt(near.variances[:, self._owner])
        centre = times(root, times(root.mT, subjects.gather(sites.linear - sites.weight * eta)))
        order: Literal["C", "F"] = "F" if len(self.x) > 100 else "C"  # the longest runs together in memory
        eta = (eta + subjects.spread(centre)).astype(self.family.rounding, order=order)
        offsets = times(root, rules.nodes)

        middle, apart = (each / sd.T[:, None, :, None] for each in (centre, offsets))
        log_volume = np.log(np.linalg.diagonal(root) / (sd[:, None] * math.sqrt(2 * math.pi))).sum(axis=2).T
        logs = (rules.log_weights - np.einsum("i...,i...->...", apart, apart) / 2)[:, :, None]
        logs = logs + (log_volume[..., None] - np.einsum("i...,i...->...", middle, middle) / 2)[..., None]
        logs -= middle.transpose(1, 2, 3, 0) @ apart.transpose(1, 2, 0, 3)
        for some in slices(logs.shape[3], max(32 // points.shape[1], 8 * CACHE // eta.size)):
            moves = subjects.spread(offsets[..., some]).astype(eta.dtype, order=order)
            moved = np.add(eta[..., None], moves[:, :, None], order=order).reshape(
                *eta.shape[:2], -1, order=order
            )
            terms = subjects.total(self.family.log_likelihood(moved, near.variances[:, :1]))
            logs[..., some] += terms.reshape(logs[..., some].shape, order=order)
        return np.asarray(logs)
