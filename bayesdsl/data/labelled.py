"""SPSS, Stata and SAS files, with their value labels."""

import re
import signal
import struct
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from os import SEEK_CUR
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from bayesdsl.arrays import row_count
from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.kinds import Kind
from bayesdsl.data.numerals import Convention
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

READERS: dict[Kind, Callable[..., Any]] = {
    "SPSS": pyreadstat.read_sav,
    "Stata": pyreadstat.read_dta,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")
TRIAL = """import sys, pyreadstat
pyreadstat.read_sav(open(sys.argv[1], 'rb'), metadataonly=True, output_format='dict')"""
CRASHED = (-signal.SIGSEGV, -signal.SIGABRT, 0xC0000005)  # the last is Windows' access violation


def read(path: Path, kind: Kind, needed: Callable[[str], bool], reading: Reading) -> Contents:
    spss = kind == "SPSS"

    def fetch(**options: Any) -> Any:
        # Left to its default, pyreadstat makes user-missing values and Stata's .a to .z missing.
        try:
            with path.open("rb") as file:
                return READERS[kind](file, output_format="dict", **options)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            LookupError,
            OverflowError,
            TypeError,
        ) as error:
            raise SpecError(
                f"{path.name} cannot be read as {'an' if spss else 'a'} {kind} file: {error}"
            ) from None

    if spss and _crashes_the_reader(path.absolute(), path.stat().st_mtime_ns):
        raise SpecError(f"{path.name} is damaged: the description of its variables cannot be read")
    _, metadata = fetch(metadataonly=True)
    if reading.encoding and not _in_unicode(path, metadata):  # older files state no code page, or a wrong one
        fetch = partial(fetch, encoding=reading.encoding)
        _, metadata = fetch(metadataonly=True)
    header: list[str] = metadata.column_names
    if not header or not all(header):
        raise SpecError(f"{path.name} is damaged: the names of its variables are lost")
    value_labels = _catalogued_labels(path, metadata) if kind == "SAS" else metadata.variable_value_labels
    columns, _ = fetch(usecols=list(filter(needed, header)) or header[:1])

    def load(at: int) -> Stored:
        name = header[at]
        values = columns[name] if name in columns else fetch(usecols=[name])[0][name]
        stored = memory.stored(name, values)
        if isinstance(stored, Numbers) and metadata.readstat_variable_types[name] == "float":
            stored = Numbers(stored.values.astype(np.float32))  # which shows its 0.1 as 0.1
        if labels := value_labels.get(name):
            ordinal = metadata.variable_measure.get(name) == "ordinal"
            return replace(with_labels(stored, labels), ordered=ordinal)
        return stored

    height = row_count(columns)
    numeric = [name for name in header if metadata.readstat_variable_types[name] != "string"]
    weights = _weight_variable(path, numeric) if spss else None
    place = memory.numbered(path.name)
    return Contents(header, height, load, place, convention=Convention(reading.decimal), weights=weights)


def _catalogued_labels(path: Path, metadata: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps value labels in a catalogue beside the data."""
    for catalogue in filter(
        Path.is_file, (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    ):
        try:
            with catalogue.open("rb") as file:
                formats = pyreadstat.read_sas7bcat(file, output_format="dict")[1].value_labels
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
            raise SpecError(f"{catalogue.name} cannot be read as a SAS catalogue: {error}") from None
        return {name: formats.get(form, {}) for name, form in metadata.variable_to_label.items()}
    return {}


def _weight_variable(path: Path, numeric: list[str]) -> str | None:
    """The variable of SPSS's Weight Cases, which pyreadstat does not report.

    The file's header gives its place among the variable records, of which a long text takes several.
    """
    with path.open("rb") as file:
        header = file.read(176)
        order = "<" if header[64] else ">"
        (place,) = struct.unpack_from(f"{order}i", header, 76)
        numbers = 0
        for _ in range(place):
            record, width, labelled, missing = struct.unpack(f"{order}4i16x", file.read(32).ljust(32))
            if record != 2:
                raise SpecError(f"{path.name} is damaged: it is weighted by a variable that it does not have")
            (label,) = struct.unpack(f"{order}i", file.read(4)) if labelled else (0,)
            file.seek(4 * ((label + 3) // 4) + 8 * abs(missing), SEEK_CUR)
            numbers += width == 0
    return numeric[numbers - 1] if numbers else None


def _in_unicode(path: Path, metadata: Any) -> bool:
    with path.open("rb") as file:
        return metadata.file_encoding == "UTF-8" or bool(UNICODE_STATA.match(file.read(40)))


@lru_cache
def _crashes_the_reader(path: Path, modified: int) -> bool:
    """A damaged SPSS dictionary can crash pyreadstat, so another process tries it, once for each saving.

    Only a crash counts: where no second Python starts, as in an embedding program, the file is read untried.
    """
    if Path(sys.executable or "").name.lower().startswith("python"):
        with suppress(OSError):
            trial = subprocess.run([sys.executable, "-P", "-c", TRIAL, path], capture_output=True)
            return trial.returncode in CRASHED
    return False


def with_labels(stored: Stored, labels: dict[Any, str]) -> Stored:
    if isinstance(stored, Numbers):
        return Numbers(
            stored.values, {code: label for code, label in labels.items() if not isinstance(code, str)}
        )
    # Codes that are text, such as "f" for Female, keep the order of the codes too.
    order = sorted(range(len(stored.distinct)), key=lambda index: str(stored.distinct[index]))
    names = [labels.get(stored.distinct[index], stored.distinct[index]) for index in order]
    return Cells(np.argsort(order)[stored.codes], names, declared=True)
