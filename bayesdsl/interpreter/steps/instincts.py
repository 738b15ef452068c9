"""What people type for a step by instinct, and the clause to write instead."""

from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_FILTER = 'rows are chosen by a clause such as `filter(group != "control")`'
_SUMMARISE = "write `summarise(rt = mean(rt), .by = c(id, cond))`"
_BY = f"each step names its own groups: {_SUMMARISE}; for a result in each group, write `by = site`"
_PIVOT = "write `pivot_longer(pre:post, names_to = time, values_to = score)`"
_MUTATE = "write `mutate(name = ...)`"

_FILTERS = ("filter", "subset", "where", "select_if", "include", "if")
HINTS = {
    **dict.fromkeys((*_FILTERS, "exclude", "slice"), _FILTER),
    **dict.fromkeys(
        ("aggregate", "summarise", "summarize", "average", "collapse", "fun_aggregate"), _SUMMARISE
    ),
    **dict.fromkeys(("group_by", "groupby", "ungroup"), _BY),
    **dict.fromkeys(("pivot_longer", "melt", "gather", "reshape", "unpivot", "pivot"), _PIVOT),
    **dict.fromkeys(("mutate", "transform", "compute", "recode", "rename", "transmute"), _MUTATE),
    **dict.fromkeys(("drop_na", "na.omit", "na.rm"), "a test leaves out its incomplete rows by itself"),
    "select": "remove it: a test takes the columns that it names",
    "arrange": "rows keep the order of the file, which `lag()`, `first()` and `row_number()` go by; "
    "each subject's earliest row is `filter(day == min(day), .by = id)`",
    "within": "repeated measures are a term of the formula: `rt ~ cond + (1 | id)`; "
    f"if each has a column of its own, first {_PIVOT}",
    "between": "a factor between subjects is a term like any other: `rt ~ group * cond + (1 | id)`",
    **dict.fromkeys(
        ("pivot_wider", "spread", "dcast", "cast"),
        "write `pivot_wider(id_cols = id, names_from = cond, values_from = rt)`",
    ),
    **dict.fromkeys(("count", "tally"), "write `summarise(n = n(), .by = id)`"),
    "distinct": "to keep the first row of each, write `filter(row_number() == 1, .by = id)`",
}


def for_setting(clause: tree.Setting, typed: str) -> str | None:
    """The step that `subset = ...` or `x <- log(y)` means. `typed` is its value as written."""
    key, value = keyword(clause.name.text), clause.value
    if isinstance(value, tree.Faulty) or len(typed) > 80:
        return HINTS.get(key)
    if key in _FILTERS and isinstance(value, tree.Chain | tree.Not):
        return f"write `filter({typed})`"
    return HINTS.get(key) or (f"write `mutate({clause.name.text} = {typed})`" if _computes(value) else None)


def _computes(value: tree.Node) -> bool:
    """Whether a value is worked out from what may be columns."""
    listing = tree.is_call(value, "c")
    names = (node.text.lower() for node in tree.walk(value) if isinstance(node, tree.Name))
    return isinstance(value, tree.Chain | tree.Call) and not listing and not {"pi", "inf"}.issuperset(names)
