"""Errors for data that give no proper posterior. The `row` of such an error is the index of a sample."""

from collections.abc import Callable

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import RowsError, SpecError, listing
from bayesdsl.families.outliers.evaluators.fitting import Scatter
from bayesdsl.families.outliers.evaluators.samples import Variables

FURTHEST = 1e100  # robust standard deviations; beyond this, squares overflow
_SWAMPING = 1e8  # robust standard deviations at which one fitted row makes its columns look collinear
_MISSING_CODE = "if that is a code for a missing value, empty the cell"


def check_reach(variables: Variables, samples: Ints, values: Floats) -> None:
    """Refuse a value so extreme that its square would overflow. `values` are scaled and complete."""
    far = ~(np.maximum(values.max(axis=2), -values.min(axis=2)) < FURTHEST)

    def fault(at: int) -> SpecError:
        name = variables.names[int(far[at].argmax())]
        return SpecError(
            f"`{name}` holds a value more than 1e100 times its spread from the rest", hint=_MISSING_CODE
        )

    _refuse(samples, far.any(axis=1), fault)


def check_sizes(variables: Variables, sizes: Ints, least: int, complete: bool) -> None:
    def fault(at: int) -> SpecError:
        names = listing(f"`{name}`" for name in dict.fromkeys(variables.names))
        found = f"there {'is' if sizes[at] == 1 else 'are'} only {sizes[at]:,}"
        cause = (
            f"finding outliers in {names} needs at least {least:,} {'complete ' * complete}rows, but {found}"
        )
        return SpecError(cause, hint="use fewer columns or more rows")

    _refuse(np.arange(len(sizes)), sizes < least, fault)


def of_full_rank(
    variables: Variables, samples: Ints, values: Floats, rounding: Floats, fitted: Scatter
) -> tuple[Bools, Floats]:
    """A factor's redundant columns (empty cells, levels that a group lacks), which are to be dropped as in
    R's lm(), and the degrees of freedom without them. Any other dependent column is a fault."""
    dependent, df = fitted.dependent(rounding), fitted.count - 1
    redundant = np.zeros_like(dependent)
    if variables.numeric is not None:
        redundant, dependent = dependent & ~variables.numeric, dependent & variables.numeric
        df = df - (~redundant[:, :-1]).sum(axis=1)

        def too_few(_: int) -> SpecError:
            names = listing(f"`{name}`" for name in dict.fromkeys(variables.names[:-1]))
            cause = f"there are too few rows to fit {names}: fewer than two degrees of freedom are left"
            return SpecError(cause, hint="use fewer terms or more rows")

        _refuse(samples, (df < 2) & ~dependent[:, :-1].any(axis=1), too_few)

    def fault(at: int) -> SpecError:
        constant = np.abs(values[at]).max(axis=1) <= rounding[at]
        return _dependence(variables, fitted.root[at], dependent[at], constant)

    _refuse(samples, np.any(dependent, axis=1), fault)
    return redundant, df


def _refuse(samples: Ints, failing: Bools, fault: Callable[[int], SpecError]) -> None:
    """Raise one error for all the `failing` samples. `fault` words it, given a position in `samples`."""
    if failing.any():
        places = {sample: place for place, sample in enumerate(samples.tolist()) if failing[place]}
        raise RowsError(list(places), lambda sample: fault(places[sample]))


def _dependence(variables: Variables, root: Floats, dependent: Bools, constant: Bools) -> SpecError:
    """Names the constant columns, or else the first dependent one and those that it depends on."""
    names = [f"`{name}`" for name in variables.names]
    if len(flat := np.flatnonzero(dependent & constant)):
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
