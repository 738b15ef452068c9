"""Data frames that R saved, in .rds and .RData files. Nothing in them is run."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import rdata
from rdata.parser import RObject, RObjectType

from bayesdsl.arrays import Array
from bayesdsl.data import grid, memory
from bayesdsl.data.columns import Numbers, Stored
from bayesdsl.data.labelled import with_labels
from bayesdsl.data.numerals import Convention
from bayesdsl.data.spelling import quoted
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError, listing, suggestion


@dataclass(frozen=True)
class _Frame:
    columns: Mapping[str, Any]
    height: int
    row_names: Array | None


def read(raw: bytes, name: str, keys: frozenset[str], reading: Reading) -> Contents:
    saved = _parsed(raw, name, reading)
    objects = saved if isinstance(saved, dict) else {"": saved}
    frames = {str(key): value for key, value in objects.items() if isinstance(value, _Frame)}
    chosen = _choose(frames, name, keys, reading.sheet)
    frame = frames[chosen]
    header, columns = [*map(str, frame.columns)], [*frame.columns.values()]

    def load(at: int) -> Stored:
        column = columns[at]
        if isinstance(column, Stored):
            return column
        column = np.asanyarray(column if hasattr(column, "shape") else None)
        if column.shape not in ((frame.height,), (frame.height, 1)):  # scale() makes a matrix
            raise SpecError(f"column {quoted(header[at])} holds a list or a matrix, not numbers or labels")
        return memory.stored(header[at], column.ravel())

    layout = {"frame": chosen} if chosen else {}
    place, convention = memory.numbered(name), Convention(reading.decimal)
    return Contents(
        header, frame.height, load, place, lambda: layout, convention, row_labels=lambda: frame.row_names
    )


def _choose(frames: Mapping[str, _Frame], name: str, keys: frozenset[str], asked: str | int | None) -> str:
    if not frames:
        raise SpecError(f"{name} holds no data frame", hint="save one with `saveRDS(as.data.frame(x), file)`")
    if asked is not None:
        if asked not in frames:
            raise SpecError(f"{name} has no data frame `{asked}`", hint=suggestion(str(asked), list(frames)))
        return str(asked)
    scores = {key: grid.matches([*map(str, frame.columns)], keys) for key, frame in frames.items()}
    best = [key for key, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        cause = f"{name} holds several data frames that could be meant: {listing(map(quoted, best))}"
        raise SpecError(cause, hint=f'name one, as in `sheet = "{best[0]}"`')
    return best[0]


def _parsed(raw: bytes, name: str, reading: Reading) -> Any:
    classes: dict[str | bytes, Callable[[Any, Mapping[str, Any]], Any]] = {
        "data.frame": _frame,
        "factor": _factor,
        "haven_labelled": _labelled,
        "Date": lambda days, _: _moments(days, "D"),
        "POSIXct": lambda seconds, _: _moments(seconds, "s"),
        "integer64": lambda bits, _: np.ma.masked_equal(np.asarray(bits).view(np.int64), -(2**63)),
    }
    encoding = reading.encoding or "utf-8"
    try:
        with warnings.catch_warnings(action="ignore"):  # of each class that has no entry above
            saved = rdata.parser.parse_data(raw).object
            convert = partial(rdata.conversion.convert, constructor_dict=classes, default_encoding=encoding)
            if saved.info.type != RObjectType.LIST:
                return convert(saved)
            # Of a workspace only the data frames are converted, since its functions and models may fail to.
            return {
                convert(tag): convert(value)
                for tag, value in _tagged(saved)
                if "row.names" in (convert(attribute) for attribute, _ in _tagged(value.attributes))
            }
    except Exception:  # a damaged file fails wherever the parser happens to be
        hint = "in R, save the data frame alone, with `saveRDS()` or `write.csv()`"
        raise SpecError(f"{name} is damaged, or holds R objects that cannot be read", hint=hint) from None


def _tagged(pairlist: RObject | None) -> Iterator[tuple[Any, RObject]]:
    """The tag and the value of each element."""
    while pairlist and pairlist.info.type == RObjectType.LIST:
        yield pairlist.tag, pairlist.value[0]
        pairlist = pairlist.value[1]


def _frame(columns: Any, attributes: Mapping[str, Any]) -> _Frame:
    names = attributes["row.names"]
    compact = np.ma.is_masked(names)  # R stores 1, 2, ..., n as (NA, -n)
    if compact:
        return _Frame(dict(columns or {}), abs(int(names[1])), None)
    return _Frame(dict(columns or {}), len(names), np.asarray(names).astype(str).astype(object))


def _factor(codes: Any, attributes: Mapping[str, Any]) -> Stored:
    levels = [memory.to_cell("", level) for level in attributes["levels"]]
    # NA is masked, or else NaN in a factor whose elements have names.
    return memory.in_use(np.nan_to_num(np.ma.filled(codes, 0)) - 1, levels, "ordered" in attributes["class"])


def _labelled(values: Any, attributes: Mapping[str, Any]) -> Stored:
    """A variable that the package haven brought from SPSS or Stata."""
    stored = memory.stored("", values)
    if isinstance(stored, Numbers):
        low, high = attributes.get("na_range", (np.inf, np.inf))
        gaps = np.isin(stored.values, attributes.get("na_values", [])) | (
            (low <= stored.values) & (stored.values <= high)
        )
        stored = Numbers(np.where(gaps, np.nan, stored.values))
    labels: Any = attributes.get("labels")
    if not hasattr(labels, "coords"):
        return stored
    return with_labels(
        stored, dict(zip(labels.values.tolist(), map(str, labels[labels.dims[0]].values), strict=True))
    )


def _moments(counts: Any, unit: str) -> Stored:
    """Dates and times, which R counts from 1970."""
    return memory.stored("", np.ma.filled(counts.astype(float), np.nan).astype(f"datetime64[{unit}]"))
