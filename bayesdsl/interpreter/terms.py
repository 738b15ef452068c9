"""R's term algebra (Wilkinson and Rogers 1973): the right-hand side of a formula as a list of terms.

While a formula is expanded, a term is a bit mask over its variables, so `a:b` is `b:a` and `a:a` is `a`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from bayesdsl import limits
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.variables import Term, Variable, spelling
from bayesdsl.syntax.tree import Call, Chain, Name, Negation, Node, Number, String


@dataclass(frozen=True)
class RandomTerm:
    """`slope:group`, from `(slope | group)`. A random intercept has no slope."""

    slope: Term
    group: Term
    stratum: bool = False  # written inside Error()


@dataclass(frozen=True)
class Terms:
    fixed: tuple[Term, ...]  # as R orders them: by degree, then as written
    random: tuple[RandomTerm, ...]


def expand(right: Node, others: Sequence[str], variable: Callable[[Node], Variable] = Variable.of) -> Terms:
    """The terms of a right-hand side, in which `.` stands for the columns `others`."""
    algebra = _Algebra(others, variable)
    fixed = algebra.terms(algebra.masks(right, outermost=True))
    random = {(frozenset(term.slope), frozenset(term.group)): term for term in algebra.random}
    return Terms(fixed, tuple(random.values()))


class _Algebra:
    def __init__(self, others: Sequence[str], variable: Callable[[Node], Variable]) -> None:
        self.others = others
        self.variable = variable
        self.bits: dict[Variable, int] = {}
        self.random: list[RandomTerm] = []

    def terms(self, masks: list[int]) -> tuple[Term, ...]:
        variables = list(self.bits)
        return tuple(
            tuple(variables[place] for place in range(mask.bit_length()) if mask >> place & 1)
            for mask in sorted(masks, key=int.bit_count)
        )

    def masks(self, node: Node, outermost: bool = False) -> list[int]:
        """The terms of `node`. Only the `outermost` sum may hold the intercept and random terms."""
        match node:
            case Name(text="."):
                others = (self._bit(Name(node.span, column)) for column in self.others)
                return _distinct(others, node)
            case Chain(operators=("|",)) | Call(name="Error"):
                if not outermost:
                    raise SpecError(
                        "a random term can only be added to a formula",
                        node.span,
                        "write it as in `y ~ a * b + (1 | id)` or `y ~ a * b + Error(block/plot)`",
                    )
                self.random += self._slopes(node) if isinstance(node, Chain) else self._strata(node)
                return []
            case Name() | String() | Call():
                return [self._bit(node)]
            case Number(value=1) if outermost:
                return []
            case Number(value=0) | Negation(operand=Number(value=1)):
                raise _no_intercept(node)
            case Negation():
                self.masks(node.operand)
                return []
            case Chain(operators=("+" | "-", *_)):
                return self._sum(_signed(node), node, outermost)
            case Chain(operators=("*" | "/" | ":", *_)):
                return self._product(node)
            case Chain(operators=("^" | "^-", *_)):
                return self._power(node)
        raise SpecError(
            f"`{spelling(node)}` is not a term of a formula",
            node.span,
            "terms are columns joined by + - * : / ^; put arithmetic inside I(), as in `I(2 * x)`",
        )

    def _bit(self, node: Node) -> int:
        bit = self.bits.setdefault(self.variable(node), 1 << len(self.bits))
        if len(self.bits) > limits.TERMS:
            raise _too_many(node)
        return bit

    def _sum(self, parts: Iterable[tuple[str, Node]], whole: Node, outermost: bool) -> list[int]:
        masks: dict[int, None] = {}
        for operator, operand in parts:
            if operator == "+":
                masks |= dict.fromkeys(self.masks(operand, outermost))
            elif isinstance(operand, Number) and operand.value == 1:
                raise _no_intercept(operand)
            else:
                for mask in self.masks(operand):
                    masks.pop(mask, None)
            if len(masks) > limits.TERMS:
                raise _too_many(whole)
        return list(masks)

    def _product(self, chain: Chain) -> list[int]:
        left = self.masks(chain.operands[0])
        for operator, operand in zip(chain.operators, chain.operands[1:], strict=True):
            right = self.masks(operand)
            if operator == "/":
                left = _distinct(left + _crossed([reduce(or_, left, 0)], right, chain), chain)
            else:
                mains = left + right if operator == "*" else []
                left = _distinct(mains + _crossed(left, right, chain), chain)
        return left

    def _power(self, chain: Chain) -> list[int]:
        match chain:
            case Chain(operators=("^",), operands=(base, Number(value=power))) if (
                power >= 1 and power % 1 == 0
            ):
                result = masks = self.masks(base)
                for _ in range(int(min(power, len(masks))) - 1):
                    result, before = _crossed(masks, result, chain), result
                    if result == before:
                        break
                return result
        raise SpecError(
            "in a formula, `^` takes a whole number from 1 up, the highest order of interaction",
            chain.span,
            f"for arithmetic, write `I({spelling(chain)})`",
        )

    def _slopes(self, bar: Chain) -> list[RandomTerm]:
        """`(a + b | id)` is id, a:id and b:id; `(0 + a | id)` and `(a - 1 | id)` are a:id alone."""
        left, right = bar.operands
        intercept, rest = True, []
        for sign, part in _signed(left):
            match part:
                case Number(value=0 | 1 as value):
                    intercept = (sign == "+") == (value == 1)
                case Negation(operand=Number(value=1)) if sign == "+":
                    intercept = False
                case _:
                    rest.append((sign, part))
        slopes = self._sum(rest, left, outermost=False)
        if not (slopes or intercept):
            raise SpecError("this random term has neither an intercept nor a slope", bar.span)
        groups = self.terms(self.masks(right))
        if (len(slopes) + 1) * len(groups) + len(self.random) > limits.TERMS:
            raise _too_many(bar)
        return [
            RandomTerm(tuple(variable for variable in slope if variable not in group), group)
            for group in groups
            for slope in ((),) * intercept + self.terms(slopes)
        ]

    def _strata(self, call: Call) -> list[RandomTerm]:
        if len(call.arguments) != 1 or call.arguments[0].name:
            raise SpecError("Error() takes one argument", call.span, "as in `Error(block/plot)`")
        groups = self.terms(self.masks(call.arguments[0].value))
        if len(groups) + len(self.random) > limits.TERMS:
            raise _too_many(call)
        return [RandomTerm((), group, stratum=True) for group in groups]


def _signed(node: Node) -> Iterable[tuple[str, Node]]:
    """What a sum adds and takes away. Anything else is a sum of one part."""
    if isinstance(node, Chain) and node.operators[0] in ("+", "-"):
        return zip(("+", *node.operators), node.operands, strict=True)
    return [("+", node)]


def _crossed(left: list[int], right: list[int], node: Node) -> list[int]:
    return _distinct((first | second for first in left for second in right), node)


def _distinct(masks: Iterable[int], node: Node) -> list[int]:
    """The masks without repeats. It stops at the limit, so a 30-way interaction is never built."""
    seen: dict[int, None] = {}
    for mask in masks:
        seen[mask] = None
        if len(seen) > limits.TERMS:
            raise _too_many(node)
    return list(seen)


def _too_many(node: Node) -> SpecError:
    return SpecError(
        f"this formula has more than {limits.TERMS:,} terms",
        node.span,
        "name fewer columns, or limit the order of the interactions, as in `(a + b + c + d)^2`",
    )


def _no_intercept(node: Node) -> SpecError:
    return SpecError(
        "the intercept cannot be removed: every model has one",
        node.span,
        "to test a mean, write `y ~ 1` with `H0: mu = 0 vs H1: mu != 0`",
    )
