"""SPSS and Stata files, with their value labels."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.isolation import isolated
from bayesdsl.data.numerals import Convention
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")


def read(path: Path, spss: bool, needed: Callable[[str], bool], reading: Reading) -> Contents:
    kind = "an SPSS" if spss else "a Stata"
    failure = SpecError(
        f"{path.name} cannot be read as {kind} file: it is damaged, or of another kind",
        hint="save it again from the program that made it, or export it as CSV",
    )
    fetch = partial(_read_columns, path.absolute(), spss, reading.encoding)
    header, height, loaded = isolated(partial(fetch, needed), failure)
    whole = cache(lambda: isolated(partial(fetch, None), failure)[2])

    def load(at: int) -> Stored:
        return (loaded if header[at] in loaded else whole())[header[at]]

    return Contents(header, height, load, memory.numbered(path.name), convention=Convention(reading.decimal))


def _read_columns(
    path: Path, spss: bool, encoding: str | None, needed: Callable[[str], bool] | None
) -> tuple[list[str], int, dict[str, Stored]]:
    """All the names, the number of rows, and the columns that are needed."""
    import pyreadstat

    def fetch(**options: Any) -> tuple[Any, Any]:
        # Left to its default, pyreadstat makes user-missing values and Stata's .a to .z missing.
        reader = pyreadstat.read_sav if spss else pyreadstat.read_dta
        with path.open("rb") as file:
            return reader(file, output_format="dict", **options)

    _, metadata = fetch(metadataonly=True)
    with path.open("rb") as file:
        in_unicode = metadata.file_encoding == "UTF-8" or UNICODE_STATA.match(file.read(40))
    if encoding and not in_unicode:  # older files state no code page, or a wrong one
        fetch = partial(fetch, encoding=encoding)
        _, metadata = fetch(metadataonly=True)
    header: list[str] = metadata.column_names
    if not header or not all(header):
        raise SpecError(f"{path.name} is damaged: the names of its variables are lost")
    columns, _ = fetch(usecols=list(filter(needed, header)) or header[:1])
    labels = metadata.variable_value_labels
    stored = {name: _with_labels(memory.stored(name, columns[name]), labels.get(name)) for name in columns}
    return header, len(next(iter(columns.values()))), stored


def _with_labels(stored: Stored, labels: dict[Any, str] | None) -> Stored:
    if not labels:
        return stored
    if isinstance(stored, Numbers):
        return Numbers(
            stored.values, {code: label for code, label in labels.items() if not isinstance(code, str)}
        )
    # Codes that are text, such as "f" for Female, keep the order of the codes too.
    order = sorted(range(len(stored.distinct)), key=lambda index: str(stored.distinct[index]))
    names = [labels.get(stored.distinct[index], stored.distinct[index]) for index in order]
    return Cells(np.argsort(order)[stored.codes], names, declared=True)
