"""Sorts a spec's clauses into the shared block and one block per test."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bayesdsl import limits
from bayesdsl.errors import Span, SpecError, suggestion
from bayesdsl.interpreter.steps import VERBS
from bayesdsl.interpreter.steps.instincts import HINTS
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

# The keys of the clauses that have no name of their own. The last three are followed by a word.
HYPOTHESES, FORMULA, PRIOR, PRINTED, STEP = "<hypotheses>", "<formula>", "<prior>", "<printed>", "<step>"


@dataclass(frozen=True)
class Block:
    """Clauses by their key, which a block may use once: `n`, `P(h0)`, `call()`, `<hypotheses>`."""

    heading: tree.Heading | None = None
    clauses: dict[str, tree.Node] = field(default_factory=dict)
    faults: list[SpecError] = field(default_factory=list)  # clauses that could not even be filed

    @property
    def span(self) -> Span:
        first = self.heading or next(iter(self.clauses.values()), None)
        return first.span if first else Span(0, 0)


def split(clauses: Sequence[tree.Node], calls: Sequence[str]) -> tuple[Block, list[Block]]:
    """The shared block and the tests. A spec with no `test` line is one test that shares nothing.

    `calls` are the functions that may stand as clauses.
    """
    blocks = [Block()]
    for clause in clauses:
        if isinstance(clause, tree.Heading):
            if len(blocks) > limits.TESTS:
                hint = "run many tests of one kind with `cases`"
                raise SpecError(f"a spec may hold at most {limits.TESTS:,} tests", clause.span, hint)
            blocks.append(Block(clause))
            continue
        if len(blocks[-1].clauses) + len(blocks[-1].faults) >= limits.CLAUSES:
            raise SpecError(f"a test may hold at most {limits.CLAUSES:,} clauses", clause.span)
        try:
            key = _key(clause, calls)
            if key in blocks[-1].clauses:
                raise _repeated(clause)
            blocks[-1].clauses[key] = clause
        except SpecError as fault:
            blocks[-1].faults.append(fault)
    return (blocks[0], blocks[1:]) if len(blocks) > 1 else (Block(), blocks)


def describe(clause: tree.Node) -> tuple[str, Span]:
    """What to call a clause in a message, and where to point."""
    match clause:
        case tree.Setting():
            return f"`{clause.name.text}`", clause.name.span
        case tree.Probability():
            return f"`P({clause.hypothesis.text})`", clause.span
        case tree.Call():
            return f"`{clause.name}()`", clause.span
        case tree.Labelled():
            return f"`{clause.label.text}:`", clause.span
        case tree.Versus():
            return "this set of hypotheses", clause.span
    return "this formula", clause.span


def _key(clause: tree.Node, calls: Sequence[str]) -> str:
    match clause:
        case tree.Faulty():
            raise clause.error
        case tree.Setting():
            return keyword(clause.name.text)
        case tree.Probability():
            return f"P({keyword(clause.hypothesis.text)})"
        case tree.Versus():
            _check_names(clause)
            return HYPOTHESES
        case tree.Labelled() if keyword(clause.label.text) == "printed":
            return f"{PRINTED} {clause.span.start}"
        case tree.Labelled():
            subject = [keyword(node.text) for node in tree.walk(clause.body) if isinstance(node, tree.Name)]
            return f"{PRIOR} {subject[0] if subject else ''}"
        case tree.Call() if keyword(clause.name) in VERBS:
            return f"{STEP} {clause.span.start}"
        case tree.Call():
            if keyword(clause.name) not in calls:
                cause = f"`{clause.name}()` cannot stand alone as a clause"
                formula = any(isinstance(argument.value, tree.Formula) for argument in clause.arguments)
                hint = (
                    "a formula stands by itself: `y ~ x`"
                    if formula
                    else suggestion(clause.name, [*calls, *VERBS])
                )
                raise SpecError(cause, clause.span, HINTS.get(keyword(clause.name), hint))
            return f"{keyword(clause.name)}()"
        case tree.Formula() if tree.is_prior(clause):
            raise SpecError("a prior needs its label", clause.span, "put `prior:` before it")
    return FORMULA


def _check_names(versus: tree.Versus) -> None:
    first = versus.hypotheses[0]
    if len(versus.hypotheses) == 1:
        hint = "hypotheses are joined by `vs`: `H0: mu = 0 vs H1: mu != 0`"
        if not isinstance(first.body, tree.Formula) and not any(
            isinstance(node, tree.Chain) for node in tree.walk(first.body)
        ):
            hint = f"{hint}; a setting is written `{first.label.text} = ...`"
        elif keyword(first.label.text).startswith("pri"):
            hint = "did you mean `prior:`?"
        hint = HINTS.get(keyword(first.label.text), hint)
        raise SpecError(f"`{first.label.text}` has no hypothesis to be compared with", first.span, hint)
    if len(versus.hypotheses) > limits.HYPOTHESES:
        raise SpecError(f"a test may compare at most {limits.HYPOTHESES} hypotheses", first.span)
    seen = set()
    for hypothesis in versus.hypotheses:
        if keyword(hypothesis.label.text) in seen:
            raise SpecError(f"two hypotheses are named `{hypothesis.label.text}`", hypothesis.label.span)
        seen.add(keyword(hypothesis.label.text))


def _repeated(clause: tree.Node) -> SpecError:
    name, span = describe(clause)
    if isinstance(clause, tree.Versus | tree.Formula):
        return SpecError(f"{name} is the second in one test", span, 'start another test with `test "Title"`')
    hint = "for several values write `c(...)`" if isinstance(clause, tree.Setting) else None
    return SpecError(f"{name} is given twice", span, hint)
