"""Frequency weights, and the signs that a column holds sample sizes or sampling weights instead.

Those are whole numbers too, and taken for frequencies they would multiply the evidence.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.domains import COUNT
from bayesdsl.interpreter.schema import Weighting
from bayesdsl.interpreter.subjects import names_subjects
from bayesdsl.results.records import Fact, Note

LARGE_WEIGHT = 10  # the median
LONGEST_SCALE = 10  # steps, of a rating
FEWEST_TIES = 15  # fewer show nothing
EVEN_IF_LARGE, EVEN_IF_SMALL = 0.9, 0.4  # among small counts, some are 0 by chance
_FREQUENCY = ("freq", "frekans")
_COUNTS = (*_FREQUENCY, "frequency", "count", "n")


def frequencies(table: Table, weighting: Weighting) -> Numeric:
    """The weight of every row. A weight of 0 is missing, as it stands for no observation."""
    header, span, from_file = weighting
    found = table.unchecked_numbers(header).values
    hint = "weights count observations; sampling weights and inverse variances cannot be used"
    if from_file:
        hint = f"the file's Weight Cases is on, but {hint}; `weights = FALSE` counts each row once"
    wrong = np.flatnonzero(~(COUNT.holds(found) | np.isnan(found)))
    if wrong.size:
        cause = f"{table.place(wrong[0])}: the weight `{header}` is {found[wrong[0]]:.15g}, not a count"
        raise SpecError(cause, span, hint)
    if not 0 < (total := np.nansum(found)) <= limits.COUNT:
        raise SpecError(f"the weights in `{header}` add up to {total:.3g}, not 1 to {limits.COUNT:.0e}", span)
    return Numeric(np.where(found > 0, found, np.nan))


def column_of_counts(table: Table, unread: Sequence[str]) -> str | None:
    """The one that is named like counts and holds them, if no other holds numbers or names subjects."""
    named = [header for header in unread if name_key(header) in _COUNTS]
    if len(named) == 1 and not any(map(names_subjects, unread)):
        with suppress(SpecError):  # the test does not need these columns
            counts = table.unchecked_numbers(named[0]).values
            whole = (COUNT.holds(counts) | np.isnan(counts)).all()
            if whole and (counts > 1).any() and [*filter(table.is_numeric, unread)] == named:
                return named[0]
    return None


def doubts(response: Numeric | Factor, weights: Floats, header: str) -> Note | None:
    """A warning if the rows do not look like a frequency table, unless the weights' name says they are."""
    if isinstance(response, Factor) or name_key(header).startswith(_FREQUENCY):
        return None
    typical = np.median(weights)
    least = EVEN_IF_SMALL if typical < LARGE_WEIGHT else EVEN_IF_LARGE
    if typical < 2 or _even_share(response.values, weights) >= least:
        return None
    facts: dict[str, Fact] = {"name": header, "rows": len(weights), "total": int(weights.sum())}
    return Note("doubtful_weights", facts, warning=True)


def _even_share(values: Floats, weights: Floats) -> float:
    """How many of the recurring values lie one usual step apart. Observations tie by being on a grid."""
    present = ~np.isnan(values)
    distinct, which = np.unique(values[present], return_inverse=True)
    repeats = np.bincount(which, weights[present] - 1)
    steps, ties = np.diff(distinct), np.minimum(repeats[:-1], repeats[1:])
    rating = not (distinct % 1).any() and steps.sum() <= LONGEST_SCALE  # some of its points may go unchosen
    if rating or ties.sum() < FEWEST_TIES:
        return 1
    usual = np.quantile(steps, 0.5, weights=ties, method="inverted_cdf")
    return float(ties[np.isclose(steps, usual, rtol=0.1, atol=0)].sum() / ties.sum())
