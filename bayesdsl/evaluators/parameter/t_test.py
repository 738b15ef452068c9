"""The t test, as a likelihood of the standardised effect delta."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import BLOCK
from bayesdsl.evaluators.parameter.classical import p_value, t_columns
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.zellner_siow import log_bf_of_t
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.chi import reduced_log_mgf
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.stirling import log_gamma_peak

_FEW = 4
_OPPOSED = -5.0  # a t further against the hypothesis moves the mode in g too far from the two-sided one


@dataclass(frozen=True)
class TTest(Likelihood):
    """t ~ noncentral t(df, delta sqrt(n_eff)), where `n_eff` is n, or n1 n2 / (n1 + n2), and df >= 1."""

    t: Floats
    n_eff: Floats
    df: Floats

    zero_at = 0.0

    @property
    def estimate(self) -> Floats:
        return self.t / np.sqrt(self.n_eff)

    def log_likelihood(self, position: Floats) -> Floats:
        """Against delta = 0 the ratio is exp(-ncp^2 / 2) E exp(z X).

        Here ncp = delta sqrt(n_eff), z = ncp t / sqrt(df + t^2) and X ~ chi(df + 1).
        """
        if not position.any():
            return np.zeros_like(position)
        total = self.df + self.t**2
        z = position * (self.t * np.sqrt(self.n_eff / total))
        # ncp^2 - max(z, 0)^2, as a sum
        excess: Floats = position**2 * (self.n_eff * self.df / total) + np.minimum(z, 0) ** 2
        return reduced_log_mgf(self.df + 1, z) - 0.5 * excess

    def peak(self) -> Mark:
        centre = self.estimate * np.sqrt(1 + 0.5 / self.df * self.t**2 / (self.t**2 + 2 * self.df))
        return Mark(centre, np.sqrt((1 + self.t**2 / (2 * self.df)) / self.n_eff))

    def classical(self, null: Floats, side: int) -> Columns:
        """Under a null other than 0, t has a noncentral distribution."""
        if not null.any():
            return t_columns(self.t, self.df, side)
        shift = null * np.sqrt(self.n_eff)
        below, above = np.empty((2, len(self)))
        for rows in slices(len(self), BLOCK):
            below[rows] = noncentral_tail(self.t[rows], self.df[rows], shift[rows])
            above[rows] = noncentral_tail(-self.t[rows], self.df[rows], -shift[rows])
        return {"t": self.t, "df": self.df, "p_value": p_value(below, above, side)}

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """A Cauchy prior about 0 is a normal one whose variance has an inverse gamma distribution."""
        side = region.cauchy_side
        # A side costs more arithmetic than the core's rule but fewer calls, so it pays only for a few rows.
        if side is None or (side and (len(self.t) > _FEW or (side * self.t).min() < _OPPOSED)):
            return None
        return log_bf_of_t(self.t, self.df, self.n_eff * np.square(region.prior.arguments[1]), side)


def noncentral_tail(t: Floats, df: Floats, shift: Floats) -> Floats:
    """P(T <= t) = E Phi(t S - shift), df S^2 ~ chi-square(df). SciPy's nctdtr is NaN in far tails."""

    def log_f(rows: Ints, log_s: Floats) -> Floats:
        spread = df[rows] * (log_s - np.expm1(2 * log_s) / 2)
        logs: Floats = spread + special.log_ndtr(t[rows] * np.exp(log_s) - shift[rows])
        return logs

    with np.errstate(all="ignore"):
        step = np.clip(np.log(np.hypot(shift, 1) / np.abs(t)), -100, 5)  # where Phi rises or falls
    marks = [Mark(np.zeros(len(t)), 1 / np.sqrt(2 * df)), Mark(step, 1 / np.hypot(shift, 1))]
    integral = integrate(log_f, np.full(1, -np.inf), np.full(1, 8.0), marks)
    tail: Floats = 2 * np.exp(integral.log_value + log_gamma_peak(df / 2))
    return np.minimum(tail, 1)
