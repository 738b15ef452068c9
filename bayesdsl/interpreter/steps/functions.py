"""The functions that steps may call, each with the meaning that it has in R."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce

import polars as pl

from bayesdsl.data.spelling import lower_cases
from bayesdsl.errors import SpecError
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps import PATTERNS, dates, factors
from bayesdsl.interpreter.steps.expressions import Function, Translator, computed, indexed_alike
from bayesdsl.interpreter.steps.query import Value
from bayesdsl.interpreter.steps.selections import selected
from bayesdsl.interpreter.steps.working import GAP, LOGICAL, NUMBER, Type
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

Unary = Callable[[pl.Expr], pl.Expr]

_TESTS = ("=", "!=", "<", "<=", ">", ">=", "%in%")
MAD_TO_SD = 1.4826  # R's constant


def _only(call: tree.Call) -> tree.Node:
    return values.bind(call, ["x"], required=1)["x"]


def _flag(given: Mapping[str, tree.Node], name: str) -> bool:
    return name in given and values.flag(given[name], f"`{name}`")


def _constant(node: tree.Node, what: str, holds: Callable[[float], bool]) -> float:
    found = values.numbers(node)
    if len(found) != 1 or not holds(float(found[0])):
        raise SpecError(f"{what} is needed here", node.span)
    return float(found[0])


# Row by row


def _elementwise(function: Unary) -> Function:
    return lambda step, call: computed(function(step.query.hold(step.number(_only(call)))))


def _log(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "base"], required=1)
    x = step.number(given["x"])
    return computed(
        x.log(_constant(given["base"], "a positive base", lambda base: base > 0))
        if "base" in given
        else x.log()
    )


def _normal_quantiles(shares: pl.Expr) -> pl.Expr:
    from scipy.special import ndtri  # slow to load, and `bayesdsl data` has no other use for it

    return shares.map_batches(lambda part: pl.Series(ndtri(part.to_numpy())), pl.Float64, is_elementwise=True)


def _round(step: Translator, call: tree.Call) -> Value:
    """To the nearer of the two neighbours as floats hold them, and in a tie to the even one."""
    given = values.bind(call, ["x", "digits"], required=1)
    digits = 0.0
    if "digits" in given:
        digits = _constant(given["digits"], "a whole number from -15 to 15", lambda n: n in range(-15, 16))
    x = step.settled_number(given["x"])
    scaled = step.query.hold(x * 10**digits)
    low, high = (step.arithmetic(end, "/", pl.lit(10**digits)) for end in (scaled.floor(), scaled.ceil()))
    down = (x - low < high - x) | ((x - low == high - x) & (scaled.floor() % 2 == 0))
    return computed(pl.when(down).then(low).otherwise(high))


def _is_na(step: Translator, call: tree.Call) -> Value:
    step.refuse_quoted_column(node := _only(call))
    return Value(step.query.settled(step.value(node)).expr.is_null(), LOGICAL)


def _between(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "left", "right"], required=3)
    x, left, right = map(step.settled_number, (given["x"], given["left"], given["right"]))
    return Value((x >= left) & (x <= right), LOGICAL)


def _ifelse(step: Translator, call: tree.Call) -> Value:
    synonyms = {"condition": "test", "true": "yes", "false": "no"}
    given = values.bind(call, ["test", "yes", "no"], required=3, synonyms=synonyms)
    test = step.query.hold(step.logical(given["test"]))
    yes, no = factors.alike([step.value(given["yes"]), step.value(given["no"])], call.span, step.query)
    return Value(
        pl.when(test).then(yes.expr).when(~test).then(no.expr), yes.type, yes.may_be_nan or no.may_be_nan
    )


def _case_when(step: Translator, call: tree.Call) -> Value:
    """A condition that is a gap counts as false."""
    nodes, given = _unnamed(call, (".default",))
    tests, results = [], []
    for node in nodes:
        if not (isinstance(node, tree.Formula) and node.left):
            hint = 'write `case_when(age < 18 ~ "child", age >= 18 ~ "adult")`'
            raise SpecError("a condition, `~` and a value are needed here", node.span, hint)
        tests.append(step.condition(node.left, "`case_when()`"))
        results.append(step.value(node.right))
    results.append(step.value(given[".default"]) if ".default" in given else Value(pl.lit(None), GAP))
    results = factors.alike(results, call.span, step.query)
    chosen = results[-1].expr
    for test, result in zip(tests[::-1], results[-2::-1], strict=True):
        chosen = step.query.hold(pl.when(test).then(result.expr).otherwise(chosen))
    return Value(chosen, results[0].type, any(result.may_be_nan for result in results))


def _na_if(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "y"], required=2)
    listed = factors.constants(given["y"])
    value = step.compared(given["x"], listed)
    value = replace(value, expr=step.query.hold(value.expr))
    return replace(value, expr=pl.when(~factors.among(value, listed)).then(value.expr))


def _coalesce(step: Translator, call: tree.Call) -> Value:
    parts = [step.query.settled(step.value(node)) for node in _unnamed(call, ())[0]]
    parts = factors.alike(parts, call.span, step.query)
    return Value(pl.coalesce(part.expr for part in parts), parts[0].type)


def _factor(step: Translator, call: tree.Call, ordered: bool = False) -> Value:
    given = values.bind(call, ["x", "levels", "labels", "ordered"], required=1)
    value = step.compared(given["x"], factors.constants(given["levels"]) if "levels" in given else [])
    return factors.factor(value, given, ordered or _flag(given, "ordered"), step.query)


def _relevel(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "ref"], required=2)
    return factors.relevel(step.value(given["x"], "labels"), given["ref"], step.query)


def _cut(step: Translator, call: tree.Call) -> Value:
    given = values.bind(
        call, ["x", "breaks", "labels", "include.lowest", "right", "ordered_result"], required=2
    )
    return factors.cut(step.settled_number(given["x"]), given)


def _paste(step: Translator, call: tree.Call, separator: str = " ") -> Value:
    nodes, given = _unnamed(call, ("sep",))
    separator = values.text(given["sep"]) if "sep" in given else separator
    parts = [
        Value(pl.lit(0), Type("labels", (node.value,)))  # with its spaces
        if isinstance(node, tree.String)
        else step.value(node, "labels")
        for node in nodes
    ]
    return reduce(lambda left, right: factors.pasted(left, right, separator, step.query), parts)


def _to_lower(step: Translator, call: tree.Call) -> Value:
    value = step.value(node := _only(call), "lower case")
    if value.type.kind != "labels":
        raise SpecError("labels are needed here", node.span)
    return factors.relabelled(value, [lower_cases(level)[0] for level in value.type.levels])


def _as_numeric(step: Translator, call: tree.Call) -> Value:
    node = _only(call)
    value = step.value(node, "number")
    if value.type.kind == "labels":
        return factors.as_numbers(value, node.span)
    if factors.numbers_in_labels(value.type):
        hint = "write `as.numeric(factor(x))` for the labels; for the codes, leave `as.numeric()` out"
        raise SpecError("this column's value labels are other numbers than its codes", node.span, hint)
    return Value(value.expr.cast(pl.Float64), NUMBER, value.may_be_nan)


def _as_date(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "format"], required=1)
    form = values.text(given["format"]) if "format" in given else None
    return dates.as_days(step.value(given["x"], "labels"), form, given["x"].span, step.query)


# Across columns


def _unnamed(call: tree.Call, options: tuple[str, ...]) -> tuple[list[tree.Node], dict[str, tree.Node]]:
    """The arguments without a name, of which there must be one, and the `options` that were given."""
    named = replace(call, arguments=tuple(argument for argument in call.arguments if argument.name))
    nodes = [argument.value for argument in call.arguments if not argument.name]
    if not nodes:
        raise SpecError(f"`{call.name}()` needs one or more columns", call.span)
    return nodes, values.bind(named, options)


def _across(combine: Callable[[list[pl.Expr]], pl.Expr], selecting: bool) -> Function:
    def translate(step: Translator, call: tree.Call) -> Value:
        nodes, given = _unnamed(call, ("na.rm",))
        if selecting:
            nodes = _each_column(step, nodes)
        parts = [*map(step.settled_number, nodes)]
        if _flag(given, "na.rm"):
            return computed(combine(parts))
        return computed(pl.when(pl.all_horizontal(part.is_not_null() for part in parts)).then(combine(parts)))

    return translate


def _each_column(step: Translator, nodes: list[tree.Node]) -> list[tree.Node]:
    """`A1:A3` as A1, A2 and A3, and `is.na(A1:A3)`, `A1:A3 > 2` or a negation as one for each."""
    match nodes:
        case [tree.Not() as outer]:
            return [replace(outer, operand=each) for each in _each_column(step, [outer.operand])]
        case [tree.Chain(operators=(sign,), operands=(columns, other)) as outer] if sign in _TESTS:
            return [replace(outer, operands=(each, other)) for each in _each_column(step, [columns])]
        case [tree.Call(name="is.na", arguments=(argument,)) as outer]:
            inner = _each_column(step, [argument.value])
            return [replace(outer, arguments=(replace(argument, value=each),)) for each in inner]
        case [tree.Call(name="cbind", arguments=(_, *_)) as outer]:  # as in R, `-A1` and `6 - A1` are values
            parts = (argument.value for argument in outer.arguments)
            return [
                each for part in parts for each in (_each_column(step, [part]) if _is_set(part) else [part])
            ]
    _refuse_reversal([item for node in nodes for item in values.items(node)], step)
    span = nodes[0].span.to(nodes[-1].span)
    return [tree.Name(span, name) for name in selected(nodes, step.query.table)]


def _is_set(node: tree.Node) -> bool:
    is_run = isinstance(node, tree.Chain) and node.operators == (":",)
    return is_run or any(tree.is_call(node, name) for name in ("c", *PATTERNS))


def _refuse_reversal(items: list[tree.Node], step: Translator) -> None:
    """Scoring keys write a reversed item as `-A1`, but among columns a minus takes one away."""
    if all(isinstance(item, tree.Negation) for item in items):
        return
    for at, item in enumerate(items):
        if isinstance(item, tree.Negation):
            taken, earlier = (selected(part, step.query.table) for part in ([item.operand], items[:at]))
            if set(taken).isdisjoint(earlier):
                hint = "to reverse an item that runs from 1 to 5, first write `mutate(A1 = 6 - A1)`"
                raise SpecError("a minus takes away columns that are listed before it", item.span, hint)


# Down the rows of each group


def _statistic(step: Translator, call: tree.Call, x: pl.Expr, statistic: pl.Expr, skip_gaps: bool) -> pl.Expr:
    """A gap, unless `skip_gaps`, if the group has one."""
    step.refuse_weights(call)
    result = step.query.within_groups(statistic)
    return result if skip_gaps else pl.when(~step.query.within_groups(x.is_nan().any())).then(result)


def _aggregate(statistic: Unary, elsewhere: str = "", adds_up: bool = False) -> Function:
    """If the statistic `adds_up` its values, a NaN among them makes it NaN, so gaps need not be sought."""

    def translate(step: Translator, call: tree.Call) -> Value:
        nodes, given = _unnamed(call, ("na.rm",))
        if len(nodes) > 1:
            hint = (
                f"for one value from the columns of each row, write `{elsewhere}(a, b)`"
                if elsewhere
                else None
            )
            raise SpecError(f"`{call.name}()` takes one column", nodes[1].span, hint)
        skip_gaps = _flag(given, "na.rm")
        x = step.aggregated(nodes[0], skip_gaps)
        return computed(_statistic(step, call, x, statistic(x), skip_gaps or adds_up))

    return translate


def _mean(step: Translator, call: tree.Call) -> Value:
    """With `trim`, that share of the values is left out at each end."""
    trims = [each.value for each in call.arguments if each.name == "trim"]
    if not trims:
        return _aggregate(pl.Expr.mean, "rowMeans", adds_up=True)(step, call)
    share = _constant(trims[0], "a share below 0.5", lambda share: 0 <= share < 0.5)

    def trimmed(x: pl.Expr) -> pl.Expr:
        cut = (x.count() * share).floor().cast(pl.Int64)
        return x.drop_nulls().sort().slice(cut, x.count() - 2 * cut).mean()

    others = tuple(each for each in call.arguments if each.name != "trim")
    return _aggregate(trimmed, "rowMeans")(step, replace(call, arguments=others))


def _of_two(statistic: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Function:
    def translate(step: Translator, call: tree.Call) -> Value:
        given = values.bind(call, ["x", "y"], required=2)
        _refuse_chosen_rows(call)
        x, y = (step.aggregated(given[name], skip_gaps=False) for name in "xy")
        return computed(
            _statistic(step, call, x, pl.when(pl.len() > 1).then(statistic(x, y)), skip_gaps=True)
        )

    return translate


def _quantile_of(x: pl.Expr, share: float) -> pl.Expr:
    """polars interpolates to NaN from an infinite value. The sum has that infinity, as R's result does."""
    return (x.median() if share == 0.5 else x.quantile(share, "linear")).fill_nan(x.sum())


def _quantile(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "probs", "na.rm"], required=2)
    share = _constant(given["probs"], "one probability", lambda share: 0 <= share <= 1)
    x = step.aggregated(given["x"], _flag(given, "na.rm"))
    return computed(_statistic(step, call, x, _quantile_of(x, share), _flag(given, "na.rm")))


def _scale(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "center", "scale"], required=1)
    if "center" in given and not _flag(given, "center"):
        raise SpecError("`scale()` always centres", given["center"].span, "write `x / sd(x)`")
    _refuse_in_summary(step, call)
    _refuse_chosen_rows(call)
    x = step.aggregated(given["x"], skip_gaps=True)
    centred = x - _statistic(step, call, x, x.mean(), skip_gaps=True)
    if "scale" in given and not _flag(given, "scale"):
        return computed(centred)
    return computed(centred / step.query.within_groups(x.std()))


def _any_or_all(step: Translator, call: tree.Call) -> Value:
    given = values.bind(call, ["x", "na.rm"], required=1)
    with step.query.over_rows():
        x = step.query.hold(step.logical(given["x"]))
    method = x.any if keyword(call.name) == "any" else x.all
    return Value(step.query.within_groups(method(ignore_nulls=_flag(given, "na.rm"))), LOGICAL)


def _count(step: Translator, call: tree.Call) -> Value:
    values.bind(call, [])
    step.refuse_weights(call)
    return Value(step.query.within_groups(pl.len().cast(pl.Float64)), NUMBER)


def _of_any_type(pick: Unary, counts: bool = False) -> Function:
    def translate(step: Translator, call: tree.Call) -> Value:
        step.refuse_quoted_column(node := _only(call))
        with step.query.over_rows():
            value = step.query.settled(step.value(node, "labels" if counts else None))
            x = step.query.hold(value.expr)
        return Value(step.query.within_groups(pick(x)), NUMBER if counts else value.type)

    return translate


def _row_number(step: Translator, call: tree.Call) -> Value:
    values.bind(call, [])
    _refuse_in_summary(step, call)
    return Value(step.query.within_groups(pl.int_range(1, pl.len() + 1)), NUMBER)


def _shift(step: Translator, call: tree.Call, direction: int) -> Value:
    given = values.bind(call, ["x", "n"], required=1)
    rows = (
        _constant(given["n"], "a count of rows", lambda n: 0 <= n < 2**31 and n % 1 == 0)
        if "n" in given
        else 1
    )
    _refuse_in_summary(step, call)
    value = step.value(given["x"])
    return replace(
        value, expr=step.query.within_groups(step.query.hold(value.expr).shift(direction * int(rows)))
    )


def _refuse_chosen_rows(call: tree.Call) -> None:
    for each in call.arguments:
        if indexed_alike(each.value):
            raise SpecError(f"`{call.name}()` takes a whole column", each.span, "choose rows with `filter()`")


def _refuse_in_summary(step: Translator, call: tree.Call) -> None:
    if step.query.per_group:
        cause = f"`{call.name}()` has a value for each row, but `summarise()` needs one for each group"
        raise SpecError(cause, call.span, "use it in `mutate()`")


FUNCTIONS: dict[str, Function] = {
    "abs": _elementwise(pl.Expr.abs),
    "sqrt": _elementwise(pl.Expr.sqrt),
    "exp": _elementwise(pl.Expr.exp),
    "log": _log,
    "log2": _elementwise(lambda x: x.log(2)),
    "log10": _elementwise(pl.Expr.log10),
    "log1p": _elementwise(pl.Expr.log1p),
    "logit": _elementwise(lambda p: p.log() - (-p).log1p()),
    "qnorm": _elementwise(_normal_quantiles),
    "floor": _elementwise(pl.Expr.floor),
    "ceiling": _elementwise(pl.Expr.ceil),
    "round": _round,
    "is.na": _is_na,
    "between": _between,
    "ifelse": _ifelse,
    "if_else": _ifelse,
    "case_when": _case_when,
    "na_if": _na_if,
    "coalesce": _coalesce,
    "factor": _factor,
    "as.factor": _factor,
    "ordered": partial(_factor, ordered=True),
    "relevel": _relevel,
    "cut": _cut,
    "as.numeric": _as_numeric,
    "as.Date": _as_date,
    "paste": _paste,
    "paste0": partial(_paste, separator=""),
    "tolower": _to_lower,
    "rowMeans": _across(pl.mean_horizontal, selecting=True),
    "rowSums": _across(pl.sum_horizontal, selecting=True),
    "pmin": _across(pl.min_horizontal, selecting=False),
    "pmax": _across(pl.max_horizontal, selecting=False),
    "mean": _mean,
    "median": _aggregate(lambda x: _quantile_of(x, 0.5)),
    "sum": _aggregate(pl.Expr.sum, "rowSums", adds_up=True),
    "min": _aggregate(pl.Expr.min, "pmin"),
    "max": _aggregate(pl.Expr.max, "pmax"),
    "sd": _aggregate(pl.Expr.std, adds_up=True),
    "var": _aggregate(pl.Expr.var, adds_up=True),
    "mad": _aggregate(lambda x: MAD_TO_SD * (x - x.median()).abs().median()),
    "IQR": _aggregate(lambda x: _quantile_of(x, 0.75) - _quantile_of(x, 0.25)),
    "quantile": _quantile,
    "cor": _of_two(pl.corr),
    "cov": _of_two(pl.cov),
    "scale": _scale,
    "any": _any_or_all,
    "all": _any_or_all,
    "n": _count,
    "n_distinct": _of_any_type(pl.Expr.n_unique, counts=True),
    "first": _of_any_type(pl.Expr.first),
    "last": _of_any_type(pl.Expr.last),
    "row_number": _row_number,
    "lag": partial(_shift, direction=1),
    "lead": partial(_shift, direction=-1),
}
