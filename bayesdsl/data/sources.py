"""The one way in: picks the reader for a file or an object in memory."""

import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from io import SEEK_END, BytesIO
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from bayesdsl.data import delimited, forks, grid, kinds, memory, records, workbook
from bayesdsl.data.columns import Stored
from bayesdsl.data.faults import refuse
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Contents, Reading, Table
from bayesdsl.errors import SpecError, nearest
from bayesdsl.text import CODE_PAGE, decode

BULK_BYTES = 500_000  # a smaller file is read row by row in less time than polars takes to import


def open_table(source: Any, wanted: Sequence[str], everything: bool, reading: Reading) -> Table:
    """Open a path, a dict of arrays, or a pandas or polars frame.

    `wanted` are names that may be columns: they pick out the header, and are the columns loaded up front
    unless `everything` is. Any other column is still loaded if it is asked for.
    """
    if reading.separator in ("tab", "\\t"):
        reading = replace(reading, separator="\t")
    _check_reading(reading)
    keys = frozenset(map(name_key, wanted))

    def needed(name: str) -> bool:
        return everything or name_key(name) in keys

    if isinstance(source, str | PathLike):
        path = Path(source)
        table = Table(path.name, _read_file(path, keys, needed, reading), path.absolute(), reading)
    else:
        _refuse_idle(memory.FRAME, reading, has_sheets=False, has_header=False)
        table = Table(memory.FRAME, _read_object(source, needed, reading), reading=reading)
    if not table.names:
        raise SpecError(f"{table.name} has no columns")
    if not len(table):
        raise SpecError(f"{table.name} has no rows of data")
    refuse(_repeated_names(table, lambda name: not keys or name_key(name) in keys))
    return table


def _repeated_names(table: Table, needed: Callable[[str], bool]) -> Iterator[SpecError]:
    for name in filter(needed, table.names):
        try:
            table.check_unique(name)
        except SpecError as fault:
            yield fault


def _check_reading(reading: Reading) -> None:
    if reading.decimal not in (None, ".", ","):
        raise SpecError('`decimal` must be "." or ","')
    separator = reading.separator
    if separator is not None and (len(separator) != 1 or separator.isalnum() or separator in '"\r\n'):
        raise SpecError('`separator` must be one character, such as ",", ";" or " ", or else "tab"')


def _refuse_idle(name: str, reading: Reading, has_sheets: bool, has_header: bool) -> None:
    if reading.sheet is not None and not has_sheets:
        raise SpecError(f"{name} is not a workbook, so it has no sheets", hint="remove `sheet`")
    if reading.skip and not has_header:
        cause = f"`skip` is for the rows under the header of a text or a sheet, and {name} is neither"
        raise SpecError(cause, hint="remove `skip`; `filter()` leaves out rows of any table")


def _read_object(source: Any, needed: Callable[[str], bool], reading: Reading) -> Contents:
    if isinstance(source, Mapping):
        return memory.read_mapping(source, reading, memory.FRAME, _stored)
    classes = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    if ("pandas", "DataFrame") in classes:
        return memory.read_pandas(source, reading)
    if classes & {("polars", "DataFrame"), ("polars", "LazyFrame")}:
        forks.require_polars("reading a polars frame")
        from bayesdsl.data import frames  # polars is slow to load

        return frames.read_frame(source, needed, reading)
    raise SpecError(
        f"data must be a path, a dict of columns, or a pandas or polars frame, not {type(source).__name__}",
        hint='name each column, as in {"x": values}',
    )


def _stored(name: str, column: Any) -> Stored:
    """A column of a dict, which may be a polars series."""
    if type(column).__module__.partition(".")[0] != "polars":
        return memory.stored(name, column)
    forks.require_polars("reading a polars series")
    from bayesdsl.data import frames  # polars is slow to load

    return frames.from_series(column.alias(name))


def _read_file(path: Path, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading) -> Contents:
    try:
        if not path.exists():
            raise _not_found(path)
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
            raise SpecError(f"{path} is {kind}, not a data file")
        if not status.st_size:
            raise SpecError(f"{path.name} is empty")
        return _read_by_kind(path, keys, needed, reading)
    except OSError as error:
        raise SpecError(f"{path} cannot be read: {error.strerror or error}") from None


def _read_by_kind(
    path: Path, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading
) -> Contents:
    """Each of the heavy libraries loads only for its own kind of file."""
    kind, unpacked = kinds.identify(path)
    _refuse_idle(
        path.name, reading, has_sheets=kind in ("workbook", "R"), has_header=kind in ("workbook", "text")
    )
    match kind:
        case "text":
            return _read_text(path, unpacked, keys, needed, reading)
        case "workbook":
            return workbook.read(path, keys, reading)
        case "JSON":
            return records.read(
                decode(unpacked or path.read_bytes(), reading.encoding).text, path.name, reading
            )
        case "R":
            from bayesdsl.data import r_frames

            return r_frames.read(unpacked or path.read_bytes(), path.name, keys, reading)
        case "Parquet" | "Feather":
            forks.require_polars(f"reading {path.name}")
            from bayesdsl.data import frames

            return frames.read_file(path, kind == "Parquet", needed, reading)
    from bayesdsl.data import labelled

    return labelled.read(path, kind, needed, reading)


def _read_text(
    path: Path, unpacked: bytes | None, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading
) -> Contents:
    found = None
    large = _is_long(path, unpacked) and forks.polars_works()
    if large:
        from bayesdsl.data import bulk  # polars is slow to load

        if not reading.encoding and (found := bulk.read(unpacked or path, path.name, keys, needed, reading)):
            return found
    raw = path.read_bytes() if unpacked is None else unpacked
    try:
        text, encoding = decode(raw, reading.encoding)
    except SpecError:
        raise delimited.not_text(path.name, reading) from None
    if large and ((recoded := text.encode()) != raw or reading.encoding):
        found = bulk.read(recoded, path.name, keys, needed, reading)
    contents = found or delimited.read(text, path.name, keys, reading)
    if encoding != CODE_PAGE or reading.encoding:
        return contents
    return replace(contents, layout=lambda: {**contents.layout(), "assumed encoding": "Windows-1254"})


def _is_long(path: Path, unpacked: bytes | None) -> bool:
    """A file that is merely wide is no quicker in bulk, since its sample would be the whole of it."""
    with path.open("rb") if unpacked is None else BytesIO(unpacked) as file:
        return any(islice(file, grid.SAMPLE_ROWS, None)) and file.seek(0, SEEK_END) >= BULK_BYTES


def _not_found(path: Path) -> SpecError:
    if any(part.lower() in ("http:", "https:", "ftp:", "s3:", "gs:", "hf:", "file:") for part in path.parts):
        return SpecError("data is read from local files only, not from a URL", hint="download the file first")
    try:
        match = nearest(path.name, sorted(entry.name for entry in path.parent.iterdir()))
    except (OSError, ValueError):
        match = None
    return SpecError(f"there is no file {path}", hint=f"did you mean `{match}`?" if match else None)
