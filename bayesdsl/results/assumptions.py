"""What the data say about an assumption of the model.

Every family follows one rule. An assumption that the spec does not state is checked, and where the data
reject it the result comes from the model without it. A stated one is kept whatever the data say.
"""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Array, Bools
from bayesdsl.results.records import Note

REJECTING_LOG_BF = float(np.log(3))  # a Bayes factor against an assumption rejects it above this


@dataclass(frozen=True)
class Assumption(Note):
    """A note on a check. Its wording is `assumption.<key>`, and `values` are the evidence that this quotes.

    The evidence is that of the first row that rejects the assumption, or else of the first row.
    """

    stated: bool = False
    rejected: tuple[int, ...] = ()  # the result rows whose data reject it
    shared: bool = False  # all the rows reject it on the same evidence, as tests of one sample do

    @classmethod
    def checked(cls, key: str, stated: bool, rejected: Bools, **evidence: Array) -> "Assumption":
        """Record a check from each row's verdict, and each row's value of each piece of `evidence`."""
        first = int(rejected.argmax())
        values = {name: column.item(first) for name, column in evidence.items()}
        rows = tuple(np.flatnonzero(rejected).tolist())
        shared = bool(rejected.all()) and all((column == column[first]).all() for column in evidence.values())
        return cls(key, values, stated and bool(rows), stated, rows, shared)
