"""Gunel and Dickey's Bayes factors straight from their Dirichlet integrals, at 50 digits."""

from itertools import product

import mpmath

mp = mpmath.MPContext()
mp.dps = 50


def _log_beta(values):
    return mp.fsum(map(mp.loggamma, values)) - mp.loggamma(mp.fsum(values))


def _sequence(counts, a):
    """ln P(one ordered sample with these counts) under a symmetric Dirichlet."""
    return _log_beta([count + a for count in counts]) - _log_beta([a] * len(counts))


def _orders(counts):
    return mp.loggamma(sum(counts) + 1) - mp.fsum(mp.loggamma(count + 1) for count in counts)


def _tables(rows, columns):
    """Every table with these margins, flattened."""
    if len(rows) == 1:
        yield list(columns)
        return
    for head in product(*(range(min(column, rows[0]) + 1) for column in columns[:-1])):
        first = [*head, rows[0] - sum(head)]
        if 0 <= first[-1] <= columns[-1]:
            left = [column - used for column, used in zip(columns, first, strict=True)]
            yield from (first + rest for rest in _tables(rows[1:], left))


def log_bf(table, sampling, concentration=1):
    """ln BF of association over independence."""
    if sampling == "cols":
        return log_bf(list(zip(*table, strict=True)), "rows", concentration)
    a = mp.mpf(concentration)
    rows, columns = [sum(row) for row in table], [sum(column) for column in zip(*table, strict=True)]
    cells, n = [count for row in table for count in row], sum(rows)
    row_prior, column_prior = len(columns) * (a - 1) + 1, len(rows) * (a - 1) + 1
    if sampling == "rows":
        return float(mp.fsum(_sequence(row, a) for row in table) - _sequence(columns, column_prior))
    if sampling == "both":
        margins = mp.fsum(mp.exp(_orders(other) + _sequence(other, a)) for other in _tables(rows, columns))
        return float(_sequence(cells, a) - mp.log(margins) + _orders(rows) + _orders(columns))
    joint = _sequence(cells, a) - _sequence(rows, row_prior) - _sequence(columns, column_prior)
    if sampling == "joint":
        return float(joint)

    def total(shape):
        rate = len(cells) * a / n
        return mp.loggamma(n + shape) - mp.loggamma(shape) + shape * mp.log(rate / (rate + 1))

    return float(joint + total(len(cells) * a) - total(len(cells) * a - (len(rows) - 1) * (len(columns) - 1)))
