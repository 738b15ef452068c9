"""The distributions that a prior may have.

Each is written as a density on its own axis (the log of a gamma variable, the logit of a beta
variable), where it is smooth and has one peak, however it behaves at the ends of its support.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.numerics.axes import ATANH, IDENTITY, LOG, LOGIT, SINE, Transform
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import log_beta_kernel, log_cosh
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI, log_beta_peak, log_gamma_peak, log_stretched_peak

LINKS: Mapping[str | None, Transform] = {
    None: IDENTITY,
    "logit": LOGIT,
    "log": LOG,
    "atanh": ATANH,
    "sine": SINE,
}


@dataclass(frozen=True)
class Distribution:
    """On `axis`, the log density is log_kernel(position, *arguments) + log_constant(*arguments).

    `peak` is None for a constant density. `locations` are the arguments that move with the parameter.
    """

    arguments: tuple[str, ...]
    positive: tuple[str, ...]
    log_kernel: Callable[..., Floats]
    log_constant: Callable[..., Floats]
    peak: Callable[..., Mark] | None
    axis: Transform = IDENTITY
    locations: tuple[str, ...] = ()
    symmetric: bool = False
    optional: int = 0  # so many of the last arguments may be left out

    def support(self, arguments: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The ends of the support, before any link; they broadcast against the arguments."""
        if self.arguments == ("min", "max"):
            return arguments[0], arguments[1]
        return np.array([self.axis.low]), np.array([self.axis.high])


def _gamma_kernel(log_x: Floats, shape: Floats, rate: Floats) -> Floats:
    distance = log_x - np.log(shape / rate)
    return shape * (distance - np.expm1(distance))


def _width(precision: Floats) -> Floats:
    """Small shapes give long tails, but the bend between them stays about one unit wide."""
    return 1 / np.sqrt(np.maximum(precision, 0.5))


_FLAT = Distribution((), (), lambda x, *_: np.zeros_like(x), lambda *_: np.zeros(1), None)

DISTRIBUTIONS: Mapping[str, Distribution] = {
    "normal": Distribution(
        ("mean", "sd"),
        ("sd",),
        lambda x, mean, sd: -0.5 * ((x - mean) / sd) ** 2,
        lambda mean, sd: -np.log(sd) - LOG_ROOT_TWO_PI,
        Mark,
        locations=("mean",),
        symmetric=True,
    ),
    "cauchy": Distribution(
        ("location", "scale"),
        ("scale",),
        lambda x, location, scale: -np.log(1 + ((x - location) / scale) ** 2),
        lambda location, scale: -np.log(np.pi * scale),
        Mark,
        locations=("location",),
        symmetric=True,
    ),
    "student_t": Distribution(
        ("df", "location", "scale"),
        ("df", "scale"),
        lambda x, df, location, scale: -(df + 1) / 2 * np.log1p(((x - location) / scale) ** 2 / df),
        lambda df, location, scale: log_stretched_peak(df / 2) - np.log(scale * np.sqrt(df)),
        lambda df, location, scale: Mark(location, scale * np.sqrt(np.minimum(df, 1))),
        locations=("location",),
        symmetric=True,
    ),
    "uniform": replace(_FLAT, arguments=("min", "max"), locations=("min", "max")),
    "beta": Distribution(
        ("a", "b"),
        ("a", "b"),
        lambda logit, a, b: log_beta_kernel(a, b, logit),
        log_beta_peak,
        lambda a, b: Mark(np.log(a / b), _width(a / (a + b) * b)),
        LOGIT,
    ),
    "gamma": Distribution(
        ("shape", "rate"),
        ("shape", "rate"),
        _gamma_kernel,
        lambda shape, rate: log_gamma_peak(shape),
        lambda shape, rate: Mark(np.log(shape / rate), _width(shape)),
        LOG,
    ),
    "inverse_gamma": Distribution(
        ("shape", "scale"),
        ("shape", "scale"),
        lambda log_x, shape, scale: _gamma_kernel(-log_x, shape, scale),
        lambda shape, scale: log_gamma_peak(shape),
        lambda shape, scale: Mark(np.log(scale / shape), _width(shape)),
        LOG,
    ),
    "logistic": Distribution(
        ("location", "scale"),
        ("scale",),
        lambda x, location, scale: LOGIT.log_slope((x - location) / scale),
        lambda location, scale: -np.log(scale),
        lambda location, scale: Mark(location, 1.5 * scale),
        locations=("location",),
        symmetric=True,
    ),
    # (rho + 1) / 2 ~ beta(1 / kappa, 1 / kappa)
    "stretched_beta": Distribution(
        ("kappa",),
        ("kappa",),
        lambda z, kappa: -2 / kappa * log_cosh(z),
        lambda kappa: log_stretched_peak(1 / kappa),
        lambda kappa: Mark(np.zeros(1), _width(2 / kappa)),
        ATANH,
        symmetric=True,
    ),
    "flat": _FLAT,
    # x / (x + scale) ~ beta(a, b)
    "beta_prime": Distribution(
        ("a", "b", "scale"),
        ("a", "b", "scale"),
        lambda log_x, a, b, scale=1.0: log_beta_kernel(a, b, log_x - np.log(scale)),
        lambda a, b, scale=1.0: log_beta_peak(a, b),
        lambda a, b, scale=1.0: Mark(np.log(a / b * scale), _width(a / (a + b) * b)),
        LOG,
        optional=1,
    ),
}


def width(prior: Prior) -> tuple[str, Floats] | None:
    """The name and value of what `widened` multiplies."""
    match prior.name, prior.arguments:
        case "flat", _:
            return None
        case "uniform", (low, high):
            return "max - min", high - low
        case "beta" | "beta_prime", (a, b, *_):
            return "2 / (a + b)", 2 / (a + b)
        case "gamma" | "inverse_gamma", (shape, _):
            return "1 / shape", 1 / shape
    return DISTRIBUTIONS[prior.name].arguments[-1], prior.arguments[-1]


def widened(prior: Prior, factor: Floats) -> Prior:
    """The prior with its `width` multiplied by `factor` and its centre kept."""
    match prior.name, prior.arguments:
        case "flat", _:
            return prior
        case "uniform", (low, high):
            growth = (high - low) * (factor - 1) / 2
            return replace(prior, arguments=(low - growth, high + growth))
        case "beta" | "beta_prime" | "gamma" | "inverse_gamma", (first, second, *others):
            return replace(prior, arguments=(first / factor, second / factor, *others))
    *others, scale = np.broadcast_arrays(*prior.arguments, factor)[:-1]
    return replace(prior, arguments=(*others, scale * factor))
