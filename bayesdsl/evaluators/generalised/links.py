"""Links from probabilities to the linear predictor, each given by its symmetric distribution F."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats


def softplus(x: Floats) -> Floats:
    """ln(1 + e^x), at a tenth of the cost of `np.logaddexp`."""
    result = np.clip(x, -700 if x.itemsize > 4 else -40, 40)
    np.exp(result, out=result)
    if x.itemsize > 4:
        np.log1p(result, out=result)
    else:  # single precision is used only where the absolute error counts
        np.log(np.add(result, 1, out=result), out=result)
    return np.maximum(result, x, out=result)


class Link(ABC):
    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, probability: Floats) -> Floats: ...

    @abstractmethod
    def log_cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def log_pdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def log_pdf_derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        """The first, and minus the second."""

    def restraint(self, x: Floats) -> Floats:
        """What the log density's curvature lacks for Newton's step to end at its peak."""
        slope, curvature = self.log_pdf_derivatives(x := np.abs(x) + 1e-9)
        return -slope / x - curvature

    def binomial(self, x: Floats, successes: Floats, trials: Floats) -> Floats:
        """The log likelihood, when a success has probability F(x)."""
        rarer = self.log_cdf(-np.abs(x))
        count = np.where(x < 0, successes, trials - successes)
        return np.asarray(count * rarer + (trials - count) * np.log1p(-np.exp(rarer)))

    def binomial_derivatives(self, x: Floats, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
        """The first, and minus the second."""
        density, slope = self.log_pdf(x), self.log_pdf_derivatives(x)[0]
        up, down = np.exp(density - self.log_cdf(x)), np.exp(density - self.log_cdf(-x))
        rise, fall = successes * up, (trials - successes) * down
        return rise - fall, np.maximum(rise * (up - slope) + fall * (down + slope), 0)


class Logit(Link):
    def cdf(self, x: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(np.minimum(-x, 700))))

    def quantile(self, probability: Floats) -> Floats:
        return np.log(probability / (1 - probability))

    def log_cdf(self, x: Floats) -> Floats:
        return -softplus(-x)

    def log_pdf(self, x: Floats) -> Floats:
        return x - 2 * softplus(x)

    def log_pdf_derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        slope = -np.tanh(x / 2)
        return slope, (1 - slope**2) / 2

    def binomial(self, x: Floats, successes: Floats, trials: Floats) -> Floats:
        result = softplus(x)
        result *= -trials
        result += successes * x
        return result

    def binomial_derivatives(self, x: Floats, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
        chance = self.cdf(x)
        expected = trials * chance
        return successes - expected, expected * (1 - chance)


class Probit(Link):
    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.ndtr(x))

    def quantile(self, probability: Floats) -> Floats:
        return np.asarray(special.ndtri(probability))

    def log_cdf(self, x: Floats) -> Floats:
        return np.asarray(special.log_ndtr(x))

    def log_pdf(self, x: Floats) -> Floats:
        return -(x * x + math.log(2 * math.pi)) / 2

    def log_pdf_derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        return -x, np.ones_like(x)


LINKS = {"logit": Logit(), "probit": Probit()}
