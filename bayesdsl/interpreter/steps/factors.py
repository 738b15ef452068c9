"""Labels in expressions: making them, comparing them, and giving several values one type."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from bayesdsl.data.labels import level_names
from bayesdsl.data.numerals import MISSING_NUMBER, TRUTH, rough_value
from bayesdsl.data.spelling import alphabetical, number_label, quoted, tidy
from bayesdsl.errors import Span, SpecError, nearest, suggestion
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps import dates
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.working import LOGICAL, NUMBER, Type
from bayesdsl.syntax import tree

Constant = str | float | None
"""A label, a number, or NA."""

MOST_CONSTANTS = 100_000
BY_QUANTILES = 'to split at quantiles, write `case_when(x <= median(x) ~ "low", x > median(x) ~ "high")`'


def constants(node: tree.Node) -> list[tuple[Constant, Span]]:
    """What `c("a", "b")`, `1:5` or a single value lists, each with its place."""
    found: list[tuple[Constant, Span]] = []
    for item in values.items(node):
        match item:
            case tree.String(value=text):
                found.append((tidy(text), item.span))
            case tree.Name(text="NA"):
                found.append((None, item.span))
            case tree.Name(text=text) if text in TRUTH:
                found.append((TRUTH[text], item.span))
            case tree.Name(text=text) if text.lower() not in ("inf", "pi"):
                raise SpecError("a label goes in quotes", item.span, f'write `"{text}"`')
            case _:
                numbers = values.numbers(item)
                if len(found) + len(numbers) > MOST_CONSTANTS:
                    raise SpecError(
                        f"a range in a step may hold at most {MOST_CONSTANTS:,} values", node.span
                    )
                found += [(number, item.span) for number in numbers.tolist()]
    return found


def _code_of(constant: str | float, of: Type) -> float | None:
    """How a column of this type holds the constant; None if it has no such label."""
    number = rough_value(constant, ".")
    if of.kind == "labels":
        if constant in of.levels:
            return of.levels.index(constant)
        # `id == 7` finds the label 07.
        alike = [
            at for at, level in enumerate(of.levels) if number == number and rough_value(level, ".") == number
        ]
        return alike[0] if len(alike) == 1 else None
    named = {tidy(label): code for code, label in (of.names or {}).items()}
    if isinstance(constant, str) and constant in (known := TRUTH if of.kind == "logical" else named):
        return known[constant]
    return number if number == number else None


def numbers_in_labels(of: Type) -> dict[float, str]:
    """The value labels that spell another number than their code, as when the dose 0.5 is coded 1."""
    spelt = ((rough_value(tidy(label), "."), code, label) for code, label in (of.names or {}).items())
    return {number: tidy(label) for number, code, label in spelt if number == number and number != code}


def _refuse_code_or_label(constant: str | float, span: Span, of: Type) -> None:
    if isinstance(constant, float) and (label := numbers_in_labels(of).get(constant)):
        cause = f"{quoted(constant)} could be a code or a value label, and in this column they differ"
        raise SpecError(cause, span, f'write labels in quotes, as `"{label}"`')


def required_code(constant: str | float, span: Span, of: Type) -> float:
    _refuse_code_or_label(constant, span, of)
    if (code := _code_of(constant, of)) is not None:
        return code
    labels = _labels(of)
    if not labels:
        cause = f"numbers cannot be compared with the label {quoted(constant)}"
        raise SpecError(cause, span, dates.HINT if dates.are_dates([str(constant)]) else None)
    hint = "write `is.na(x)` for a gap" if constant in MISSING_NUMBER else suggestion(tidy(constant), labels)
    raise SpecError(f"the label {quoted(constant)} does not occur", span, hint)


def among(value: Value, listed: Sequence[tuple[Constant, Span]]) -> pl.Expr:
    """Null where the value is a gap."""
    codes = [required_code(constant, span, value.type) for constant, span in listed if constant is not None]
    if value.type.kind == "labels":
        return value.expr.cast(pl.Int32).is_in([int(code) for code in codes])
    return value.expr.cast(pl.Float64).is_in([float(code) for code in codes])


def as_labels(value: Value, query: Query) -> Value:
    """Numbers become a level each, in their order."""
    if value.type.kind == "logical":
        return Value(value.expr.cast(pl.Int32), Type("labels", ("FALSE", "TRUE")))
    if value.type.kind != "number":
        return value
    expr = query.hold(query.settled(value).expr)
    distinct = query.distinct(expr)
    levels = level_names(distinct, value.type.names or {})
    return Value(
        _recoded(expr, dict(zip(distinct, range(len(levels)), strict=True))),
        Type("labels", levels, value.type.ordered),
    )


def factor(value: Value, given: Mapping[str, tree.Node], ordered: bool, query: Query) -> Value:
    """R's `factor()`: a value that is not among the `levels` becomes a gap."""
    if "levels" not in given:
        value = as_labels(value, query)
        if "labels" not in given:
            return Value(value.expr, replace(value.type, ordered=ordered or value.type.ordered))
        value = Value(query.hold(value.expr), value.type)
        codes: Sequence[float | None] = query.distinct(value.expr)
        labels = [""] * len(codes)
    else:
        listed = [(constant, span) for constant, span in constants(given["levels"]) if constant is not None]
        codes = [_code_of(constant, value.type) for constant, _ in listed]
        _check_levels(listed, codes, value.type)
        named = value.type.names or {}
        labels = [tidy(named.get(each, each) if isinstance(each, float) else each) for each, _ in listed]
        if value.type.kind == "logical":
            labels = ["TRUE" if code else "FALSE" for code in codes]
    if "labels" in given:
        labels = _stated_labels(given["labels"], len(codes), "levels")
    levels = tuple(dict.fromkeys(labels))
    position = {level: at for at, level in enumerate(levels)}
    recoding = {code: position[label] for code, label in zip(codes, labels, strict=True) if code is not None}
    return Value(_recoded(value.expr, recoding), Type("labels", levels, ordered, stated=True))


def pasted(left: Value, right: Value, separator: str, query: Query) -> Value:
    """Two values joined into one label, or a gap if either is one."""
    left, right = as_labels(left, query), as_labels(right, query)
    firsts, seconds = left.type.levels, right.type.levels
    pair = query.hold(left.expr.cast(pl.Int64) * len(seconds) + right.expr)
    labels = {
        code: firsts[code // len(seconds)] + separator + seconds[code % len(seconds)]
        for code in map(int, query.distinct(pair))
    }
    position = {level: at for at, level in enumerate(alphabetical([*{*labels.values()}]))}
    codes = _recoded(pair, {code: position[label] for code, label in labels.items()})
    return Value(codes, Type("labels", tuple(position)))


def relevel(value: Value, reference: tree.Node, query: Query) -> Value:
    """With one level moved to the front."""
    value, listed = as_labels(value, query), constants(reference)
    if len(listed) != 1 or not isinstance(label := listed[0][0], str):
        raise SpecError("one label is needed here, in quotes", reference.span)
    if not value.type.levels:
        raise SpecError("there are no levels to choose from", reference.span)
    first = int(required_code(label, reference.span, value.type))
    order = [first, *(at for at in range(len(value.type.levels)) if at != first)]
    levels = tuple(value.type.levels[at] for at in order)
    return Value(_recoded(value.expr, {old: new for new, old in enumerate(order)}), Type("labels", levels))


def cut(number: pl.Expr, given: Mapping[str, tree.Node]) -> Value:
    """R's `cut()`: intervals closed on the right, and a gap for a value outside them."""

    def flag(name: str, default: bool) -> bool:
        return values.flag(given[name], f"`{name}`") if name in given else default

    if any(
        tree.is_call(node, name) for node in tree.walk(given["breaks"]) for name in ("quantile", "median")
    ):
        raise SpecError("`cut()` needs its breaks listed", given["breaks"].span, BY_QUANTILES)
    breaks = np.sort(values.numbers(given["breaks"])).tolist()
    if not 2 <= len(breaks) <= MOST_CONSTANTS or not all(low < high for low, high in pairwise(breaks)):
        hint = "write them all, as in `breaks = c(-Inf, 30, 60, Inf)`"
        raise SpecError("`cut()` needs two or more different breaks", given["breaks"].span, hint)
    right, count = flag("right", True), len(breaks) - 1
    ends = [["(", "]"] if right else ["[", ")"] for _ in range(count)]
    code = (
        pl.lit(pl.Series(breaks)).search_sorted(number, side="left" if right else "right").cast(pl.Int32) - 1
    )
    if flag("include.lowest", False):
        edge = 0 if right else -1
        ends[edge] = ["[", "]"]
        code = pl.when(number == breaks[edge]).then(edge % count).otherwise(code)
    shown = [number_label(point).replace("inf", "Inf") for point in breaks]
    labels = [
        f"{left}{low},{high}{close}" for (left, close), (low, high) in zip(ends, pairwise(shown), strict=True)
    ]
    if "labels" in given:
        labels = _stated_labels(given["labels"], count, "intervals")
    intervals = Type("labels", ordered=flag("ordered_result", False), stated=True)
    return relabelled(Value(pl.when(number.is_not_null()).then(code), intervals), labels)


def relabelled(value: Value, labels: Sequence[str]) -> Value:
    """With a new label for each level. Levels that get the same one are merged."""
    position = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    codes = _recoded(value.expr, {at: position[label] for at, label in enumerate(labels)})
    return Value(codes, replace(value.type, levels=tuple(position)))


def as_numbers(value: Value, span: Span) -> Value:
    """`as.numeric()` of labels: the numbers that they spell, or their positions among stated levels."""
    spelt = [rough_value(level, ".") for level in value.type.levels]
    positions = [float(at + 1) for at in range(len(spelt))]
    numbered = all(number == number for number in spelt)
    if value.type.stated and numbered and spelt != positions:
        hint = "R would give their positions; for the numbers themselves, leave `factor()` out"
        raise SpecError("these levels are numbers other than their positions", span, hint)
    if not (numbered or value.type.stated):
        hint = (
            'say which label is 1, which is 2 and so on: `as.numeric(factor(x, levels = c("low", "high")))`'
        )
        raise SpecError(
            "these labels are not numbers", span, dates.HINT if dates.are_dates(value.type.levels) else hint
        )
    return Value(pl.lit(pl.Series(spelt if numbered else positions)).gather(value.expr), NUMBER)


def alike(parts: Sequence[Value], span: Span, query: Query) -> list[Value]:
    """The values as one type, with their levels pooled."""
    present = [part.type for part in parts if part.type.kind != "gap"]
    kinds = {each.kind for each in present}
    if "labels" not in kinds:
        common = LOGICAL if kinds == {"logical"} else NUMBER
        common = present[0] if present and all(each == present[0] for each in present) else common
        dtype = pl.Boolean if common.kind == "logical" else pl.Float64
        return [Value(part.expr.cast(dtype), common, part.may_be_nan) for part in parts]
    if any(each.kind == "number" and not each.names for each in present):
        raise SpecError(
            "this mixes numbers with labels", span, "put the numbers inside `factor()`, or in quotes"
        )
    parts = [as_labels(part, query) for part in parts]
    pooled = {level: None for part in parts for level in part.type.levels}
    widest = max((part.type for part in parts), key=lambda each: len(each.levels))
    common = (
        widest if len(widest.levels) == len(pooled) else Type("labels", tuple(alphabetical(list(pooled))))
    )
    position = {level: at for at, level in enumerate(common.levels)}
    return [
        Value(_recoded(part.expr, {at: position[level] for at, level in enumerate(part.type.levels)}), common)
        for part in parts
    ]


def _recoded(expr: pl.Expr, recoding: Mapping[float, int]) -> pl.Expr:
    old = pl.Series(
        [*recoding],
        dtype=pl.Int64 if all(isinstance(key, int) for key in recoding) else pl.Float64,
        strict=False,
    )
    new = pl.Series([*recoding.values()], dtype=pl.Int32)
    return expr.cast(old.dtype, strict=False).replace_strict(old, new, default=None, return_dtype=pl.Int32)


def _labels(of: Type) -> list[str]:
    return ["FALSE", "TRUE"] if of.kind == "logical" else [*of.levels, *map(tidy, (of.names or {}).values())]


def _check_levels(
    listed: Sequence[tuple[str | float, Span]], codes: Sequence[float | None], of: Type
) -> None:
    """A point of a scale may go unchosen, but a level that is close to an unlisted label is a slip."""
    unlisted = [label for label in _labels(of) if _code_of(label, of) not in codes]
    seen = set[object]()
    for (constant, span), code in zip(listed, codes, strict=True):
        _refuse_code_or_label(constant, span, of)
        if code is None and (match := nearest(tidy(constant), unlisted)):
            raise SpecError(f"the label {quoted(constant)} does not occur", span, f"did you mean `{match}`?")
        if code is None and all(other is None for other in codes):
            required_code(constant, span, of)
        if (key := constant if code is None else code) in seen:
            raise SpecError(f"the level {quoted(constant)} is listed twice", span)
        seen.add(key)


def _stated_labels(node: tree.Node, count: int, what: str) -> list[str]:
    labels = [tidy("" if constant is None else constant) for constant, _ in constants(node)]
    if len(labels) != count or not all(labels):
        raise SpecError(f"there are {count:,} {what}, and each needs one label", node.span)
    return labels
