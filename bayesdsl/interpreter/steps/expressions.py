"""R's operators and functions as polars expressions, checked for name and type on the way."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import polars as pl

from bayesdsl.data.codes import non_answers
from bayesdsl.data.numerals import TRUTH, is_number
from bayesdsl.data.spelling import quoted, tidy
from bayesdsl.errors import Span, SpecError, listing, nearest, pointing_at
from bayesdsl.interpreter.steps import dates, factors
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.working import GAP, LOGICAL, NUMBER, Type, Wanted, Working
from bayesdsl.interpreter.variables import spelling
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

Binary = Callable[[pl.Expr, pl.Expr], pl.Expr]
Function = Callable[["Translator", tree.Call], Value]

_ARITHMETIC: dict[str, Binary] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%%": operator.mod,
    "%/%": operator.floordiv,
}
_COMPARISONS: dict[str, Binary] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_GAPS = ("NA", "NA_real_", "NA_integer_", "NA_character_")
_CONSTANTS = {"pi": math.pi, "Inf": math.inf}
_ROW_BY_ROW = {"abs", "sqrt", "exp", "log", "log2", "log10", "log1p", "logit", "is.na"}
_KINDS = {"number": "numbers", "labels": "labels", "gap": "a gap"}
_LONGEST_RUN = 50  # operators in one polars expression, whose depth is bounded


class Translator:
    """Translates the expressions of one step."""

    def __init__(self, query: Query, functions: Mapping[str, Function], weights: str | None) -> None:
        self.query = query
        self.weights = weights  # a column of frequency weights, which no aggregate may ignore
        self.results: dict[str, Value] = {}  # the earlier parts of `summarise`
        self.read: list[tuple[str, Wanted]] = []  # the columns named so far, and how each was read
        self._numbers_read: dict[tree.Node, str] = {}
        self._chosen: dict[tree.Node, pl.Expr] = {}  # the rows of each `rt[ok]` that stands in an aggregate
        self._functions = functions

    def value(self, node: tree.Node, wanted: Wanted = None) -> Value:
        match node:
            case tree.Number():
                return Value(pl.lit(node.value), NUMBER)
            case tree.String(value=text):
                label = pl.lit(0 if tidy(text) else None, pl.Int32)
                return Value(label, Type("labels", (tidy(text),)) if tidy(text) else GAP)
            case tree.Name():
                return self._named(node, wanted)
            case tree.Index() if node in self._chosen:
                column = self._named(tree.Name(node.span, node.name), wanted)
                return Value(pl.when(self._chosen[node]).then(column.expr), column.type)
            case tree.Negation():
                return computed(-self.number(node.operand))
            case tree.Not():
                return Value(~self.logical(node.operand), LOGICAL)
            case tree.Call():
                return self._call(node)
            case tree.Chain():
                return self._chain(node)
            case tree.Faulty():
                raise node.error
        hint = 'choose rows with `filter()`, values with `ifelse()`, or write `mean(rt[cond == "a"])`'
        raise SpecError("a value is needed here", node.span, hint)

    def number(self, node: tree.Node) -> pl.Expr:
        """It may be NaN."""
        return self._numeric(node).expr

    def settled_number(self, node: tree.Node) -> pl.Expr:
        return self.query.hold(self.query.settled(self._numeric(node)).expr)

    def logical(self, node: tree.Node) -> pl.Expr:
        """As in R, a number is true unless it is 0."""
        value = self.query.settled(self.value(node))
        if value.type.kind == "labels":
            raise SpecError(
                "a condition is needed here, not labels", node.span, 'compare them, as in `group == "a"`'
            )
        return value.expr.cast(pl.Boolean)

    def condition(self, node: tree.Node, user: str) -> pl.Expr:
        """Where rows are chosen, a number is not taken for true or false."""
        value = self.value(node)
        if value.type.kind != "logical":
            cause = f"{user} needs a condition, not {_KINDS[value.type.kind]}"
            raise SpecError(cause, node.span, "compare it, as in `correct == 1`")
        return value.expr

    def aggregated(self, node: tree.Node, skip_gaps: bool) -> pl.Expr:
        """The numbers that an aggregate is taken of. Null is left out, and NaN is a gap that counts."""
        with self.query.over_rows():
            if indexed := indexed_alike(node):
                chosen = self.query.hold(self.condition(indexed[0].levels[0].value, "`[ ]`"))
                self._chosen |= dict.fromkeys(indexed, chosen)
            value = self._numeric(node)
            numbers = self.query.settled(value).expr if skip_gaps else value.expr.fill_null(math.nan)
            if indexed:  # as in R, a condition that is a gap picks a gap
                numbers = pl.when(chosen.fill_null(True)).then(numbers)
            numbers = self.query.hold(numbers)
        self.check_codes(self.query.table, node)
        return numbers

    def arithmetic(self, left: pl.Expr, sign: str, right: pl.Expr) -> pl.Expr:
        if sign in ("/", "%%", "%/%"):
            # polars multiplies by the reciprocal of a constant, so that 350 / 1000 would exceed 0.35.
            # Adding a column of zeros makes it divide.
            left = self.query.hold(left)
            right = right + left.is_null()
        return _ARITHMETIC[sign](left, right)

    def check_codes(self, table: Working, expression: tree.Node, unless: Sequence[tree.Node] = ()) -> None:
        """Refuse codes such as -99 in the columns read, unless the expression may turn them into gaps."""
        nodes = tree.walk(expression)
        words = {node.name for node in nodes if isinstance(node, tree.Call)}.union(tree.words(expression))
        if words.isdisjoint((*_GAPS, "na_if", "factor", "ordered")):
            for node, name in self._numbers_read.items():
                if expression.span.start <= node.span.start < expression.span.end and node not in unless:
                    with pointing_at(node.span):
                        table.check_codes(name)

    def refuse_quoted_column(self, node: tree.Node) -> None:
        """In R, `is.na("age")` is about the word, and so is never true."""
        if isinstance(node, tree.String) and (name := self.query.table.find(node.value)):
            raise SpecError("a column is named without quotes", node.span, f"write {quoted(name)}")

    def refuse_weights(self, call: tree.Call) -> None:
        if self.weights:
            cause = f"`{call.name}()` counts each row once, but the rows are weighted by `{self.weights}`"
            raise SpecError(
                cause, call.span, "compare with a fixed number, or use a file with a row for each case"
            )

    def compare(self, left: tree.Node, sign: str, right: tree.Node) -> pl.Expr:
        for side in (left, right):
            if isinstance(side, tree.Name) and side.text in _GAPS:
                raise SpecError(
                    "a comparison with `NA` is always a gap", side.span, "write `is.na(x)` or `!is.na(x)`"
                )
        if _is_constant(left) and not _is_constant(right):
            return self.compare(right, sign.translate(str.maketrans("<>", "><")), left)
        ranking = sign not in ("=", "!=")
        if _is_constant(right):
            listed = factors.constants(right)
            value = self.compared(left, listed, ranking)
            _require_order(value.type, sign, left.span)
            ((constant, span),) = listed
            assert constant is not None
            code = factors.required_code(constant, span, value.type)
            sides = [value.expr.cast(pl.Int8) if value.type.kind == "logical" else value.expr, pl.lit(code)]
        else:
            value = self.query.settled(
                self.value(left, "number" if ranking and not self._is_ranked(left) else None)
            )
            self._require_quotes(right, value.type)
            other = self.query.settled(self.value(right))
            value, other = factors.alike([value, other], left.span.to(right.span), self.query)
            _require_order(value.type, sign, left.span)
            sides = [value.expr, other.expr]
        return _COMPARISONS[sign](*sides)

    def compared(
        self, node: tree.Node, listed: Sequence[tuple[factors.Constant, Span]], ranking: bool = False
    ) -> Value:
        """A value that is to be compared with constants. They show how a column of mixed cells is meant."""
        self.refuse_quoted_column(node)
        words = any(isinstance(constant, str) and not is_number(constant) for constant, _ in listed)
        numeric = ranking and not self._is_ranked(node)
        value = self.value(node, "labels" if words else "number" if numeric else None)
        if (
            words and not ranking and non_answers(value.type.names or {})
        ):  # they are labels like any other here
            self._numbers_read.pop(node, None)
        return self.query.settled(value)

    def _numeric(self, node: tree.Node) -> Value:
        value = self.value(node, "number")
        if value.type.kind == "labels":
            shown = listing(map(quoted, value.type.levels), most=4)
            hint = "to score labels, write `as.numeric(factor(x, levels = c(...)))`"
            if dates.are_dates(value.type.levels):
                hint = dates.HINT
            elif isinstance(node, tree.String):
                hint = "write numbers and columns without quotes; a name with spaces goes in backticks"
            raise SpecError(f"numbers are needed here, not the labels {shown}", node.span, hint)
        return Value(value.expr.cast(pl.Float64), NUMBER, value.may_be_nan)

    def _is_ranked(self, node: tree.Node) -> bool:
        with suppress(SpecError):
            return isinstance(node, tree.Name) and self._named(node, None).type.ordered
        return False

    def _require_quotes(self, node: tree.Node, other: Type) -> None:
        labels = (*other.levels, *(other.names or {}).values())
        if isinstance(node, tree.Name) and node.text in labels and not self.query.table.find(node.text):
            raise SpecError("a label goes in quotes", node.span, f'write `"{node.text}"`')

    def _named(self, node: tree.Name, wanted: Wanted) -> Value:
        query, text = self.query, node.text
        if text in self.results:
            if query.per_group:
                return self.results[text]
            hint = "give the earlier result another name, or move it to the end"
            raise SpecError(f"`{text}` has already been summarised to one value", node.span, hint)
        if text not in query.table.names:
            if text in _GAPS:
                return Value(pl.lit(None), GAP)
            if text in ("TRUE", "FALSE") or (
                (text in TRUTH or text in ("T", "F")) and not query.table.find(text)
            ):
                return Value(pl.lit(text[0] in "Tt"), LOGICAL)
            if text in _CONSTANTS and not query.table.find(text):
                return Value(pl.lit(_CONSTANTS[text]), NUMBER)
        with pointing_at(node.span):
            name = query.table.header(text)
            if query.per_group:
                if name in query.keys:
                    return query.keys[name]
                hint = f"write `mean({text})` or the like, or add it to `.by` if it is constant there"
                raise SpecError(
                    f"`{name}` has a value for each row, but `summarise()` needs one for each group",
                    hint=hint,
                )
            value = query.column(name, wanted)
        self.read.append((name, wanted))
        if value.type.kind == "number":
            self._numbers_read[node] = name
        return value

    def _call(self, node: tree.Call) -> Value:
        known = {keyword(name): function for name, function in self._functions.items()}
        if function := known.get(keyword(node.name)):
            return function(self, node)
        # A slip of the hand keeps the first letter. Without that, `cor` would suggest `factor`.
        match = nearest(node.name, [name for name in self._functions if name[0] == node.name[0].lower()])
        hint = _ELSEWHERE.get(node.name) or (
            f"did you mean `{match}()`?"
            if match
            else f"the functions are {listing(self._functions, most=60)}"
        )
        raise SpecError(f"a step has no function `{node.name}()`", node.span, hint)

    def _chain(self, node: tree.Chain) -> Value:
        first, *others = node.operands
        sign = node.operators[0]
        if sign in ("&", "|"):
            if constant := next(
                filter(_is_constant, node.operands), None
            ):  # in R, `x == 1 | 2` is always true
                hint = "to compare with several values, write `x %in% c(1, 2)`"
                raise SpecError(f"each side of `{sign}` must be a whole condition", constant.span, hint)
            join = pl.all_horizontal if sign == "&" else pl.any_horizontal
            return Value(join([*map(self.logical, node.operands)]), LOGICAL)
        if sign in _COMPARISONS:  # 200 < rt < 2000 is two comparisons, as it is in a hypothesis
            pairs = zip(node.operands, node.operators, others, strict=False)
            return Value(pl.all_horizontal([self.compare(*pair) for pair in pairs]), LOGICAL)
        if node.operators == ("%in%",):
            listed = factors.constants(others[0])
            gap_is_listed = any(constant is None for constant, _ in listed)
            return Value(
                factors.among(self.compared(first, listed), listed).fill_null(gap_is_listed), LOGICAL
            )
        if sign in ("^", "^-"):
            power = self.number(node.operands[-1])
            for each, base in zip(node.operators[::-1], node.operands[-2::-1], strict=True):
                power = self.query.hold(self.number(base).pow(-power if each == "^-" else power))
            return computed(power)
        if not _ARITHMETIC.keys() >= set(node.operators):
            hint = "a run of columns goes inside `rowMeans()` or `rowSums()`, and one of numbers after `%in%`"
            raise SpecError("this is several values, where one for each row is needed", node.span, hint)
        result = self.number(first)
        for count, (each, operand) in enumerate(zip(node.operators, others, strict=True), 1):
            result = self.arithmetic(result, each, self.number(operand))
            result = result if count % _LONGEST_RUN else self.query.hold(result)
        return computed(result)


def computed(expr: pl.Expr) -> Value:
    return Value(expr, NUMBER, may_be_nan=True)


def indexed_alike(node: tree.Node) -> list[tree.Index]:
    """The columns in such as `log(rt[ok])`, if all have one condition and are then taken row by row."""
    parts = tree.walk(node)
    indexed = [part for part in parts if isinstance(part, tree.Index)]
    conditions = {spelling(level) for part in indexed for level in part.levels}
    plain = all(len(part.levels) == 1 and not part.levels[0].name for part in indexed)
    calls = {part.name for part in parts if isinstance(part, tree.Call)}
    whole = any(isinstance(part, tree.Name) for part in parts)
    return indexed if plain and len(conditions) == 1 and calls <= _ROW_BY_ROW and not whole else []


def _require_order(of: Type, sign: str, span: Span) -> None:
    if sign not in ("=", "!=") and of.kind == "labels" and not of.ordered:
        hint = "list them with `%in% c(...)`, or give their order with `ordered(x, levels = c(...))`"
        cause = f"these labels have no order, so `{sign}` cannot compare them"
        raise SpecError(cause, span, dates.HINT if dates.are_dates(of.levels) else hint)


def _is_constant(node: tree.Node) -> bool:
    return isinstance(node.operand if isinstance(node, tree.Negation) else node, tree.Number | tree.String)


_ELSEWHERE = {
    "c": "average columns by `rowMeans(c(a, b))`, and compare with several values by `%in% c(...)`",
    **dict.fromkeys(
        ("recode", "case_match", "fct_recode", "fct_collapse"),
        "write `factor(x, levels = c(...), labels = c(...))`, or `case_when()`",
    ),
    **dict.fromkeys(
        ("if_all", "if_any"), "join the conditions by `&` or `|`; `rowSums(is.na(A1:A5))` counts gaps"
    ),
    "across": "it is a whole part, with no name: `mutate(across(c(A1, A4), ~ 6 - .x))`",
    "replace_na": "write `coalesce(x, 0)`",
    "duplicated": "to keep the first row of each, write `filter(row_number() == 1, .by = id)`",
    "ntile": factors.BY_QUANTILES,
    **dict.fromkeys(("grepl", "str_detect", "startsWith"), "list the labels: `x %in% c(...)`"),
    **dict.fromkeys(("difftime", "ymd", "dmy", "mdy", "as.POSIXct", "strptime"), dates.HINT),
    "as.character": "leave it out; `as.numeric(factor(x))` gives the numbers that labels spell",
    "interaction": "write `paste(a, b)`",
    "complete.cases": "write `!is.na(a) & !is.na(b)`; a test leaves out its incomplete rows by itself",
    "length": "write `n()`",
    "count": "write `n()`",
    "ln": "write `log()`",
}
