"""Runs a whole spec: every test in turn, gathering all the faults before any is raised."""

from dataclasses import replace

import numpy as np

from bayesdsl.errors import Source, SpecError, nearest, suggestion
from bayesdsl.interpreter import registry, values
from bayesdsl.interpreter.audit import audits
from bayesdsl.interpreter.blocks import Block, describe, split
from bayesdsl.interpreter.files import Files
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.settings import Settings
from bayesdsl.results.analysis import Analysis, Results
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.scales import DEFAULT_SCALE, SCALES
from bayesdsl.syntax import tree
from bayesdsl.syntax.parser import parse
from bayesdsl.syntax.spelling import keyword

COMMON = (
    "title",
    "note",
    "lang",
    "scale",
    "data",
    "cases",
    "by",
    "sheet",
    "decimal",
    "separator",
    "printed_draws",
)
MOST_FAULTS = 50
TOLERABLE_ERROR = 0.01  # in ln BF; families promise far less, and this is the net under them all


def interpret(source: Source, files: Files, languages: tuple[str, ...], lang: str | None) -> Results:
    shared, tests = split(parse(source.text))
    top = Settings(source, Block(), shared if tests[0].heading else tests[0])
    faults = list(shared.faults)
    title = remark = None
    try:
        stated = top.word("lang", languages, "en")
        lang = lang or stated
        title, remark = _prose(top.node("title"), lang), _prose(top.node("note"), lang)
    except SpecError as fault:
        faults.append(fault)
    common = Block(clauses={key: clause for key, clause in shared.clauses.items() if key not in top.used})
    analyses, used = [], set[str]()
    for test in tests:
        question = Question(source, common, test, files)
        if test.heading is None:
            question.used |= top.used
        try:
            analyses.append(_answer(question, lang or "en", sound=not shared.faults))
        except SpecError as fault:
            faults += [*test.faults, *question.faults, _placed(fault, question), *fault.others]
        used |= question.used - test.clauses.keys()
    faults += _unknown(common, COMMON) if faults else _unused(common, used, "any test")
    if not faults and files.unused:
        faults.append(SpecError(f"`{min(files.unused)}` was given, but no test in the spec uses it"))
    if faults:
        raise _together(faults)
    if tests[0].heading is None:
        analyses[0] = replace(analyses[0], title=title)
    return Results(tuple(analyses), source, title, remark, lang or "en")


def _answer(question: Question, lang: str, sound: bool) -> Analysis:
    own = question.own
    if own.faults or not sound:  # with a clause lost, anything more than spelling would be guesswork
        raise _together([*own.faults, *_unknown(own, COMMON)] or [SpecError("")])
    try:
        interpreter = registry.choose(question)
    except SpecError as fault:
        raise _together([fault, *_unknown(own, COMMON)]) from None
    question.vocabulary = interpreter.SETTINGS
    _mend_spelling(question, (*interpreter.SETTINGS, *COMMON))
    scale = SCALES[question.word("scale", list(SCALES), DEFAULT_SCALE.name)]
    title = remark = None
    if own.heading:
        title = _prose(own.heading.title or question.node("title"), lang)
        remark = _prose(question.node("note"), lang)
    analysis = replace(interpreter.analyse(question), title=title, remark=remark, scale=scale)
    _check_numbers(analysis)
    analysis = replace(analysis, audits=audits(question, analysis), data=question.tables_read())
    if leftovers := question.faults + _unused(own, question.used, "this test"):
        raise _together(leftovers)
    return replace(analysis, spec=_reproduction(question))


def _prose(node: tree.Node | None, lang: str) -> str | None:
    """A title or note: one text, or one per language as `c(en = "...", tr = "...")`."""
    if isinstance(node, tree.Call) and keyword(node.name) == "c" and node.arguments:
        texts = {argument.name: values.text(argument.value) for argument in node.arguments}
        if None in texts:
            raise SpecError("each text needs its language", node.span, 'write `c(en = "...", tr = "...")`')
        return texts.get(lang, next(iter(texts.values())))
    return None if node is None else values.text(node)


def _mend_spelling(question: Question, known: tuple[str, ...]) -> None:
    """Report misspelt settings, then read each as what it should have been, to find the faults behind it."""
    keys = {keyword(name) for name in known}
    for key, clause in list(question.clauses.items()):
        if isinstance(clause, tree.Setting) and key not in keys and key not in _every_setting():
            match = nearest(key, [name for name in known if not question.has(name)])
            if match:
                question.clauses[keyword(match)] = clause
            question.faults.append(_no_such(clause, known, match))


def _every_setting() -> set[str]:
    return {keyword(name) for family in registry.INTERPRETERS for name in registry.load(family).SETTINGS}


def _no_such(clause: tree.Setting, known: tuple[str, ...], match: str | None = None) -> SpecError:
    name = clause.name.text
    if keyword(name) == "prior":
        hint: str | None = "write `prior: delta ~ cauchy(0, 1)`, with a colon"
    else:
        match = match or nearest(name, known) or nearest(name, sorted(_every_setting()))
        hint = suggestion(match, [match]) if match else None
    return SpecError(f"there is no setting `{name}`", clause.name.span, hint)


def _unknown(block: Block, known: tuple[str, ...]) -> list[SpecError]:
    """The faults that show in a block's settings without reading them."""
    settings = {key: clause for key, clause in block.clauses.items() if isinstance(clause, tree.Setting)}
    faults = [clause.value.error for clause in settings.values() if isinstance(clause.value, tree.Faulty)]
    return faults + [
        _no_such(clause, known)
        for key, clause in settings.items()
        if key not in known and key not in _every_setting()
    ]


def _unused(block: Block, used: set[str], by: str) -> list[SpecError]:
    idle = Block(clauses={key: clause for key, clause in block.clauses.items() if key not in used})
    faults = _unknown(idle, COMMON)
    for key, clause in idle.clauses.items():
        name, span = describe(clause)
        hint = (
            "move it above the first `test`"
            if key in ("lang", "title")
            else "remove it, or check the rest of the test"
        )
        faults.append(SpecError(f"{name} is not used by {by}", span, hint))
    return faults


def _check_numbers(analysis: Analysis) -> None:
    """No result leaves with a Bayes factor that is infinite, undefined or inexact."""
    if not isinstance(analysis.outcome, Evidence):
        return
    marginal = analysis.outcome.log_marginal
    if not np.isfinite(marginal).all():
        row, column = np.argwhere(~np.isfinite(marginal))[0]
        cause = f"the evidence for `{analysis.hypotheses[column]}` cannot be computed: these values are too extreme"
        raise SpecError(cause, row=int(row))
    if analysis.outcome.method != "simulation" and not analysis.error.max() <= TOLERABLE_ERROR:
        inexact = ~(analysis.error <= np.maximum(TOLERABLE_ERROR, 1e-8 * np.ptp(marginal, axis=1)))
        if inexact.any():
            raise SpecError(
                "the Bayes factor cannot be computed accurately for these values", row=int(inexact.argmax())
            )


def _placed(fault: SpecError, question: Question) -> SpecError:
    """Add what the evaluator could not know: the place in the spec, and which row it meant."""
    fault.span = fault.span or question.span
    rows = question.laid_out
    if (
        fault.row is not None
        and rows is not None
        and fault.row < len(rows)
        and (place := rows.place(fault.row))
    ):
        fault.cause, fault.row = f"{place}: {fault.cause}", None
    return fault


def _reproduction(question: Question) -> str:
    spans = sorted({question.clauses[key].span for key in question.used})
    return "\n".join(question.source.text[start:end] for start, end in spans)


def _together(faults: list[SpecError]) -> SpecError:
    """One error that carries the others, in the order of the spec and one to a place."""
    distinct = {fault.span: fault for fault in reversed(faults) if fault.cause} or {None: faults[0]}
    first, *others = sorted(distinct.values(), key=lambda fault: fault.span or (0, 0))[:MOST_FAULTS]
    for fault in others:
        fault.others = []
    first.others = others
    return first
