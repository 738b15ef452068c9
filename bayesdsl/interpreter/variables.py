"""The variables of a formula: columns, or functions of columns, each known by its spelling."""

from dataclasses import dataclass, field
from typing import TypeAlias

from bayesdsl.interpreter.values import FACTOR
from bayesdsl.syntax.spelling import keyword
from bayesdsl.syntax.tree import Argument, Call, Chain, Index, Name, Negation, Node, Not, Number, String

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, ":": 3, "^": 5, "^-": 5}
_NEGATION = 4


@dataclass(frozen=True)
class Variable:
    """`dose`, `log(dose)`, `I(x^2)`. Two with the same name are the same."""

    name: str
    node: Node = field(compare=False)

    @classmethod
    def of(cls, node: Node) -> "Variable":
        return cls(spelling(node), node)

    @property
    def bare(self) -> "Variable":
        """The variable inside `factor()`, or else this one, named as its node spells it."""
        match self.node:
            case Call(name=name, arguments=(argument,)) if keyword(name) in FACTOR:
                return Variable.of(argument.value)
        return Variable.of(self.node)


Term: TypeAlias = tuple[Variable, ...]
"""A main effect or an interaction, its variables in the order that the formula first names them."""


def term_name(term: Term) -> str:
    return ":".join(variable.name for variable in term)


def typeable(name: str) -> str:
    """A column's name as a spec must write it."""
    return name if name.replace(".", "_").isidentifier() else "`" + name.replace("`", "\\`") + "`"


def spelling(node: Node) -> str:
    """An expression with R's spacing, and only the brackets that it needs."""
    match node:
        case Name(text=text) if text == "1" or "+" in text or ":" in text:  # or it would read as a model
            return f"`{text}`"
        case Name() | Number():
            return node.text
        case String():
            return f'"{node.value}"'
        case Index():
            return f"{node.name}[{', '.join(map(spelling, node.levels))}]"
        case Argument():
            return (f"{node.name} = " if node.name else "") + spelling(node.value)
        case Not():
            return "!" + _bracketed(node.operand, _NEGATION)
        case Negation():
            return "-" + _bracketed(node.operand, _NEGATION)
        case Call():
            return f"{node.name}({', '.join(map(spelling, node.arguments))})"
        case Chain():
            level = _precedence(node)
            text = _bracketed(node.operands[0], level)
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                tight, sign = operator in ("/", ":", "^", "^-"), "==" if operator == "=" else operator
                text += (sign if tight else f" {sign} ") + _bracketed(operand, level)
            return text
    return "..."


def _precedence(node: Chain) -> int:
    return _PRECEDENCE.get(node.operators[0], 0)


def _bracketed(node: Node, level: int) -> str:
    inner = _precedence(node) if isinstance(node, Chain) else _NEGATION if isinstance(node, Negation) else 9
    return f"({spelling(node)})" if inner <= level else spelling(node)
