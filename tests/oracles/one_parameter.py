"""Marginal likelihoods by mpmath, from textbook densities on the parameter's own scale."""

from collections.abc import Callable, Sequence

import mpmath

mp = mpmath.MPContext()
mp.dps = 20
Density = Callable[[mpmath.mpf], mpmath.mpf]


def student(df: float, location: float, scale: float) -> Density:
    return lambda x: (1 + ((x - location) / scale) ** 2 / df) ** (-mp.mpf(df + 1) / 2)


KERNELS: dict[str, Callable[..., Density]] = {
    "normal": lambda mean, sd: lambda x: mp.npdf(x, mean, sd),
    "cauchy": lambda location, scale: student(1, location, scale),
    "student_t": student,
    "logistic": lambda location, scale: lambda x: mp.sech((x - location) / scale / 2) ** 2,
    "uniform": lambda low, high: lambda x: mp.mpf(low <= x <= high),
    "flat": lambda: lambda x: mp.one,
    "beta": lambda a, b: lambda x: x ** (a - 1) * (1 - x) ** (b - 1) if 0 < x < 1 else 0,
    "beta_prime": lambda a, b, scale=1: lambda x: x ** (a - 1) * (scale + x) ** (-a - b) if x > 0 else 0,
    "gamma": lambda shape, rate: lambda x: x ** (shape - 1) * mp.exp(-rate * x) if x > 0 else 0,
    "stretched_beta": lambda kappa: lambda x: (1 - x * x) ** (1 / mp.mpf(kappa) - 1) if abs(x) < 1 else 0,
}


def linked(density: Density, link: str | None) -> Density:
    """The density of x when link(x) has `density`."""
    return {
        None: density,
        "log": lambda x: density(mp.log(x)) / x if x > 0 else 0,
        "logit": lambda x: density(mp.log(x / (1 - x))) / (x * (1 - x)) if 0 < x < 1 else 0,
        "sine": lambda x: density(mp.sinpi(x / 2)) * mp.cospi(x / 2),
    }[link]


def area(f: Density, low: float, high: float, cuts: Sequence[float]) -> mpmath.mpf:
    """`cuts` are the places where f has a peak or a corner."""
    return mp.quad(f, [low, *sorted(cut for cut in cuts if low < cut < high), high])
