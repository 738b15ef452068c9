"""The factors in Parquet and Feather files, whose order polars does not keep."""

from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from bayesdsl.data import memory
from bayesdsl.data.columns import Cells
from bayesdsl.errors import SpecError


def read(path: Path, name: str, is_parquet: bool) -> Cells | None:
    """A column with its levels in the order saved. None if it is polars' own Categorical, which has none."""
    try:
        with path.open("rb") as file:
            table = (
                parquet.ParquetFile(file).read([name]) if is_parquet else pa.ipc.open_file(file).read_all()
            )
            field = table.field(name)
            from_polars = any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or {})
            if from_polars or not pa.types.is_dictionary(field.type):
                return None
            column = table.select([name]).unify_dictionaries()[name].combine_chunks()
    except (pa.ArrowException, OSError) as error:
        raise SpecError(f"{path.name} cannot be read: {error}") from None
    assert isinstance(column, pa.DictionaryArray)
    levels = [memory.to_cell(name, level) for level in column.dictionary.to_pylist()]
    return memory.in_use(column.indices.cast(pa.int32()).fill_null(-1).to_numpy(), levels, field.type.ordered)
