"""A comparison of models: the answer in words, then effects, models, estimates and figures."""

from collections.abc import Iterator

from bayesdsl.families.formula.report import drawings, sentences, tabulation
from bayesdsl.families.formula.report.estimate_tables import Estimates
from bayesdsl.families.formula.report.estimation import leading_interaction
from bayesdsl.families.formula.report.naming import Models, as_label
from bayesdsl.report.document import Block, Folded, Paragraph, Table, joined
from bayesdsl.report.sections import Section
from bayesdsl.report.wording import Words

_SHORT = 12  # lines of a table that may stand with the answer
_LONG = 25  # lines, beyond which a table is folded


def _answer(analysis: Models, words: Words) -> Iterator[Block]:
    model, single = analysis.model, len(analysis) == 1
    yield Paragraph(joined((sentences.one if single else sentences.many)(analysis, words)), "answer")
    effects = list(tabulation.effects(model.effects, analysis, words)) if model.effects else []
    yield from effects[:1] if single else ()
    yield (tabulation.models if single else tabulation.results)(analysis, words)
    yield from effects[single:]
    yield from (table for table in _leading(analysis, words) if len(table.rows) <= _SHORT)


def _details(analysis: Models, words: Words) -> Iterator[Block]:
    model, estimates, single = analysis.model, Estimates(analysis, words), len(analysis) == 1
    tables = [table for table in _leading(analysis, words) if len(table.rows) > _SHORT]
    if model.estimable:
        if single and not model.effects and (sizes := model.fit().effect_sizes):
            tables.append(tabulation.effect_sizes(sizes, analysis, words))
        if not (single and leading_interaction(analysis)):
            tables += estimates.simple_effects()
        tables += estimates.differences()
        if not (single and _pairs_are_tested(analysis)):
            tables += estimates.post_hoc()
        if not single:
            tables += estimates.means()
        if not (single and model.formulas.numeric):
            tables += estimates.coefficients()
        tables += [*estimates.of_the_family(), *estimates.averaged()]
    tables += estimates.descriptives()
    if single:
        yield from (Folded(table.caption, [table]) if len(table.rows) > _LONG else table for table in tables)
        yield from tabulation.robustness(analysis, words)
    else:
        yield Folded(words("folded"), tables)


def _leading(analysis: Models, words: Words) -> Iterator[Table]:
    """The estimates that belong with the answer, if they are short: slopes only where there are some."""
    if len(analysis) == 1 and analysis.model.estimable:
        estimates = Estimates(analysis, words)
        yield from estimates.simple_effects() if leading_interaction(analysis) else ()
        yield from estimates.post_hoc() if _pairs_are_tested(analysis) else ()
        yield from estimates.means()
        yield from estimates.coefficients() if analysis.model.formulas.numeric else ()


def _pairs_are_tested(analysis: Models) -> bool:
    """Post hoc tests of a factor that is only kept, such as a trial's site, are no part of the answer."""
    pairs = analysis.model.post_hoc_fit(0).post_hoc
    return pairs is not None and any(term in analysis.model.tested for term in pairs.term)


SECTION = Section(_answer, _details, drawings.figures, as_label, quotes={"inclusion": sentences.inclusion})
