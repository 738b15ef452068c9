"""What each kind of analysis shows. `compose.py` puts the parts that all kinds share around it."""

from collections.abc import Iterable
from importlib import import_module
from typing import Protocol, cast

from bayesdsl.report.document import Block, Figure
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


class Section(Protocol):
    """The module named after an `Analysis.kind`. `words` holds the family's wording, then the kind's."""

    def answer(self, analysis: Analysis, words: Words) -> Iterable[Block]:
        """The paragraph to paste, then the main tables. The terminal prints only this, so it is cheap."""

    def details(self, analysis: Analysis, words: Words) -> Iterable[Block]:
        """Further tables and paragraphs, for documents."""

    def figures(self, analysis: Analysis, words: Words) -> Iterable[Figure]:
        """Called only for output that has figures."""


def section(kind: str) -> Section:
    home = f"bayesdsl.families.{kind.replace('models', 'formula')}.report"
    return cast(Section, import_module(f"{__name__}.{kind}" if kind == "comparison" else home))
