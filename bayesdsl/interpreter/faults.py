"""Faults that belong to no family, like unknown and unused clauses; gathers all faults into one error."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bayesdsl import limits
from bayesdsl.errors import Span, SpecError, nearest
from bayesdsl.interpreter.blocks import PRIOR, STEP, Block, describe, split
from bayesdsl.interpreter.clauses import Clauses, key_of
from bayesdsl.interpreter.common import COMMON
from bayesdsl.interpreter.family import Family
from bayesdsl.interpreter.files import DATA
from bayesdsl.interpreter.language import Language
from bayesdsl.interpreter.steps import instincts
from bayesdsl.syntax import tree


def mended(clauses: Clauses, family: Family, language: Language) -> tuple[Clauses, list[SpecError]]:
    """Report misspelt settings, and read each as what it should have been, to find the faults behind it."""
    every, faults = dict(clauses.all), []
    for key, clause in clauses.all.items():
        if not isinstance(clause, tree.Setting):
            continue
        step = instincts.for_setting(clause, clauses.typed(clause.value))
        if step and key in language.samples and clauses.has(DATA):
            raise SpecError("a new column is made by a step", clause.name.span, step)
        if key not in language.settings:
            free = [setting.name for setting in (*family.settings, *COMMON) if key_of(setting) not in every]
            match = None if key in language.hints else nearest(key, free)
            # `diff = post - pre` is a new column, however close its name is to `df`.
            difference = isinstance(clause.value, tree.Chain) and set(clause.value.operators) != {"+"}
            assigned = "<-" in clauses.typed(clause) or (difference and clauses.has(DATA))
            if step and (key in instincts.HINTS or assigned or not (match or key in language.hints)):
                raise SpecError(_no_such(clause, language).cause, clause.name.span, step)
            if match:
                every[key_of(match)] = clause
            faults.append(_no_such(clause, language, match))
    return replace(clauses, all=every) if faults else clauses, faults


def require_well_spelt(clauses: Sequence[tree.Node], language: Language) -> None:
    """Raise the faults that show whatever settings and data are added."""
    shared, tests = split(clauses, language.calls)
    if faults := [fault for block in (shared, *tests) for fault in misspelt(block, language)]:
        raise together(faults)


def unparsed(block: Block) -> list[SpecError]:
    values = (clause.value for clause in block.clauses.values() if isinstance(clause, tree.Setting))
    return [value.error for value in values if isinstance(value, tree.Faulty)]


def misspelt(block: Block, language: Language) -> list[SpecError]:
    """The faults that show in a block without reading it."""
    unknown = [
        _no_such(clause, language)
        for key, clause in block.clauses.items()
        if isinstance(clause, tree.Setting) and key not in language.settings
    ]
    return [*block.faults, *unparsed(block), *unknown]


def unused(block: Block, taken: Collection[str], by: str, language: Language) -> list[SpecError]:
    idle = Block(clauses={key: clause for key, clause in block.clauses.items() if key not in taken})
    faults = misspelt(idle, language)
    for key, clause in idle.clauses.items():
        name, span = describe(clause)
        if not any(fault.span == span for fault in faults):
            hint = language.prior_hint if key.startswith(PRIOR) else language.unused.get(key)
            hint = "a step works on the rows of `data`" if key.startswith(STEP) else hint
            hint = hint or "remove it, or check the rest of the test"
            faults.append(SpecError(f"{name} is not used by {by}", span, hint))
    return faults


def together(faults: Sequence[SpecError]) -> SpecError:
    """One error that carries the others, each once, in the order of the spec.

    A column's further faulty cells come without a span. They follow its first, as far as there is room.
    """
    listed: dict[tuple[Span | None, str], tuple[Span | None, SpecError]] = {}
    for fault in faults:
        for span, each in _flattened(fault, None):
            listed.setdefault((each.span, each.cause), (span, each))
    ordered = sorted(listed.values(), key=lambda entry: entry[0] or (0, 0))
    shown = sorted((fault for _, fault in ordered), key=lambda fault: not fault.span)[: limits.FAULTS]
    for span, fault in ordered:
        fault.span, fault.others = span, []
    first, *others = (fault for _, fault in ordered if fault in shown)
    first.others = others
    return first


def _flattened(fault: SpecError, span: Span | None) -> Iterator[tuple[Span | None, SpecError]]:
    """A fault and all that it carries, each with its span or else its carrier's."""
    span = fault.span or span
    yield span, fault
    for other in fault.others:
        yield from _flattened(other, span)


def _no_such(clause: tree.Setting, language: Language, match: str | None = None) -> SpecError:
    key = key_of(clause.name.text)
    match = match or nearest(key, [*language.settings.values()])
    hint = language.hints.get(key) or instincts.HINTS.get(key) or (match and f"did you mean `{match}`?")
    return SpecError(f"there is no setting `{clause.name.text}`", clause.name.span, hint)
