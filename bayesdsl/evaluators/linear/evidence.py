"""Bayes factors of linear models against the intercept, each by the cheapest accurate method."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import balanced, grid, sampling
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import Divergence, TooEntangled, inaccurate, perfect_fit
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Axis, Integral
from bayesdsl.evaluators.linear.layout import Layout, lay_out
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.modes import summit
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.strata import Strata, stratify
from bayesdsl.evaluators.linear.subjects import Subjects
from bayesdsl.results.evidence import Evidence

METHODS = ("balanced", "grid", "quasi_monte_carlo")  # from the most exact
_BALANCED, _GRID, _SAMPLED = range(len(METHODS))
_WORST = 1e-3  # the largest error in a result
_BASELINE, _OTHERS = 5e-4, 8e-4  # the errors aimed at in sampling, which together stay below that


def compare(
    reduced: Reduced, models: Bools, scales: Scales, progress: Callable[[int, int], None] | None = None
) -> Evidence:
    """ln BF against the intercept-only model, for `models` shaped (models, terms) and each row of `scales`.

    The evidence's error is that of ln BF against the first model.
    """
    by_term = term_scales(reduced, scales)
    strata = stratify(reduced)
    simple, linked, dense = _routes(reduced, strata, models)
    splits = _Splits(reduced, models[dense])
    rows, seconds = len(by_term), splits.seconds + 2e-4 + 1e-6 * simple.sum() + 1e-3 * linked.sum()
    if rows * seconds > limits.LINEAR_SECONDS:
        raise SpecError(
            f"fitting {rows * len(models):,} models would take roughly {rows * seconds / 3600:,.1f} hours",
            hint="name the few models to compare, move terms into `keep`, or drop terms with many levels",
        )

    values, errors = np.zeros((2, rows, len(models)))
    methods = np.full(values.shape, _BALANCED)
    others = np.flatnonzero(linked | dense)
    for row, each in enumerate(by_term):
        if strata and simple.any():
            values[row, simple] = balanced.separable(strata, models[simple], each)
            errors[row, simple] = (models[simple].sum(axis=1) + 1) * AXIS_ERROR
        entangled = balanced.Entangled(strata, each) if strata and linked.any() else None
        for done, model in enumerate(others, row * len(others) + 1):
            terms, tolerance = np.flatnonzero(models[model]).tolist(), _OTHERS if model else _BASELINE
            with naming(reduced, terms):
                if row and (each[terms] == by_term[row - 1, terms]).all():  # the sweep has left it alone
                    found = Integral(values[row - 1, model], errors[row - 1, model]), _BALANCED
                elif entangled and linked[model]:
                    found = _balanced(entangled, terms, tolerance)
                else:
                    found = _unbalanced(splits.holding(terms), terms, each, tolerance)
            (values[row, model], errors[row, model]), methods[row, model] = found
            if not errors[row, model] <= _WORST:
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
    table = np.array(scales, float).T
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


def dense_model(
    subjects: Subjects, terms: Sequence[int], scales: Floats
) -> tuple[DenseLikelihood, list[Axis]]:
    """A model's likelihood and the axes of its g's. `scales` is by term."""
    likelihood = DenseLikelihood(subjects, terms)
    owned = zip(likelihood.owners, np.clip(likelihood.widths, 1, likelihood.df), strict=True)
    return likelihood, [Axis.of(scales[owner[0]], width) for owner, width in owned]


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


def _balanced(entangled: balanced.Entangled, terms: list[int], tolerance: float) -> tuple[Integral, int]:
    try:
        return entangled.integrate(terms), _BALANCED
    except TooEntangled:
        likelihood, axes = entangled.model(terms)
        return sampling.integrate(likelihood, axes, summit(likelihood, axes), tolerance), _SAMPLED


def _unbalanced(
    subjects: Subjects, terms: list[int], scales: Floats, tolerance: float
) -> tuple[Integral, int]:
    likelihood, axes = dense_model(subjects, terms, scales)
    peak = summit(likelihood, axes)
    rounding = likelihood.rounding(peak.g)
    if rounding > _WORST:
        raise inaccurate(subjects.reduced.design, terms)
    if len(axes) <= grid.DIMENSIONS:
        integral, method = grid.integrate(likelihood, axes, peak).integral, _GRID
    else:
        integral, method = sampling.integrate(likelihood, axes, peak, tolerance), _SAMPLED
    return Integral(integral.log_value, integral.error + rounding), method


class _Splits:
    """The data split by subject, once for each set of random terms. `seconds` forecasts the models' time."""

    def __init__(self, reduced: Reduced, models: Bools) -> None:
        self._reduced, self._made = reduced, dict[tuple[int, ...], Subjects]()
        self._random = [bool(parts.random) for parts in reduced.parts]
        families: dict[tuple[int, ...], list[Ints]] = {}
        for model in models:
            terms = np.flatnonzero(model)
            families.setdefault(self._key(terms.tolist()), []).append(terms)
        self._layouts = {
            key: lay_out(reduced, np.unique(np.concatenate(family)).tolist())
            for key, family in families.items()
        }
        self.seconds = sum(_seconds(self._layouts[key], terms) for key in families for terms in families[key])

    def _key(self, terms: Sequence[int]) -> tuple[int, ...]:
        return tuple(term for term in terms if self._random[term])

    def holding(self, terms: Sequence[int]) -> Subjects:
        if (key := self._key(terms)) not in self._made:
            self._made[key] = Subjects(self._reduced, self._layouts[key])
        return self._made[key]


def _seconds(layout: Layout, terms: Ints) -> float:
    """A rough forecast of one model's time: a grid factorises its wide terms a few hundred times in all."""
    size = 2 + sum(layout.widths[term] for term in terms.tolist() if term in layout.shared)
    points = 4000 if len(terms) > grid.DIMENSIONS else 30 + 8 ** len(terms)
    return 1e-3 + 1e-9 * points * layout.cost(size)
