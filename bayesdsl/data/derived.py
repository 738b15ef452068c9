"""A table that data steps made from another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from bayesdsl.arrays import Array, Ints
from bayesdsl.data import numerals
from bayesdsl.data.columns import Numbers, Numeric, Selection, Stored
from bayesdsl.data.spelling import quoted
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError

Reshaping: TypeAlias = Literal["summarise", "pivot_longer", "pivot_wider"] | None
_RECOVERIES: dict[Reshaping, str] = {
    "summarise": "add it to `.by` if it is the same within each group, or summarise it too",
    "pivot_longer": "use the columns that `names_to` and `values_to` name",
    "pivot_wider": "use the new columns, or add it to `id_cols` if it is the same within each subject",
}


class Derived(Table):
    """Some `rows` of the source (None is all), with its columns unless they are `made`."""

    def __init__(
        self,
        source: Table,
        names: Sequence[str],
        rows: Selection | None,
        made: Mapping[str, Callable[[], Stored]],
        reshaping: Reshaping = None,
    ) -> None:
        self._source, self._rows, self.made, self._reshaping = source, rows, made, reshaping
        self._grouped = reshaping in ("summarise", "pivot_wider")
        height = len(source) if rows is None else rows.height
        contents = replace(source.contents, header=names, height=height)
        super().__init__(source.name, contents, reading=source.reading)
        self.checksum = source.checksum

    @cached_property
    def row_numbers(self) -> Ints:
        if self._rows is None or self._reshaping:
            return np.arange(1, len(self) + 1)
        return self._source.row_numbers[self._rows.positions]

    @property
    def stacked_from(self) -> Array | None:
        """The source's row for each of its own, if `pivot_longer()` made them."""
        return self._rows.positions if self._rows and self._reshaping == "pivot_longer" else None

    def place(self, row: int) -> str:
        place = self._source.place(row if self._rows is None else self._rows.positions[row])
        return f"the group that starts in {place}" if self._grouped else place

    def header(self, name: str) -> str:
        if not self.find(name) and self._source.find(name):
            raise lost_column(name, self._reshaping)
        return super().header(name)

    def unchecked_numbers(self, name: str) -> Numeric:
        try:
            return super().unchecked_numbers(name)
        except SpecError as fault:
            if self.find(name) in self.made and numerals.INFINITE in fault.cause:
                fault.hint = "a step has taken the log of 0 or divided by 0; `filter()` such rows out first"
            raise

    def check_codes(self, name: str) -> None:
        if self.header(name) not in self.made:
            super().check_codes(name)

    def evidence_of_gaps(self) -> Iterator[Stored]:
        return self._source.evidence_of_gaps()

    def _fetch(self, name: str) -> Stored:
        if name in self.made:
            return self.made[name]()
        stored = self._source.stored(name)
        if isinstance(stored, Numbers) and self._grouped:  # by its values, whatever their spelling
            stored = replace(stored, written=None)
        return stored if self._rows is None else stored.take(self._rows)

    @cached_property
    def row_labels(self) -> Array | None:
        labels = None if self._reshaping else self._source.row_labels
        return labels if labels is None or self._rows is None else labels[self._rows.positions]


def lost_column(name: str, reshaping: Reshaping) -> SpecError:
    return SpecError(
        f"the column {quoted(name)} is gone after `{reshaping}()`", hint=_RECOVERIES.get(reshaping)
    )
