"""Works out the value of an expression. Nothing here, or anywhere, runs spec text as Python."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError, listing, nearest, suggestion
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword


def _standardised(x: Floats, weights: Floats | None) -> Floats:
    """R's `scale()`, which passes over gaps. With frequency weights, it is that of the expanded rows."""
    weights = np.ones(len(x)) if weights is None or len(weights) != len(x) else weights
    present = ~np.isnan(x + weights)
    total = weights[present].sum()
    centred = x - (weights * x)[present].sum() / total
    return np.asarray(centred / np.sqrt((weights * centred**2)[present].sum() / (total - 1)))


_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "sqrt": np.sqrt,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "exp": np.exp,
    "abs": np.abs,
    "logit": lambda p: np.log(p) - np.log1p(-p),
    "i": lambda x: x,
}
FACTOR = ("factor", "as.factor")
_FUNCTIONS = ["c", "seq", "rep", *(name for name in _ELEMENTWISE if name != "i"), "scale", "I"]
# What R's users put in formulas, and what to write here.
_FROM_R = {
    "poly": "write `x + I(x^2)`",
    **{
        keyword(name): f"make the column first, in a step: `mutate(x = {name}(...))`"
        for name in ("relevel", "ordered", "cut", "ifelse", "case_when", "round", "as.numeric", "rowMeans")
    },
}
_CONSTANTS = {"pi": math.pi, "inf": math.inf}
_WORK = 10 * limits.VECTOR_LENGTH  # numbers that one expression may produce on its way

Lookup = Callable[[tree.Name], Floats | None]


def numbers(node: tree.Node, lookup: Lookup = lambda name: None, weights: Floats | None = None) -> Floats:
    """The vector that `node` stands for. `lookup` gives the columns, whose rows may have `weights`."""
    if isinstance(node, tree.Number):
        return np.array([node.value])
    with np.errstate(all="ignore"):  # the caller checks the result, and can say where it went wrong
        return _Calculator(lookup, weights).value(node)


def matrix(node: tree.Node) -> Floats:
    """`rbind(c(1, 2), c(3, 4))`, or `cbind()` for the transpose."""
    if not (isinstance(node, tree.Call) and keyword(node.name) in ("rbind", "cbind") and node.arguments):
        raise _misplaced(node, "a table", "write `rbind(c(10, 20), c(30, 40))`, one `c()` for each row")
    calculator = _Calculator(lambda name: None)
    with np.errstate(all="ignore"):
        lines = [calculator.value(argument.value) for argument in node.arguments]
    for argument, line in zip(node.arguments, lines, strict=True):
        if len(line) != len(lines[0]):
            raise SpecError(f"this has {len(line)} values, but the first has {len(lines[0])}", argument.span)
    return np.array(lines) if keyword(node.name) == "rbind" else np.array(lines).T


def text(node: tree.Node) -> str:
    """A string, or a bare word or number taken as one."""
    match node:
        case tree.String(value=value) | tree.Name(text=value) | tree.Number(text=value):
            return value
        case tree.Negation(operand=tree.Number(text=value)):
            return f"-{value}"
    raise _misplaced(node, "a word or a quoted text")


def word(node: tree.Node, choices: Sequence[str], what: str, hints: Mapping[str, str] | None = None) -> str:
    """The one of `choices` that `node` names, in any letter case. `hints` are for words of other tools."""
    if isinstance(node, tree.Call) and keyword(node.name) in choices:  # as R writes a family
        hint = f"write `{node.name}` alone, and any arguments as settings of their own"
        raise _misplaced(node, "a word", hint)
    typed = text(node)
    for choice in choices:
        if keyword(choice) == keyword(typed):
            return choice
    hint = (hints or {}).get(keyword(typed)) or suggestion(typed, choices)
    raise SpecError(f"{what} cannot be `{typed}`", node.span, hint)


def flag(node: tree.Node, what: str) -> bool:
    if isinstance(node, tree.Name) and node.text in ("T", "F"):
        return node.text == "T"
    return word(node, ("TRUE", "FALSE"), what) == "TRUE"


def items(node: tree.Node) -> tuple[tree.Node, ...]:
    """The expressions inside `c(...)`, or the one expression."""
    if tree.is_call(node, "c") and node.arguments:
        return tuple(argument.value for argument in node.arguments)
    return (node,)


def bind(
    call: tree.Call, names: Sequence[str], required: int = 0, synonyms: Mapping[str, str] | None = None
) -> dict[str, tree.Node]:
    """Match a call's arguments to `names`, by name and then by position. The first few are `required`."""
    usage = f"write `{call.name}({', '.join(names)})`"
    known = {keyword(name): name for name in names} | dict(synonyms or {})
    bound: dict[str, tree.Node] = {}
    for argument in call.arguments:
        if argument.name is not None:
            name = known.get(keyword(argument.name))
            if name is None:
                hint = suggestion(argument.name, names) if names else usage
                raise SpecError(f"`{call.name}()` has no argument `{argument.name}`", argument.span, hint)
            if name in bound:
                raise SpecError(f"`{name}` is given twice", argument.span)
            bound[name] = argument.value
    free = (name for name in names if name not in bound)
    for argument in call.arguments:
        if argument.name is None:
            if (name := next(free, None)) is None:
                cause = f"`{call.name}()` takes {len(names)} argument{'s' * (len(names) != 1)}"
                raise SpecError(cause, argument.span, f"{usage}, with a point in decimals")
            bound[name] = argument.value
    if missing := [f"`{name}`" for name in names[:required] if name not in bound]:
        raise SpecError(f"`{call.name}()` needs {listing(missing)}", call.span, usage)
    return bound


def _misplaced(node: tree.Node, wanted: str, hint: str | None = None) -> SpecError:
    return (
        node.error
        if isinstance(node, tree.Faulty)
        else SpecError(f"{wanted} is needed here", node.span, hint)
    )


class _Calculator:
    def __init__(self, lookup: Lookup, weights: Floats | None = None) -> None:
        self._lookup = lookup
        self._weights = weights
        self._work = 0.0

    def value(self, node: tree.Node) -> Floats:
        match node:
            case tree.Number():
                return np.array([node.value])
            case tree.Numbers():
                self._reserve(len(node.values), node)
                return node.values
            case tree.Name():
                return self._named(node)
            case tree.Negation():
                return -self.value(node.operand)
            case tree.Call():
                return self._call(node)
            case tree.Chain(operators=("^" | "^-", *_)):
                result = self.value(node.operands[-1])
                for operator, base in zip(node.operators[::-1], node.operands[-2::-1], strict=True):
                    result = self._combine(
                        np.power, self.value(base), -result if operator == "^-" else result, node
                    )
                return result
            case tree.Chain(operators=(":",)):
                start, stop = map(self._single, node.operands)
                return self._steps(start, stop, 1 if stop >= start else -1, node)
            case tree.Chain() if node.operators[0] in _ARITHMETIC:
                result = self.value(node.operands[0])
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    result = self._combine(_ARITHMETIC[operator], result, self.value(operand), node)
                return result
            case tree.Chain(operators=("=" | "!=" | "<" | "<=" | ">" | ">=" | "&" | "|" | "%in%", *_)):
                hint = "to analyse a condition, make it a column first, as in `mutate(old = age > 65)`"
                raise _misplaced(node, "a number", hint)
        raise _misplaced(
            node, "a number", "write numbers without quotes" if isinstance(node, tree.String) else None
        )

    def _named(self, node: tree.Name) -> Floats:
        if (column := self._lookup(node)) is not None:
            return column
        if (constant := _CONSTANTS.get(keyword(node.text))) is not None:
            return np.array([constant])
        hint = "leave missing values out" if node.text == "NA" else None
        raise SpecError(f"a number is needed here, not the word `{node.text}`", node.span, hint)

    def _call(self, node: tree.Call) -> Floats:
        name = keyword(node.name)
        if name in _ELEMENTWISE or name == "scale":
            inside = self.value(bind(node, ["x"], required=1)["x"])
            self._work += len(inside)
            return _standardised(inside, self._weights) if name == "scale" else _ELEMENTWISE[name](inside)
        if name == "c":
            if not node.arguments:
                raise SpecError("`c()` needs at least one value", node.span)
            parts = [self.value(argument.value) for argument in node.arguments]
            self._reserve(sum(map(len, parts)), node)
            return np.concatenate(parts)
        if name == "rep":
            given = bind(node, ["x", "times"], required=2)
            repeated, times = self.value(given["x"]), self._count(given["times"])
            self._reserve(len(repeated) * float(times), node)
            return np.tile(repeated, times)
        if name == "seq":
            return self._seq(node)
        if name in ("rbind", "cbind", "factor"):
            raise SpecError(f"numbers are needed here, not `{node.name}()`", node.span)
        match = nearest(node.name, _FUNCTIONS)
        hint = f"did you mean `{match}()`?" if match else f"the functions are {listing(_FUNCTIONS, most=20)}"
        if not match and tree.words(node):
            hint = f"a column with brackets in its name goes in backticks, as in `weight (kg)`; {hint}"
        raise SpecError(f"there is no function `{node.name}()`", node.span, _FROM_R.get(name, hint))

    def _seq(self, node: tree.Call) -> Floats:
        given = bind(node, ["from", "to", "by", "length.out"], required=2, synonyms={"length": "length.out"})
        start, stop = self._single(given["from"]), self._single(given["to"])
        if "length.out" not in given:
            step = self._single(given["by"]) if "by" in given else 1 if stop >= start else -1
            return self._steps(start, stop, step, node)
        if "by" in given:
            raise SpecError("`seq()` takes `by` or `length.out`, not both", node.span)
        count = self._count(given["length.out"])
        self._reserve(count, node)
        return np.linspace(start, stop, count)

    def _steps(self, start: float, stop: float, step: float, node: tree.Node) -> Floats:
        if step == 0 or (stop - start) / step < 0:
            raise SpecError(f"steps of {step:g} never get from {start:g} to {stop:g}", node.span)
        count = np.floor((stop - start) / step + 1e-10) + 1  # R's allowance for rounding
        self._reserve(count, node)
        steps = start + step * np.arange(count)
        # So that seq(0, 1, by = 0.1) holds 0.3 and not 0.30000000000000004.
        decimals = 14 - math.ceil(math.log10(max(abs(start), abs(stop), 1e-300)))
        return (
            np.round(steps, decimals) if 0 < decimals < 23 and abs(step) > 10.0 ** (4 - decimals) else steps
        )

    def _combine(self, operation: np.ufunc, left: Floats, right: Floats, node: tree.Node) -> Floats:
        if len(left) != len(right) and min(len(left), len(right)) > 1:
            raise SpecError(f"these vectors differ in length: {len(left)} and {len(right)}", node.span)
        self._work += max(len(left), len(right)) if max(len(left), len(right)) <= limits.VECTOR_LENGTH else 0
        self._reserve(0, node)
        result: Floats = operation(left, right)
        return result

    def _single(self, node: tree.Node) -> float:
        value = self.value(node)
        if len(value) != 1 or not np.isfinite(value[0]):
            raise SpecError("one finite number is needed here", node.span)
        return float(value[0])

    def _count(self, node: tree.Node) -> int:
        count = self._single(node)
        if count < 1 or not count.is_integer():
            raise SpecError(f"a whole number of at least 1 is needed here, not {count:g}", node.span)
        return int(count)

    def _reserve(self, count: float, node: tree.Node) -> None:
        self._work += count
        if count > limits.VECTOR_LENGTH or self._work > _WORK:
            size = f"{count:,.0f}" if limits.VECTOR_LENGTH < count < 1e18 else "too many"
            raise SpecError(f"this makes {size} values; the limit is {limits.VECTOR_LENGTH:,}", node.span)
