"""What each family shows. `compose.py` puts the parts that all families share around it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Generic, TypeVar

from bayesdsl.arrays import Columns, Ints
from bayesdsl.report.document import Block, Figure, Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

A = TypeVar("A", bound=Analysis)


def _by_name(position: int, analysis: Analysis, words: Words) -> Text:
    return hypothesis(analysis.hypotheses[position])


def _inputs(analysis: Analysis, rows: Ints) -> Columns:
    return {name: values[rows] for name, values in analysis.inputs.items()}


@dataclass(frozen=True)
class Section(Generic[A]):
    """The functions that present one family's results. Its module `report` names this `SECTION`."""

    # The paragraph to paste, then the main tables. The terminal prints only this, so it is cheap.
    answer: Callable[[A, Words], Iterable[Block]]
    details: Callable[[A, Words], Iterable[Block]]  # further tables and paragraphs, for documents
    figures: Callable[[A, Words], Iterable[Figure]]  # called only for output that has figures
    label: Callable[[int, A, Words], Text] = _by_name  # of the hypothesis at a position
    # What `Report.quote` offers beyond the shared quantities, given a row and the names asked about.
    quotes: Mapping[str, Callable[[A, int, Sequence[str], Words], Text]] = field(default_factory=dict)
    data: Callable[[A, Ints], Columns] = _inputs  # what some rows were computed from
    styles: Mapping[str, str] = field(default_factory=dict)  # formats of the columns of `Model.tables`


def section(analysis: Analysis) -> Section[Any]:
    found: Section[Any] = import_module(analysis.section).SECTION
    return found
