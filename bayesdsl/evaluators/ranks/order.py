"""What ranks say about latent normal values: the order of their blocks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI


@dataclass(frozen=True, eq=False)
class Order:
    """Blocks of values, each wholly below the next and in any order within itself.

    `counts`, shaped (2, blocks), says how many values of each kind a block has. The kinds are two groups,
    whose values are normal(+-delta / 2, 1). If `signed`, they are the sizes of the positive and of the
    negative values in one sample from normal(delta, 1).
    """

    counts: Floats
    signed: bool

    @staticmethod
    def of_groups(values: Floats, second: Bools, weights: Floats | None) -> "Order":
        """The ordering of `values`, given which are in the `second` group and their frequency `weights`."""
        distinct, block = np.unique(values, return_inverse=True)
        counts = np.bincount(block + len(distinct) * second, weights, 2 * len(distinct))
        return Order(counts.reshape(2, -1).astype(float), signed=False)

    @staticmethod
    def of_signs(values: Floats, weights: Floats | None, rounding: float) -> "Order":
        """Zeros are dropped. Sizes that differ only by the `rounding` of a subtraction are tied."""
        kept = np.abs(values) > rounding
        sizes, block = np.unique(np.abs(values[kept]), return_inverse=True)
        block = np.cumsum(np.diff(sizes, prepend=sizes[0]) > 2 * rounding + 1e-11 * sizes)[block]
        counts = Order.of_groups(
            block.astype(float), values[kept] < 0, None if weights is None else weights[kept]
        ).counts
        return Order(counts, signed=True)

    @property
    def floor(self) -> float:
        return 0.0 if self.signed else -np.inf

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(self.counts[0] + self.counts[1])

    @cached_property
    def repeats(self) -> tuple[Floats, Ints]:
        """The sizes that blocks have, and how many have each."""
        sizes, repeats = np.unique(self.sizes, return_counts=True)
        return sizes, repeats

    def means(self, delta: float) -> Floats:
        """The two groups' latent means at this effect size, shaped (2, 1)."""
        mean = delta if self.signed else delta / 2
        return np.array([[mean], [-mean]])

    def merged(self, starts: Ints) -> "Order":
        """The same ordering, with the blocks from each start up to the next joined into one."""
        return Order(np.add.reduceat(self.counts, starts, axis=1), self.signed)

    def wilcoxon(self) -> tuple[float, float, float]:
        """The classical statistic, its largest possible value, and its SD under the null, given the ties."""
        sizes, (first, second) = self.sizes, self.counts.sum(axis=1)
        n, ranks = first + second, np.cumsum(sizes) - (sizes - 1) / 2
        if self.signed:
            return float(self.counts[0] @ ranks), n * (n + 1) / 2, math.sqrt(sizes @ ranks**2) / 2
        variance = first * second / (n * (n - 1)) * (sizes @ (ranks - (n + 1) / 2) ** 2)
        return (
            float(self.counts[0] @ (np.cumsum(self.counts[1]) - self.counts[1] / 2)),
            first * second,
            math.sqrt(variance),
        )

    def spreads_differ(self) -> bool:
        """Whether the rank sum of two groups varies clearly more than it would if their spreads were equal.

        That happens where the smaller group is the wider. The variance follows from each value's placement,
        the share of the other group that lies below it.
        """
        totals = self.counts.sum(axis=1, keepdims=True)
        if self.signed or totals.min() < 2:
            return False
        placements = ((self.counts.cumsum(axis=1) - self.counts / 2) / totals)[::-1]
        placements -= (self.counts * placements).sum(axis=1, keepdims=True) / totals
        _, most, sd = self.wilcoxon()
        inflation = (self.counts * placements**2 / (totals * (totals - 1))).sum() * (most / sd) ** 2
        return bool(inflation > 1 + max(0.3, 2.5 / np.sqrt(totals.min())))

    def log_null(self) -> float:
        """The log probability of this order if delta = 0, when all orders are equally likely."""
        n = self.sizes.sum()
        ways = self.repeats[1] @ special.gammaln(self.repeats[0] + 1) - special.gammaln(n + 1)
        return float(ways - self.signed * n * np.log(2))


def midranks(values: Floats, weights: Floats | None) -> Floats:
    """Ranks, with ties sharing their mean, of the rows repeated by their weights."""
    block = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(block, weights)
    return np.asarray(np.cumsum(sizes) - (sizes - 1) / 2)[block]


def density(z: Floats) -> Floats:
    return np.exp(-0.5 * z * z - LOG_ROOT_TWO_PI)


def signed_tail(z: Floats) -> Floats:
    """Phi(z) below 0 and Phi(z) - 1 from there on, so that differences keep their digits in both tails."""
    return np.copysign(special.ndtr(-np.abs(z)), -z)
