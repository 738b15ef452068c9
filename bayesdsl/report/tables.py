"""Arrays of results as journal tables."""

from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints, row_count
from bayesdsl.report import evidence
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.notation import hypothesis, symbol
from bayesdsl.report.runs import plain
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

SHOWN = 60  # rows of a table for people; JSON holds them all
WIDTHS = 3  # three digits of this many widths give an interval's own width two or three
# The columns that any family's table may have. A family formats its own through `Section.styles`.
_IN_DATA_UNITS = ("mean", "median", "estimate", "fitted", "lower", "upper", "sd")
_STYLES = {
    "log_bf": "bf",
    "log_posterior": "log_probability",
    **dict.fromkeys(("p_value", "one_sided"), "p_value"),
    **dict.fromkeys(("probability", "posterior", "prior"), "probability"),
    **dict.fromkeys(("df", "df1", "df2"), "exact"),
}
_described: WeakKeyDictionary[Analysis, Columns] = WeakKeyDictionary()


def shown(count: int, most: int = SHOWN) -> Ints:
    """The indices of the rows to show: the first `most` of a table of `count`."""
    return np.arange(min(count, most))


def described(analysis: Analysis) -> Columns:
    """The model's statistics for the rows shown, cached for the answer, tables and figures."""
    if analysis not in _described:
        _described[analysis] = analysis.model.statistics(shown(len(analysis)))
    return _described[analysis]


def cut_note(rows: int, total: int, words: Words) -> Text:
    return words("table.cut", shown=rows, total=total) if rows < total else ""


def heading(name: str, words: Words) -> Text:
    """The entry `column.<name>`, or else the name as a symbol."""
    if name.startswith("prior_") and f"column.{name}" not in words:  # an argument of the prior
        return words("column.prior_argument", name=words.notation((name,)))
    return words.get(f"column.{name}", symbol(name))


def input_heading(analysis: Analysis, name: str, words: Words) -> Text:
    """The heading of an input: a symbol for a setting, or its own name for a column of the user's table."""
    own = any(each.name == name for read in analysis.data if read.role == "data" for each in read.columns)
    settings = [{each.name for each in read.columns} for read in analysis.data if read.role == "cases"]
    carried = analysis.inputs[name].dtype.kind != "f" and any(name not in names for names in settings)
    return name if own or carried else heading(name, words)


def lower_case(head: Text) -> Text:
    """A heading from the catalogue without its capital, unless it is an abbreviation."""
    if isinstance(head, list) and len(head) == 1 and isinstance(head[0], str) and head[0][1:].islower():
        return head[0].replace("İ", "i").lower()  # Python would give that i a second dot
    return head


def in_sentence(head: Text, value: Text) -> Text:
    return evidence.equals(lower_case(head), value)


def given_note(
    analysis: Analysis, words: Words, computed: Sequence[Text] = (), omit: Sequence[str] = ()
) -> Text:
    """A table's note: the inputs that all rows share, and the statistics `computed` from them."""
    digits = 5 if any(read.role == "data" for read in analysis.data) else 10  # a mean was not typed
    given = [
        in_sentence(input_heading(analysis, name, words), words.numbers.exact(float(values[0]), digits))
        for name, values in analysis.inputs.items()
        if name not in (*analysis.varying, *omit)
        and values.dtype.kind in "fiu"
        and (values == values[0]).all()
    ]
    return words.fitting(
        "table_note.computed",
        "table_note.given",
        "table_note.sample",
        values=words.listing(given) or None,
        statistics=words.series(computed) or None,
    )


def row_columns(analysis: Analysis, rows: Ints, words: Words) -> list[Column]:
    """The inputs that tell these rows apart, or else their numbers."""
    if not analysis.varying:
        return [column(words("column.row"), rows + 1, words)] if len(analysis) > 1 else []
    return [
        column(input_heading(analysis, name, words), analysis.inputs[name][rows], words, "exact")
        for name in analysis.varying
    ]


def by_row(caption: Text, columns: Sequence[Column], analysis: Analysis, words: Words, *notes: Text) -> Table:
    """These columns of the rows shown, led by the inputs that tell the rows apart."""
    rows = shown(len(analysis))
    note = joined([*notes, cut_note(len(rows), len(analysis), words)])
    return Table(caption, [*row_columns(analysis, rows, words), *columns], note)


def row_names(analysis: Analysis, rows: Ints, words: Words, inputs: Sequence[str] = ()) -> list[Text]:
    """Each row in a few words, by these `inputs` or by all that it takes: "north, n = 20"."""
    if not inputs:  # a label of its own, such as a study's name, is enough
        labels = (name for name in analysis.varying if analysis.inputs[name].dtype.kind not in "fiu")
        inputs = [name for name in labels if len(set(analysis.inputs[name].tolist())) == len(analysis)][:1]
    columns = row_columns(analysis, rows, words)
    if inputs:
        columns = [each for name, each in zip(analysis.varying, columns, strict=True) if name in inputs]
    named = [
        [
            in_sentence(each.head, cell) if each.numeric or plain(cell)[:1].isdigit() else cell
            for cell in each.cells
        ]
        for each in columns
    ]
    return [words.series(parts) for parts in zip(*named, strict=True)]


def column(head: Text, values: Array, words: Words, style: str | None = None) -> Column:
    """A column in a `style` of `Words.value`. Without one, numbers share a suitable number of decimals."""
    if values.dtype.kind == "f" and style is None:
        return Column(head, aligned(values, words))
    numeric = values.dtype.kind in "fiu"
    return Column(head, [words.value(value, style) for value in values.tolist()], numeric)


def aligned(values: Array, words: Words, unit: float | None = None) -> list[str]:
    """Numbers with the same decimals: those that give three digits of `unit`, by default a typical value."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes) or (unit is None and (sizes == np.round(sizes)).all()):
        return [words.numbers.exact(value) for value in values.tolist()]
    if not (unit and 0 < unit < np.inf):
        unit = float(np.median(sizes))
    decimals = 2 - int(np.floor(np.log10(unit)))
    if decimals > 6 or sizes.max() >= 1e9:
        digits = 3 + int(np.clip(np.log10(sizes.max()) - np.log10(unit), 0, 12))
        return [words.numbers.number(value, digits) for value in values.tolist()]
    return [words.numbers.fixed(value, max(decimals, 0)) for value in values.tolist()]


def quantiles(values: Array, words: Words, unit: float) -> list[str]:
    """Like `aligned`, except that values of one sign that span a factor of ten each keep three digits."""
    if any(0 <= np.nanmin(each) < np.nanmax(each) / 10 for each in (values, -values)):
        return [words.numbers.number(value) for value in values.tolist()]
    return aligned(values, words, unit)


def shared(spreads: Floats) -> Floats:
    """The median spread in place of each that is not far from it, so that like values get like decimals."""
    known = np.isfinite(spreads) & (spreads > 0)
    usual = np.median(spreads[known]) if known.any() else np.nan
    return np.where(known & ((spreads < usual / 4) | (spreads / 30 > usual)), spreads, usual)


def by_multiple(
    head: Text, factors: Array, lines: Sequence[tuple[Text, Sequence[Text]]], words: Words
) -> list[Column]:
    """Labelled lines of cells, with a column for each multiple of the prior's width."""
    labels, cells = zip(*lines, strict=True)
    heads = [words("column.times", factor=factor) for factor in factors.tolist()]
    return [Column(head, labels, numeric=False), *map(Column, heads, zip(*cells, strict=True))]


def table(
    caption: Text,
    columns: Columns,
    words: Words,
    styles: Mapping[str, str] | None = None,
    note: Text = "",
) -> Table:
    """A table of results, cut if it is long. Headings and formats follow from the columns' names."""
    total = row_count(columns)
    rows = shown(total)
    made = []
    measured = in_data_units(columns, rows, words)
    for name, values in columns.items():
        stem, _, named = name.partition(":")
        if name == "hypothesis":
            made.append(Column(heading(name, words), [*map(hypothesis, values[rows])], numeric=False))
        elif name in measured:
            made.append(Column(heading(name, words), measured[name]))
        else:
            style = (styles or {}).get(name, _STYLES.get(stem))
            made.append(column(named or heading(name, words), values[rows], words, style))
    return Table(caption, made, joined([note, cut_note(len(rows), total, words)]))


def in_data_units(columns: Columns, rows: Ints, words: Words) -> dict[str, list[str]]:
    """Means and estimates, to the decimals that suit the SD or interval beside them; without one, none."""
    found = {
        name: values[rows]
        for name, values in columns.items()
        if name in _IN_DATA_UNITS and values.dtype.kind == "f"
    }
    if "sd" in found:
        units = shared(found["sd"])
    elif "lower" in found and "upper" in found:
        units = shared(WIDTHS * (found["upper"] - found["lower"]))
    else:
        return {}
    if np.isnan(units).all():
        return {}
    lines = np.column_stack(list(found.values()))
    write = quantiles if "median" in found and "lower" in found else aligned
    written = [write(line, words, unit) for line, unit in zip(lines, units, strict=True)]
    return {name: [line[place] for line in written] for place, name in enumerate(found)}
