"""Recognising a column of subjects, and rows that a test would wrongly take as independent."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from bayesdsl.arrays import Bools, Ints
from bayesdsl.data.derived import Derived
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError

MOST_ROWS = 1_000_000  # beyond these, reading one more column costs as much as many a test
_SUBJECTS = ("subject", "subj", "sub", "participant", "pid", "ppt", "person", "patient", "respondent")
_SUBJECTS_IN_TURKISH = ("denek", "katilimci", "kişi", "hasta")
# A survey's ResponseId names people, but a bare `response` is an outcome, and `student` may be yes or no.
_ONLY_AS_IDS = ("response", "student", "child", "user", "worker", "prolificp", "animal", "mouse", "rat")
_ITEMS = ("item", "stimulus", "stim", "word", "sentence", "madde")


def names_subjects(header: str) -> bool:
    key = name_key(header).replace(".", "")
    stem = key.removesuffix("id").removesuffix("nr").removesuffix("no")
    if stem in _ONLY_AS_IDS:
        return key != stem
    return key in ("id", "pid") or stem in (*_SUBJECTS, *_SUBJECTS_IN_TURKISH)


def names_items(header: str) -> bool:
    return name_key(header).replace(".", "").removesuffix("id") in _ITEMS


def repeated(table: Table, unread: Collection[str], by: Sequence[str], kept: Bools | None) -> str | None:
    """The first of the `unread` columns that names subjects, of whom some have several rows in one group."""
    for header in filter(names_subjects, unread if len(table) <= MOST_ROWS else ()):
        with suppress(SpecError):  # the test does not need that column
            if _recur(table.factor(header).codes, table, by, kept):
                return header
    return None


def stacked(table: Table, by: Sequence[str], kept: Bools | None, weights: str | None) -> bool:
    """Whether `pivot_longer()` made several rows in one group out of one, which is mostly one subject's."""
    # Stacked counts, as of cases and of controls, are counts of different subjects.
    if not isinstance(table, Derived) or len(table) > MOST_ROWS or weights in table.made:
        return False
    origins = table.stacked_from
    return origins is not None and _recur(origins.astype(np.intp), table, by, kept)


def _recur(ids: Ints, table: Table, by: Sequence[str], kept: Bools | None) -> bool:
    rows = np.flatnonzero(ids >= 0 if kept is None else kept & (ids >= 0))
    cells = ids[rows]
    for factor in map(table.factor, by):
        cells = np.unique(cells * len(factor.levels) + factor.codes[rows], return_inverse=True)[1]
    return bool(np.bincount(cells).max(initial=0) > 1)
