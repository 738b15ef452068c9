"""`pivot_longer()`: columns stacked into rows, as tidyr does it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bayesdsl.data.spelling import quoted, tidy
from bayesdsl.errors import Span, SpecError, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps import factors
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.selections import selected
from bayesdsl.interpreter.steps.working import GAP, Column, Type, Unknown, Working
from bayesdsl.syntax import tree

MOST_ROWS = 100_000_000
VALUE = ".value"  # in `names_to`: this part of a name says which column the values go to
_OPTIONS = ("names_to", "values_to", "names_sep", "names_pattern", "names_prefix", "values_drop_na")


def pivot_longer(table: Working, call: tree.Call) -> tuple[Working, list[str], list[str]]:
    """The long table, the columns that were stacked, and those that `values_drop_na` asks to be looked at."""
    options = replace(
        call, arguments=tuple(each for each in call.arguments if each.name not in (None, "cols"))
    )
    given = values.bind(options, _OPTIONS)
    nodes = [each.value for each in call.arguments if each.name in (None, "cols")]
    if not nodes:
        hint = "write `pivot_longer(pre:post, names_to = time, values_to = score)`"
        raise SpecError("`pivot_longer()` needs the columns to stack", call.span, hint)
    stacked, span = selected(nodes, table), nodes[0].span.to(nodes[-1].span)
    targets = (
        [tidy(values.text(node)) for node in values.items(given["names_to"])]
        if "names_to" in given
        else ["name"]
    )
    values_to = tidy(values.text(given["values_to"])) if "values_to" in given else "value"
    keys = [target for target in targets if target != VALUE]
    # For each new column of values, the old column that fills it in each combination of the keys.
    sources: dict[str, dict[tuple[str, ...], str]] = {}
    combinations: dict[tuple[str, ...], None] = {}
    for name, parts in zip(stacked, _split(stacked, len(targets), given, call), strict=True):
        named = dict(zip(targets, parts, strict=True))
        combinations[combination := tuple(named[key] for key in keys)] = None
        if (
            other := sources.setdefault(named.get(VALUE, values_to), {}).setdefault(combination, name)
        ) != name:
            raise SpecError(f"{quoted(other)} and {quoted(name)} would get the same labels", span)
    kept = [name for name in table.names if name not in stacked]
    check_new_names(kept, [*keys, *sources], call)
    height, count = len(table), len(combinations)
    if height * count > MOST_ROWS:
        raise SpecError(f"this makes {height * count:,} rows; the limit is {MOST_ROWS:,}", call.span)

    row, cell = np.divmod(np.arange(height * count, dtype=np.uint32), np.uint32(count))
    long = table.reshaped("pivot_longer", kept, pl.Series(row))
    for key, labels in zip(keys, zip(*combinations, strict=True), strict=True):
        levels = tuple(dict.fromkeys(labels))
        codes = pl.Series([levels.index(label) for label in labels], dtype=pl.Int32).gather(cell)
        long = long.with_columns({key: Column(codes, Type("labels", levels))})
    for name, source in sources.items():
        with pointing_at(span):
            column = _stack(table, [source.get(combination) for combination in combinations], span)
        column = column and replace(column, whole=column.whole.gather(cell * height + row))
        long = long.with_columns({name: column})
    drops = "values_drop_na" in given and values.flag(given["values_drop_na"], "`values_drop_na`")
    return long, stacked, [*sources] if drops else []


def check_new_names(kept: Sequence[str], new: Sequence[str], call: tree.Call) -> None:
    uses = Counter([*kept, *new])
    if taken := next((name for name in new if uses[name] > 1), None):
        raise SpecError(f"there would be two columns named {quoted(taken)}", call.span, "choose another name")


def _stack(table: Working, names: Sequence[str | None], span: Span) -> Column | None:
    """The columns one under another."""
    query = Query(table)
    try:
        parts = [query.column(name) if name else Value(pl.lit(None), GAP) for name in names]
        kinds = {
            part.type.kind == "labels": name
            for name, part in zip(names, parts, strict=True)
            if name and not part.type.names
        }
        if len(kinds) > 1:
            cause = f"{quoted(kinds[False])} holds numbers and {quoted(kinds[True])} labels"
            raise SpecError(cause, hint="stack only the columns of one measure")
        for name, part in zip(names, parts, strict=True):
            if name and part.type.kind == "number":
                table.check_codes(name)
        columns = query.run(factors.alike(parts, span, query))
    except Unknown:
        return None
    return Column(pl.concat(column.whole for column in columns), columns[0].type)


def _split(names: list[str], count: int, given: Mapping[str, tree.Node], call: tree.Call) -> list[list[str]]:
    """Each name in as many parts as `names_to` has."""
    prefix = values.text(given["names_prefix"]) if "names_prefix" in given else ""
    bare = [name.removeprefix(prefix) for name in names]
    way = given.get("names_pattern") or given.get("names_sep")
    if way is None:
        if count > 1:
            raise SpecError("several `names_to` need `names_sep`", call.span, 'add `names_sep = "_"`')
        parts = [[name] for name in bare]
    elif "names_pattern" in given:
        try:
            groups = pl.Series(bare).str.extract_groups(values.text(way)).struct.unnest().rows()
        except pl.exceptions.PolarsError:
            raise SpecError("this is not a regular expression with groups", way.span) from None
        parts = [[part or "" for part in row] for row in groups]
    elif isinstance(way, tree.Number) and way.text.isdigit():
        parts = [[name[: int(way.text)], name[int(way.text) :]] for name in bare]
    else:
        # In R it is a regular expression, where a dot is written with a backslash.
        parts = [name.split(values.text(way).removeprefix("\\") or None) for name in bare]
    for name, found in zip(names, parts, strict=True):
        if len(found) != count or not all(map(tidy, found)):
            cause = (
                f"{quoted(name)} does not fall into the {count} part{'s' * (count > 1)} that `names_to` names"
            )
            raise SpecError(cause, (way or call).span)
    return [[*map(tidy, found)] for found in parts]
