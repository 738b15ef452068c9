"""Recognising a column of subjects, and rows that a test would wrongly take as independent."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from bayesdsl.arrays import Bools
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError

MOST_ROWS = 1_000_000  # beyond these, reading one more column costs as much as many a test
_SUBJECTS = ("subject", "subj", "sub", "participant", "pid", "ppt", "person", "patient", "respondent")
_SUBJECTS_IN_TURKISH = ("denek", "katilimci", "kişi", "hasta")


def names_subjects(header: str) -> bool:
    key = name_key(header).replace(".", "")
    stem = key.removesuffix("id").removesuffix("nr").removesuffix("no")
    if stem == "response":  # a survey's ResponseId names people, but a bare `response` is an outcome
        return key != stem
    return key in ("id", "pid") or stem in (*_SUBJECTS, *_SUBJECTS_IN_TURKISH)


def repeated(table: Table, unread: Collection[str], by: Sequence[str], kept: Bools | None) -> str | None:
    """The first of the `unread` columns that names subjects, of whom some have several rows in one group."""
    for header in filter(names_subjects, unread if len(table) <= MOST_ROWS else ()):
        with suppress(SpecError):  # the test does not need that column
            ids = table.factor(header).codes
            rows = np.flatnonzero(ids >= 0 if kept is None else kept & (ids >= 0))
            cells = ids[rows]
            for factor in map(table.factor, by):
                cells = np.unique(cells * len(factor.levels) + factor.codes[rows], return_inverse=True)[1]
            if np.bincount(cells).max(initial=0) > 1:
                return header
    return None
