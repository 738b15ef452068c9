"""The likelihoods of binomial, count and ordinal responses, as functions of the linear predictor.

Observations that share their predictors are merged into one row. A linear predictor `eta` is shaped
(rows, fits, points), and a `dispersion` (fits, 1). Constants that no model changes are left out.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.links import Link, softplus
from bayesdsl.evaluators.linear.groups import combinations, totals

_FEW_TRIALS = 2**16  # single precision errs by less than 1e-7 for each, and takes a third of the time
_BEYOND = 1e9  # stands for the infinite cut points at the ends of an ordinal scale


class Observations(NamedTuple):
    response: Floats  # successes, a count, a category's rank from 0, or a time
    extra: Floats  # the trials, or whether the time is that of an event
    offset: Floats
    weights: Floats  # how many observations each stands for

    def merged(self, rows: Ints, weights: Floats) -> "Observations":
        """These rows, with new weights."""
        return Observations(self.response[rows], self.extra[rows], self.offset[rows], weights)


class Derivatives(NamedTuple):
    """The gradient and the negative Hessian of a log density, for each of several fits."""

    gradient: Floats
    information: Floats


class Family(ABC):
    """`cell` numbers the observations by their predictors.

    The family's own coefficients, an intercept or cut points, come first in a model.
    """

    has_intercept: ClassVar[bool] = True
    sums_offsets: ClassVar[bool] = False  # if not, rows must share theirs, and it is part of `eta`
    dispersed: ClassVar[bool] = False  # whether it has a variance parameter
    rounding: type[np.floating] = np.float64  # that is fine enough for a sampled linear predictor
    log_null: float | None = None  # the marginal likelihood without terms or offset, if it has a closed form
    sparse = False  # whether its own coefficients are many, and each rests on a row or two
    source: Ints  # for each row, an observation that has its predictors
    columns: Floats  # of the family's own coefficients
    start: Floats  # their estimates in a model without terms

    @abstractmethod
    def __init__(self, observed: Observations, cell: Ints, link: Link) -> None: ...

    @abstractmethod
    def log_likelihood(self, eta: Floats, dispersion: Floats) -> Floats:
        """Terms along the first axis, which sum to it."""

    @abstractmethod
    def derivatives(self, x: Floats, eta: Floats, dispersion: Floats) -> Derivatives:
        """Log likelihood derivatives by the coefficients of the columns `x`, at one point for each fit."""

    @property
    def walls(self) -> Floats:
        """For a row whose likelihood only rises or only falls, the predictor at which it turns; else NaN."""
        return np.full((len(self.source), 1, 1), np.nan)

    def log_prior(self, own: Floats, dispersion: Floats) -> Floats:
        """The log prior of the family's own coefficients, shaped (fits, points, coefficients)."""
        return np.zeros(own.shape[:-1])

    def prior_derivatives(self, own: Floats) -> Derivatives:
        return Derivatives(np.zeros(own.shape), np.zeros((*own.shape, own.shape[1])))

    def curved(self, own: Floats, mode: Floats) -> Floats:
        """Own coefficients that were drawn from a normal fit about a `mode`, moved to where they belong."""
        return own

    def log_volume(self, mode: Floats) -> Floats:
        """What each fit's `curved` map adds to the log of its volume, beyond what `log_prior` has."""
        return np.zeros(len(mode))


class Independent(Family):
    """A family whose rows are independent given `eta`, so that it can have random effects."""

    sides: ClassVar[int] = 1  # the rows of an observation, which lie in as many blocks

    def room(self, own: Floats, step: Floats) -> Floats:
        """The share of each fit's step that the family's own coefficients can safely take."""
        return np.ones(len(own))

    def restraint(self, own: Floats) -> Floats:
        """Curvature to add to their priors, so that no step overshoots where only those hold them."""
        return np.zeros(own.shape)

    @abstractmethod
    def scores(self, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        """Each row's first derivative, and minus its second."""

    def derivatives(self, x: Floats, eta: Floats, dispersion: Floats) -> Derivatives:
        score, weight = self.scores(eta, dispersion)
        return Derivatives(score[..., 0].T @ x, gram(x, weight[..., 0]))


class Binomial(Independent):
    def __init__(self, observed: Observations, cell: Ints, link: Link) -> None:
        self.link = link
        self.source, self.columns = examples(cell), np.ones((cell.max() + 1, 1))
        self.successes = _summed(cell, observed.weights * observed.response)
        self.trials = _summed(cell, observed.weights * observed.extra)
        self.start = link.quantile(np.array([(self.successes.sum() + 1) / (self.trials.sum() + 2)]))
        self.log_null = special.betaln(self.successes.sum() + 1, (self.trials - self.successes).sum() + 1)
        self.rounding = np.float32 if self.trials.sum() <= _FEW_TRIALS else np.float64

    def log_likelihood(self, eta: Floats, dispersion: Floats) -> Floats:
        return self.link.binomial(eta, self.successes.astype(eta.dtype), self.trials.astype(eta.dtype))

    def scores(self, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        return self.link.binomial_derivatives(eta, self.successes, self.trials)

    @property
    def walls(self) -> Floats:
        edge = self.link.quantile(1 / (self.trials + 1))
        return np.select([self.successes == 0, self.successes == self.trials], [edge, -edge], np.nan)

    def log_prior(self, own: Floats, dispersion: Floats) -> Floats:
        """Uniform on the probability at the centre of the data."""
        return self.link.log_pdf(own[..., 0])

    def prior_derivatives(self, own: Floats) -> Derivatives:
        slope, curvature = self.link.log_pdf_derivatives(own)
        return Derivatives(slope, curvature[..., None])

    def restraint(self, own: Floats) -> Floats:
        return self.link.restraint(own)


class Poisson(Independent):
    sums_offsets = True

    def __init__(self, observed: Observations, cell: Ints, link: Link) -> None:
        self.source, self.columns = examples(cell), np.ones((cell.max() + 1, 1))
        self.counts = _summed(cell, observed.weights * observed.response)
        self.exposure = _summed(cell, observed.weights * np.exp(observed.offset))
        self.start = np.log([self.counts.sum() / self.exposure.sum()])
        self.rounding = np.float32 if self.counts.sum() <= _FEW_TRIALS / 8 else np.float64
        self._log_exposure = np.log(self.exposure)
        self.log_null = special.gammaln(self.counts.sum()) - self.counts.sum() * np.log(self.exposure.sum())

    def log_likelihood(self, eta: Floats, dispersion: Floats) -> Floats:
        result = self.counts.astype(eta.dtype) * eta
        result -= self._mean(eta)
        return result

    def scores(self, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        mean = self._mean(eta)
        return self.counts - mean, mean

    @property
    def walls(self) -> Floats:
        return np.where(self.counts == 0, -self._log_exposure, np.nan)

    def _mean(self, eta: Floats) -> Floats:
        logs = eta + self._log_exposure.astype(eta.dtype)
        return np.exp(np.minimum(logs, 60, out=logs), out=logs)


class NegativeBinomial(Independent):
    """The dispersion is 1 / size. The constant left out is the Poisson family's, so the two compare."""

    sums_offsets = dispersed = True

    def __init__(self, observed: Observations, cell: Ints, link: Link) -> None:
        counts, _, offset, weights = observed
        row, rows = combinations([(cell, cell.max() + 1), numbered(offset)], len(cell))
        self.source, self.columns = examples(row), np.ones((rows, 1))
        self.counts, self.weights = _summed(row, weights * counts), _summed(row, weights)
        self.offset = offset[self.source, None, None]
        self.start = np.log([weights @ counts / (weights @ np.exp(offset))])
        self._values, which = np.unique(counts[counts > 0], return_inverse=True)
        self._frequencies = totals(which, weights[counts > 0])

    def log_likelihood(self, eta: Floats, dispersion: Floats) -> Floats:
        log_odds = eta + self.offset + np.log(dispersion)
        return self.counts * eta - (self.counts + self.weights / dispersion) * softplus(log_odds)

    def scores(self, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(np.minimum(eta + self.offset + np.log(dispersion), 300))
        expected = (self.counts + self.weights / dispersion) * odds / (1 + odds)
        return self.counts - expected, expected / (1 + odds)

    def log_prior(self, own: Floats, dispersion: Floats) -> Floats:
        """Flat, but with the part of the likelihood that depends on the dispersion alone."""
        y = self._values
        rising = special.gammaln(y) - special.betaln(1 / dispersion, y) + y * np.log(dispersion)
        return np.broadcast_to((rising @ self._frequencies)[:, None], own.shape[:-1])


class Ordinal(Independent):
    """The cumulative link model. An observation has two rows: eta less each of its two cut points."""

    has_intercept = False
    sides = 2

    def __init__(self, observed: Observations, cell: Ints, link: Link) -> None:
        self.link = link
        rank, ranks = numbered(observed.response)
        row, _ = combinations([(cell, cell.max() + 1), (rank, ranks)], len(cell))
        self.source, self.weights = np.tile(examples(row), 2), _summed(row, observed.weights)
        rank = rank[examples(row)]
        self.columns = -np.eye(ranks - 1)[np.append(rank, rank - 1).clip(0, ranks - 2)]
        self._top, self._bottom = (_BEYOND * (rank == end)[:, None, None] for end in (ranks - 1, 0))
        self._counts = totals(rank, self.weights.ravel())
        self.log_null = special.gammaln(self._counts + 1).sum() - math.lgamma(self._counts.sum() + ranks)
        self.sparse = (self._counts <= 2).sum() >= 12
        # How the cut points move as each gap opens, about the middle of the data.
        beside, above = self._counts[1:] + self._counts[:-1], np.tri(ranks - 1, k=-1).T[:-1]
        self._openings = above - (above @ beside / beside.sum())[:, None]
        self.start = link.quantile(self._counts.cumsum()[:-1] / self._counts.sum())

    def log_likelihood(self, eta: Floats, dispersion: Floats) -> Floats:
        return self.weights * self._log_chance(*self._edges(eta))

    @property
    def walls(self) -> Floats:
        return np.zeros((len(self.source), 1, 1))

    def room(self, own: Floats, step: Floats) -> Floats:
        """No gap between cut points loses more than half of itself."""
        return np.asarray(1 / (-2 * np.diff(step) / np.diff(own)).max(axis=1, initial=1))

    def restraint(self, own: Floats) -> Floats:
        return self.link.restraint(own)

    def scores(self, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        """What these leave out of the information involves only the gap between the two cut points."""
        edges = self._edges(eta)
        log_chance = self._log_chance(*edges)
        upper, lower = (np.exp(self.link.log_pdf(edge) - log_chance) for edge in edges)
        above, below = (upper - lower - self.link.log_pdf_derivatives(edge)[0] for edge in edges)
        upper *= self.weights
        lower *= self.weights
        return np.concatenate([-upper, lower]), np.maximum(np.concatenate([upper * above, -lower * below]), 0)

    def log_prior(self, own: Floats, dispersion: Floats) -> Floats:
        """Uniform on the categories' probabilities at the centre of the data, in the `curved` coordinates."""
        logs = self.link.log_pdf(own).sum(axis=-1) - self.log_volume(own)
        return np.where((np.diff(own) > 0).all(axis=-1), logs, -np.inf)

    def curved(self, own: Floats, mode: Floats) -> Floats:
        """The gap across a rare category is about gamma, so it is its cube root that is near normal."""
        gaps = np.diff(mode)
        change = (np.diff(own) / gaps - 1) / 3
        return np.asarray(own + (gaps * change**2 * (3 + change)) @ self._openings)

    def log_volume(self, mode: Floats) -> Floats:
        return np.asarray(-2 / 3 * np.log(np.abs(np.diff(mode))).sum(axis=-1))

    def prior_derivatives(self, own: Floats) -> Derivatives:
        """With the information on the gaps that `scores` leaves out: exact for the logit, else close."""
        slope, curvature = self.link.log_pdf_derivatives(own)
        steepness = 2 * math.exp(self.link.log_pdf(np.zeros(1))[0])
        gaps, identity = np.diff(own), np.eye(own.shape[1])
        on_gaps = self._counts[1:-1] * (steepness / np.sinh(steepness * gaps)) ** 2 + 2 / 3 / gaps**2
        across = np.diff(identity, axis=0)
        return Derivatives(
            slope + 2 / 3 / gaps @ across, curvature[..., None] * identity + gram(across, on_gaps.T)
        )

    def _edges(self, eta: Floats) -> tuple[Floats, Floats]:
        return self._top - eta[: len(self.weights)], -self._bottom - eta[len(self.weights) :]

    def _log_chance(self, upper: Floats, lower: Floats) -> Floats:
        """ln(F(upper) - F(lower)), without cancellation. It stays finite where the prior is zero."""
        # F is symmetric, so the interval can be turned into its lower half.
        high, low = self.link.log_cdf(np.minimum(upper, -lower)), self.link.log_cdf(np.minimum(lower, -upper))
        return np.asarray(high + np.log(-np.expm1(np.clip(low - high, -40, -1e-100))))


def gram(x: Floats, weights: Floats) -> Floats:
    """X' W X for each column of `weights`."""
    if weights.shape[1] > x.shape[1]:  # one large product beats many small ones
        return (weights.T @ _pairs(x)).reshape(weights.shape[1], x.shape[1], x.shape[1])
    return np.array([scaled.T @ scaled for scaled in (x * np.sqrt(each)[:, None] for each in weights.T)])


def quadratic_forms(x: Floats, matrices: Floats) -> Floats:
    """x' A x for each row x and each matrix A, shaped (rows, matrices)."""
    if len(matrices) > x.shape[1]:
        return _pairs(x) @ matrices.reshape(len(matrices), -1).T
    return np.asarray(np.vecdot(x @ matrices, x).T)


def _pairs(x: Floats) -> Floats:
    return (x[:, :, None] * x[:, None, :]).reshape(len(x), x.shape[1] ** 2)


def numbered(values: Floats) -> tuple[Ints, int]:
    """Each value's rank among the distinct ones, and how many those are."""
    if values.min() == values.max():
        return np.zeros(len(values), np.intp), 1
    distinct = np.unique(values)
    rank = np.searchsorted(distinct, values) if len(distinct) < 1000 else np.unique_inverse(values)[1]
    return rank, len(distinct)


def examples(group: Ints) -> Ints:
    """A member of each group."""
    member = np.empty(group.max() + 1, np.intp)
    member[group] = np.arange(len(group))
    return member


def _summed(row: Ints, values: Floats) -> Floats:
    return totals(row, values)[:, None, None]
