"""SPSS and Stata files, with their value labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from bayesdsl.data import memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.numerals import Convention
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError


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
        ) as error:
            kind = "an SPSS" if spss else "a Stata"
            raise SpecError(f"{path.name} cannot be read as {kind} file: {error}") from None

    _, metadata = fetch(metadataonly=True)
    header: list[str] = metadata.column_names
    if not header or not all(header):
        raise SpecError(f"{path.name} is damaged: the names of its variables are lost")
    columns, _ = fetch(usecols=list(filter(needed, header)) or header[:1])

    def load(at: int) -> Stored:
        name = header[at]
        values = columns[name] if name in columns else fetch(usecols=[name])[0][name]
        return _with_labels(memory.stored(name, values), metadata.variable_value_labels.get(name))

    height = len(next(iter(columns.values())))
    return Contents(header, height, load, memory.numbered(path.name), convention=Convention(reading.decimal))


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
