"""`pivot_wider()`: the rows of each subject spread into columns, as tidyr does it."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import polars as pl

from bayesdsl.arrays import Ints
from bayesdsl.data.spelling import quoted, tidy
from bayesdsl.errors import SpecError, listing
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps.factors import as_labels
from bayesdsl.interpreter.steps.longer import MOST_ROWS, check_new_names
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.selections import selected
from bayesdsl.interpreter.steps.working import NUMBER, Column, Unknown, Working
from bayesdsl.interpreter.variables import typeable
from bayesdsl.syntax import tree

MOST_COLUMNS = 10_000
_OPTIONS = ("id_cols", "names_from", "values_from", "names_prefix", "names_sep", "values_fill")


def pivot_wider(table: Working, call: tree.Call) -> tuple[Working, list[str]]:
    """The wide table, and its new columns. Without rows, it has a column for each label that could occur."""
    given = values.bind(call, _OPTIONS)
    if not given.keys() >= {"names_from", "values_from"}:
        hint = "write `pivot_wider(id_cols = id, names_from = cond, values_from = rt)`"
        raise SpecError("`pivot_wider()` needs `names_from` and `values_from`", call.span, hint)
    keys, measures = (selected([given[option]], table) for option in ("names_from", "values_from"))
    ids = selected([given["id_cols"]], table) if "id_cols" in given else table.names
    ids = [name for name in ids if name not in keys and name not in measures]
    (firsts, row), (heads, cell) = _groups(table, ids), _groups(table, keys)
    if len(heads) * len(measures) > MOST_COLUMNS:
        raise SpecError(f"this makes more than {MOST_COLUMNS:,} columns", given["names_from"].span)
    if len(heads) * len(firsts) * len(measures) > MOST_ROWS:
        raise SpecError(f"this makes more than {MOST_ROWS:,} cells", call.span)
    labels = _labels(table.rows(pl.Series(heads)), keys)
    sources = np.full((len(labels), len(firsts)), -1)  # the row that fills each cell
    sources[cell, row] = np.arange(len(table))
    if (overwritten := np.flatnonzero(sources[cell, row] != np.arange(len(table)))).size:
        raise _repeated(table, overwritten[0], sources[cell, row][overwritten[0]], ids, keys, measures[0])
    if len(firsts) == len(table) > len(heads) > 1 and ids[1:] and "id_cols" not in given:
        cause = f"no two rows agree in {listing(map(quoted, ids), most=8)}, so none would be joined"
        raise SpecError(cause, call.span, "name the columns that identify a subject, as in `id_cols = id`")

    names = _names(measures, labels, given)
    check_new_names(ids, names, call)
    wide = table.reshaped("pivot_wider", ids, pl.Series(firsts))
    columns = [column for name in measures for column in _spread(table, name, sources, given)]
    return wide.with_columns(dict(zip(names, columns, strict=True))), names


def _groups(table: Working, by: Sequence[str]) -> tuple[Ints, Ints]:
    """The first row of each group, and the group of each row."""
    query = Query(table, by)
    (first,) = query.run([Value(query.within_groups(query.first_row().expr.min()), NUMBER)])
    return np.unique(first.whole.to_numpy().astype(np.intp), return_inverse=True)


def _labels(heads: Working, keys: Sequence[str]) -> list[tuple[str, ...]]:
    """What the keys hold in each of these rows."""
    query = Query(heads)
    factors = query.run([as_labels(query.column(key), query) for key in keys])
    for key, codes in zip(keys, (each.whole for each in factors), strict=True):
        if codes.has_nulls():
            place = heads.table().place(codes.is_null().arg_true()[0])
            hint = f"`filter(!is.na({typeable(key)}))` leaves such rows out"
            raise SpecError(f"{place} has no {quoted(key)} to name a column by", hint=hint)
    if len(heads):
        return list(zip(*([each.type.levels[at] for at in each.whole] for each in factors), strict=True))
    if math.prod(len(each.type.levels) for each in factors) > MOST_COLUMNS:
        raise Unknown
    return list(product(*(each.type.levels for each in factors)))


def _names(
    measures: Sequence[str], labels: Sequence[tuple[str, ...]], given: Mapping[str, tree.Node]
) -> list[str]:
    prefix = values.text(given["names_prefix"]) if "names_prefix" in given else ""
    separator = values.text(given["names_sep"]) if "names_sep" in given else "_"
    stems = [f"{measure}{separator}" for measure in measures] if measures[1:] else [""]
    names = [tidy(stem + prefix + separator.join(parts)) for stem in stems for parts in labels]
    if word := next((name for name in names if name in ("NA", "TRUE", "FALSE")), None):
        raise SpecError(f"a column would be named `{word}`", given["names_from"].span, "add `names_prefix`")
    return names


def _spread(table: Working, name: str, sources: Ints, given: Mapping[str, tree.Node]) -> list[Column]:
    long = table.column(name)
    if long.type.kind == "number":
        table.check_codes(name)
    filling = pl.Series([None], dtype=long.whole.dtype)
    if node := given.get("values_fill"):
        if long.type.kind != "number" or len(number := values.numbers(node)) != 1:
            raise SpecError("`values_fill` is one number, for columns of numbers", node.span)
        filling = pl.Series(number, nan_to_null=True)
    cells = pl.concat([long.series.cast(filling.dtype), filling])  # the position -1 takes the filling
    return [Column(cells.gather(positions), long.type) for positions in sources]


def _repeated(
    table: Working, one: int, other: int, ids: Sequence[str], keys: Sequence[str], measure: str
) -> SpecError:
    place, groups = table.table().place, [*ids, *keys]
    cause = (
        f"{place(one)} and {place(other)} agree in {listing(map(quoted, groups))}, and a cell takes one value"
    )
    mean, by = f"{typeable(measure)} = mean({typeable(measure)})", ", ".join(map(typeable, groups))
    hint = f"to average trials, first write `summarise({mean}, .by = c({by}))`"
    return SpecError(cause, hint=hint if ids else "a column must say whose each row is")
