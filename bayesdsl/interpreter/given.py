"""Settings passed from Python as values, as the clauses that they stand for."""

from collections.abc import Collection, Iterator, Mapping
from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.errors import Source, Span, SpecError
from bayesdsl.interpreter.clauses import key_of
from bayesdsl.interpreter.variables import typeable
from bayesdsl.syntax import tree

SPELT_OUT = 100  # values of a vector; a longer one is only counted in the spec that a report shows


def with_settings(
    source: Source, clauses: list[tree.Node], given: Mapping[str, object]
) -> tuple[Source, list[tree.Node]]:
    """The spec with these settings, in place of any of the same names above its first `test`.

    Each also gets a line of text at the end, for messages to quote and for the report to show.
    """
    text, added = source.text, list[tree.Node]()
    for name, value in given.items():
        start = len(text) + 1
        text += "\n" + line(name, value)
        named, span = tree.Name(Span(start, start + len(name)), name), Span(start + len(name) + 3, len(text))
        added.append(tree.Setting(Span(start, span.end), named, _node(value, span)))
    keys = set(map(key_of, given))
    end = next((at for at, clause in enumerate(clauses) if isinstance(clause, tree.Heading)), len(clauses))
    kept = [
        one for one in clauses[:end] if not (isinstance(one, tree.Setting) and key_of(one.name.text) in keys)
    ]
    return source._replace(text=text), [*kept, *added, *clauses[end:]]


def line(name: str, value: object) -> str:
    return f"{name} = {typed(name, value)}"


def typed(name: str, value: object) -> str:
    """The value as a spec would have it."""
    if isinstance(value, (bool, np.bool_)):
        return str(value).upper()
    if isinstance(value, (float, int, Real)):  # the first two are quick to check
        try:
            return repr(float(value)).removesuffix(".0")
        except OverflowError:
            raise SpecError(f"`{name}` is too large") from None
    if isinstance(value, str | PathLike):
        return '"' + str(fspath(value)).replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") + '"'
    if np.ma.is_masked(value):
        raise SpecError(f"`{name}` has masked values", hint=f"leave them out, with `{name}.compressed()`")
    if isinstance(value, np.ndarray) and not value.ndim:
        return typed(name, value.item())
    if (
        isinstance(value, bytes)
        or not (isinstance(value, Collection) or hasattr(value, "__array__"))  # an iterator would be used up
        or not np.size(items := _items(value))
    ):
        hint = "pass a number, text, True or False, or a list, array or dict of numbers or of text"
        raise SpecError(f"`{name}` cannot be this {type(value).__name__}", hint=hint)
    if len(items) > SPELT_OUT:
        return f"c(...)  # {len(items):,} values from Python"
    arguments = (
        (f"{typeable(label)} = " if label else "") + typed(name, item)
        for label, item in _labelled(value, items)
    )
    return f"{_function(items)}({', '.join(arguments)})"


def _items(value: Any) -> Array:
    if isinstance(value, Mapping):
        value = value.values()
    return np.asarray(value) if hasattr(value, "__array__") else np.fromiter(value, dtype=object)


def _function(items: Array) -> str:
    return "rbind" if np.ndim(items[0]) or isinstance(items[0], Mapping) else "c"


def _labelled(value: Any, items: Array) -> Iterator[tuple[str | None, object]]:
    """Each item with its key or pandas label, since `value_counts()` gives categories in any order."""
    labels, index = value if isinstance(value, Mapping) else None, getattr(value, "index", None)
    # Plain numbers in an index without a name are only those of rows.
    if hasattr(index, "names") and (any(value.index.names) or value.index.dtype.kind not in "iu"):
        labels = value.index
    names = [None] * len(items) if labels is None or len(items) > SPELT_OUT else map(_label, labels)
    if hasattr(value, "columns"):
        return zip(names, (dict(zip(value.columns, row, strict=True)) for row in items), strict=True)
    return zip(names, items, strict=True)


def _label(key: object) -> str:
    return typed("", key) if isinstance(key, Real | np.bool_) else " ".join(str(key).split())


def _node(value: object, span: Span) -> tree.Node:
    if isinstance(value, bool | np.bool_):
        return tree.Name(span, typed("", value))
    if isinstance(value, Real):
        return tree.Number(span, float(value), typed("", value))
    if isinstance(value, str | PathLike):
        return tree.String(span, str(fspath(value)))
    if isinstance(value, np.ndarray) and not value.ndim:
        return _node(value.item(), span)
    items = _items(value)
    if len(items) > SPELT_OUT and items.ndim == 1 and items.dtype.kind in "fiu":
        return tree.Numbers(span, items.astype(float))
    arguments = (tree.Argument(span, label, _node(item, span)) for label, item in _labelled(value, items))
    return tree.Call(span, _function(items), tuple(arguments))
