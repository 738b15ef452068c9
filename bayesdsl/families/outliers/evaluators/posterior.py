"""From data to the posterior of every row's error, for any number of independent samples.

Under the prior |Sigma|^-(p+1)/2, m kept rows with mean Ybar and sums of squares S give
mu | Sigma ~ N(Ybar, Sigma / m) and Sigma^-1 ~ Wishart(S^-1, m - 1) (Ekiz). A regression with q coefficients
and the prior 1 / sigma gives RSS / sigma^2 ~ chi-square(m - q), and a normal fitted value whose variance is
sigma^2 times the row's leverage (Chaloner and Brant 1988).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.outliers.evaluators.fitting import Scatter, fit, root_of
from bayesdsl.families.outliers.evaluators.scaling import Scaled, scaled
from bayesdsl.families.outliers.evaluators.tail import Errors
from bayesdsl.families.outliers.evaluators.unmasking import kept_rows
from bayesdsl.numerics.batches import slices

_BATCH = 60_000  # cells of small samples that are worked on together
_FURTHEST = 1e100  # robust standard deviations; beyond this, squares overflow
_SWAMPING = 1e8  # robust standard deviations at which one fitted row makes its columns look collinear
_MISSING_CODE = "if that is a code for a missing value, empty the cell"


@dataclass(frozen=True)
class Variables:
    """Columns of one length. A regression has its response last, and marks which are not a factor's."""

    names: Sequence[str]
    columns: Sequence[Floats]
    numeric: Bools | None = None

    @property
    def dimensions(self) -> int:
        return len(self.columns) if self.numeric is None else 1


@dataclass(frozen=True)
class NormalInverseWishart:
    """Sigma ~ inverse Wishart(scale, df) and mu | Sigma ~ N(mean, Sigma / kappa)."""

    mean: Floats
    kappa: Floats  # for each sample, as is df
    df: Floats
    scale: Floats


@dataclass(frozen=True)
class Posterior:
    # One value for each row:
    sample: Ints
    kept: Bools
    leverage: Floats
    distance: Floats  # squared, in the metric of the sums of squares
    # One for each sample:
    df: Floats
    condition: Floats  # how much the fit magnifies rounding error
    centre: Floats  # (samples, columns)
    unit: Floats  # (samples, columns)
    whitener: Floats  # (samples, columns, columns), for deviations from `centre` counted in `unit`s
    # For all samples:
    dimensions: int
    coarse: Bools  # the columns whose steps somewhere exceed their standard deviation

    @property
    def errors(self) -> Errors:
        return Errors(self.dimensions, self.by_row(self.df), self.leverage, self.distance)

    def by_row(self, values: Floats) -> Floats:
        """One value for each sample, spread over its rows."""
        return np.broadcast_to(values, len(self.sample)) if len(values) == 1 else values[self.sample]


def posterior(
    variables: Variables,
    sample: Ints,
    sizes: Ints,
    level: Floats | None,
    prior: NormalInverseWishart | None = None,
) -> Posterior:
    """Rows are set aside at each sample's `level`, or never if it is None. A fault's `row` is its sample."""
    rows, columns, samples = len(sample), len(variables.columns), len(sizes)
    kept, (leverage, distance) = np.ones(rows, dtype=bool), np.empty((2, rows))
    (df, condition), (centre, unit) = np.empty((2, samples)), np.empty((2, samples, columns))
    if prior is None:
        _check_sizes(variables, sizes, columns if variables.numeric is None else variables.numeric.sum())
    whitener, coarse = np.empty((samples, columns, columns)), np.zeros(columns, dtype=bool)
    for batch, members in _batches(sample, sizes, columns):
        data = _gathered(variables, batch, members)
        if level is not None:
            kept[members] = kept_rows(data, level[batch], variables.numeric)
        fitted = fit(data.values, kept[members])
        if prior is None:
            fitted, df[batch] = _of_full_rank(variables, batch, data, kept[members], fitted)
        else:
            df[batch] = prior.df[batch] + fitted.count
            fitted = _updated(prior, batch, data, fitted)
        leading, last = fitted.distances(data.values)
        regression = variables.numeric is not None
        leverage[members] = 1 / fitted.count[:, None] + (leading if regression else 0)
        distance[members] = last if regression else leading + last
        lengths = np.linalg.norm(fitted.root, axis=1)
        condition[batch] = (lengths / fitted.pivots).max(axis=1)
        coarse |= (data.grain * np.sqrt(fitted.count)[:, None] > lengths).any(axis=0)
        centre[batch] = data.origin + data.unit * fitted.centre
        unit[batch], whitener[batch] = data.unit, fitted.whitener
    coarse[: columns - variables.dimensions] = False  # predictors may be as coarse as they like
    by_sample = df, condition, centre, unit, whitener
    return Posterior(sample, kept, leverage, distance, *by_sample, variables.dimensions, coarse)


def _batches(sample: Ints, sizes: Ints, columns: int) -> Iterator[tuple[Ints, Ints | None]]:
    """Samples of one size, and the index that lays their rows out as (samples, rows)."""
    if len(sizes) == 1:
        yield np.arange(1), np.newaxis
        return
    order, first = np.argsort(sample, kind="stable"), np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for some in slices(len(alike), _BATCH // (size * columns)):
            batch = alike[some]
            yield batch, order[first[batch, None] + np.arange(size)]


def _gathered(variables: Variables, batch: Ints, members: Ints | None) -> Scaled:
    with np.errstate(over="ignore", invalid="ignore"):
        data = scaled(np.stack([column[members] for column in variables.columns], axis=1))
    if not (near := data.reach < _FURTHEST).all():
        sample, column = np.argwhere(~near)[0]
        cause = f"`{variables.names[column]}` holds a value more than 1e100 times its spread from the rest"
        raise SpecError(cause, hint=_MISSING_CODE, row=batch[sample])
    return data


def _check_sizes(variables: Variables, sizes: Ints, columns: int) -> None:
    """With one row fewer, every row would be equally far from the rest."""
    least = columns + 2
    if (short := sizes < least).any():
        sample = int(short.argmax())
        names = listing(f"`{name}`" for name in dict.fromkeys(variables.names))
        found = f"there {'is' if sizes[sample] == 1 else 'are'} only {sizes[sample]:,}"
        cause = f"finding outliers in {names} needs at least {least:,} complete rows, but {found}"
        raise SpecError(cause, hint="use fewer columns or more rows", row=sample)


def _of_full_rank(
    variables: Variables, batch: Ints, data: Scaled, kept: Bools, fitted: Scatter
) -> tuple[Scatter, Floats]:
    """The fit and its degrees of freedom. A factor's redundant columns (empty cells, levels that a group
    lacks) are dropped, as in R's lm(); any other dependent column is a fault."""
    dependent = fitted.dependent(data.rounding)
    df = fitted.count - 1
    if variables.numeric is not None:
        if (redundant := dependent & ~variables.numeric).any():
            data.values[redundant] = 0
            fitted = fit(data.values, kept)
        df = df - (~redundant[:, :-1]).sum(axis=1)
        dependent &= variables.numeric
        if (short := df < 2).any() and not dependent[short, :-1].any():
            names = listing(f"`{name}`" for name in dict.fromkeys(variables.names[:-1]))
            cause = f"there are too few rows to fit {names}: fewer than two degrees of freedom are left"
            raise SpecError(cause, hint="use fewer terms or more rows", row=batch[short.argmax()])
    if dependent.any():
        sample = int(dependent.any(axis=1).argmax())
        reach = np.where(data.reach[sample] > data.rounding[sample], data.reach[sample], 0)
        fault = _dependence(variables, fitted.root[sample], dependent[sample], reach)
        fault.row = batch[sample]
        raise fault
    return fitted, df


def _dependence(variables: Variables, root: Floats, dependent: Bools, reach: Floats) -> SpecError:
    """Names the constant columns, or else the first dependent one and those that it depends on."""
    names = [f"`{name}`" for name in variables.names]
    if len(flat := np.flatnonzero(dependent & (reach == 0))):
        verb, them = ("is", "it") if len(flat) == 1 else ("are", "them")
        cause = f"{listing(names[column] for column in flat)} {verb} constant"
        return SpecError(cause, hint=f"leave {them} out: a column needs some spread")
    column = int(dependent.argmax())
    if np.abs(root[:, column]).max() > _SWAMPING:
        cause = f"a value of {names[column]} lies so far out that the other rows are lost in rounding error"
        return SpecError(cause, hint=_MISSING_CODE)
    shape = root / np.linalg.norm(root, axis=0)
    weights = np.abs(np.linalg.solve(shape[:column, :column], shape[:column, column]))
    others = listing(dict.fromkeys(names[other] for other in np.flatnonzero(weights > 1e-6)))
    if variables.numeric is not None and column == len(names) - 1:
        return SpecError(f"{names[column]} is fitted exactly by {others}, so there are no errors to judge")
    cause = f"these columns are collinear: {names[column]} is a linear function of {others}"
    return SpecError(cause, hint="leave one of them out")


def _updated(prior: NormalInverseWishart, batch: Ints, data: Scaled, fitted: Scatter) -> Scatter:
    """The conjugate update: scale + S + kappa m / (kappa + m) (Ybar - mean)(Ybar - mean)', by its root."""
    with np.errstate(over="ignore"):
        shift = (prior.mean - data.origin) / data.unit - fitted.centre
        root = np.linalg.cholesky(prior.scale, upper=True) / data.unit[:, None, :]
    if not max(np.abs(shift).max(), np.abs(root).max()) < _FURTHEST:
        raise SpecError("the prior is more than 1e100 times the spread of the data from them")
    count = fitted.count + prior.kappa[batch]
    share = prior.kappa[batch] / count
    between = np.sqrt(share * fitted.count)[:, None] * shift
    stacked = np.concatenate([fitted.root, root, between[:, None, :]], axis=1)
    return Scatter(count, fitted.centre + share[:, None] * shift, root_of(stacked))
