"""polars frames, and Parquet and Feather files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from bayesdsl.arrays import Array
from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.numerals import Convention
from bayesdsl.data.spelling import alphabetical, quoted
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
FEW_LABELS = 6  # comparing a column with each of so few is quicker than hashing it
SAMPLE = 1000  # rows
SAMPLED_FROM = 4_000_000  # bytes; in fewer, looking for the labels first saves no time


def read_frame(
    frame: pl.DataFrame | pl.LazyFrame, needed: Callable[[str], bool], reading: Reading
) -> Contents:
    with _reading(memory.FRAME):
        large = isinstance(frame, pl.DataFrame) and frame.estimated_size() >= SAMPLED_FROM
        few = _sampled_labels(frame.lazy(), needed) if large else {}
        return _contents(frame.lazy(), memory.FRAME, needed, reading, few)


def read_file(path: Path, is_parquet: bool, needed: Callable[[str], bool], reading: Reading) -> Contents:
    with _reading(path.name):
        scanner = pl.scan_parquet if is_parquet else pl.scan_ipc
        scan = scanner(path.absolute(), glob=False, hive_partitioning=False)
        types = scan.collect_schema()
        factors = {name for name, dtype in types.items() if dtype == pl.Categorical}
        few = _sampled_labels(scan, needed) if path.stat().st_size >= SAMPLED_FROM else {}
        contents = _contents(scan, path.name, lambda name: needed(name) and name not in factors, reading, few)

    def load(at: int) -> Stored:
        if (name := types.names()[at]) not in factors:
            return contents.load(at)
        from bayesdsl.data import categories  # pyarrow is slow to load

        return categories.read(path, name, is_parquet) or contents.load(at)

    return replace(contents, load=load)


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
        return memory.in_use(codes, dtype.categories.to_list(), ordered=True)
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
    texts = series.cast(pl.String)
    if len(texts) > SAMPLE and len(texts.head(SAMPLE).rle()) < SAMPLE // 10:
        # A subject's trials stand together, so each run of one id is looked up once.
        lengths, labels = texts.rle().struct.unnest()
        runs = categorical_cells(labels.cast(fresh_categorical()))
        return Cells(np.repeat(runs.codes, lengths.to_numpy()), runs.distinct)
    return categorical_cells(texts.cast(fresh_categorical()))


def categorical_cells(coded: pl.Series) -> Cells:
    """The cells of a series of the type `fresh_categorical`."""
    assert isinstance(coded.dtype, pl.Categorical)
    distinct = coded.dtype.categories.to_series().to_list()
    narrow = pl.Int8 if len(distinct) < 127 else pl.Int16 if len(distinct) < 32_767 else pl.Int32
    return Cells(to_array(coded.to_physical().cast(narrow).fill_null(-1)), distinct)


def few_labels(sample: Sequence[str | None]) -> list[str] | None:
    """A sample's labels if they are few, in the order of a factor's levels, so that their codes can stay."""
    labels = [label for label in set(sample) if label]
    return alphabetical(labels) if 0 < len(labels) <= FEW_LABELS and "".join(labels).isprintable() else None


def position(column: pl.Expr, labels: Sequence[str]) -> pl.Expr:
    """Each cell's index in `labels`: -1 if it is null, and -2 if it is not among them."""
    # A null fails every comparison, and `is_null` would cost more than all of them.
    found = pl.when(column != labels[0]).then(pl.lit(-2, pl.Int8)).otherwise(pl.lit(-1, pl.Int8))
    for code, label in enumerate(labels):
        found = pl.when(column == label).then(pl.lit(code, pl.Int8)).otherwise(found)
    return found


def listed_cells(positions: pl.Series, labels: Sequence[str]) -> Cells | None:
    """The cells that `position` coded, or None if the column has others too."""
    codes = to_array(positions)
    return Cells(codes, labels) if codes.min() >= -1 else None


def _sampled_labels(scan: pl.LazyFrame, needed: Callable[[str], bool]) -> dict[int, list[str]]:
    """The labels at the two ends of a long file, for each text column that shows few."""
    columns = enumerate(scan.collect_schema().items())
    texts = [at for at, (name, dtype) in columns if dtype == pl.String and needed(name)]
    if not texts:
        return {}
    ends = pl.concat(scan.select(pl.nth(texts)).slice(start, SAMPLE).collect() for start in (0, -SAMPLE))
    # In a sorted column, the two ends show only the first label and the last.
    mixed = {at: sample for at, sample in zip(texts, ends, strict=True) if len(sample.rle()) > 2 * FEW_LABELS}
    return {at: few for at, sample in mixed.items() if (few := few_labels(sample.to_list()))}


def _contents(
    scan: pl.LazyFrame, name: str, needed: Callable[[str], bool], reading: Reading, few: dict[int, list[str]]
) -> Contents:
    header = scan.collect_schema().names()
    wanted = [at for at, column in enumerate(header) if needed(column)]
    columns = {str(at): position(pl.nth(at), few[at]) if at in few else pl.nth(at) for at in wanted}
    frame = scan.select(**columns).collect()
    loaded = dict(zip(wanted, frame, strict=True))
    height = frame.height if wanted else scan.select(pl.len()).collect().item()

    def load(at: int) -> Stored:
        with _reading(name):
            if at in few and (cells := listed_cells(loaded[at], few[at])):
                return cells
            fetched = at in loaded and at not in few
            return from_series(loaded[at] if fetched else scan.select(pl.nth(at)).collect().to_series())

    # pandas stores an index that has no name under this one.
    shown = ["" if column.startswith("__index_level_") else column for column in header]
    return Contents(shown, height, load, memory.numbered(name), convention=Convention(reading.decimal))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except POLARS_ERRORS as error:
        raise SpecError(f"{name} cannot be read: {str(error).partition(chr(10))[0]}") from None
