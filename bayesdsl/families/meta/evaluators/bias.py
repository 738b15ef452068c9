"""The models of publication bias of RoBMA-PSMA (Bartoš, Maier, Wagenmakers, Doucouliagos and Stanley 2023).

Each is a likelihood of mu and tau, with its own parameters integrated out. `side` is the favoured sign.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.families.meta.evaluators.studies import Estimates
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI

# The p-values at which the chance of publication drops, and whether they are two-sided, by their number.
STEPS = (
    [((0.05,), True), ((0.05,), False)],
    [((0.05, 0.1), True), ((0.025, 0.05), False), ((0.05, 0.5), False)],
    [((0.025, 0.05, 0.5), False)],
)
PET, PEESE = (1, 1.0), (2, 5.0)  # the power of the standard error, and the scale of its half-Cauchy slope
# The Gauss rules to try in turn, by the number of steps, until a cell's error counts for less than SETTLED.
ORDERS = {1: (10, 14, 20, 30, 44), 2: (8, 11, 15, 21, 30), 3: (6, 8, 11, 15, 20)}
SETTLED = 1e-4


@dataclass(frozen=True)
class SmallStudyEffect:
    """PET and PEESE: estimates are inflated by a slope times a power of their standard error."""

    studies: Estimates
    side: int
    power: int
    scale: float

    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats]:
        x = self.side * self.scale * self.studies.se**self.power
        weights = self.studies.weights(tau) * x
        precision = np.tile(weights @ x, len(mu))
        slope = (weights @ self.studies.y - mu[:, None] * weights.sum(axis=1)).ravel() / precision

        def log_f(rows: Ints, b: Floats) -> Floats:
            return np.asarray(precision[rows] * b * (slope[rows] - b / 2) - np.log1p(b * b))

        low, high = np.zeros(1), np.full(1, np.inf)
        marks = [Mark(slope, precision**-0.5).confined(low, high), Mark(low, low + 1)]
        integral, (plain, _) = integrate(log_f, low, high, marks), self.studies(mu, tau)
        return plain + integral.log_value.reshape(plain.shape) + np.log(2 / np.pi), integral.error.reshape(
            plain.shape
        )


@dataclass(frozen=True)
class SelectionModels:
    """The average of the six models in which a study's chance of publication depends on its p-value."""

    studies: Estimates
    side: int

    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats]:
        plain = self.studies(mu, tau)[0]
        groups = [self._weights(models, mu, tau) for models in STEPS]
        found = np.concatenate([group.log_integral(0, np.arange(len(group.short))) for group in groups])
        starts, errors = np.cumsum([0, *(len(group.short) for group in groups)]), np.full(len(found), np.inf)
        unsettled = np.ones(len(found), bool)
        for level in range(1, len(ORDERS[1])):
            for group, start, stop in zip(groups, starts, starts[1:], strict=False):
                if (cells := np.flatnonzero(unsettled[start:stop])).size:
                    better = group.log_integral(level, cells)
                    # Each rule is at least twice as good as the one before.
                    errors[start + cells], found[start + cells] = (
                        np.abs(better - found[start + cells]) / 2,
                        better,
                    )
            logs = plain + found.reshape(-1, *plain.shape)
            unsettled = special.softmax(logs, axis=(0, 2)).ravel() * errors > SETTLED
            if not unsettled.any():
                break
        return log_sum(logs, axis=0) - np.log(len(logs)), (
            special.softmax(logs, axis=0) * errors.reshape(logs.shape)
        ).sum(axis=0)

    def _weights(
        self, models: Sequence[tuple[tuple[float, ...], bool]], mu: Floats, tau: Floats
    ) -> "_Weights":
        (se, repeats), z = self._sizes, self.side * self.studies.y / self.studies.se
        mean = self.side * np.repeat(mu, len(tau))[:, None, None]
        sd = np.tile(np.hypot(tau[:, None], se), (len(mu), 1))[..., None]
        masses, short = [], []
        for cuts, two_sided in models:
            critical = -special.ndtri(np.array(cuts) / (1 + two_sided))
            edges = se[:, None] * critical
            above = special.ndtr((mean - edges) / sd) + two_sided * special.ndtr((-mean - edges) / sd)
            masses.append(np.maximum(np.diff(above, prepend=0, append=1), 1e-280))
            short.append(((np.abs(z) if two_sided else z)[:, None] < critical).sum(axis=0))
        return _Weights(np.concatenate(masses), repeats, np.repeat(short, len(mean), axis=0))

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        """The distinct standard errors and their frequencies, condensed to a Gauss rule if there are many."""
        se, repeats = np.unique(self.studies.se, return_counts=True)
        order = 2 + int(np.ceil(np.log(se[-1] / se[0]) * (2 + np.log10(repeats.sum()))))
        if len(se) <= order:
            return se, repeats.astype(float)
        # The nodes are the eigenvalues of multiplying by x, among polynomials orthonormal on the studies.
        x = np.log(se)
        polynomials = np.polynomial.chebyshev.chebvander(2 * (x - x[0]) / np.ptp(x) - 1, order - 1)
        basis = np.linalg.qr(np.sqrt(repeats)[:, None] * polynomials).Q
        nodes, vectors = np.linalg.eigh(basis.T * x @ basis)
        return np.exp(nodes), vectors[0] ** 2 * repeats.sum()


@dataclass(frozen=True)
class _Weights:
    """The integral over a selection model's publication probabilities, at many pairs of mu and tau.

    The weights are ordered uniform variables, so the drops in their logs are independent exponential ones.
    `masses`, shaped (cells, sizes, bands), is the chance of each band of p-values, most significant first,
    and `short`, shaped (cells, steps), counts the studies that fall short of each step.
    """

    masses: Floats
    repeats: Floats
    short: Ints

    @property
    def rates(self) -> Ints:
        return np.arange(self.short.shape[1], 0, -1)

    def log_integral(self, level: int, cells: Ints) -> Floats:
        order = ORDERS[len(self.rates)][level]
        return np.concatenate(
            [self._rule(order, cells[some]) for some in slices(len(cells), 2**18 // order ** len(self.rates))]
        )

    @cached_property
    def _approximation(self) -> tuple[Floats, Floats, Floats]:
        """A normal approximation in u, where a drop is -scale ln Phi(-u): scale, mode and covariance root.

        A gamma variable is nearly normal in u if the scale is a fraction of its own, which a first search
        finds. Each drop is nearly such a variable.
        """
        scale = np.tile(1 / self.rates, (len(self.masses), 1))
        mode, precision = self._mode(scale, np.zeros(scale.shape), 0.5)
        tails = special.log_ndtr(-mode)
        slope, drops = scale * _hazard(mode, tails), -scale * tails
        scale = slope**2 * np.linalg.inv(precision).diagonal(axis1=1, axis2=2) / (4 * drops)
        scale = np.clip(scale, drops / 200, drops)
        mode, precision = self._mode(scale, -special.ndtri_exp(-drops / scale), 0.1)
        return scale, mode, np.linalg.cholesky(np.linalg.inv(precision))

    def _rule(self, order: int, cells: Ints) -> Floats:
        """A Gauss-Hermite product rule. Each step multiplies the nodes so far, as `root` is triangular."""
        (nodes, log_weights), masses = _hermite(order), self.masses[cells]
        scale, mode, root = (part[cells] for part in self._approximation)
        u, published, weight = mode[..., None], masses[..., :1], np.ones((len(cells), 1))
        logs = np.log(self.rates * scale * root.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        for step, count in enumerate((self.short[cells] + self.rates).T[..., None, None]):
            u = u[..., None, :] + root[:, step:, step, None, None] * nodes[:, None]
            tails = np.log(special.ndtr(-u[:, 0]) + 1e-300)
            drops = scale[:, step, None, None] * tails
            logs = logs[:, None] + log_weights[:, None] + count * drops - u[:, 0] ** 2 / 2 - tails
            weight = weight[:, None] * np.exp(drops)
            published = published[:, :, None] + masses[..., step + 1, None, None] * weight[:, None]
            u, logs, weight, published = (
                each.reshape(*each.shape[:-2], order ** (step + 1))
                for each in (u[:, 1:], logs, weight, published)
            )
        return log_sum(logs - self.repeats @ np.log(published, out=published), axis=1)

    def _mode(self, scale: Floats, u: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """The mode in u and the precision there, by Newton's method with a definite Hessian."""
        steps = np.arange(self.short.shape[1])
        longest, before = np.ones((len(u), 1)), np.zeros(u.shape)
        for _ in range(60):
            tails = special.log_ndtr(-u)
            hazard = _hazard(u, tails)
            published = self.masses[..., 1:] * np.exp((scale * tails).cumsum(axis=1))[:, None]
            beyond = published[..., ::-1].cumsum(axis=2)[..., ::-1]
            beyond /= self.masses[..., :1] + beyond[..., :1]
            expected, slope = self.repeats @ beyond, scale * hazard
            precision = expected[:, np.maximum.outer(steps, steps)] - (beyond.mT * self.repeats) @ beyond
            precision *= slope[:, None] * slope[..., None]
            precision[:, steps, steps] += 1 - u * (hazard - u)
            gradient = (expected - self.short - self.rates) * slope + hazard - u
            step = np.linalg.solve(precision, gradient[..., None])[..., 0]
            if not (step * gradient).sum(axis=1).max() > tolerance**2:
                break
            # A search that has overshot takes shorter steps from then on.
            longest = np.where((gradient * before).sum(axis=1, keepdims=True) < 0, longest / 2, longest)
            before = step * np.minimum(1, longest / (np.abs(step).max(axis=1, keepdims=True) + 1e-300))
            u += before
        return u, precision


def _hazard(u: Floats, log_tail: Floats) -> Floats:
    return np.exp(-u * u / 2 - LOG_ROOT_TWO_PI - log_tail)


@cache
def _hermite(order: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes, with log weights for an integrand that includes its normal density."""
    nodes, weights = special.roots_hermitenorm(order)
    return nodes, np.log(weights) + nodes**2 / 2 - LOG_ROOT_TWO_PI
