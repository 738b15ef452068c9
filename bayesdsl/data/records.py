"""JSON: a list of records, one record on each line, or an object of columns."""

import json
from itertools import chain
from typing import Any

from bayesdsl.data import memory
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError


def read(text: str, name: str, reading: Reading) -> Contents:
    found = _parsed(text, name)
    if _is_keyed_by_row(found):
        found = {field: [*cells.values()] for field, cells in found.items()}
    if isinstance(found, dict) and found and all(isinstance(column, list) for column in found.values()):
        if len(found) > 1 or not any(isinstance(cell, dict) for cell in chain(*found.values())):
            return memory.read_mapping(found, reading, name)
        (found,) = found.values()  # as in {"trials": [...]}
    if not (isinstance(found, list) and all(isinstance(record, dict) for record in found)):
        hint = 'save it as a list of records, as in [{"group": "a", "score": 1.5}, ...]'
        raise SpecError(f"{name} is JSON, but not a table", hint=hint)
    fields = dict.fromkeys(chain.from_iterable(found))
    return memory.read_mapping(
        {field: [record.get(field) for record in found] for field in fields}, reading, name
    )


def _is_keyed_by_row(found: Any) -> bool:
    """Whether each column maps the same row numbers to cells, as pandas' `to_json()` writes a frame."""
    if not (isinstance(found, dict) and all(isinstance(column, dict) for column in found.values())):
        return False
    rows = {tuple(column) for column in found.values()}
    return len(rows) == 1 and all(map(str.isdigit, *rows))


def _parsed(text: str, name: str) -> Any:
    text, line = text.replace("\r\n", "\n").replace("\r", "\n"), 0
    try:
        if not text.partition("\n")[0].rstrip().endswith("}") or text.lstrip().startswith("["):
            return json.loads(text)
        values = []
        for line, record in enumerate(text.split("\n")):  # noqa: B007
            values += [json.loads(record)] if record.strip() else []
        return values if len(values) > 1 else values[0]
    except json.JSONDecodeError as error:
        raise SpecError(f"line {line + error.lineno} of {name} is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise SpecError(f"{name} is JSON, but not a table") from None
