"""Simulated studies that gain observations in batches. Only sufficient statistics are drawn and kept."""

from abc import ABC, abstractmethod

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.design.evaluators.experiments import (
    BivariateNormal,
    Experiment,
    KnownVariance,
    Means,
    Trials,
    TwoTrials,
)


class SimulatedStudies(ABC):
    """Studies with these true effects. `experiment` has one row for each look at the data."""

    totals_kept = 1

    def __init__(self, experiment: Experiment, effect: Floats, random: np.random.Generator) -> None:
        self.experiment, self.effect, self.random = experiment, effect, random
        self.sizes = np.array(experiment.sizes).T
        self.added = np.diff(self.sizes, axis=0, prepend=0)
        self.totals = np.zeros((self.totals_kept, len(effect)))

    @abstractmethod
    def grow(self, look: int) -> Floats:
        """Add the observations that come before this look, and return each study's statistic."""

    def keep(self, going: Bools) -> None:
        self.effect, self.totals = self.effect[going], self.totals.compress(going, axis=1)

    def normal(self) -> Floats:
        return self.random.standard_normal(len(self.effect))

    def chi_square(self, df: float) -> Floats | float:
        return self.random.chisquare(df, len(self.effect)) if df > 0 else 0.0


class _KnownVariance(SimulatedStudies):
    def grow(self, look: int) -> Floats:
        assert isinstance(self.experiment, KnownVariance)
        self.totals[0] += np.sqrt(self.added[look, 0]) * self.normal()
        mean: Floats = self.effect + self.totals[0] * (self.experiment.sigma[look] / self.sizes[look, 0])
        return mean


class _Means(SimulatedStudies):
    """t tests. The totals are each group's sum of standard normal errors, and last their sum of squares."""

    totals_kept = 3

    def grow(self, look: int) -> Floats:
        sizes, added = self.sizes[look], self.added[look]
        sums, squares = self.totals[: len(sizes)], self.totals[-1]
        for total, count in zip(sums, added, strict=True):
            if count:
                z = self.normal()
                total += np.sqrt(count) * z
                squares += z * z + self.chi_square(count - 1)
        means = sums / sizes[:, None]
        variance = np.maximum(squares - (sums * means).sum(axis=0), 1e-300) / (sizes - 1).sum()
        difference = self.effect + means[0] - means[1:].sum(axis=0)
        t: Floats = difference / np.sqrt(variance * (1 / sizes).sum())
        return t


class _BivariateNormal(SimulatedStudies):
    """y = rho x + sqrt(1 - rho^2) e. The totals are of x, e, x^2, x e and e^2."""

    totals_kept = 5

    def grow(self, look: int) -> Floats:
        n, count = self.sizes[look, 0], self.added[look, 0]
        u, v = self.normal(), self.normal()
        self.totals += [np.sqrt(count) * u, np.sqrt(count) * v, u * u, u * v, v * v]
        if count > 1:  # the batch's scatter about its own means, by Bartlett's decomposition
            square, cross = self.chi_square(count - 1), self.normal()
            self.totals[2] += square
            self.totals[3] += np.sqrt(square) * cross
            self.totals[4] += cross**2 + self.chi_square(count - 2)
        x, e, xx, xe, ee = self.totals
        xx, xe, ee = xx - x * x / n, xe - x * e / n, ee - e * e / n
        slope = self.effect / np.sqrt(1 - self.effect**2) + xe / xx
        z: Floats = np.arcsinh(slope * np.sqrt(xx / np.maximum(ee - xe * xe / xx, 1e-300)))
        return z


class _Trials(SimulatedStudies):
    totals_kept = 2

    def grow(self, look: int) -> Floats:
        assert isinstance(self.experiment, Trials)
        study, added = self.experiment.take(np.array([look])), self.added[look].astype(np.int64)
        self.totals[0] += self.random.binomial(added[0], study.chance(self.effect))
        if not isinstance(study, TwoTrials):
            return np.asarray(self.totals[0])
        self.totals[1] += self.random.binomial(added[1], study.baseline[0], len(self.effect))
        return self.totals


def start(experiment: Experiment, effect: Floats, random: np.random.Generator) -> SimulatedStudies:
    kinds: dict[type[Experiment], type[SimulatedStudies]] = {
        KnownVariance: _KnownVariance,
        Means: _Means,
        BivariateNormal: _BivariateNormal,
        Trials: _Trials,
    }
    studies = next(kind for base, kind in kinds.items() if isinstance(experiment, base))
    return studies(experiment, effect, random)
