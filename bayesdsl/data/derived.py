"""A table that data steps made from another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from bayesdsl.arrays import Array
from bayesdsl.data import numerals
from bayesdsl.data.columns import Numeric, Stored
from bayesdsl.data.spelling import quoted
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError

Reshaping: TypeAlias = Literal["summarise", "pivot_longer"] | None


class Derived(Table):
    """Some `rows` of the source (None is all), with its columns unless they are `made`."""

    def __init__(
        self,
        source: Table,
        names: Sequence[str],
        rows: Array | None,
        made: Mapping[str, Callable[[], Stored]],
        reshaping: Reshaping = None,
    ) -> None:
        self._source, self._rows, self._made, self._reshaping = source, rows, made, reshaping
        height = len(source) if rows is None else len(rows)
        contents = replace(source.contents, header=names, height=height, row_labels=self._row_labels)
        super().__init__(source.name, contents, reading=source.reading)
        self.checksum = source.checksum
        if rows is not None and not reshaping:
            self.row_numbers = source.row_numbers[rows]

    @property
    def stacked_from(self) -> Array | None:
        """The source's row for each of its own, if `pivot_longer()` made them."""
        return self._rows if self._reshaping == "pivot_longer" else None

    def place(self, row: int) -> str:
        place = self._source.place(row if self._rows is None else self._rows[row])
        return f"the group that starts in {place}" if self._reshaping == "summarise" else place

    def header(self, name: str) -> str:
        if not self.find(name) and self._source.find(name):
            raise lost_column(name, self._reshaping)
        return super().header(name)

    def unchecked_numbers(self, name: str) -> Numeric:
        try:
            return super().unchecked_numbers(name)
        except SpecError as fault:
            if self.find(name) in self._made and numerals.INFINITE in fault.cause:
                fault.hint = "a step has taken the log of 0 or divided by 0; `filter()` such rows out first"
            raise

    def check_codes(self, name: str) -> None:
        if self.header(name) not in self._made:
            super().check_codes(name)

    def evidence_of_gaps(self) -> Iterator[Stored]:
        return self._source.evidence_of_gaps()

    def _fetch(self, name: str) -> Stored:
        if name in self._made:
            return self._made[name]()
        stored = self._source.stored(name)
        return stored if self._rows is None else stored.take(self._rows)

    def _row_labels(self) -> Array | None:
        labels = None if self._reshaping else self._source.row_labels
        return labels if labels is None or self._rows is None else labels[self._rows]


def lost_column(name: str, reshaping: Reshaping) -> SpecError:
    hint = "use the columns that `names_to` and `values_to` name"
    if reshaping == "summarise":
        hint = "add it to `.by` if it is the same within each group, or summarise it too"
    return SpecError(f"the column {quoted(name)} is gone after `{reshaping}()`", hint=hint)
