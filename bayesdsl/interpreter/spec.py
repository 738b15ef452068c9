"""Runs a whole spec: every test in turn, gathering all the faults before any is raised."""

from collections.abc import Callable
from dataclasses import replace

from bayesdsl.errors import Source, SpecError
from bayesdsl.interpreter import registry, sequential, values
from bayesdsl.interpreter.audit import audits
from bayesdsl.interpreter.blocks import Block, split
from bayesdsl.interpreter.faults import (
    MOST_FAULTS,
    mend_spelling,
    misspelt,
    placed,
    together,
    unparsed,
    unused,
)
from bayesdsl.interpreter.files import Files
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.settings import Settings
from bayesdsl.interpreter.soundness import ANY_METHOD, require_sound
from bayesdsl.results.analysis import Analysis, Results
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.records import Note
from bayesdsl.results.scales import DEFAULT_SCALE, SCALES
from bayesdsl.syntax import tree
from bayesdsl.syntax.parser import parse
from bayesdsl.syntax.spelling import keyword


def interpret(source: Source, files: Files, languages: Callable[[], list[str]], lang: str | None) -> Results:
    shared, tests = split(parse(source.text))
    lone = tests[0].heading is None
    top = Settings(source, Block(), tests[0] if lone else shared)
    faults = list(shared.faults)
    title = remark = None
    try:
        stated = top.word("lang", languages(), "en") if top.has("lang") else "en"
        lang = lang or stated
        title, remark = _prose(top.node("title"), lang), _prose(top.node("note"), lang)
    except SpecError as fault:
        faults.append(fault)
    lang = lang or "en"
    common = Block(clauses={key: clause for key, clause in shared.clauses.items() if key not in top.used})
    analyses, used = [], set[str]()
    for test in tests:
        if len(faults) >= 2 * MOST_FAULTS:  # a fault may be listed twice, and a shared one by every test
            break
        if shared.faults or test.faults:  # with a clause lost, more than spelling would be guesswork
            faults += misspelt(test)
            continue
        question = Question(source, common, test, files, len(tests))
        question.used |= top.used if lone else set()
        try:
            analysis = _answer(question, lang, title if lone else None)
        except SpecError as fault:
            fault.__traceback__ = None  # or it would keep the test's arrays alive
            question.check_probabilities()
            faults += [*question.faults, *misspelt(test)]
            # A setting that could not be parsed may have swallowed the ones that now seem to be missing.
            if fault.span != question.span or not unparsed(test):
                faults.append(placed(fault, question))
            continue
        faults += question.faults + unused(test, question.used, "this test")
        analyses.append(analysis)
        used |= question.used - test.clauses.keys()
    faults += misspelt(common) if faults else unused(common, used, "any test")
    if not faults and files.unused:
        faults.append(SpecError(f"`{min(files.unused)}` was given, but no test in the spec uses it"))
    if faults:
        raise together(faults)
    return Results(tuple(analyses), source, title, remark, lang)


def _answer(question: Question, lang: str, lone_title: str | None) -> Analysis:
    interpreter = registry.choose(question)
    question.vocabulary = interpreter.SETTINGS
    mend_spelling(question, interpreter.SETTINGS)
    scale, title, remark = DEFAULT_SCALE, lone_title, None
    with question.gathering():
        if heading := question.own.heading:
            title = _prose(heading.title or question.node("title"), lang)
            remark = _prose(question.node("note"), lang)
        scale = SCALES[question.word("scale", list(SCALES), scale.name)]
    if "sequential" in question.own.clauses and "sequential" not in interpreter.SETTINGS:
        sequential.wanted(question, sequential.NO_RUNNING_SUMS)
    analysis = interpreter.analyse(question)
    if isinstance(analysis.outcome, Evidence):
        require_sound(analysis.outcome, analysis.hypotheses, ANY_METHOD)
    if scale is not analysis.scale:  # an audit may read the strength of the evidence
        analysis = replace(analysis, scale=scale)
    compared, idle = audits(question, analysis), question.idle_columns()
    notes = [Note("idle_columns", {"columns": idle, "count": len(idle)})] if idle else []
    return replace(
        analysis,
        notes=(*analysis.notes, *notes),
        title=title,
        remark=remark,
        audits=compared,
        data=question.tables_read(),
        spec=_reproduction(question),
    )


def _prose(node: tree.Node | None, lang: str) -> str | None:
    """A title or note: one text, or one per language as `c(en = "...", tr = "...")`."""
    if isinstance(node, tree.Call) and keyword(node.name) == "c" and node.arguments:
        texts = {argument.name: values.text(argument.value) for argument in node.arguments}
        if None in texts:
            raise SpecError("each text needs its language", node.span, 'write `c(en = "...", tr = "...")`')
        return texts.get(lang, next(iter(texts.values())))
    return None if node is None else values.text(node)


def _reproduction(question: Question) -> str:
    spans = sorted({question.clauses[key].span for key in question.used})
    return "\n".join(question.source.text[start:end] for start, end in spans)
