"""A table as a Parquet, Feather or SPSS file, which unlike CSV keep the order of a factor's levels."""

import math
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyarrow as pa
import pyreadstat
from pyarrow import feather, parquet

from bayesdsl.arrays import Array, Columns
from bayesdsl.data.numerals import TRUTH, rough_value
from bayesdsl.errors import SpecError

LONGEST_LABEL = 120  # bytes, in SPSS

Factors = Mapping[str, tuple[Sequence[str], bool]]
"""The levels of each, and whether they are ordered."""


def encoded(cells: Columns, factors: Factors, suffix: str) -> bytes:
    """A gap is NaN among numbers, and "" among text."""
    columns = {
        name: _series(values, factors[name][0] if name in factors else ()) for name, values in cells.items()
    }
    if suffix == ".sav":
        return _for_spss(columns, factors)
    arrays = {name: series.to_arrow(compat_level=pl.CompatLevel.oldest()) for name, series in columns.items()}
    for name, (levels, ordered) in factors.items():
        arrays[name] = pa.DictionaryArray.from_arrays(arrays[name], pa.array(levels), ordered=ordered)
    sink = BytesIO()
    (parquet.write_table if suffix == ".parquet" else feather.write_feather)(pa.table(arrays), sink)
    return sink.getvalue()


def _series(values: Array, levels: Sequence[str]) -> pl.Series:
    """A factor gives its codes, from 0."""
    if values.dtype != object:
        return pl.Series(values, nan_to_null=True)
    texts = pl.Series(values.tolist(), dtype=pl.String).replace("", None)
    return texts.cast(pl.Enum(levels)).to_physical().cast(pl.Int32) if levels else texts


def _for_spss(columns: dict[str, pl.Series], factors: Factors) -> bytes:
    labels: dict[str, dict[int | float, str]] = {}
    for name, (levels, _) in factors.items():
        if max(len(level.encode()) for level in levels) > LONGEST_LABEL:  # free text
            columns[name] = pl.Series(levels).gather(columns[name])
            continue
        # Where numbers are needed the codes are taken, so a dose of 0.5 must not get the code 1.
        codes = [TRUTH.get(level, rough_value(level, ".")) for level in levels]
        if len(set(filter(math.isfinite, codes))) < len(levels):
            codes = [float(at + 1) for at in range(len(levels))]
        columns[name] = pl.Series(codes).gather(columns[name])
        labels[name] = dict(zip(codes, levels, strict=True))
    measures = {name: "ordinal" if ordered else "nominal" for name, (_, ordered) in factors.items()}
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.sav")
        try:
            pyreadstat.write_sav(
                pl.DataFrame(columns), file, variable_value_labels=labels, variable_measure=measures
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise SpecError(f"SPSS cannot hold this table: {error}", hint="save it as .csv") from None
        return file.read_bytes()
