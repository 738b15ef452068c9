"""What a spec asks of its report. None of it changes a number, or JSON and CSV output."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SourceTables:
    """The numbers that a publication gives to the tables that a test reproduces."""

    printed: tuple[int, ...] = ()  # those of the `printed:` values, which divide the rows evenly
    scale: int | None = None  # its scale of evidence
    data: int | None = None


@dataclass(frozen=True)
class Presentation:
    short: bool = False
    figures: tuple[str, ...] | None = None  # their names, or None for all
    show: Literal["BF10", "BF01"] | None = None  # None lets a single result point the way that it favours
    x_axis: str | None = None  # a factor or a swept setting
    source: SourceTables = SourceTables()

    @property
    def sign(self) -> int:
        """What ln BF against the baseline is multiplied by before it is shown."""
        return -1 if self.show == "BF01" else 1
