"""Frequency weights, and the signs that a column holds sample sizes or sampling weights instead.

Those are whole numbers too, and taken for frequencies they would multiply the evidence.
"""

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.domains import COUNT
from bayesdsl.interpreter.schema import Weighting
from bayesdsl.interpreter.variables import typeable
from bayesdsl.results.records import Fact, Note

MANY_ROWS, LARGE_WEIGHT = 50, 10  # a frequency table seldom has so many rows with so large a median
LONGEST_SCALE = 10
FEWEST_TIES = 15  # fewer show nothing
EVEN_IF_LARGE, EVEN_IF_SMALL = 0.9, 0.4  # among small counts, some are 0 by chance
_FREQUENCY = ("freq", "frekans")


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


def doubts(response: Numeric | Factor, weights: Floats, weighting: Weighting) -> Note | None:
    """A warning for small weights that do not look like frequencies. Large ones are refused.

    A column whose name says that it holds frequencies is believed.
    """
    header, span, from_file = weighting
    if name_key(header).startswith(_FREQUENCY) or (typical := np.median(weights)) < 2:
        return None
    even = _even_share(response.values, weights) if isinstance(response, Numeric) else 1
    if typical < LARGE_WEIGHT:
        facts: dict[str, Fact] = {"name": header, "rows": len(weights), "total": int(weights.sum())}
        return Note("doubtful_weights", facts, warning=True) if even < EVEN_IF_SMALL else None
    if even < EVEN_IF_LARGE:
        sign = "their values are unevenly spaced, as means and effect sizes are"
    elif len(weights) >= MANY_ROWS:
        sign = "so many large weights look like a survey's, or like sample sizes"
    else:
        return None
    whose = f"the file's Weight Cases, by `{header}`," if from_file else f"`{header}`"
    raise SpecError(
        f"{whose} would make {len(weights):,} rows stand for {weights.sum():,.0f} observations, "
        f"all identical within a row, but {sign}",
        span,
        "combine studies in a meta-analysis, or count each row once with `weights = FALSE`, since sampling "
        "weights cannot be used; only if each row is that many observations, write "
        f"`mutate(Freq = {typeable(header)}); weights = Freq`",
    )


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
