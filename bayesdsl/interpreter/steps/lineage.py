"""Which rows of a column are left after some steps. They are picked inside the query that reads them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from bayesdsl.arrays import Array
from bayesdsl.data.series import to_array, to_series

MOST_MOVES = 4  # more are merged into one, since every query makes them again


@dataclass(frozen=True, eq=False)
class Lineage:
    """Each move is a condition, true for the rows that stay, or a list of the positions to take."""

    moves: tuple[pl.Series, ...] = ()

    def then(self, move: pl.Series) -> "Lineage":
        earlier = self.moves if len(self.moves) < MOST_MOVES else (self._positions,)
        return Lineage((*earlier, move))

    def applied(self, series: pl.Series) -> pl.Expr:
        column = pl.lit(series)
        for move in self.moves:
            column = column.filter(pl.lit(move)) if move.dtype == pl.Boolean else column.gather(pl.lit(move))
        return column

    def take(self, values: Array | pl.Series) -> Array:
        return to_array(pl.select(self.applied(to_series(values))).to_series())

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
        return pl.select(Lineage(tuple(later)).applied(positions)).to_series().rechunk()


ALL_ROWS = Lineage()
