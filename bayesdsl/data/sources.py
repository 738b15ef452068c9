"""The one way in: picks the reader for a file or an object in memory."""

import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from bayesdsl.data import memory
from bayesdsl.data.faults import refuse
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Contents, Reading, Table
from bayesdsl.errors import SpecError, nearest

# A file's first bytes say what it is more surely than its name does.
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SPSS = (b"$FL2", b"$FL3")
STATA = b"<stata_dta>"
PARQUET = b"PAR1"
BULK_BYTES = 500_000  # a smaller file is read row by row in less time than polars takes to import
BINARY_SUFFIXES = {".xlsx": "an Excel", ".ods": "an OpenDocument", ".sav": "an SPSS", ".parquet": "a Parquet"}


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
        table = Table(path.name, _read_file(path, keys, needed, reading), path.absolute(), reading.missing)
    else:
        _refuse_sheet(memory.FRAME, reading)
        table = Table(memory.FRAME, _read_object(source, needed, reading), missing=reading.missing)
    if not table.names:
        raise SpecError(f"{table.name} has no columns")
    if not len(table):
        raise SpecError(f"{table.name} has no rows of data")
    refuse(_repeated_names(table, needed))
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


def _refuse_sheet(name: str, reading: Reading) -> None:
    if reading.sheet is not None:
        raise SpecError(f"{name} is not a workbook, so it has no sheets", hint="remove `sheet`")


def _read_object(source: Any, needed: Callable[[str], bool], reading: Reading) -> Contents:
    if isinstance(source, Mapping):
        return memory.read_mapping(source, reading)
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    if ("pandas", "DataFrame") in kinds:
        return memory.read_pandas(source, reading)
    if kinds & {("polars", "DataFrame"), ("polars", "LazyFrame")}:
        from bayesdsl.data import frames

        return frames.read_frame(source, needed, reading)
    raise SpecError(
        f"data must be a path, a dict of columns, or a pandas or polars frame, not {type(source).__name__}",
        hint='name each column, as in {"x": values}',
    )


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
        return _read_by_kind(path, status.st_size, keys, needed, reading)
    except OSError as error:
        raise SpecError(f"{path} cannot be read: {error.strerror or error}") from None


def _read_by_kind(
    path: Path, size: int, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading
) -> Contents:
    with path.open("rb") as file:
        start = file.read(len(STATA))
    suffix = path.suffix.lower()
    if start.startswith(WORKBOOK):
        from bayesdsl.data import workbook

        return workbook.read(path, keys, reading)
    _refuse_sheet(path.name, reading)
    if start.startswith(SPSS) or start == STATA or suffix == ".dta":  # old Stata files have no signature
        from bayesdsl.data import labelled

        return labelled.read(path, start.startswith(SPSS), needed, reading)
    if start.startswith(PARQUET) and suffix not in (".csv", ".tsv", ".txt"):
        from bayesdsl.data import frames

        return frames.read_parquet(path, needed, reading)
    if suffix in BINARY_SUFFIXES:
        raise SpecError(f"{path.name} is damaged, or is not {BINARY_SUFFIXES[suffix]} file")
    return _read_text(path, size >= BULK_BYTES, keys, needed, reading)


def _read_text(
    path: Path, large: bool, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading
) -> Contents:
    from bayesdsl.data import delimited

    found = None
    if large:
        from bayesdsl.data import bulk

        if not reading.encoding and (found := bulk.read(path, path.name, keys, needed, reading)):
            return found
    from bayesdsl.text import CODE_PAGE, decode

    raw = path.read_bytes()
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


def _not_found(path: Path) -> SpecError:
    if any(part.lower() in ("http:", "https:", "ftp:", "s3:", "gs:", "hf:", "file:") for part in path.parts):
        return SpecError("data is read from local files only, not from a URL", hint="download the file first")
    try:
        match = nearest(path.name, sorted(entry.name for entry in path.parent.iterdir()))
    except (OSError, ValueError):
        match = None
    return SpecError(f"there is no file {path}", hint=f"did you mean `{match}`?" if match else None)
