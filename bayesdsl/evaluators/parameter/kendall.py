"""Kendall's tau (van Doorn, Ly, Marsman and Wagenmakers 2018)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.axes import IDENTITY, Axis
from bayesdsl.numerics.inversions import inversions
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class Kendall(Likelihood):
    """The standardised statistic is normal(1.5 tau sqrt(n), 1).

    `tau` is the sample's, and `null_se` its standard error under independence, if the ties are known.
    """

    tau: Floats
    n: Floats
    null_se: Floats | None = None

    axis: ClassVar[Axis] = replace(IDENTITY, low=-1.0, high=1.0)

    @property
    def estimate(self) -> Floats:
        return self.tau

    def log_likelihood(self, position: Floats) -> Floats:
        centre, width = self.peak()
        return -0.5 * ((position - centre) / width) ** 2

    def peak(self) -> Mark:
        """The statistic is tau n (n - 1) / 2 over sqrt(n (n - 1) (2 n + 5) / 18)."""
        return Mark(self.tau * np.sqrt((self.n - 1) / (self.n + 2.5)), 1 / (1.5 * np.sqrt(self.n)))

    def classical(self, null: Floats, side: int) -> Columns:
        """The normal approximation, as in R's cor.test(exact = FALSE)."""
        untied = np.sqrt((4 * self.n + 10) / (9 * self.n * (self.n - 1)))
        z = (self.tau - null) / (untied if self.null_se is None else self.null_se)
        return z_columns(z, side)

    def place(self, prior: Prior) -> Prior:
        """The stretched beta is that of Pearson's rho, which is sin(pi tau / 2) in a normal population."""
        return replace(prior, link="sine") if prior.name == "stretched_beta" and not prior.link else prior


def tau_b(x: Floats, y: Floats, group: Ints, groups: int) -> Floats:
    """Kendall's tau-b within each group, in O(n log n) (Knight 1966)."""
    count = len(x)
    sizes = np.bincount(group, minlength=groups)
    owner = np.repeat(np.arange(groups), sizes)  # every sort below keeps the groups in this order

    def tied_pairs(ordered: Ints) -> Floats:
        position = np.arange(count)
        run_start = np.maximum.accumulate(position * (np.diff(ordered, prepend=-1) > 0))
        return np.asarray(np.bincount(owner, position - run_start, groups), dtype=float)

    def ranks(values: Floats) -> Ints:
        """Equal for ties, and higher in each group than in the one before."""
        overall = np.unique(values, return_inverse=True)[1]
        return overall if groups == 1 else np.unique(group * count + overall, return_inverse=True)[1]

    # Two numbers packed in one sort far faster than an indirect sort on both.
    by_x = np.sort(ranks(x) * count + ranks(y))
    by_y = np.sort(by_x % count * count + np.arange(count))
    pairs = sizes * (sizes - 1.0) / 2
    apart_x, apart_y = pairs - tied_pairs(by_x // count), pairs - tied_pairs(by_y // count)
    if not (spread := apart_x * apart_y).all():
        raise SpecError("Kendall's tau needs variables that both vary", row=int(spread.argmin()))
    discordant = np.bincount(owner, inversions((by_y % count).astype(np.int32)), groups)
    untied = apart_x + apart_y - pairs + tied_pairs(by_x)
    return np.asarray(np.clip((untied - 2 * discordant) / np.sqrt(spread), -1, 1))


def running_tau_b(x: Floats, y: Floats) -> Floats:
    """Tau-b after each observation; NaN while a variable is constant.

    Ranks have no running statistic: each new point meets all the earlier ones, in quadratic time.
    """
    if len(x) > limits.RUNNING_RANKS:
        raise SpecError(f"a sequential Kendall test takes at most {limits.RUNNING_RANKS:,} observations")
    x_rank, y_rank = (np.unique(values, return_inverse=True)[1].astype(np.int32) for values in (x, y))
    added = np.zeros((3, len(x)))
    for new in range(1, len(x)):
        across, up = np.sign(x_rank[:new] - x_rank[new]), np.sign(y_rank[:new] - y_rank[new])
        added[:, new] = (across * up).sum(), np.count_nonzero(across), np.count_nonzero(up)
    concordance, apart_x, apart_y = np.cumsum(added, axis=1)
    return np.asarray(concordance / np.sqrt(apart_x * apart_y))
