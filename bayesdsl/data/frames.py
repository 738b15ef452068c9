"""polars frames and Parquet files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from bayesdsl.arrays import Array
from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.numerals import Convention
from bayesdsl.data.spelling import quoted
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read_frame(
    frame: pl.DataFrame | pl.LazyFrame, needed: Callable[[str], bool], reading: Reading
) -> Contents:
    with _reading(memory.FRAME):
        return _contents(frame.lazy(), memory.FRAME, needed, reading)


def read_parquet(path: Path, needed: Callable[[str], bool], reading: Reading) -> Contents:
    with _reading(path.name):
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        return _contents(scan, path.name, needed, reading)


def from_series(series: pl.Series) -> Stored:
    dtype = series.dtype
    if dtype.is_float() or dtype.is_decimal() or dtype == pl.Null:
        return Numbers(to_array(series if dtype == pl.Float32 else series.cast(pl.Float64)))
    if (
        dtype.is_integer()
        and (small := series.cast(pl.Int64, strict=False)).null_count() == series.null_count()
    ):
        values = to_array(small)  # floats, if there are nulls
        if not (series.has_nulls() and (np.abs(values) >= 2**53).any()):
            return Numbers(values)
    if isinstance(dtype, pl.Enum):
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return memory.in_use(codes, dtype.categories.to_list())
    if dtype == pl.Boolean:
        return memory.in_use(series.cast(pl.Int8).fill_null(-1).to_numpy(), ["FALSE", "TRUE"])
    if dtype.is_nested():
        raise SpecError(f"column {quoted(series.name)} holds lists or records, not numbers or labels")
    if dtype in (pl.Object, pl.Binary) or dtype.is_temporal():
        return memory.stored(series.name, series.to_list())
    return text_cells(series)


def fresh_categorical() -> pl.Categorical:
    """A categorical type whose codes count from 0, which those of polars' shared one do not."""
    return pl.Categorical(pl.Categories.random())


def to_array(numbers: pl.Series) -> Array:
    """Numbers for NumPy, with NaN for null. NumPy joins the pieces of a series faster than polars does."""
    pieces = [piece.to_numpy() for piece in numbers.get_chunks()]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def text_cells(series: pl.Series) -> Cells:
    return categorical_cells(series.cast(pl.String).cast(fresh_categorical()))


def categorical_cells(coded: pl.Series) -> Cells:
    """The cells of a series of the type `fresh_categorical`."""
    assert isinstance(coded.dtype, pl.Categorical)
    distinct = coded.dtype.categories.to_series().to_list()
    narrow = pl.Int8 if len(distinct) < 127 else pl.Int32
    return Cells(to_array(coded.to_physical().cast(narrow).fill_null(-1)), distinct)


def _contents(scan: pl.LazyFrame, name: str, needed: Callable[[str], bool], reading: Reading) -> Contents:
    schema = scan.collect_schema()
    header = schema.names()

    def fetch(positions: list[int]) -> dict[int, pl.Series]:
        # Text is coded as it streams past, which is quicker than holding it first.
        columns = [
            pl.nth(at).cast(fresh_categorical()) if schema[header[at]] == pl.String else pl.nth(at)
            for at in positions
        ]
        return dict(zip(positions, scan.select(columns).collect(), strict=True))

    loaded = fetch([at for at, column in enumerate(header) if needed(column)])

    def load(at: int) -> Stored:
        with _reading(name):
            series = (loaded if at in loaded else fetch([at]))[at]
            return categorical_cells(series) if schema[header[at]] == pl.String else from_series(series)

    height = len(next(iter(loaded.values()))) if loaded else scan.select(pl.len()).collect().item()
    # pandas stores an index that has no name under this one.
    shown = ["" if column.startswith("__index_level_") else column for column in header]
    return Contents(shown, height, load, memory.numbered(name), convention=Convention(reading.decimal))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except POLARS_ERRORS as error:
        raise SpecError(f"{name} cannot be read: {str(error).partition(chr(10))[0]}") from None
