"""What the integration core needs to know about the data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.numerics.axes import IDENTITY, Transform
from bayesdsl.numerics.quadrature import Mark

FAR = 1e280  # stands for the ends of an axis, where infinity times a count of 0 would give NaN


@dataclass(frozen=True)
class Likelihood(ABC):
    """The likelihood of one parameter, for many rows of sufficient statistics.

    A subclass is a frozen dataclass whose array fields have one entry per row along their first
    axis. It names the `axis` on which it is nearest to a normal curve, which also gives the
    parameter's range, and has an `estimate` of the parameter, as a field or a property. The core
    calls it with NumPy's warnings off.
    """

    axis: ClassVar[Transform] = IDENTITY
    zero_at: ClassVar[float | None] = None  # a value at which `log_likelihood` is 0 in every row

    if TYPE_CHECKING:

        @property
        def estimate(self) -> Floats: ...

    @abstractmethod
    def log_likelihood(self, position: Floats) -> Floats:
        """The log likelihood at positions shaped (nodes, rows), up to a constant in each row.

        It has a single peak or is monotone. Choose the constant so that values that matter are
        small. Positions reach +-FAR, where the result may be -inf but not NaN.
        """

    @abstractmethod
    def peak(self) -> Mark:
        """Roughly the maximum and its standard error on the axis, both finite.

        A monotone likelihood gives the place where it bends.
        """

    @abstractmethod
    def classical(self, null: Floats, side: int) -> Columns:
        """The classical statistic and `p_value`, against less (`side` -1), either (0) or greater (1)."""

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """The log marginal likelihood and its error, where there is a quicker way than the core's.

        The constant is that of `log_likelihood`. The region's arrays have one element if they are
        the same in all rows, and its intervals are joined where they touch. Rows whose value
        is NaN go to the core.
        """
        return None

    def error(self) -> Floats | float:
        """What `log_likelihood` itself adds to the error of a log Bayes factor, once it is `anchored`."""
        return 0.0

    def place(self, prior: Prior) -> Prior:
        """The prior as this family reads it: a family may give a distribution a link of its own."""
        return prior

    def anchored(self, hypotheses: Sequence[Hypothesis]) -> Self:
        """The same likelihood, with a constant that makes its log 0 at `nearest_allowed`.

        When a huge sample opposes every hypothesis, their logs are huge and the differences small.
        """
        return self

    def centred(self, hypotheses: Sequence[Hypothesis]) -> tuple[Self, Floats] | None:
        """The likelihood of (parameter - origin), and that origin, if moving it saves digits."""
        return None

    def nearest_allowed(self, hypotheses: Sequence[Hypothesis]) -> Floats:
        """The position nearest to the peak that some hypothesis allows; the peak if none is finite."""
        nearest = peak = self.peak().centre
        least = np.full(1, np.inf)
        for hypothesis in hypotheses:
            ends = [(hypothesis.value,) * 2] if isinstance(hypothesis, Point) else hypothesis.intervals
            for low, high in ends:
                position = np.minimum(np.maximum(peak, self.axis.place(low)), self.axis.place(high))
                distance = np.where(low <= high, np.abs(position - peak), np.inf)
                nearest, least = np.where(distance < least, position, nearest), np.minimum(distance, least)
        return nearest

    def __len__(self) -> int:
        return len(getattr(self, _field_names(type(self))[0]))

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(*[taken(getattr(self, name), rows) for name in _field_names(type(self))])


@cache
def _field_names(kind: type[Likelihood]) -> list[str]:
    return [field.name for field in fields(kind)]


def taken(value: object, rows: Ints | slice) -> Any:
    """Some rows of a field: an array, a likelihood or a prior. Anything else is the same for all rows."""
    if isinstance(value, np.ndarray):
        return value[rows]
    if isinstance(value, Prior):
        return value.each(lambda values: values if len(values) == 1 else values[rows])
    return value.take(rows) if isinstance(value, Likelihood) else value
