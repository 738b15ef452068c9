"""How a checked `outliers(...)` is to be judged."""

from dataclasses import dataclass
from typing import NamedTuple

from bayesdsl.arrays import Floats
from bayesdsl.errors import Span
from bayesdsl.results.notation import Notation


class StatedPrior(NamedTuple):
    """The parts of a normal-inverse-Wishart prior that cannot be swept, unlike `kappa` and `df`."""

    mean: Floats
    scale: Floats
    notation: Notation


class Simulation(NamedTuple):
    draws: int
    seed: int
    span: Span


@dataclass(frozen=True)
class Settings:
    unmasking: bool
    adaptive: bool  # whether populations are sought, rows with gaps fitted and wide samples shrunk
    transform: bool
    prior: StatedPrior | None
    simulation: Simulation | None
