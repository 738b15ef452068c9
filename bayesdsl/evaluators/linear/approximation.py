"""The orthogonal design that matches a model's likelihood about a point."""

from typing import Any, NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints

STEP = 1.3  # between probes of a g: a wider one would misplace the narrow mode of a term with many columns
_LEAST, _MOST = 1e-4, 1 - 1e-9  # of a shrinkage factor
_FACTORS = np.linspace(_LEAST, 1, 4001)
# The ratio of the changes in ln det V at the two probes tells the factor.
_RATIOS = np.log1p(_FACTORS * (STEP - 1)) / np.log1p(_FACTORS * (1 / STEP - 1))


def probes(g: Floats) -> Floats:
    """Each of these points as it is, with each g a `STEP` lower, and with each g a `STEP` higher."""
    each = np.eye(g.shape[1])
    return np.multiply(g[:, None], STEP ** np.vstack([np.zeros(g.shape[1]), -each, each]))


class Orthogonal(NamedTuple):
    """ln det V = log_det + sum rank ln(1 + a g), and Q = residual + sum squares / (1 + b g).

    That is exact for an orthogonal design, in which a and b are both a term's replicates. All fields have
    the same leading axes, and those that belong to terms have a last axis for the g's.
    """

    log_det: Floats
    residual: Floats
    rank: Floats
    a: Floats
    squares: Floats
    b: Floats
    anchor: Floats  # the g's at which it is exact

    @classmethod
    def matching(cls, g: Floats, log_det: Floats, unexplained: Floats, column_counts: Ints) -> "Orthogonal":
        """The orthogonal design that matches the true values at the `probes` about g."""
        down, up = np.split(log_det[:, 1:] - log_det[:, :1], 2, axis=1)
        up = np.maximum(up, 0)
        factor = np.interp(up / np.minimum(down, -1e-300), _RATIOS, _FACTORS)
        factor = np.clip(
            np.maximum(factor, np.expm1(np.minimum(up / column_counts, 1)) / (STEP - 1)), _LEAST, _MOST
        )
        rank = up / np.log1p(factor * (STEP - 1))

        rise, fall = np.split(np.abs(unexplained[:, 1:] - unexplained[:, :1]), 2, axis=1)
        share = np.clip((STEP * rise - fall) / (STEP - 1) / (rise + fall + 1e-300), _LEAST, _MOST)
        # With b far below a, a small g would gain in the determinant at no cost in fit: a false mode.
        share = np.maximum(share, factor / (4 - 3 * factor))
        slope = fall * (1 / (STEP - 1) + share)  # of -Q in ln g
        # Terms that overlap all claim the same variance. Between them they can take no more than there is.
        slope *= np.minimum(1, _MOST * unexplained[:, :1] / (slope.sum(axis=1, keepdims=True) + 1e-300))
        room, claimed = unexplained[:, :1] - slope.sum(axis=1, keepdims=True), slope * (1 / share - 1)
        cut = np.minimum(1, 0.999 * room / (claimed.sum(axis=1, keepdims=True) + 1e-300))
        share = np.minimum(1 / (1 + cut * (1 / share - 1)), _MOST)
        return cls(
            log_det[:, 0] + (rank * np.log1p(-factor)).sum(axis=1),
            np.maximum(unexplained[:, 0] - (slope / share).sum(axis=1), 1e-12 * unexplained[:, 0]),
            rank,
            factor / (1 - factor) / g,
            slope / share / (1 - share),
            share / (1 - share) / g,
            g,
        )

    def take(self, index: Any) -> "Orthogonal":
        return Orthogonal(*(each[index] for each in self))

    def at(self, g: Floats) -> tuple[Floats, Floats]:
        """ln det V and Q."""
        log_det = self.log_det + np.einsum("...j,...j", self.rank, np.log1p(self.a * g))
        return log_det, self.residual + np.einsum("...j,...j", self.squares, 1 / (1 + self.b * g))

    def scaled(self, share: Floats | float) -> "Orthogonal":
        """The same design with this share of each term's sum of squares, and the same Q at the anchor."""
        lost = (self.squares * (1 - share) / (1 + self.b * self.anchor)).sum(axis=-1)
        return self._replace(residual=self.residual + lost, squares=self.squares * share)


class Designs(NamedTuple):
    """Designs to draw from, and numbers in proportion to their shares of the draws."""

    designs: Orthogonal
    shares: Floats

    def leading(self, most: int) -> "Designs":
        kept = np.argsort(-self.shares, kind="stable")[:most]
        kept = np.sort(kept[self.shares[kept] > 1e-3 * self.shares.max()])
        return Designs(self.designs.take(kept), self.shares[kept])


def joined(*designs: Orthogonal) -> Orthogonal:
    return Orthogonal(*map(np.concatenate, zip(*designs, strict=True)))


class Priors(NamedTuple):
    scales: Floats  # (..., g's)
    half_cauchy: Bools  # (g's,)

    def log_density(self, g: Floats) -> Floats:
        """The joint log prior density of the ln g, up to a constant."""
        ratio = self.scales**2 / g
        each = np.where(self.half_cauchy, np.log(ratio) / 2 - np.log1p(ratio), (np.log(ratio) - ratio) / 2)
        return np.asarray(each.sum(axis=-1), float)


def _balance(design: Orthogonal, priors: Priors, df: float, g: Floats) -> tuple[Floats, Floats, Floats]:
    """Twice the gradient of the log density in ln g is the first of these plus the second less the third."""
    kept, squares = 1 / (1 + design.b * g), priors.scales**2
    parts = design.squares * kept
    fit = df * parts * (1 - kept) / (design.residual + parts.sum(axis=-1))[..., None]
    penalty = design.rank * (1 - 1 / (1 + design.a * g)) + np.where(
        priors.half_cauchy, 2 / (1 + squares / g), 1
    )
    return fit, np.where(priors.half_cauchy, 1, squares / g), penalty


def approximate_mode(design: Orthogonal, priors: Priors, df: float, pinned: Bools | bool = False) -> Floats:
    """The mode in ln g near the anchor, by MacKay's (1992) update. The g's that are `pinned` stay."""
    g = design.anchor
    for _ in range(40):
        fit, prior, penalty = _balance(design, priors, df, g)
        ratio = np.where(pinned, 1, (fit + prior) / penalty)
        g = g * ratio
        if np.abs(ratio - 1).max() < 0.01:
            break
    return g


def localised(design: Orthogonal, priors: Priors, df: float) -> Orthogonal:
    """The design with its effects shrunk, so that no g has posterior mass far above the anchor."""
    fit, prior, penalty = _balance(design, priors, df, design.anchor)
    return design.scaled(np.clip((1.5 * penalty - prior) / (fit + 1e-300), 0, 1))


def tempered(design: Orthogonal, power: float) -> Orthogonal:
    """About this power of the likelihood, which has the same mode and reaches further."""
    return design.scaled(power)._replace(rank=design.rank * power)
