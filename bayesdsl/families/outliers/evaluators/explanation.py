"""Which columns make a row unusual, and what the fit expects in their place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators.posterior import Posterior

MOST_NAMED = 6  # columns for one row
_UNREMARKABLE = 0.01  # the p-value above which the rest of a row is ordinary
_WORTH_NAMING = 2  # standard deviations
_CELLS = 50_000  # explained at once


@dataclass(frozen=True)
class Unusual:
    """One entry for each unusual cell, by row and then from the most unusual."""

    row: Ints
    column: Ints
    value: Floats
    expected: Floats  # given the row's other columns
    z: Floats  # value - expected, in conditional standard deviations
    more: Bools  # the row is still unusual without the columns that are named


def residuals(fitted: Posterior, columns: Sequence[Floats], rows: Ints) -> Floats:
    """Of the last column, given the others."""
    sample = fitted.sample[rows]
    weights = fitted.whitener[:, -1] / fitted.whitener[:, -1, -1:] * (fitted.unit[:, -1:] / fitted.unit)
    total = np.zeros(len(rows))
    for place, column in enumerate(columns):
        total += weights[sample, place] * (column[rows] - fitted.centre[sample, place])
    return total


def unusual(fitted: Posterior, columns: Sequence[Floats], rows: Ints) -> Unusual:
    """Strike out the column that most shortens a row's Mahalanobis distance, until the rest is ordinary."""
    lengths = np.linalg.norm(fitted.whitener, axis=1)
    shape = fitted.whitener / lengths[:, None, :]
    precision = shape.swapaxes(1, 2) @ shape + 1e-12 * np.eye(len(columns))  # with ones on its diagonal
    unit = fitted.unit / lengths / np.sqrt(fitted.df)[:, None]
    together = max(1, _CELLS // (len(columns) * (len(columns) if len(unit) > 1 else 1)))
    found = []
    for some in np.split(rows, np.arange(together, len(rows), together)):
        sample = fitted.sample[some]
        values = np.column_stack([column[some] for column in columns])
        deviations = (values - fitted.centre[sample]) / unit[sample]
        row, column, excess, z, more = _struck(precision, sample, deviations, _ordinary(fitted, some))
        value = values[row, column]
        found.append((some[row], column, value, value - excess * unit[sample[row], column], z, more))
    return Unusual(*map(np.concatenate, zip(*found, strict=True)))


def _ordinary(fitted: Posterior, rows: Ints) -> Floats:
    """The largest ordinary squared distance of each row, without 1, 2, ... of its columns.

    A row that was set aside is new to the fit, so its distance is Hotelling's T^2, which far exceeds
    chi-square when the rows are few for their columns.
    """
    left = np.arange(fitted.dimensions - 1, 0, -1)[:MOST_NAMED]
    samples, which = np.unique(fitted.sample[rows], return_inverse=True)
    df = fitted.df[samples, None]
    hotelling = df * left / (df - left + 1) * special.fdtri(left, df - left + 1, 1 - _UNREMARKABLE)
    new = hotelling[which] * (1 + fitted.leverage[rows, None])
    return np.where(fitted.kept[rows, None], special.chdtri(left, _UNREMARKABLE), new)


def _struck(
    precision: Floats, sample: Ints, deviations: Floats, ordinary: Floats
) -> tuple[Ints, Ints, Floats, Floats, Bools]:
    """With precision P, the columns J exceed their mean given the rest by P_JJ^-1 (P x)_J, whose
    covariance is P_JJ^-1. Striking them out takes (P x)_J' P_JJ^-1 (P x)_J off the squared distance."""
    rows, columns = deviations.shape
    most = min(columns, MOST_NAMED)
    chosen, (excess, z) = np.zeros((rows, most), dtype=np.intp), np.zeros((2, rows, most))
    gradient = (precision[sample if len(precision) > 1 else 0] @ deviations[:, :, None])[:, :, 0]
    distance, gain, left = (gradient * deviations).sum(axis=1), gradient**2, np.arange(rows)
    for count in range(1, most + 1):
        chosen[left, count - 1] = gain.argmax(axis=1)
        struck = chosen[left, :count]
        links = precision[sample[left, None], struck]
        covariance = np.linalg.inv(np.take_along_axis(links, struck[:, None, :], axis=2))
        own_gradient = np.take_along_axis(gradient[left], struck, axis=1)
        excess[left, :count] = shift = (covariance @ own_gradient[:, :, None])[:, :, 0]
        z[left, :count] = shift / np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        unexplained = gradient[left] - (shift[:, None, :] @ links)[:, 0]
        gain = unexplained**2 / np.maximum(1 - ((covariance @ links) * links).sum(axis=1), 1e-12)
        np.put_along_axis(gain, struck, -1, axis=1)
        limit = ordinary[left, count - 1] if count < columns else np.inf
        still = distance[left] - (shift * own_gradient).sum(axis=1) > limit
        left, gain = left[still], gain[still]
    order = np.argsort(-np.abs(z), axis=1, kind="stable")
    row, rank = np.nonzero(
        (np.take_along_axis(np.abs(z), order, axis=1) > _WORTH_NAMING) | (np.arange(most) == 0)
    )
    named = row, order[row, rank]
    return row, chosen[named], excess[named], z[named], np.isin(row, left)
