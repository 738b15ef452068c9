"""Reads hypotheses such as `mu[a] < mu[b] = mu[c]` as constraints on the means of a factor's levels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from bayesdsl.errors import Span, SpecError
from bayesdsl.families.formula.means import notation
from bayesdsl.families.order.evaluators.order import Constraint
from bayesdsl.interpreter import values
from bayesdsl.numerics.partial_orders import Order, extended, forests, outside
from bayesdsl.results.notation import Notation
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

MOST_ORDERED = 20  # means in the inequalities of one hypothesis
MOST_PIECES = 200  # simple orders that one hypothesis may fall into
_AS_CONTRAST = (
    "test a sum of means, or a slope, with `contrast = mu[a] - mu[b]` or `contrast = b[x]`, "
    "and `H0: contrast = 0 vs H1: contrast > 0`"
)
_USAGE = (
    "write a chain such as `mu[a] < mu[b] = mu[c]`, several joined by `&`, `unconstrained` or `otherwise`"
)

_Comparison = tuple[tree.Index, str, tree.Index]


@dataclass(frozen=True)
class Claims:
    """Hypotheses about the groups that are the cells of some factors."""

    hypotheses: Sequence[tree.Labelled]
    factors: tuple[str, ...]
    cells: Mapping[Span, tuple[str, ...]]  # the levels that each `mu[...]` names

    def constraints(self, levels: Sequence[Sequence[str]]) -> list[Constraint]:
        """Each hypothesis as a `Constraint`, in a sample whose factors have these levels."""
        groups = {cell: place for place, cell in enumerate(product(*levels))}
        for span, cell in self.cells.items():
            if cell not in groups:
                raise SpecError(f"there is no group `{', '.join(cell)}`", span)
        return _constraints(
            self.hypotheses, {span: groups[cell] for span, cell in self.cells.items()}, len(groups)
        )


def means_in(hypotheses: Sequence[tree.Labelled]) -> list[tree.Index]:
    stated = (
        each.body
        for each in hypotheses
        if not (_is(each.body, "otherwise") or _is(each.body, "unconstrained"))
    )
    return [mean for body in stated for left, _, right in _comparisons(body) for mean in (left, right)]


def _constraints(
    hypotheses: Sequence[tree.Labelled], groups: Mapping[Span, int], count: int
) -> list[Constraint]:
    """`otherwise` is the complement of the other hypotheses' orders. Equalities have measure zero."""
    everything = np.arange(count)
    stated = [
        None if _is(each.body, "otherwise") else _stated(each.body, groups, count) for each in hypotheses
    ]
    for place, hypothesis in enumerate(hypotheses):
        if stated[place] in stated[:place]:
            earlier = hypotheses[stated.index(stated[place])].label.text
            raise SpecError(f"this says the same as `{earlier}`", hypothesis.body.span)
    regions = [order for classes, order in filter(None, stated) if order and len(set(classes)) == count]
    found = []
    for hypothesis, claim in zip(hypotheses, stated, strict=True):
        orders = [claim[1]] if claim else outside(regions)
        pieces = _pieces(orders)
        if not pieces:
            raise SpecError("the other hypotheses leave nothing for `otherwise`", hypothesis.body.span)
        if len(pieces) > MOST_PIECES or any(_members(piece) > MOST_ORDERED for piece in pieces):
            raise _too_intricate(hypothesis.body)
        if claim:
            found.append(Constraint(np.array(claim[0]), pieces))
        else:
            others = _pieces(part for at, one in enumerate(regions) for part in outside(regions[:at], one))
            found.append(Constraint(everything, pieces, others if 2 * len(others) < len(pieces) else ()))
    return found


def _pieces(orders: Iterable[Order]) -> list[Order]:
    """Split partial orders into disjoint tree-shaped ones, stopping just past the limit on their number."""
    return list(islice((piece for order in orders for piece in forests(order)), MOST_PIECES + 1))


def statement(body: tree.Node) -> Notation:
    match body:
        case tree.Index():
            return notation(body)
        case tree.Chain():
            rest = zip(body.operators, body.operands[1:], strict=True)
            return (
                *statement(body.operands[0]),
                *(t for sign, side in rest for t in (sign, *statement(side))),
            )
        case tree.Call():
            return (
                "(",
                *[token for mean in values.items(body) for token in (",", *statement(mean))][1:],
                ")",
            )
    return (keyword(values.text(body)),)


def _is(body: tree.Node, word: str) -> bool:
    return isinstance(body, tree.Name) and keyword(body.text) == word


def _stated(body: tree.Node, groups: Mapping[Span, int], count: int) -> tuple[tuple[int, ...], Order]:
    """Read a hypothesis: each group's class of equal means, and the partial order of those classes."""
    written = [] if _is(body, "unconstrained") else list(_comparisons(body))
    compared = [(groups[left.span], sign, groups[right.span]) for left, sign, right in written]
    lowest = np.arange(count)  # the first group of each group's class
    for left, sign, right in compared:
        if sign == "=":
            lowest[lowest == lowest[[left, right]].max()] = lowest[[left, right]].min()
    classes = np.unique(lowest, return_inverse=True)[1].tolist()
    order: Order = frozenset()
    for (left, sign, right), (first, _, second) in zip(compared, written, strict=True):
        pair = (classes[right], classes[left]) if sign[0] == ">" else (classes[left], classes[right])
        larger = extended(order, [pair]) if sign[0] in "<>" else order
        if left == right:
            raise SpecError("this compares a mean with itself", first.span.to(second.span))
        if larger is None or (sign == "!=" and pair[0] == pair[1]):
            raise SpecError("this contradicts the rest of the hypothesis", first.span.to(second.span))
        if _members(order := larger) > MOST_ORDERED:
            raise _too_intricate(body)
    return tuple(classes), order


def _comparisons(node: tree.Node) -> Iterator[_Comparison]:
    """`mu[a] < c(mu[b], mu[c])` compares each mean on one side with each on the other."""
    if not isinstance(node, tree.Chain) or node.operators[0] not in ("&", "=", "!=", "<", "<=", ">", ">="):
        raise SpecError("this is not a constraint on the groups' means", node.span, _USAGE)
    if node.operators[0] == "&":
        for operand in node.operands:
            yield from _comparisons(operand)
        return
    sides = [[_mean(item) for item in values.items(operand)] for operand in node.operands]
    for left, sign, right in zip(sides, node.operators, sides[1:], strict=False):
        yield from ((first, sign, second) for first, second in product(left, right))


def _mean(node: tree.Node) -> tree.Index:
    if not (isinstance(node, tree.Index) and keyword(node.name) == "mu" and node.levels):
        weighed = any(isinstance(each, tree.Index) for each in tree.walk(node))
        raise SpecError(
            "a group's mean, `mu[level]`, can be compared only with another",
            node.span,
            _AS_CONTRAST if weighed else _USAGE,
        )
    return node


def _members(order: Order) -> int:
    return len({member for pair in order for member in pair})


def _too_intricate(body: tree.Node) -> SpecError:
    return SpecError(
        f"this hypothesis is too intricate: it may order up to {MOST_ORDERED} means, "
        f"and fall into up to {MOST_PIECES} simple orders",
        body.span,
        "use fewer inequalities, or `unconstrained` in place of `otherwise`",
    )
