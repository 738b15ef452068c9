"""What kind of file this is. Its first bytes say so more surely than its name does."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias
from zipfile import BadZipFile, ZipFile

from bayesdsl.errors import SpecError

Kind: TypeAlias = Literal[
    "workbook", "SPSS", "Stata", "SAS", "SAS transport", "Parquet", "Feather", "R", "JSON", "text"
]

START_BYTES = 64
MOST_UNPACKED = 2_000_000_000  # bytes

_SIGNATURES: dict[Kind, bytes] = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "Parquet": rb"PAR1[\x00-\x1f]",
    "Feather": rb"ARROW1\0",
    "R": rb"RD[XA][23]\n|X\n\0\0\0",
    "JSON": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"]*(?:"\s*:|$)',
}
_PACKINGS: dict[bytes, Callable[[Path], IO[Any] | gzip.GzipFile]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_UNREAD = {
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"%PDF-": "a PDF document",
    rb"SQLite format 3": "an SQLite database",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x04\x05]\x95": "a Python pickle",
    rb"FEA1": "a Feather file of version 1",
    rb".{40}ASCII SPSS PORT FILE": "an SPSS portable file",
}
_ARCHIVES = {
    ".jasp": ("a JASP file", "in JASP, choose Export Data, and name the CSV file that it writes"),
    ".omv": ("a jamovi file", "in jamovi, choose Export, and name the CSV or SPSS file that it writes"),
    ".docx": ("a Word document", "copy the table to a spreadsheet, and save that"),
    ".numbers": ("an Apple Numbers file", "export it from Numbers as Excel or CSV"),
    ".spv": ("SPSS output", "name the .sav file that holds the data"),
}
_BINARY_SUFFIXES = {
    ".xlsx": "an Excel",
    ".ods": "an OpenDocument",
    ".sav": "an SPSS",
    ".parquet": "a Parquet",
    ".feather": "a Feather",
    ".sas7bdat": "a SAS",
    ".rds": "an R",
    ".rdata": "an R",
}
# Old Stata files, and some JSON, have no signature.
_UNSIGNED: dict[str, Kind] = {".dta": "Stata", ".json": "JSON", ".jsonl": "JSON", ".ndjson": "JSON"}
DATA_SUFFIXES = {*_BINARY_SUFFIXES, ".csv", ".tsv", ".xls", ".zsav", ".dta", ".xpt", ".rda", ".jsonl", ".gz"}


def identify(path: Path) -> tuple[Kind, bytes | None]:
    """The kind of file, and its bytes if they had to be decompressed. A kind that is not read is refused."""
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    unpacked = _unpacked(path, start)
    start = start if unpacked is None else unpacked[:START_BYTES]
    suffix = path.suffix.lower()
    kind = next((kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, start)), None)
    if unpacked is not None and (kind not in ("R", "JSON", None) or unpacked[257:262] == b"ustar"):
        raise SpecError(
            f"{path.name} is compressed, and holds no CSV, JSON or R file", hint="unpack it first"
        )
    if kind == "workbook":
        _refuse_archive(path)
    if kind is not None:
        return kind, unpacked
    for pattern, what in _UNREAD.items():
        if re.match(pattern, start, re.DOTALL):
            raise SpecError(f"{path.name} is {what}, which cannot be read", hint="save the table as CSV")
    if suffix in _BINARY_SUFFIXES:
        raise SpecError(f"{path.name} is damaged, or is not {_BINARY_SUFFIXES[suffix]} file")
    return _UNSIGNED.get(suffix, "text"), unpacked


def _unpacked(path: Path, start: bytes) -> bytes | None:
    opener = next((opener for pattern, opener in _PACKINGS.items() if re.match(pattern, start)), None)
    if opener is None:
        return None
    pieces, size = [], 0
    try:
        with opener(path) as file:
            while size <= MOST_UNPACKED and (piece := file.read(1 << 24)):
                pieces.append(piece)
                size += len(piece)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise SpecError(f"{path.name} is damaged: it cannot be decompressed") from None
    if size > MOST_UNPACKED:
        raise SpecError(f"{path.name} holds more than {MOST_UNPACKED:,} bytes", hint="unpack it first")
    return b"".join(pieces)


def _refuse_archive(path: Path) -> None:
    """Workbooks are ZIP archives, and so are the files of many other programs."""
    try:
        with ZipFile(path) as archive:
            names = archive.namelist()
    except (BadZipFile, ValueError, NotImplementedError):
        return  # an .xls, or a damaged workbook, as its reader will say
    if not any(name == "content.xml" or name.startswith("xl/") for name in names):
        other = "a ZIP archive", "unpack it, and name the data file inside"
        what, hint = _ARCHIVES.get(path.suffix.lower(), other)
        raise SpecError(f"{path.name} is {what}, which cannot be read", hint=hint)
