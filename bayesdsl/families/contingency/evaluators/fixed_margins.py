"""The probability of a table among all those with its margins, under association.

A Dirichlet(a) prior weighs a table by the product over its cells of Gamma(y + a) / y!, so at
a = 1 all tables are equally likely. The weights are summed exactly, never sampled.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError
from bayesdsl.numerics.stirling import log_rising
from bayesdsl.numerics.summation import log_unimodal_sum

MOST_STATES = 4_000_000
MOST_PRODUCTS = 1e10  # a second or two
_PRODUCTS_PER_PASS = 3e4  # what one trip round the Python loop costs
ROUNDING = 16 * np.finfo(float).eps


class TooManyTablesError(SpecError):
    """The exact sum is out of reach."""


def log_table_probability(tables: Floats, concentration: Floats) -> tuple[Floats, Floats]:
    """ln P(table | its margins, association) for each table, and its rounding error."""
    log_probability, error = np.zeros((2, len(tables)))
    counted = (concentration == 1) & (tables.shape[1:] == (2, 2))
    smallest = np.minimum(tables.sum(axis=1).min(axis=1), tables.sum(axis=2).min(axis=1))
    log_probability[counted] = -np.log1p(smallest[counted])
    for row in np.flatnonzero(~counted):
        table, a = tables[row], float(concentration[row])
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        if min(table.shape) == 1:  # the margins leave no other table
            continue
        own = _log_weight(table, a).sum()
        everything = _sum_two_by_two(table, a) if table.size == 4 else _sum_by_columns(table, a, int(row))
        log_probability[row], error[row] = own - everything, ROUNDING * (abs(own) + table.size)
    return log_probability, error


def _log_weight(counts: Floats, a: float) -> Floats:
    """ln C(y + a - 1, y), in whichever of its two forms has the smaller terms."""
    small, large = np.minimum(counts, a - 1), np.maximum(counts, a - 1)
    return np.asarray(log_rising(large + 1, small) - special.gammaln(small + 1))


def _sum_two_by_two(table: Floats, a: float) -> float:
    """ln of the total weight of all 2 x 2 tables with these margins, which differ in one free count."""
    direction = np.array([1.0, -1.0, -1.0, 1.0])
    first = table.ravel() - direction * table.diagonal().min()
    return log_unimodal_sum(
        lambda moved: _log_weight(first + moved[..., None] * direction, a).sum(axis=-1), first[1:3].min()
    )


def _sum_by_columns(table: Floats, a: float, row: int) -> float:
    """ln of the total weight of all tables with these margins, by dynamic programming over the columns.

    The state is how much of each row total, except the largest, the columns so far have used.
    """
    rows, columns = min(
        ((np.sort(table.sum(axis=axis)), np.sort(table.sum(axis=1 - axis))) for axis in (0, 1)),
        key=lambda margins: _work(*margins),
    )
    if _work(rows, columns) > 0:
        raise TooManyTablesError("too many tables share these margins for an exact sum over them", row=row)
    # Any factor t^y per row cancels at the end. These put the heaviest weights near the row's mean.
    tilt = np.log((rows / len(columns) + 1) / (rows / len(columns) + a))
    tilt = tilt[:-1] - tilt[-1]
    log_scale = -float(tilt @ rows[:-1])

    def column_weights(total: float, limits: Floats) -> Floats:
        nonlocal log_scale
        counts = np.ix_(*(np.arange(limit + 1) for limit in limits))
        used = np.asarray(sum(counts), dtype=np.intp)
        logs = sum(_log_weight(count, a) + count * step for count, step in zip(counts, tilt, strict=True))
        last = _log_weight(total - np.arange(min(total, limits.sum()) + 1), a)
        logs = np.where(used <= total, logs + last.take(used, mode="clip"), -np.inf)
        log_scale += logs.max()
        return np.asarray(np.exp(logs - logs.max()))

    state = column_weights(columns[-1], rows[:-1])
    for total in columns[:-2]:
        state = _convolve(state, column_weights(total, np.minimum(rows[:-1], total)))
        log_scale += math.log(state.max())
        state /= state.max()
    weight = float((np.flip(state) * column_weights(columns[-2], rows[:-1])).sum())
    if weight < 1e-250:
        cause = "the sum over tables with these margins cannot be computed accurately"
        raise SpecError(f"{cause} under so concentrated a prior", row=row)
    return math.log(weight) + log_scale


def _work(rows: Floats, columns: Floats) -> float:
    """ln of the cost of the exact sum, in memory or time, over its limit. The margins are sorted."""
    log_states = np.log1p(rows[:-1]).sum()
    if log_states > math.log(MOST_STATES):
        return float(log_states)
    sides = np.minimum(rows[:-1], columns[:-2, None]) + 1
    products = sides[:, :-1].prod(axis=1) @ (np.exp(log_states) * (sides[:, -1] + 20) + _PRODUCTS_PER_PASS)
    return max(float(log_states) - math.log(MOST_STATES), math.log((products + 1) / MOST_PRODUCTS))


def _convolve(state: Floats, weights: Floats) -> Floats:
    """The convolution, cut to the state's shape. All terms are positive, so none is lost as in an FFT."""
    length = weights.shape[-1]
    padded = np.pad(state, [(0, 0)] * (state.ndim - 1) + [(length - 1, 0)])
    windows = sliding_window_view(padded, length, axis=-1)
    result = np.zeros_like(state)
    for shift in np.argwhere(weights.any(axis=-1)):
        source = tuple(slice(size - step) for size, step in zip(state.shape, shift, strict=False))
        target = tuple(slice(step, None) for step in shift)
        result[target] += np.einsum("...k,k->...", windows[source], weights[tuple(shift)][::-1].copy())
    return result
