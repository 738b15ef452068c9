"""Bayes factors of linear models against the intercept, each by the cheapest accurate method."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import balanced, grid, large, sampling, sparse
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import Divergence, TooEntangled, inaccurate, perfect_fit
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Axis, Integral, Likelihood, Peak
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.modes import peaks, summit
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.rows import quickest
from bayesdsl.evaluators.linear.separation import Separated
from bayesdsl.evaluators.linear.splits import Splits
from bayesdsl.evaluators.linear.strata import Strata, stratify
from bayesdsl.results.evidence import Evidence

METHODS = ("balanced", "large_sample", "grid", "sparse_grid", "quasi_monte_carlo")  # from the most exact
_BALANCED, _LARGE, _GRID, _SPARSE, _SAMPLED = range(len(METHODS))
_WORST = 1e-3  # the largest error in a result
_BASELINE, _OTHERS = 6e-4, 7.9e-4  # the errors aimed at with many g's, which together stay below that
_ROUGH = 6  # times those errors, for a sampled model that only shows how much the prior matters


def compare(
    reduced: Reduced,
    models: Bools,
    scales: Scales,
    progress: Callable[[int, int], None] | None = None,
    rough: bool = False,
) -> Evidence:
    """ln BF against the intercept-only model, for `models` shaped (models, terms) and each row of `scales`.

    The evidence's error is that of ln BF against the first model. `rough` lets a sampled model stop sooner.
    """
    by_term = term_scales(reduced, scales)
    strata = None if (by_term < 0).any() else stratify(reduced)
    simple, linked, dense = _routes(reduced, strata, models)
    splits = Splits(reduced, models[dense])
    rows, seconds = len(by_term), splits.seconds() + 2e-4 + 1e-6 * simple.sum()
    seconds += balanced.seconds(strata, models[linked]) if strata else 0
    if rows * seconds > limits.LINEAR_SECONDS:
        raise SpecError(
            f"fitting {rows * len(models):,} models would take roughly {rows * seconds / 3600:,.1f} hours",
            hint="name the few models to compare, move terms into `keep`, or drop terms with many levels",
        )

    values, errors = np.zeros((2, rows, len(models)))
    methods = np.full(values.shape, _BALANCED)
    plain = dense & ~(models @ np.array([bool(parts.random or parts.numeric) for parts in reduced.parts]))
    plain &= plain.any() and large.is_large(reduced.n, splits.layouts[()].size)
    few = models[plain].sum(axis=1) <= grid.DIMENSIONS
    others, slack = np.flatnonzero(linked | dense), _ROUGH if rough else 1
    for row, each in enumerate(by_term):
        if strata and simple.any():
            values[row, simple] = balanced.separable(strata, models[simple], each)
            errors[row, simple] = (models[simple].sum(axis=1) + 1) * AXIS_ERROR
        expanded = np.zeros_like(plain)
        if plain.any():
            values[row, plain], errors[row, plain] = large.expand(splits.holding([]), models[plain], each)
            expanded[plain] = errors[row, plain] <= np.where(
                few | splits.is_even([]), sparse.EXACT, _BASELINE
            )
        entangled = balanced.Entangled(strata, each) if strata and linked.any() else None
        for done, model in enumerate(others, row * len(others) + 1):
            terms, tolerance = np.flatnonzero(models[model]).tolist(), _OTHERS if model else _BASELINE
            with naming(reduced, terms):
                if expanded[model]:
                    found = Integral(values[row, model], errors[row, model]), _LARGE
                elif row and (each[terms] == by_term[row - 1, terms]).all():  # the sweep has left it alone
                    found = Integral(values[row - 1, model], errors[row - 1, model]), _BALANCED
                elif entangled and linked[model]:
                    found = _balanced(entangled, terms, tolerance, slack)
                else:
                    found = _unbalanced(splits, terms, each, tolerance, slack)
            (values[row, model], errors[row, model]), methods[row, model] = found
            if not errors[row, model] <= _WORST * max(slack, 10 * scales.half_cauchy):
                raise inaccurate(reduced.design, terms)
            if progress:
                progress(done, rows * len(others))

    errors += models.any(axis=1) * _rounding(values, reduced.n)
    against_first = np.hypot(errors[:, 0], errors[:, 1:].max(axis=1, initial=0))
    return Evidence(values, against_first, METHODS[methods.max()])


def _rounding(log_bf: Floats, n: int) -> Floats:
    """Logs of size n ln n cancel, and a close fit magnifies the rounding of the response."""
    closeness = np.exp(np.clip(log_bf / n, 0, 30))
    error: Floats = 4 * EPSILON * (n * math.log(n) + np.abs(log_bf) + math.sqrt(n) * closeness)
    return error


def term_scales(reduced: Reduced, scales: Scales) -> Floats:
    """The scale of each term's prior, shaped (rows, terms)."""
    table = np.array(
        [scales.fixed, -scales.random if scales.half_cauchy else scales.random, scales.numeric]
    ).T
    return table[:, [1 if parts.random else 2 if parts.numeric else 0 for parts in reduced.parts]]


@contextmanager
def naming(reduced: Reduced, terms: Sequence[int]) -> Iterator[None]:
    """Turn the ways in which an integral fails into a fault that names the model."""
    try:
        yield
    except Divergence:
        raise perfect_fit(reduced.design, terms) from None
    except np.linalg.LinAlgError:
        raise inaccurate(reduced.design, terms) from None


def axes_of(likelihood: DenseLikelihood | Separated, scales: Floats) -> list[Axis]:
    """The axes of a model's g's. `scales` is by term."""
    owned = zip(likelihood.owners, np.clip(likelihood.widths, 1, likelihood.df), strict=True)
    return [Axis.of(scales[owner[0]], width) for owner, width in owned]


def _routes(reduced: Reduced, strata: Strata | None, models: Bools) -> tuple[Bools, Bools, Bools]:
    """The models that are balanced and separable, those that are balanced otherwise, and the rest.

    The intercept-only model is in none.
    """
    filled = np.count_nonzero(models, axis=1) > 0
    if strata is None:
        return np.zeros_like(filled), np.zeros_like(filled), filled
    dense = models @ np.array([bool(parts.numeric) for parts in reduced.parts], bool)
    depth = models.astype(float) @ strata.covers  # how many terms cover each stratum
    unsaturated = filled & ~dense & ((depth == 0) @ strata.df > 0)
    perfect = unsaturated & ((depth == 0) @ strata.squares <= reduced.negligible)
    if perfect.any():
        smallest = min(models[perfect], key=np.count_nonzero)
        raise perfect_fit(reduced.design, np.flatnonzero(smallest).tolist())
    simple = unsaturated & (depth.max(axis=1) <= 1)
    return simple, filled & ~dense & ~simple, dense


def _balanced(
    entangled: balanced.Entangled, terms: list[int], tolerance: float, slack: float
) -> tuple[Integral, int]:
    try:
        return entangled.integrate(terms), _BALANCED
    except TooEntangled:
        likelihood, axes = entangled.model(terms)
        return _integrate(likelihood, axes, summit(likelihood, axes), tolerance, slack, exact=True)


def _unbalanced(
    splits: Splits, terms: list[int], scales: Floats, tolerance: float, slack: float
) -> tuple[Integral, int]:
    subjects = splits.holding(terms)
    likelihood: DenseLikelihood | Separated = DenseLikelihood(subjects, terms)
    count, exact = len(likelihood.owners), splits.is_even(terms)
    exact = exact and not (scales < 0).any()
    if exact and count > grid.DIMENSIONS and (separation := splits.separated(terms)):
        likelihood = Separated(separation, terms)
    axes = axes_of(likelihood, scales)
    peak = summit(likelihood, axes)
    rounding = likelihood.rounding(peak.g)
    if rounding > _WORST:
        raise inaccurate(subjects.reduced.design, terms)
    integral, method = _integrate(likelihood, axes, peak, tolerance, slack, exact)
    return Integral(integral.log_value, integral.error + rounding), method


def _integrate(
    likelihood: Likelihood, axes: Sequence[Axis], peak: Peak, tolerance: float, slack: float, exact: bool
) -> tuple[Integral, int]:
    if isinstance(likelihood, DenseLikelihood) and len(axes) <= grid.DIMENSIONS:
        return grid.integrate(likelihood, axes, peak).integral, _GRID
    modes = peaks(likelihood, axes, peak)
    if any(axis.half_cauchy for axis in axes):
        return sampling.integrate(likelihood, axes, modes, 5e-3), _SAMPLED
    integral = sparse.integrate(likelihood, axes, modes, tolerance, exact)
    if exact and integral.error > sparse.EXACT and isinstance(likelihood, DenseLikelihood):
        with suppress(TooEntangled):  # a full grid is slower, but does not mind strong links
            return grid.integrate(likelihood, axes, peak).integral, _GRID
    if integral.error <= tolerance:
        return integral, _SPARSE
    return sampling.integrate(quickest(likelihood, peak), axes, modes, tolerance * slack), _SAMPLED
