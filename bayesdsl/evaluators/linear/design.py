"""What a linear model is made of: variables, terms and prior scales."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Factor:
    """A grouping column. Its codes index `levels`, and every level occurs."""

    narrow: Array  # the codes in any integer type, which may be too small for arithmetic
    levels: Sequence[str]
    random: bool = False

    @cached_property
    def codes(self) -> Ints:
        return self.narrow.astype(np.intp, copy=False)


@dataclass(frozen=True)
class Term:
    """A product of variables.

    A fixed factor is coded by orthonormal sum-to-zero contrasts, unless it is in `indicators`: R codes
    a factor by indicators where the term without it is absent from the formula, as `a` is in `a + a:b`.
    A random factor is always coded by indicators.
    """

    variables: tuple[str, ...]
    label: str
    indicators: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Design:
    """Complete, finite columns of one length, and every term that any model may hold.

    For Bayes factors, `response` may have a column for each of several responses. A row stands for as many
    observations as its `weights` say, which are above 0.
    """

    response: Floats
    variables: Mapping[str, Factor | Floats]
    terms: Sequence[Term]
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Scales:
    """The scales of the priors, in residual SDs: each holds one value for each row of a sweep.

    Effects are Cauchy, which makes each g inverse gamma. So are random effects, unless `half_cauchy`
    says that `random` is the scale of a half-Cauchy prior on each random term's SD.
    """

    fixed: Floats
    random: Floats
    numeric: Floats
    half_cauchy: bool = False

    def __iter__(self) -> Iterator[Floats]:
        return iter((self.fixed, self.random, self.numeric))

    def __getitem__(self, rows: Ints | slice) -> "Scales":
        return Scales(self.fixed[rows], self.random[rows], self.numeric[rows], self.half_cauchy)
