"""Columns that polars holds. Text becomes codes inside the query that reads it, and numbers stay put."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from bayesdsl.arrays import Array
from bayesdsl.data.columns import Cells, Numbers, gather
from bayesdsl.data.spelling import alphabetical

FEW_LABELS = 6  # comparing a column with each of so few is quicker than hashing it
SHORT_RUN, LONG_RUN = 4, 15  # rows, on average, for runs to beat hashing, and to beat comparing
SAMPLE = 1000  # rows
MANY_ROWS = 100_000  # fewer numbers are copied in less time than it takes to start a query


class _SeriesNumbers(Numbers):
    """They become an array only when a test asks for one, so data steps need no copy."""

    held: pl.Series

    @cached_property
    def values(self) -> Array:
        return to_array(self.held.cast(pl.Int64) if self.held.dtype.is_integer() else self.held)

    @property
    def ends(self) -> tuple[float, float]:
        return self._summary[0], self._summary[1]

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self._summary[2]))

    def without(self, codes: Collection[float]) -> Numbers:
        named = pl.any_horizontal(pl.first().cast(pl.Float64) == code for code in codes)
        return replace(self, held=computed(self.held, pl.when(~named).then(pl.first())))

    @cached_property
    def _summary(self) -> Array:
        """The least value, the greatest and the sum, in one pass."""
        value = pl.first()
        total = value.sum() if self.held.dtype.is_float() else 0
        summary = self.held.to_frame().lazy().select(low=value.min(), high=value.max(), total=total)
        return np.array(summary.collect().row(0), float)


def numbers_of(series: pl.Series) -> Numbers:
    numbers = _SeriesNumbers(series)
    return numbers if len(series) >= MANY_ROWS else Numbers(numbers.values)


@dataclass(frozen=True)
class Coding:
    """The quickest way to number the labels of a column. With neither field, each cell is hashed."""

    in_runs: bool = False  # as a subject's trials stand together; then each run is looked up once
    labels: Sequence[str] = ()  # all that it is expected to have, if they are few

    @classmethod
    def suited_to(cls, sample: Sequence[str | None]) -> "Coding":
        """Most of the sample must be neighbouring rows."""
        labels = [label for label in set(sample) if label]
        few = len(labels) <= FEW_LABELS and "".join(labels).isprintable()
        if (LONG_RUN if few else SHORT_RUN) * len(list(groupby(sample))) < len(sample):
            return cls(in_runs=True)
        return cls(labels=alphabetical(labels) if few else ())  # a factor's order, so that the codes can stay

    def codes(self, column: pl.Expr) -> pl.Expr:
        if self.in_runs:
            return column.ne_missing(column.shift())
        if not self.labels:  # the codes of polars' shared categories do not count from 0
            return column.cast(pl.Categorical(pl.Categories.random()))
        found = pl.lit(-1, pl.Int8)
        for code, label in enumerate(self.labels):
            found = pl.when(column == label).then(pl.lit(code, pl.Int8)).otherwise(found)
        return found


def read_columns(
    scan: pl.LazyFrame, positions: Sequence[int], codings: Mapping[int, Coding]
) -> tuple[int, dict[int, pl.Series | Cells]]:
    """The number of rows, and the columns. One that has other labels than were expected is left out."""
    texts = {at: pl.nth(at).alias(f"text {at}") for at in positions if at in codings}
    columns = {str(at): codings[at].codes(pl.nth(at)) if at in codings else pl.nth(at) for at in positions}
    shared = scan.select(*texts.values(), **columns)
    heads = {at: shared.filter(str(at)).select(f"text {at}") for at in texts if codings[at].in_runs}
    gaps = {at: shared.select(pl.col(f"text {at}").null_count()) for at in texts if codings[at].labels}
    frame, *others = pl.collect_all([shared.select(*columns), *heads.values(), *gaps.values()])
    found = dict(zip([*heads, *gaps], others, strict=True))
    stored: dict[int, pl.Series | Cells] = {}
    for at, series in zip(positions, frame, strict=True):
        if at in heads:
            stored[at] = _repeated(found[at].to_series(), series)
        elif at not in gaps:
            stored[at] = _sorted(series) if at in codings else series
        elif np.count_nonzero((codes := to_array(series)) < 0) == found[at].item():
            stored[at] = Cells(codes, codings[at].labels)
    return frame.height, stored


def text_cells(series: pl.Series) -> Cells:
    texts = series.cast(pl.String)
    if len(texts) <= SAMPLE:
        return gather([text or "" for text in texts.to_list()])
    sample = texts.head(SAMPLE).to_list() + texts.gather_every(len(texts) // 100).to_list()
    _, found = read_columns(texts.to_frame().lazy(), [0], {0: Coding.suited_to(sample)})
    return cells if isinstance(cells := found.get(0), Cells) else _hashed(texts)


def to_array(numbers: pl.Series) -> Array:
    """Numbers for NumPy, with NaN for null. NumPy joins the pieces of a series faster than polars does."""
    if numbers.n_chunks() == 1:
        return numbers.to_numpy()
    pieces = [piece.to_numpy() for piece in numbers.get_chunks()]
    return np.concatenate(pieces)


def to_series(values: Array | pl.Series) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    # polars has no extended precision, and takes bytes in this machine's order only.
    return pl.Series(values.astype(f"{values.dtype.kind}{min(values.itemsize, 8)}", copy=False))


def _repeated(labels: pl.Series, starts: pl.Series) -> Cells:
    """Each label fills the rows from its start to the next. Any before the first are empty."""
    runs = _hashed(labels)
    lengths = np.diff(starts.arg_true().to_numpy(), prepend=0, append=len(starts))
    return Cells(np.repeat(np.insert(runs.codes, 0, -1), lengths), runs.distinct)


def _hashed(texts: pl.Series) -> Cells:
    return _sorted(computed(texts, Coding().codes(pl.first())))


def _sorted(coded: pl.Series) -> Cells:
    """Categories are numbered as they arrive. Sorted, they mostly have the order of a factor's levels."""
    assert isinstance(coded.dtype, pl.Categorical)
    distinct = coded.dtype.categories.to_series()
    narrow = pl.Int8 if len(distinct) < 127 else pl.Int16 if len(distinct) < 32_767 else pl.Int32
    ranks = pl.lit((distinct.rank("ordinal") - 1).cast(narrow))
    codes = computed(coded, ranks.gather(pl.first().to_physical()).fill_null(-1))
    return Cells(to_array(codes), distinct.sort().to_list())


def computed(series: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`, which unlike a method of the series is shared among the cores."""
    return collected(series.to_frame().lazy().select(expression), len(series)).to_series()


def collected(plan: pl.LazyFrame, height: int) -> pl.DataFrame:
    """The result of a query over so many rows. The streaming engine is slower to start."""
    return plan.collect(engine="streaming" if height >= MANY_ROWS else "in-memory")
