"""The syntax tree. Values, hypotheses and formulas share one set of expression nodes."""

from dataclasses import dataclass
from typing import TypeGuard

from bayesdsl.arrays import Floats
from bayesdsl.errors import Span, SpecError
from bayesdsl.syntax.spelling import keyword


@dataclass(frozen=True, slots=True)
class Node:
    span: Span


@dataclass(frozen=True, slots=True)
class Number(Node):
    value: float
    text: str  # as typed: an audit needs the digits that were printed


@dataclass(frozen=True, slots=True, eq=False)
class Numbers(Node):
    """A long vector that was passed from Python, and never typed."""

    values: Floats


@dataclass(frozen=True, slots=True)
class String(Node):
    value: str


@dataclass(frozen=True, slots=True)
class Name(Node):
    """A bare word, a name in backticks, or the `.` that stands for all other columns."""

    text: str


@dataclass(frozen=True, slots=True)
class Argument(Node):
    name: str | None
    value: Node


@dataclass(frozen=True, slots=True)
class Call(Node):
    name: str
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class Index(Node):
    """`mu[ctrl]`, `mu[OJ, 0.5]` or `mu[dose = 1]`."""

    name: str
    levels: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class Negation(Node):
    """`-x`."""

    operand: Node


@dataclass(frozen=True, slots=True)
class Not(Node):
    """`!x`."""

    operand: Node


@dataclass(frozen=True, slots=True)
class Chain(Node):
    """Operands joined by operators of one precedence, kept flat so that a long sum is not a deep tree.

    From loosest to tightest: `|`; `&`; the comparisons `= != < <= > >=`; `+ -`; `* /`;
    `%in% %% %/%`; `:`; and `^` with `^-` (a negated exponent), which alone group from the right.
    Brackets leave no node: `(1 | id)` is a chain of `|`.
    """

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Formula(Node):
    """`y ~ a + b` or `~ a + b`; also `mu ~ normal(0, 1)`, which has the same shape."""

    left: Node | None
    right: Node


@dataclass(frozen=True, slots=True)
class Labelled(Node):
    """`H0: mu = 0`, and the clauses `prior: ...` and `printed: ...`."""

    label: Name
    body: Node


@dataclass(frozen=True, slots=True)
class Versus(Node):
    hypotheses: tuple[Labelled, ...]


@dataclass(frozen=True, slots=True)
class Setting(Node):
    name: Name
    value: Node


@dataclass(frozen=True, slots=True)
class Probability(Node):
    """`P(H0) = 0.8`."""

    hypothesis: Name
    value: Node


@dataclass(frozen=True, slots=True)
class Faulty(Node):
    """Stands for text that could not be parsed, so that the rest can still be checked."""

    error: SpecError


@dataclass(frozen=True, slots=True)
class Heading(Node):
    """`test "Title"`."""

    title: Node | None


def walk(node: Node) -> list[Node]:
    """An expression and all the expressions inside it, in the order written."""
    found, waiting = [], [node]
    while waiting:
        found.append(node := waiting.pop())
        if isinstance(node, Chain):
            waiting += node.operands[::-1]
        elif isinstance(node, Call):
            waiting += [argument.value for argument in reversed(node.arguments)]
        elif isinstance(node, Negation | Not):
            waiting.append(node.operand)
        elif isinstance(node, Formula):
            waiting += [node.right, node.left] if node.left else [node.right]
    return found


def is_call(node: Node | None, name: str) -> TypeGuard[Call]:
    """Whether the node calls this function, in any letter case."""
    return isinstance(node, Call) and keyword(node.name) == name


def is_prior(node: Node) -> bool:
    """Whether `a ~ b` ends in a distribution. A model's term is a function of the column named first."""
    match node:
        case Formula(right=Name(text="flat")):
            return True
        case Formula(right=Call(arguments=(first, *_))):
            return not any(isinstance(part, Name | String) for part in walk(first.value))
    return False


def words(node: Node) -> list[str]:
    """The words in a clause or expression that could name columns. Of hypotheses, only formulas can."""
    match node:
        case Labelled():
            return words(node.body)
        case Setting():
            return words(node.value)
        case Versus():
            return [word for one in node.hypotheses if isinstance(one.body, Formula) for word in words(one)]
    return [
        one.text if isinstance(one, Name) else one.value
        for one in walk(node)
        if isinstance(one, Name | String)
    ]
