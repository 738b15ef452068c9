"""Rows that hold the totals, means or SDs of other rows, known by their arithmetic whatever their label.

An observation can equal the mean of the rows above it by chance. So each match is given the probability
that a value like the others would come as close, and a row is refused only if chance is no explanation.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse, islice

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.data import numerals
from bayesdsl.data.columns import Cell, CellError, gather
from bayesdsl.data.grid import HEAD_ROWS, Row, filled
from bayesdsl.data.numerals import Convention, is_number, rough_value
from bayesdsl.data.spelling import quoted, tidy, tidy_all
from bayesdsl.errors import SpecError

STATISTICS = ("totals", "means", "standard deviations")
FOOT_ROWS = 8  # totals are among this many rows at the end,
SUBTOTAL_ROWS = 1000  # and the first group's subtotal among this many at the start
FEWEST_SUMMED = 3
MOST_COLUMNS = 6  # whose arithmetic is tried
MOST_DECIMALS = 9
BY_CHANCE = 1e-5  # a row is refused below this probability
ODD = 0.01  # the probability allowed for each way in which a row's form differs from the others'
MISMATCH = 1000  # what a number that is none of them counts for the row being data

_SUMMARY = re.compile(
    r"(?:(?:grand |sub ?|column )?totals?|sum|mean|avg|median|std\.? ?dev|(?:genel |ara )?toplam"
    r"|standart sapma|summe|gesamt|mittelwert|somme|totale|totaal)[:.]?",
    re.IGNORECASE,
)
# These prove nothing by themselves, since Max, SD and Average are ordinary labels too.
_MAYBE_SUMMARY = re.compile(
    r"(?:average|ortalama|moyenne|m|n|count|min|max|minimum|maximum|sd|sem?|ss|var|variance)[:.]?",
    re.IGNORECASE,
)


def check(
    rows: Sequence[Row], lines: Sequence[int], used: Sequence[int], place: Callable[[int], str]
) -> None:
    """Refuse a row that sums up others. The columns in `used` are tried first."""
    hint = "delete the row, and any other such; if it is an observation, give it another label or move it"
    for index in range(max(1, len(rows) - FOOT_ROWS), len(rows)):
        label = _summary_label(rows, index)
        if label and (_after_gap(lines, index) or all(map(_has_summary_word, rows[index + 1 :]))):
            raise SpecError(f"{place(index)} is labelled {quoted(label)}, so it is not data", hint=hint)
    measures = filterfalse(_counts_rows, _numeric_columns(rows, used))
    if len(rows) <= FEWEST_SUMMED or not (columns := list(islice(measures, MOST_COLUMNS))):
        return
    values = np.array(columns)
    for index, what in _summaries(values, rows, lines, *_candidates(len(rows))):
        raise SpecError(f"{place(index)} holds the {what} of the rows above it", hint=hint)
    last = np.array([len(rows) - 1])
    for _, what in _summaries(values[:, ::-1], rows[::-1], [-line for line in lines[::-1]], last, last):
        raise SpecError(f"{place(0)} holds the {what} of the rows below it", hint=hint)


def suspected(sample: Sequence[Row]) -> bool:
    """Whether a long table could have a row of totals or means, judging from rows that include its ends."""
    foot = range(len(sample) - FOOT_ROWS, len(sample))
    if any(_summary_label(sample, index) for index in foot):
        return True
    if not (columns := list(islice(_numeric_columns(sample, ()), MOST_COLUMNS))):
        return False
    values = np.ma.masked_invalid(columns)
    others, ends = values[:, 1 : foot[0]], np.array([0, *foot])
    if (abs(values[:, ends]) > 10 * abs(others).max(axis=1)[:, None]).any():
        return True
    central = abs(values[:, ends] - others.mean(axis=1)[:, None]) <= others.std(axis=1)[:, None] / 2
    measured = central[[not _counts_rows(column) for column in columns]]
    like_means = measured.filled(True).all(axis=0) & (measured.count(axis=0) > 0)
    return any(_oddities(sample[index], sample[1 : foot[0]]) for index in ends[like_means])


def _numeric_columns(rows: Sequence[Row], used: Sequence[int]) -> Iterator[Floats]:
    middle = rows[len(rows) // 2 - 1 : len(rows) // 2 + 2]
    for at in dict.fromkeys([*used, *range(len(rows[0]))]):
        if any(at < len(row) and is_number(row[at]) for row in middle):
            yield _values([row[at] if at < len(row) else "" for row in rows])


def _counts_rows(column: Floats) -> bool:
    return bool(np.count_nonzero(np.diff(column) == 1) > 0.7 * len(column))


def _values(column: Sequence[Cell]) -> Floats:
    """Numbers good enough to compare sums by, and NaN for anything else."""
    cells = gather(column)
    mark = numerals.evident_mark(cells.distinct[:HEAD_ROWS]) or "."
    try:
        values = numerals.to_numbers(cells, Convention(mark))
    except CellError:
        values = np.array([rough_value(cell, mark) for cell in (*cells.distinct, "")])
    return cells.by_row(np.where(np.abs(values) < 1e100, values, np.nan))


def _candidates(height: int) -> tuple[Ints, Ints]:
    """Rows, each with how many rows it may sum up. At the foot, a count or an SD may come between."""
    foot = range(max(FEWEST_SUMMED, height - FOOT_ROWS), height)
    early = np.arange(FEWEST_SUMMED, min(foot[0], SUBTOTAL_ROWS))
    pairs = np.array([(row, count) for row in foot for count in range(foot[0], row + 1)])
    return np.concatenate([early, pairs[:, 0]]), np.concatenate([early, pairs[:, 1]])


def _summaries(
    values: Floats, rows: Sequence[Row], lines: Sequence[int], indices: Ints, counts: Ints
) -> Iterator[tuple[int, str]]:
    """Those of the rows at `indices` that sum up the first `counts` rows. `values` has a line per column."""
    of_each, finer = _chances(values, indices, counts)
    chances = of_each.min(axis=0)
    # Columns are correlated, so only the three closest count. Each further row is a further chance.
    closest = np.sort(np.minimum(chances, 1), axis=0)[:3].prod(axis=0)
    tries = (len(rows) - indices) * (1 + indices - counts) ** 2
    chance = closest * np.maximum(chances, 1).prod(axis=0) * tries * np.where(finer.any(axis=0), ODD, 1)
    for at in np.flatnonzero((closest < 1) & (chance * ODD**2 < BY_CHANCE)):
        index, count = int(indices[at]), int(counts[at])
        above = rows[max(0, count - HEAD_ROWS) : count]
        oddities = min(2, _oddities(rows[index], above) + _after_gap(lines, count))
        what = STATISTICS[of_each[:, :, at].min(axis=1).argmin()]
        # A gap that was filled with its column's mean leaves an observation.
        imputed = (
            what != "totals"
            and not oddities
            and ((chances[:, at] > 1).any() or index < len(rows) - FOOT_ROWS)
        )
        if chance[at] * ODD**oddities < BY_CHANCE and not imputed:
            yield index, what


def _chances(values: Floats, indices: Ints, counts: Ints) -> tuple[Floats, Bools]:
    """How probably an observation would match so well: for each of `STATISTICS`, column and row.

    That is 1 where a match shows nothing, and `MISMATCH` where there is none. The second array says where
    a mean has more decimals than any of its values.
    """
    present = ~np.isnan(values)
    origin = np.take_along_axis(values, present.argmax(axis=1)[:, None], axis=1)
    shifted = np.where(present, values - origin, 0)
    n, first, second = (np.cumsum(power, axis=1)[:, counts - 1] for power in (present, shifted, shifted**2))
    decimals = np.zeros(values.shape)
    for places in range(MOST_DECIMALS):
        decimals += np.abs(values - values.round(places)) > 1e-12 * np.abs(values)
    value, unit = values[:, indices], 10.0 ** -decimals[:, indices]
    usual_unit = 10.0 ** -np.maximum.accumulate(decimals, axis=1)[:, counts - 1]
    finer = unit < usual_unit
    recurs = np.array([_share_of_equals(column)[indices] for column in values])
    with np.errstate(all="ignore"):
        mean, sd = origin + first / n, np.sqrt((second - first**2 / n) / (n - 1))
        # Student's t with 3 degrees of freedom leaves room for the long tails of real data.
        density = 0.37 / sd / (1 + ((value - mean) / sd) ** 2 / 3) ** 2

        def chance(expected: Floats, allowed: Floats) -> Floats:
            miss = np.abs(value - expected)
            found = np.maximum(2 * miss, np.minimum(unit, usual_unit)) * density + recurs
            telling = (n >= FEWEST_SUMMED) & (found < np.where(finer, 0.2, 0.03))
            missed = miss > allowed + 1e-12 * np.abs(value)
            return np.where(missed, MISMATCH, np.where(telling, found, 1.0))

        # A spreadsheet adds up the digits that it does not show.
        hidden = np.where(usual_unit < 1, usual_unit * np.sqrt(n), 0)
        of_total = chance(mean * n, unit / 2 + hidden)
        rounded = np.array([chance(mean, 0.6 * unit), chance(sd, 0.6 * unit)])
    # The centre point of a design lies at the means of columns that have few settings.
    few = np.array([[len(np.unique(column[:HEAD_ROWS])) <= 5] for column in values])
    rounded = np.where(few & ~finer, np.maximum(rounded, 1), rounded)
    return np.array([of_total, *rounded]), finer & (rounded[0] < 1)


def _share_of_equals(column: Floats) -> Floats:
    _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
    return (counts[which] - 1) / len(column)


def _oddities(row: Row, others: Sequence[Row]) -> int:
    """In how many ways a row stands out: by an empty cell, by a label unlike the others, by a word."""
    texts = [tidy(cell) for cell in row]
    emptier = unlike = False
    for at, text in enumerate(texts):
        if is_number(text):
            continue
        column = set(tidy_all([*{other[at] for other in others if at < len(other)}]))
        if text in column or (text and text in numerals.MISSING_NUMBER):
            texts[at] = ""
        elif not text:
            emptier = True
        else:
            numbered = all(any(map(str.isdigit, cell)) for cell in column) and not any(map(str.isdigit, text))
            unlike = unlike or numbered or 3 * len(column) <= len(others)
    return emptier + unlike + _has_summary_word(texts)


def _after_gap(lines: Sequence[int], index: int) -> bool:
    return lines[index] > lines[index - 1] + 1


def _has_summary_word(row: Row) -> bool:
    return any(_SUMMARY.fullmatch(text) or _MAYBE_SUMMARY.fullmatch(text) for text in map(tidy, row))


def _summary_label(rows: Sequence[Row], index: int) -> str | None:
    """A word such as Total beside numbers, which no other row has in that column."""
    row = rows[index]
    for at in filled(row):
        if isinstance(cell := row[at], str) and _SUMMARY.fullmatch(cell.strip()) and any(map(is_number, row)):
            return cell if sum(len(other) > at and other[at] == cell for other in rows) == 1 else None
    return None
