"""Which columns make a row unusual, and what the fit expects in their place."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators.posterior import Posterior
from bayesdsl.families.outliers.evaluators.samples import batches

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


def unusual(fitted: Posterior, rows: Ints) -> Unusual:
    """Find each row's unusual columns by removing them in turn, until its distance is ordinary."""
    models, population = fitted.models, fitted.population[rows]
    columns, whitener = len(models.variables.columns), models.scatter.whitener
    lengths = np.linalg.norm(whitener, axis=1)
    shape = whitener / lengths[:, None, :]
    precision = shape.swapaxes(1, 2) @ shape + 1e-12 * np.eye(columns)  # with ones on its diagonal
    unit = 1 / lengths / np.sqrt(models.df)[:, None]
    values = np.empty((len(rows), columns))
    for batch, places in batches(population, columns):
        scaled, gaps = models.scaled(batch, rows[places])
        values[places] = np.where(gaps.missing, np.nan, scaled).swapaxes(1, 2)
    deviations = (values - models.scatter.centre[population]) / unit[population]
    gappy, found = np.isnan(deviations).any(axis=1), []
    for own in (False, True):  # whether each row has a precision matrix of its own
        alike = np.flatnonzero(gappy == own)
        together = max(1, _CELLS // (columns * (columns if own or len(unit) > 1 else 1)))
        for some in np.split(alike, np.arange(together, len(alike), together)):
            matrices, which = precision, population[some]
            if own and len(some):
                matrices = _marginal(precision[which], np.isnan(deviations[some]))
                which = np.arange(len(some))
            row, *rest = _forward_selection(
                matrices, which, np.nan_to_num(deviations[some]), _ordinary(fitted, rows[some])
            )
            found.append((some[row], *rest))
    order = np.argsort(np.concatenate([each[0] for each in found]), kind="stable")
    row, column, excess, z, more = (np.concatenate(part)[order] for part in zip(*found, strict=True))
    at = population[row], column
    expected = models.scale.origin[at] + models.scale.unit[at] * (values[row, column] - excess * unit[at])
    value = models.variables.at(rows[None])[0, column, row]
    return Unusual(rows[row], column, value, models.powers[at].undo(expected), z, more)


def _marginal(precision: Floats, missing: Bools) -> Floats:
    """The precision matrix of each row's observed columns. Its missing columns get unit variance."""
    identity = np.eye(missing.shape[1])
    links = precision * missing[:, :, None]
    block = links * missing[:, None, :] + identity * ~missing[:, None, :]
    marginal: Floats = precision - links.swapaxes(1, 2) @ np.linalg.solve(block, links)
    return marginal + identity * missing[:, None, :]


def _ordinary(fitted: Posterior, rows: Ints) -> Floats:
    """The critical squared distance of each row, after 1, 2, ... of its columns are removed.

    A row that was set aside is new to the fit, so its distance is Hotelling's T^2, which far exceeds
    chi-square when the rows are few for their columns.
    """
    errors = fitted.errors[rows]
    kinds, which = np.unique(np.column_stack([errors.dimensions, errors.df]), axis=0, return_inverse=True)
    left, df = kinds[:, :1] - np.arange(1, MOST_NAMED + 1), kinds[:, 1:]
    spare = np.maximum(df - left + 1, 1)
    hotelling = df * left / spare * special.fdtri(left, spare, 1 - _UNREMARKABLE)
    new = hotelling[which] * (1 + errors.leverage[:, None])
    limit = np.where(fitted.kept[rows, None], special.chdtri(left, _UNREMARKABLE)[which], new)
    return np.where(left[which] > 0, limit, np.inf)


def _forward_selection(
    precision: Floats, sample: Ints, deviations: Floats, ordinary: Floats
) -> tuple[Ints, Ints, Floats, Floats, Bools]:
    """Remove each row's columns in turn, always the one that most shortens its distance.

    With precision P, the columns J exceed their mean given the rest by P_JJ^-1 (P x)_J, whose covariance is
    P_JJ^-1. Removing them takes (P x)_J' P_JJ^-1 (P x)_J off the squared distance.
    """
    rows, columns = deviations.shape
    most, diagonal = min(columns, MOST_NAMED), np.diagonal(precision, axis1=1, axis2=2)[sample]
    chosen, (excess, z) = np.zeros((rows, most), dtype=np.intp), np.zeros((2, rows, most))
    gradient = (precision[sample if len(precision) > 1 else 0] @ deviations[:, :, None])[:, :, 0]
    distance, gain = (gradient * deviations).sum(axis=1), gradient**2 / np.maximum(diagonal, 1e-12)
    left = np.arange(rows)
    for count in range(1, most + 1):
        chosen[left, count - 1] = gain.argmax(axis=1)
        struck = chosen[left, :count]
        links = precision[sample[left, None], struck]
        covariance = np.linalg.inv(np.take_along_axis(links, struck[:, None, :], axis=2))
        own_gradient = np.take_along_axis(gradient[left], struck, axis=1)
        excess[left, :count] = shift = (covariance @ own_gradient[:, :, None])[:, :, 0]
        z[left, :count] = shift / np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        unexplained = gradient[left] - (shift[:, None, :] @ links)[:, 0]
        gain = unexplained**2 / np.maximum(diagonal[left] - ((covariance @ links) * links).sum(axis=1), 1e-12)
        np.put_along_axis(gain, struck, -1, axis=1)
        still = distance[left] - (shift * own_gradient).sum(axis=1) > ordinary[left, count - 1]
        left, gain = left[still], gain[still]
    order = np.argsort(-np.abs(z), axis=1, kind="stable")
    row, rank = np.nonzero(
        (np.take_along_axis(np.abs(z), order, axis=1) > _WORTH_NAMING) | (np.arange(most) == 0)
    )
    named = row, order[row, rank]
    return row, chosen[named], excess[named], z[named], np.isin(row, left)
