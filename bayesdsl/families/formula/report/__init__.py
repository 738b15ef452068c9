"""A comparison of linear models: the answer in words, then models, effects, estimates and figures."""

from collections.abc import Iterator

from bayesdsl.families.formula.report import sentences, tabulation
from bayesdsl.families.formula.report.naming import as_label
from bayesdsl.report.document import Block, Figure, Folded, Paragraph, joined
from bayesdsl.report.sections import Section
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_REST = ("post_hoc", "means", "coefficients", "descriptives")
_SHORT = 12  # lines
_LONG = 25  # lines, beyond which a table is folded


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    single = len(analysis) == 1
    yield Paragraph(joined((sentences.one if single else sentences.many)(analysis, words)), "answer")
    yield (tabulation.models if single else tabulation.results)(analysis, words)
    if "effects" in analysis.tables:
        yield tabulation.effects(analysis, words)
    yield from (tabulation.further(name, analysis, words) for name in _leading(analysis))


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    rest = [name for name in _REST if name in analysis.tables and name not in _leading(analysis)]
    tables = [tabulation.further(name, analysis, words) for name in rest]
    if len(analysis) == 1:
        yield from (Folded(table.caption, [table]) if len(table.rows) > _LONG else table for table in tables)
        yield tabulation.robustness(analysis, words)
    else:
        yield Folded(words("folded"), tables)


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.families.formula.report import drawings

    return (drawings.one if len(analysis) == 1 else drawings.many)(analysis, words)


def _leading(analysis: Analysis) -> list[str]:
    """The further tables that belong with the answer: short ones, and slopes only where there are some."""
    wanted = ("post_hoc", "means", "coefficients") if analysis.facts["numeric"] else ("post_hoc", "means")
    if len(analysis) > 1:
        return []
    return [
        name for name in wanted if name in analysis.tables and len(analysis.tables[name]["term"]) <= _SHORT
    ]


SECTION = Section(
    answer, details, figures, lambda at, analysis, words: as_label(analysis.hypotheses[at], analysis, words)
)
