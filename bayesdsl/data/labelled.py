"""SPSS and Stata files, with their value labels."""

import re
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.numerals import Convention
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")
TRIAL = """import sys, pyreadstat
pyreadstat.read_sav(open(sys.argv[1], 'rb'), metadataonly=True, output_format='dict')"""
CRASHED = (-signal.SIGSEGV, -signal.SIGABRT, 0xC0000005)  # the last is Windows' access violation


def read(path: Path, spss: bool, needed: Callable[[str], bool], reading: Reading) -> Contents:
    def fetch(**options: Any) -> tuple[Any, Any]:
        # Left to its default, pyreadstat makes user-missing values and Stata's .a to .z missing.
        reader = pyreadstat.read_sav if spss else pyreadstat.read_dta
        try:
            with path.open("rb") as file:
                return reader(file, output_format="dict", **options)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            LookupError,
            OverflowError,
            TypeError,
        ) as error:
            kind = "an SPSS" if spss else "a Stata"
            raise SpecError(f"{path.name} cannot be read as {kind} file: {error}") from None

    if spss and _crashes_the_reader(path.absolute(), path.stat().st_mtime_ns):
        raise SpecError(f"{path.name} is damaged: the description of its variables cannot be read")
    _, metadata = fetch(metadataonly=True)
    if reading.encoding and not _in_unicode(path, metadata):  # older files state no code page, or a wrong one
        fetch = partial(fetch, encoding=reading.encoding)
        _, metadata = fetch(metadataonly=True)
    header: list[str] = metadata.column_names
    if not header or not all(header):
        raise SpecError(f"{path.name} is damaged: the names of its variables are lost")
    columns, _ = fetch(usecols=list(filter(needed, header)) or header[:1])

    def load(at: int) -> Stored:
        name = header[at]
        values = columns[name] if name in columns else fetch(usecols=[name])[0][name]
        stored = memory.stored(name, values)
        if labels := metadata.variable_value_labels.get(name):
            ordinal = metadata.variable_measure.get(name) == "ordinal"
            return replace(_with_labels(stored, labels), ordered=ordinal)
        return stored

    height = len(next(iter(columns.values())))
    return Contents(header, height, load, memory.numbered(path.name), convention=Convention(reading.decimal))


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


def _with_labels(stored: Stored, labels: dict[Any, str]) -> Stored:
    if isinstance(stored, Numbers):
        return Numbers(
            stored.values, {code: label for code, label in labels.items() if not isinstance(code, str)}
        )
    # Codes that are text, such as "f" for Female, keep the order of the codes too.
    order = sorted(range(len(stored.distinct)), key=lambda index: str(stored.distinct[index]))
    names = [labels.get(stored.distinct[index], stored.distinct[index]) for index in order]
    return Cells(np.argsort(order)[stored.codes], names, declared=True)
