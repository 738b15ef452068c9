"""A table of results as a pandas or polars frame."""

from importlib import import_module
from typing import Any

from bayesdsl.arrays import Columns
from bayesdsl.errors import SpecError


def as_pandas(table: Columns) -> Any:
    try:
        pandas = import_module("pandas")
    except ModuleNotFoundError:
        raise SpecError("pandas is not installed", hint="install it, or use `to_polars()`") from None
    return pandas.DataFrame(dict(table)).infer_objects()


def as_polars(table: Columns) -> Any:
    columns = {name: values.tolist() if values.dtype == object else values for name, values in table.items()}
    return import_module("polars").DataFrame(columns, strict=False, nan_to_null=True)
