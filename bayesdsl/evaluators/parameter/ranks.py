"""Mann-Whitney and signed-rank tests (van Doorn, Ly, Marsman and Wagenmakers 2020), and Spearman's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import p_value, t_columns, z_columns
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.tabulated import Tabulated
from bayesdsl.evaluators.ranks.curve import log_curve
from bayesdsl.evaluators.ranks.order import Order
from bayesdsl.numerics.axes import ATANH, Transform
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class LatentRanks(Tabulated):
    """The probability that latent normal values, whose standardised effect is delta, fall in the order seen.

    `statistic` is R's W, or V for signed ranks. It lies from 0 to `most`, with the SD `sd` under the null.
    """

    statistic: Floats
    most: Floats
    sd: Floats
    nonzero: Floats | None  # of signed ranks
    spreads_differ: bool  # in any row

    @staticmethod
    def of(rows: Sequence[Order]) -> "LatentRanks":
        orders = {order: place for place, order in enumerate(dict.fromkeys(rows))}
        sample = np.array([orders[order] for order in rows])
        statistic, most, sd = np.array([order.wilcoxon() for order in orders]).T
        shares = (statistic + 0.5) / (most + 1)
        curves = [[log_curve(order, share)] for order, share in zip(orders, shares, strict=True)]
        nonzero = np.array([order.sizes.sum() for order in rows]) if rows[0].signed else None
        differ = any(order.spreads_differ() for order in orders)
        return LatentRanks(
            sample,
            curves,
            np.zeros(len(sample)),
            statistic[sample],
            most[sample],
            sd[sample],
            nonzero,
            differ,
        )

    @property
    def estimate(self) -> Floats:
        """The most likely delta, and NaN if the two kinds of value do not overlap."""
        return np.where(np.abs(self.rank_biserial) < 1, self.peak().centre, np.nan)

    @property
    def rank_biserial(self) -> Floats:
        return 2 * self.statistic / self.most - 1

    def classical(self, null: Floats, side: int) -> Columns:
        """The normal approximation with a continuity correction, as in R's wilcox.test(exact = FALSE)."""
        excess = np.where(null == 0, self.statistic - self.most / 2, np.nan)
        below, above = special.ndtr((0.5 + np.array([excess, -excess])) / self.sd)
        own = (
            {"W": self.statistic} if self.nonzero is None else {"nonzero": self.nonzero, "V": self.statistic}
        )
        return {"rank_biserial": self.rank_biserial, **own, "p_value": p_value(below, above, side)}


@dataclass(frozen=True)
class Spearman(Likelihood):
    """atanh(r) ~ normal(atanh(rho), (1 + rho^2 / 2) / (n - 3)), as in Bonett and Wright (2000)."""

    r: Floats
    n: Floats

    axis: ClassVar[Transform] = ATANH

    @property
    def estimate(self) -> Floats:
        return self.r

    def log_likelihood(self, position: Floats) -> Floats:
        inflation = 1 + np.tanh(position) ** 2 / 2
        return np.asarray(
            -((self.n - 3) * (position - np.arctanh(self.r)) ** 2 / inflation + np.log(inflation)) / 2
        )

    def peak(self) -> Mark:
        return Mark(np.arctanh(self.r), np.sqrt((1 + self.r**2 / 2) / (self.n - 3)))

    def classical(self, null: Floats, side: int) -> Columns:
        """The t approximation of R's cor.test(exact = FALSE) for rho = 0; the model's own z otherwise."""
        if not null.any():
            return t_columns(self.r * np.sqrt((self.n - 2) / (1 - self.r**2)), self.n - 2, side)
        return z_columns(
            (np.arctanh(self.r) - np.arctanh(null)) * np.sqrt((self.n - 3) / (1 + null**2 / 2)), side
        )
