"""The first stage: a syntax tree and column types in; frozen tests and all their faults out.

No statistic is computed here. The types are those of the table that `Opener` gives, after any data steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from bayesdsl import limits
from bayesdsl.data.table import Table
from bayesdsl.errors import Source, Span, SpecError
from bayesdsl.interpreter import sweeps, values
from bayesdsl.interpreter.blocks import PRINTED, Block, split
from bayesdsl.interpreter.checker import Checker, Typed
from bayesdsl.interpreter.clauses import Clauses, key_of
from bayesdsl.interpreter.common import LANG, LEVEL, NOTE, PRINTED_DRAWS, SCALE, SEQUENTIAL, TITLE
from bayesdsl.interpreter.family import Family, Plan
from bayesdsl.interpreter.faults import mended, misspelt, unparsed, unused
from bayesdsl.interpreter.files import CASES, Files, Opener, Role
from bayesdsl.interpreter.language import Language
from bayesdsl.interpreter.presentation import Wording, presentation
from bayesdsl.interpreter.schema import Schema
from bayesdsl.results.presentation import Presentation
from bayesdsl.results.records import Note
from bayesdsl.results.scales import SCALES, Scale
from bayesdsl.syntax import tree

NO_RUNNING_SUMS = "this test cannot be sequential: its Bayes factor does not follow from running statistics"


@dataclass(frozen=True)
class Test:
    """One test that has no faults, with all that is needed to run it."""

    family: Family
    plan: Plan[Any]
    span: Span
    hypotheses: tuple[str, ...]
    sweeps: tuple[sweeps.Sweep, ...]
    tests: int  # in the spec, which share its limit on rows
    data: Schema | None
    variables: tuple[Typed, ...]
    newdata: Schema | None
    cases: Table | None
    uses_weights: bool
    files: dict[Role, str | None]  # as the user named them
    threshold: float | None  # of a sequential analysis
    printed: tuple[tree.Node, ...]
    printed_draws: float | None
    wording: Wording
    presentation: Presentation
    scale: Scale
    level: float
    title: str | None
    remark: str | None
    notes: tuple[Note, ...]
    spec: str  # the clauses that reproduce it


@dataclass(frozen=True)
class Spec:
    source: Source
    tests: tuple[Test, ...]
    faults: tuple[SpecError, ...]
    title: str | None
    remark: str | None
    lang: str


def check(
    source: Source,
    parsed: Sequence[tree.Node],
    language: Language,
    files: Files,
    wording: Wording,
    lang: str | None,
) -> Spec:
    """Check every test of a spec. `lang` replaces the spec's own language, and must have wording."""
    shared, blocks = split(parsed, language.calls)
    lone = blocks[0].heading is None
    first = blocks[0] if lone else shared
    top, faults = Clauses(source, first, first.clauses), list(shared.faults)
    title = remark = None
    try:
        stated = values.word(node, wording.languages(), "`lang`") if (node := top.node(LANG)) else "en"
        lang = lang or stated
        title, remark = _prose(top.node(TITLE), lang), _prose(top.node(NOTE), lang)
    except SpecError as fault:
        faults.append(fault)
    lang, of_report = lang or "en", {key for key in map(key_of, (LANG, TITLE, NOTE)) if top.has(key)}
    common = Block(clauses={key: clause for key, clause in shared.clauses.items() if key not in of_report})

    tests, taken = [], set[str]()
    for block in blocks:
        if len(faults) >= 2 * limits.FAULTS:  # a fault may be listed twice, and a shared one by every test
            break
        if shared.faults or block.faults:  # with a clause lost, more than spelling would be guesswork
            faults += misspelt(block, language)
            continue
        clauses = Clauses(source, block, common.clauses | block.clauses)
        test, keys, found = _check_test(
            clauses, language, files, len(blocks), wording, lang, of_report if lone else set()
        )
        tests += [replace(test, title=title) if lone else test] if test else []
        taken |= keys - block.clauses.keys()
        faults += found
    faults += misspelt(common, language) if faults else unused(common, taken, "any test", language)
    idle = files.given.keys() - {role for test in tests for role in test.files}
    if idle and not faults:
        faults.append(SpecError(f"`{min(idle)}` was given, but no test in the spec uses it"))
    return Spec(source, tuple(tests), tuple(faults), title, remark, lang)


def _check_test(
    clauses: Clauses,
    language: Language,
    files: Files,
    tests: int,
    wording: Wording,
    lang: str,
    taken: set[str],
) -> tuple[Test | None, set[str], list[SpecError]]:
    """The test if it can be run, the keys of the clauses that it takes, and its faults."""
    block, faults = clauses.own, list[SpecError]()
    try:
        family = language.family(clauses, language.opener(files, clauses))
        clauses, faults = mended(clauses, family, language)
        opener = language.opener(files, clauses)
        checker = Checker(clauses, opener, family, language, tests)
        checker.taken |= taken
        try:
            test = _test(checker, opener, family, tests, wording, lang)
        finally:
            faults += checker.faults
    except SpecError as fault:
        # A setting that could not be parsed may have swallowed the ones that now seem to be missing.
        if fault.span != clauses.span or not unparsed(block):
            faults.append(fault.with_traceback(None))
        for each in faults:
            each.span = each.span or clauses.span
        return None, set(), faults + misspelt(block, language)
    return test, checker.taken, faults + unused(block, checker.taken, "this test", language)


def _test(checker: Checker, opener: Opener, family: Family, tests: int, wording: Wording, lang: str) -> Test:
    written = checker.written
    scale, title, remark = SCALE.default, None, None
    with checker.gathering():
        if heading := written.own.heading:
            title = _prose(heading.title or checker.get(TITLE), lang)
            remark = _prose(checker.get(NOTE), lang)
        scale = checker.get(SCALE)
    if written.owns(SEQUENTIAL) and SEQUENTIAL not in family.settings:
        checker.sequential(NO_RUNNING_SUMS)
    try:
        plan = import_module(f"{family.package}.check").check(checker)
    finally:
        with checker.gathering():
            checker.probabilities()
    checker.require_no_faults()

    keys = [key for key in written.all if key.startswith(PRINTED)]
    printed = tuple(clause.body for key in keys if (clause := checker.take(key, tree.Labelled)))
    draws = checker.get(PRINTED_DRAWS) if printed else None
    shown = presentation(checker, wording, bool(printed))
    files: dict[Role, str | None] = {"data": opener.name("data")} if checker.schema else {}
    if checker.new_schema:
        files["newdata"] = opener.name("newdata")
    notes: tuple[Note, ...] = ()
    if cases := _cases(checker):
        checker.taken |= opener.keys("cases")
        files["cases"] = opener.name("cases")
        likely = [*(setting.name for setting in family.settings), *family.hints]
        if idle := sweeps.idle(
            cases, checker.sweeps, likely, [w for node in printed for w in tree.words(node)]
        ):
            notes = (Note("idle_columns", {"columns": idle, "count": len(idle)}),)
    # A text in several languages would show the others in every report.
    translated = {key_of(each) for each in (TITLE, NOTE) if isinstance(written.node(each), tree.Call)}
    spans = sorted({written.all[key].span for key in checker.taken - translated})
    return Test(
        family=family,
        plan=plan,
        span=written.span,
        hypotheses=checker.names,
        sweeps=tuple(checker.sweeps),
        tests=tests,
        data=checker.schema,
        variables=tuple(checker.variables),
        newdata=checker.new_schema,
        cases=cases,
        uses_weights=checker.uses_weights,
        files=files,
        threshold=checker.threshold,
        printed=printed,
        printed_draws=draws,
        wording=wording,
        presentation=shown,
        scale=SCALES[scale],
        level=written.value(LEVEL) if key_of(LEVEL) in checker.taken else LEVEL.default,
        title=title,
        remark=remark,
        notes=notes,
        spec="\n".join(written.source.text[start:end] for start, end in spans),
    )


def _cases(checker: Checker) -> Table | None:
    """The table of cases, unless it is a shared one that is meant for the other tests."""
    written = checker.written
    if not all(isinstance(sweep.source, np.ndarray) for sweep in checker.sweeps):
        return checker.cases
    if (written.has(CASES) and not written.owns(CASES)) or checker.cases is None:
        return None
    raise SpecError(
        f"no column of {checker.cases.name} is named like a setting of this test", written.place(CASES)
    )


def _prose(node: tree.Node | None, lang: str) -> str | None:
    """A title or note: one text, or one per language as `c(en = "...", tr = "...")`."""
    if tree.is_call(node, "c") and node.arguments:
        texts = {argument.name: values.text(argument.value) for argument in node.arguments}
        if None in texts:
            raise SpecError("each text needs its language", node.span, 'write `c(en = "...", tr = "...")`')
        return texts.get(lang, next(iter(texts.values())))
    return None if node is None else values.text(node)
