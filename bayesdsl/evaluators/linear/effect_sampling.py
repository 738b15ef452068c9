"""Bayes factors with a variance for each cell, by importance sampling of the effects.

A model that leaves out an effect can put it into the variance of either of two cells, so the variances have
many modes. The effects have few. Given them the variances are about inverse gamma, and the g's integrate
to Cauchy densities. The effects are drawn from a mixture that is fitted to each round's points by EM.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.sampling import SIZES, means, uniform_points
from bayesdsl.evaluators.linear.variances import CellVariances
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_KNOTS = np.linspace(-7, 7, 1401)  # normal numbers, at which chi-square quantiles are tabulated
_PARTS, _FITTED = 8, 2**13  # at most: parts of a mixture, and points that it is fitted to


class _Part(NamedTuple):
    share: float
    centre: Floats
    covariance: Floats
    stretch: float  # normal numbers z become sinh(stretch z) / stretch, for heavier tails
    df: Floats  # given the effects, a variance is its residual sum of squares over a chi-square on this many


@lru_cache(maxsize=512)
def _log_chi_square(df: float) -> Floats:
    return np.asarray(np.log(2 * special.gammaincinv(df / 2, special.ndtr(_KNOTS))), float)


class _Case:
    """One model under one row of scales."""

    def __init__(self, mixed: CellVariances, model: Bools, scales: Floats) -> None:
        basis, (owner,), _ = mixed.select(model[None])
        self._x, self._sizes = mixed.rows[:, :-1] @ basis[0], mixed.sizes
        self._y = mixed.rows[:, -1] + mixed.rows[:, :-1] @ mixed.centre[:, 0]
        self._cells = np.eye(len(mixed.sizes))[mixed.group]
        self._terms = np.vstack([np.zeros(len(set(owner))), owner[:, None] == np.unique(owner)])
        self._widths, self._squares = self._terms.sum(axis=0), scales[mixed.leading + np.unique(owner)] ** 2
        self._parts = self._modes()
        for _ in range(3):
            self.sample(SIZES[2])

    def _sums(self, effects: Floats) -> tuple[Floats, Floats]:
        """Of squares: the residuals' in each cell, and the effects' in each term over its prior's scale."""
        return np.square(self._y - effects @ self._x.T) @ self._cells, np.square(
            effects
        ) @ self._terms / self._squares

    def _modes(self) -> list[_Part]:
        """By reweighted least squares, from starts that each trust one cell most."""
        count = len(self._sizes)
        variances, prior = 1 - 0.99 * np.eye(count + 1, count)[: _PARTS * 4], np.zeros((1, len(self._terms)))
        for _ in range(25):
            weighted = self._x.T * ((1 / variances) @ self._cells.T)[:, None]
            precision = weighted @ self._x + (prior + 1e-9 * self._terms.any(axis=1))[:, None] * np.eye(
                len(self._terms)
            )
            effects = np.linalg.solve(precision, weighted @ self._y[:, None])[..., 0]
            residuals, sizes = self._sums(effects)
            variances = residuals / self._sizes
            prior = (
                (self._widths + 1)
                / (variances.mean(axis=1, keepdims=True) + sizes)
                / self._squares
                @ self._terms.T
            )
        parts, fits = list[_Part](), -np.log(residuals) @ self._sizes / 2
        for each in np.argsort(-fits, kind="stable"):
            gaps = [effects[each] - part.centre for part in parts]
            if all(gap @ precision[each] @ gap > 4 for gap in gaps) and fits[each] > fits.max() - 12:
                parts.append(
                    _Part(
                        math.exp(fits[each] - fits.max()),
                        effects[each],
                        2 * np.linalg.inv(precision[each]), 0.25,
                        self._sizes,
                    )
                )
        return [*parts[: _PARTS - 1], parts[0]._replace(share=0.2, stretch=1.2)]  # small cells give long tails

    def _weighted(self, uniform: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The effects, the logs of each variance's chi-square, the log weights, and each part's share in them."""
        size, count = len(self._terms), len(self._sizes)
        shares = np.array([part.share for part in self._parts]) ** 0.8
        shares = 0.9 * shares / shares.sum() + 0.1 / len(shares)
        chosen, z = (
            np.searchsorted(shares.cumsum()[:-1], uniform[:, 0]),
            np.clip(special.ndtri(uniform[:, 1:]), -6.9, 6.9),
        )
        spectra = [np.linalg.eigh(part.covariance) for part in self._parts]
        roots = [vectors * np.sqrt(values) for values, vectors in spectra]
        effects, chi = np.empty((len(z), size)), np.empty((len(z), count))
        for place, (part, root) in enumerate(zip(self._parts, roots, strict=True)):
            own = z[chosen == place]
            effects[chosen == place] = part.centre + np.sinh(part.stretch * own[:, :size]) / part.stretch @ root.T
            tables = np.array([_log_chi_square(df) for df in part.df])
            knot, past = np.divmod((own[:, size:] + 7) * 100 + np.arange(count) * len(_KNOTS), 1)
            chi[chosen == place] = (
                tables.take(knot.astype(np.intp)) * (1 - past) + tables.take(knot.astype(np.intp) + 1) * past
            )

        densities = []
        for part, root, share in zip(self._parts, roots, shares, strict=True):
            stretched = part.stretch * (effects - part.centre) @ np.linalg.inv(root).T
            logs = (
                -(
                    np.square(np.arcsinh(stretched) / part.stretch)
                    + np.log1p(stretched**2)
                    + math.log(2 * math.pi)
                ).sum(axis=1)
                / 2
            )
            logs += (chi - math.log(2)) @ part.df / 2 - special.gammaln(part.df / 2).sum()
            densities.append(logs + math.log(share) - np.linalg.slogdet(root)[1])
        residuals, sizes = self._sums(effects)
        log_variances, half = np.log(residuals) - chi, (self._widths + 1) / 2
        mean = np.exp(log_variances).mean(axis=1, keepdims=True)
        cauchy = (
            special.gammaln(half)
            - half * np.log(np.pi * (1 + sizes / mean))
            - self._widths / 2 * np.log(self._squares * mean)
        )
        target = log_variances @ (1 - self._sizes) / 2 - count / 2 * np.log(mean[:, 0]) + cauchy.sum(axis=1)
        total = log_sum(np.array(densities), axis=0)
        return effects, chi, target - total, np.exp(densities - total)

    def sample(self, size: int) -> tuple[Floats, Floats]:
        """As `sampling.means`. Improves the mixture."""
        uniform, logs = uniform_points(size, 1 + len(self._terms) + len(self._sizes)), []
        for run in reversed(slices(len(uniform), _FITTED)):
            effects, chi, each, owned = self._weighted(uniform[run])
            logs.append(each)
        weights = special.softmax(np.minimum(each, np.sort(each)[-4]))
        parts = []
        for part, own in zip(self._parts, owned * weights + 1e-300, strict=True):
            share, own = own.sum(), own / own.sum()
            trust, gaps = 1 / (1 + len(part.centre) * own @ own), effects - own @ effects
            df = np.maximum(np.round(2 * (part.df + trust * (own @ np.exp(chi) - part.df))) / 2, 1)
            centre, covariance = own @ effects - part.centre, (gaps.T * own) @ gaps - part.covariance
            parts.append(_Part(share, part.centre + trust * centre, part.covariance + trust * covariance, part.stretch, df))
        if len(parts) < _PARTS and each.max() > log_sum(each) - math.log(len(each) / 12):  # a heavy point
            parts.append(
                parts[owned[:, each.argmax()].argmax()]._replace(share=0.1, centre=effects[each.argmax()])
            )
        self._parts = parts
        return means(np.concatenate(logs[::-1]))


class EffectSampler:
    """As `sampling.Sampler`. Its ln BF has a constant of its own, which is the same for all models."""

    def __init__(self, mixed: CellVariances, models: Bools, scales: Scales) -> None:
        self._mixed, self._models, self._scales, self._cases = (
            mixed,
            models,
            mixed.scales(scales),
            dict[int, _Case](),
        )
        self.row, self.model = np.indices((len(scales.fixed), len(models))).reshape(2, -1)
        self.stages = [(self.sample, 200.0 + 60 * sum(mixed.rows.shape))]

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        for case in cases.tolist():
            if case not in self._cases:
                self._cases[case] = _Case(
                    self._mixed, self._models[self.model[case]], self._scales[self.row[case]]
                )
            log_bf, replicates = self._cases[case].sample(size)
            yield np.array([case]), log_bf, replicates - 1
