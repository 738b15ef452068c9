"""Small records that an analysis carries beside its numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from bayesdsl.arrays import Columns, Floats
from bayesdsl.results.notation import Notation

Fact: TypeAlias = str | float | bool | tuple["Fact", ...] | None


class Estimate(NamedTuple):
    """Posterior medians and the ends of their central credible intervals."""

    median: Floats
    lower: Floats
    upper: Floats


def quantile_levels(level: float) -> tuple[float, float, float]:
    """The probabilities below an `Estimate`'s three parts, for intervals that hold `level`."""
    return 0.5, (1 - level) / 2, (1 + level) / 2


@dataclass(frozen=True)
class Note:
    """Something the reader should know: a key of the wording catalogue and the values it mentions."""

    key: str
    values: Mapping[str, Fact] = field(default_factory=dict)
    warning: bool = False  # shown prominently, before the numbers


@dataclass(frozen=True)
class PriorUsed:
    notation: Notation
    hypothesis: str | None = None  # None when it holds under them all
    default: bool = True


@dataclass(frozen=True)
class ColumnRead:
    name: str
    kind: Literal["numeric", "factor", "identifier"]
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class IdentifierRead(ColumnRead):
    """A column of subjects' or items' ids. They are private, so they are counted and never listed."""

    count: int = 0


@dataclass(frozen=True)
class Size:
    rows: int
    units: int | None = None  # the subjects, or other units, that they come from


@dataclass(frozen=True)
class Step:
    """One data step, as it was typed, and the table that it left."""

    verb: str
    text: str
    parts: tuple[str, ...]  # its conditions, its new columns, or the columns that it stacked
    by: tuple[str, ...]
    after: Size
    gaps: int = 0  # rows that a filter removed because its condition was a gap, or a summary left with one


@dataclass(frozen=True)
class Account:
    """How the steps led from the rows of the file to those of the test."""

    start: Size
    steps: tuple[Step, ...]
    used: Size  # without the rows that have gaps
    unit: str | None  # the column whose values are counted as units
    of_subjects: bool


@dataclass(frozen=True)
class Weights:
    column: str
    total: int  # of the rows that were used
    from_file: bool  # it is an SPSS file's own weight variable
    dropped: int  # the total of the rows that have gaps


@dataclass(frozen=True)
class DataRead:
    """How a `data` or `cases` table was read."""

    role: Literal["data", "newdata", "cases"]
    file: str | None  # as the spec names it; None for a frame
    rows: int  # in the table
    dropped: int  # of those, as missing
    columns: tuple[ColumnRead, ...]
    layout: Mapping[str, Fact]  # what was found out: separator, decimal mark, sheet, header line
    checksum: Callable[[], str]  # SHA-256, computed only if it is shown
    partly: bool = False  # some results do use some of the `dropped` rows
    account: Account | None = None  # `dropped` then counts among the rows that the steps left
    weights: Weights | None = None
    weightless: int = 0  # rows with a weight of 0
    emptied: tuple[str, ...] = ()  # the `by` groups that have no complete row

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process cannot reach the table, so it takes the checksum itself."""
        return {**vars(self), "checksum": partial(str, self.checksum())}


@dataclass(frozen=True)
class ColumnSummary:
    """Numbers with their `extremes`, labels with their counts, or a fault and its hint."""

    name: str
    gaps: int
    extremes: tuple[float, float] | None = None
    levels: Mapping[str, int] = field(default_factory=dict)
    ordered: bool = False
    fault: tuple[str, str | None] | None = None


@dataclass(frozen=True)
class Inspection:
    """The table that some tests of a spec will see."""

    read: DataRead
    tests: tuple[int, ...]  # from 1
    summaries: tuple[ColumnSummary, ...]
    cells: Columns


AuditKind: TypeAlias = Literal["probability", "log_bf", "number", "word"]
Verdict: TypeAlias = Literal["agrees", "last_digit", "monte_carlo", "unresolved", "differs"]


@dataclass(frozen=True)
class Audit:
    """Printed values of one quantity beside the computed ones.

    A verdict is `agrees` (to rounding), `last_digit` (rounding leaves it off by one), `monte_carlo`
    (within the error of the printed simulation), `unresolved` (both are too small for that
    simulation to tell apart) or `differs`.
    """

    quantity: Notation
    kind: AuditKind
    rows: tuple[int, ...] | None  # the result rows that the values belong to; None if common to all
    printed: tuple[str, ...]  # as typed
    computed: tuple[float | str | None, ...]  # the natural log where `kind` is "log_bf"
    verdicts: tuple[Verdict, ...]
