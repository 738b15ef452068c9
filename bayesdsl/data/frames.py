"""polars frames, and Parquet and Feather files."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Stored
from bayesdsl.data.numerals import Convention
from bayesdsl.data.series import SAMPLE, Coding, computed, numbers_of, read_columns, text_cells, to_array
from bayesdsl.data.spelling import quoted
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
SAMPLED_FROM = 4_000_000  # bytes; in fewer, looking at the labels first saves no time
_LONG = (pl.UInt64, pl.Int128, pl.UInt128)


def read_frame(
    frame: pl.DataFrame | pl.LazyFrame, needed: Callable[[str], bool], reading: Reading
) -> Contents:
    if isinstance(frame, pl.DataFrame):  # a clone shares its cells, but not the caller's later changes
        return _contents(memory.FRAME, frame.columns, frame.height, frame.clone().to_series, reading)
    with _reading(memory.FRAME):
        return _scanned(frame, memory.FRAME, needed, reading, {})


def read_file(path: Path, is_parquet: bool, needed: Callable[[str], bool], reading: Reading) -> Contents:
    with _reading(path.name):
        scanner = pl.scan_parquet if is_parquet else pl.scan_ipc
        scan = scanner(path.absolute(), glob=False, hive_partitioning=False)
        types = scan.collect_schema()
        factors = {name for name, dtype in types.items() if dtype == pl.Categorical}
        codings = _codings(scan, needed) if path.stat().st_size >= SAMPLED_FROM else {}
        contents = _scanned(
            scan, path.name, lambda name: needed(name) and name not in factors, reading, codings
        )

    def load(at: int) -> Stored:
        if (name := types.names()[at]) not in factors:
            return contents.load(at)
        from bayesdsl.data import categories  # pyarrow is slow to load

        return categories.read(path, name, is_parquet) or contents.load(at)

    return replace(contents, load=load)


def from_series(series: pl.Series) -> Stored:
    dtype = series.dtype
    if dtype.is_float() or dtype.is_decimal() or dtype == pl.Null:
        return numbers_of(series if dtype == pl.Float32 else series.cast(pl.Float64))
    too_long = dtype in _LONG and series.cast(pl.Int64, strict=False).null_count() > series.null_count()
    if dtype.is_integer() and not too_long:
        numbers = numbers_of(series)
        if not (series.has_nulls() and any(abs(end) >= 2**53 for end in numbers.ends)):  # a gap makes floats
            return numbers
    if isinstance(dtype, pl.Enum):
        codes = to_array(computed(series, pl.first().to_physical().cast(pl.Int32).fill_null(-1)))
        return memory.in_use(codes, dtype.categories.to_list(), ordered=True)
    if dtype == pl.Boolean:
        return memory.in_use(
            to_array(computed(series, pl.first().cast(pl.Int8).fill_null(-1))), ["FALSE", "TRUE"]
        )
    if dtype.is_nested():
        raise SpecError(f"column {quoted(series.name)} holds lists or records, not numbers or labels")
    if dtype in (pl.Object, pl.Binary) or dtype.is_temporal():
        return memory.stored(series.name, series.to_list())
    return text_cells(series)


def _codings(scan: pl.LazyFrame, needed: Callable[[str], bool]) -> dict[int, Coding]:
    """For each column of text, from the two ends of a long file."""
    columns = enumerate(scan.collect_schema().items())
    texts = [at for at, (name, dtype) in columns if dtype == pl.String and needed(name)]
    if not texts:
        return {}
    ends = pl.concat(scan.select(pl.nth(texts)).slice(start, SAMPLE).collect() for start in (0, -SAMPLE))
    return {at: Coding.suited_to(sample.to_list()) for at, sample in zip(texts, ends, strict=True)}


def _scanned(
    scan: pl.LazyFrame,
    name: str,
    needed: Callable[[str], bool],
    reading: Reading,
    codings: Mapping[int, Coding],
) -> Contents:
    header = scan.collect_schema().names()
    wanted = [at for at, column in enumerate(header) if needed(column)]
    height, loaded = (
        read_columns(scan, wanted, codings) if wanted else (scan.select(pl.len()).collect().item(), {})
    )

    def fetch(at: int) -> pl.Series | Cells:
        return loaded[at] if at in loaded else scan.select(pl.nth(at)).collect().to_series()

    return _contents(name, header, height, fetch, reading)


def _contents(
    name: str, header: list[str], height: int, fetch: Callable[[int], pl.Series | Cells], reading: Reading
) -> Contents:
    def load(at: int) -> Stored:
        with _reading(name):
            column = fetch(at)
            return column if isinstance(column, Cells) else from_series(column)

    # pandas stores an index that has no name under this one.
    shown = ["" if column.startswith("__index_level_") else column for column in header]
    return Contents(shown, height, load, memory.numbered(name), convention=Convention(reading.decimal))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except POLARS_ERRORS as error:
        raise SpecError(f"{name} cannot be read: {str(error).partition(chr(10))[0]}") from None
