"""Several faults of one kind in a table, raised as one."""

from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from bayesdsl.data.columns import CellError
from bayesdsl.errors import SpecError

Fault = TypeVar("Fault", CellError, SpecError)

MOST_LISTED = 10


def refuse(faults: Iterable[Fault]) -> None:
    """Raise the first fault, if there is one, with the next few as its `others`. Each hint is given once."""
    listed = list(islice(faults, MOST_LISTED + 1))
    if not listed:
        return
    if listed[MOST_LISTED:]:
        listed[MOST_LISTED - 1].cause += " (more such faults are not listed)"
    hints = set()
    for fault in listed:
        if fault.hint in hints:
            fault.hint = None
        hints.add(fault.hint)
    listed[0].others = listed[1:MOST_LISTED]
    raise listed[0]
