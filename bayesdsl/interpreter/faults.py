"""Faults that belong to no family, like unknown and unused clauses; gathers all faults into one error."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from bayesdsl.errors import Span, SpecError, nearest
from bayesdsl.interpreter import registry
from bayesdsl.interpreter.blocks import Block, describe
from bayesdsl.interpreter.question import Question
from bayesdsl.syntax import tree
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
    "encoding",
    "missing",
    "printed_draws",
)
MOST_FAULTS = 50

# What users of other tools type, and what to write here.
_ELSEWHERE = {
    "prior": "write `prior: delta ~ cauchy(0, 1)`, with a colon",
    "rscale": "write `prior: delta ~ cauchy(0, 1)`; a formula takes `rscale_fixed` and the like",
    "alternative": "state it in the hypotheses: `H0: delta = 0 vs H1: delta > 0`",
    "mu": "state it in the hypotheses: `H0: mu = 5 vs H1: mu != 5`; the sample mean is `xbar`",
    "mean": "did you mean `xbar`?",
    "s": "did you mean `sd`?",
    "var": "did you mean `sigma2`?",
    "variance": "did you mean `sigma2`?",
    "file": "did you mean `data`?",
    "rho": "the sample correlation is `r`",
    "tau": "the sample correlation is `r`, for Kendall's too",
    "formula": "a formula stands by itself: `y ~ x`",
    "alpha": "a Bayes factor needs no significance level; `P(H0)` sets the prior probability",
    "h0": "a hypothesis takes a colon: `H0: mu = 0 vs H1: mu != 0`",
}
# Why a clause may have gone unread.
_IDLE = {
    "lang": "move it above the first `test`",
    "title": "this test has a title already",
    "paired": "pairs are `y ~ g; paired = id` or the `t, n` of differences; an ANOVA takes `+ (1 | id)`",
    "<prior>": "only a hypothesis about a range takes one; a formula takes `rscale_fixed` and the like",
}


def mend_spelling(question: Question, settings: Sequence[str]) -> None:
    """Report misspelt settings, then read each as what it should have been, to find the faults behind it."""
    known = [*settings, *COMMON]
    for key, clause in list(question.clauses.items()):
        if (
            isinstance(clause, tree.Setting)
            and key not in map(keyword, known)
            and key not in _every_setting()
        ):
            match = (
                None
                if key in _ELSEWHERE
                else nearest(key, [name for name in known if not question.has(name)])
            )
            if match:
                question.clauses[keyword(match)] = clause
            question.faults.append(_no_such(clause, match))


def unparsed(block: Block) -> list[SpecError]:
    values = (clause.value for clause in block.clauses.values() if isinstance(clause, tree.Setting))
    return [value.error for value in values if isinstance(value, tree.Faulty)]


def misspelt(block: Block) -> list[SpecError]:
    """The faults that show in a block without reading it."""
    settings = {key: clause for key, clause in block.clauses.items() if isinstance(clause, tree.Setting)}
    unknown = [
        _no_such(clause)
        for key, clause in settings.items()
        if key not in COMMON and key not in _every_setting()
    ]
    return [*block.faults, *unparsed(block), *unknown]


def unused(block: Block, used: Collection[str], by: str) -> list[SpecError]:
    idle = Block(clauses={key: clause for key, clause in block.clauses.items() if key not in used})
    faults = misspelt(idle)
    for key, clause in idle.clauses.items():
        name, span = describe(clause)
        if any(fault.span == span for fault in faults):
            continue
        hint = _IDLE.get(key.partition(" ")[0], "remove it, or check the rest of the test")
        faults.append(SpecError(f"{name} is not used by {by}", span, hint))
    return faults


def placed(fault: SpecError, question: Question) -> SpecError:
    """Add what an evaluator could not know: the place in the spec, and which row it meant."""
    fault.span = fault.span or question.span
    rows = question.laid_out
    for each in (fault, *fault.others):
        if (
            each.row is not None
            and rows is not None
            and each.row < len(rows)
            and (place := rows.place(each.row))
        ):
            each.cause, each.row = f"{place}: {each.cause}", None
    return fault


def together(faults: Sequence[SpecError]) -> SpecError:
    """One error that carries the others, each once, in the order of the spec.

    A column's further faulty cells come without a span. They follow its first, as far as there is room.
    """
    listed: dict[tuple[Span | None, str], tuple[Span | None, SpecError]] = {}
    for fault in faults:
        for span, each in _flattened(fault, None):
            listed.setdefault((each.span, each.cause), (span, each))
    ordered = sorted(listed.values(), key=lambda entry: entry[0] or (0, 0))
    shown = sorted((fault for _, fault in ordered), key=lambda fault: not fault.span)[:MOST_FAULTS]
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


@cache
def _every_setting() -> dict[str, str]:
    """Loads every family, so it is asked only about a name that the test's own family does not know."""
    return {
        keyword(name): name for family in registry.INTERPRETERS for name in registry.load(family).SETTINGS
    }


def _no_such(clause: tree.Setting, match: str | None = None) -> SpecError:
    key = keyword(clause.name.text)
    match = match or nearest(key, [*COMMON, *_every_setting().values()])
    hint = _ELSEWHERE.get(key) or (match and f"did you mean `{match}`?")
    return SpecError(f"there is no setting `{clause.name.text}`", clause.name.span, hint)
