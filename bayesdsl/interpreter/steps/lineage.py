"""Which rows of a column are left after some steps. They are picked inside the query that reads them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from bayesdsl.arrays import Array
from bayesdsl.data.series import collected, to_array, to_series

MOST_MOVES = 4  # more are merged into one, since every query makes them again


@dataclass(frozen=True, eq=False)
class Lineage:
    """Each move is a condition, true for the rows that stay, or the positions to take, in ascending order."""

    moves: tuple[pl.Series, ...] = ()

    def then(self, move: pl.Series) -> "Lineage":
        earlier = self.moves if len(self.moves) < MOST_MOVES else (self._positions,)
        return Lineage((*earlier, move))

    def applied(self, columns: pl.DataFrame) -> pl.LazyFrame:
        if not self.moves:
            return columns.lazy()
        first, *later = self.moves
        if first.dtype == pl.Boolean:  # as a column of the frame, it is read in step with the others
            rows = columns.with_columns(move=first).lazy().filter("move").drop("move")
        else:
            rows = pl.LazyFrame([column.gather(first) for column in columns])
        for move in later:
            rows = (
                rows.filter(pl.lit(move)) if move.dtype == pl.Boolean else rows.select(pl.all().gather(move))
            )
        return rows

    def of(self, series: pl.Series) -> pl.Series:
        return collected(self.applied(series.to_frame("values")), len(series)).to_series()

    def take(self, values: Array | pl.Series) -> Array:
        return to_array(self.of(to_series(values)))

    @cached_property
    def height(self) -> int:
        last = self.moves[-1]
        return int(last.sum()) if last.dtype == pl.Boolean else len(last)

    @property
    def positions(self) -> Array:
        return self._positions.to_numpy()

    @cached_property
    def _positions(self) -> pl.Series:
        first, *later = self.moves
        positions = first.arg_true() if first.dtype == pl.Boolean else first
        return Lineage(tuple(later)).of(positions).rechunk()


ALL_ROWS = Lineage()
