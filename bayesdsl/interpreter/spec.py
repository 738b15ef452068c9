"""Runs a whole spec: every test in turn, gathering all the faults before any is raised."""

from dataclasses import replace

import numpy as np

from bayesdsl.errors import Source, SpecError
from bayesdsl.interpreter import registry, values
from bayesdsl.interpreter.audit import audits
from bayesdsl.interpreter.blocks import Block, split
from bayesdsl.interpreter.faults import mend_spelling, misspelt, placed, together, unused
from bayesdsl.interpreter.files import Files
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.settings import Settings
from bayesdsl.results.analysis import Analysis, Results
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.scales import DEFAULT_SCALE, SCALES
from bayesdsl.syntax import tree
from bayesdsl.syntax.parser import parse
from bayesdsl.syntax.spelling import keyword

TOLERABLE_ERROR = 0.01  # in ln BF; families promise far less, and this is the net under them all


def interpret(source: Source, files: Files, languages: tuple[str, ...], lang: str | None) -> Results:
    shared, tests = split(parse(source.text))
    lone = tests[0].heading is None
    top = Settings(source, Block(), tests[0] if lone else shared)
    faults = list(shared.faults)
    title = remark = None
    try:
        stated = top.word("lang", languages, "en")
        lang = lang or stated
        title, remark = _prose(top.node("title"), lang), _prose(top.node("note"), lang)
    except SpecError as fault:
        faults.append(fault)
    lang = lang or "en"
    common = Block(clauses={key: clause for key, clause in shared.clauses.items() if key not in top.used})
    analyses, used = [], set[str]()
    for test in tests:
        if shared.faults or test.faults:  # with a clause lost, more than spelling would be guesswork
            faults += misspelt(test)
            continue
        question = Question(source, common, test, files)
        question.used |= top.used if lone else set()
        try:
            analysis = _answer(question, lang)
        except SpecError as fault:
            faults += [*question.faults, placed(fault, question), *misspelt(test)]
            continue
        faults += question.faults + unused(test, question.used, "this test")
        analyses.append(replace(analysis, title=title) if lone else analysis)
        used |= question.used - test.clauses.keys()
    faults += misspelt(common) if faults else unused(common, used, "any test")
    if not faults and files.unused:
        faults.append(SpecError(f"`{min(files.unused)}` was given, but no test in the spec uses it"))
    if faults:
        raise together(faults)
    return Results(tuple(analyses), source, title, remark, lang)


def _answer(question: Question, lang: str) -> Analysis:
    interpreter = registry.choose(question)
    question.vocabulary = interpreter.SETTINGS
    mend_spelling(question, interpreter.SETTINGS)
    scale = SCALES[question.word("scale", list(SCALES), DEFAULT_SCALE.name)]
    title = remark = None
    if heading := question.own.heading:
        title = _prose(heading.title or question.node("title"), lang)
        remark = _prose(question.node("note"), lang)
    analysis = replace(interpreter.analyse(question), title=title, remark=remark, scale=scale)
    _require_sound(analysis)
    compared = audits(question, analysis)
    return replace(analysis, audits=compared, data=question.tables_read(), spec=_reproduction(question))


def _prose(node: tree.Node | None, lang: str) -> str | None:
    """A title or note: one text, or one per language as `c(en = "...", tr = "...")`."""
    if isinstance(node, tree.Call) and keyword(node.name) == "c" and node.arguments:
        texts = {argument.name: values.text(argument.value) for argument in node.arguments}
        if None in texts:
            raise SpecError("each text needs its language", node.span, 'write `c(en = "...", tr = "...")`')
        return texts.get(lang, next(iter(texts.values())))
    return None if node is None else values.text(node)


def _require_sound(analysis: Analysis) -> None:
    """No result leaves with a Bayes factor that is infinite, undefined or inexact."""
    if not isinstance(analysis.outcome, Evidence):
        return
    marginal = analysis.outcome.log_marginal
    if not np.abs(marginal).max() < 1e300:  # so that differences are finite too
        row, column = np.argwhere(~(np.abs(marginal) < 1e300))[0]
        cause = f"the evidence for `{analysis.hypotheses[column]}` cannot be computed: these values are too extreme"
        raise SpecError(cause, row=int(row))
    # A simulation that the user asked for reports its standard error, however large.
    if analysis.outcome.method != "simulation" and not analysis.error.max() <= TOLERABLE_ERROR:
        inexact = ~(analysis.error <= np.maximum(TOLERABLE_ERROR, 1e-8 * np.ptp(marginal, axis=1)))
        if inexact.any():
            raise SpecError(
                "the Bayes factor cannot be computed accurately for these values", row=int(inexact.argmax())
            )


def _reproduction(question: Question) -> str:
    spans = sorted({question.clauses[key].span for key in question.used})
    return "\n".join(question.source.text[start:end] for start, end in spans)
