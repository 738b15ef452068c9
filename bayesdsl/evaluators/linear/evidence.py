"""Bayes factors of linear models against the intercept, each by the cheapest method that is accurate for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import balanced, grid
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.elimination import TooEntangled
from bayesdsl.evaluators.linear.faults import Divergence, inaccurate, perfect_fit
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Axis, Integral, climb
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.sampling import Sampler
from bayesdsl.evaluators.linear.strata import Strata, stratify
from bayesdsl.evaluators.linear.subjects import Layout, Subjects, lay_out
from bayesdsl.results.evidence import Evidence

METHODS = ("balanced", "grid", "quasi_monte_carlo")  # from the most exact
SCALES = (1e-6, 1e6)
_WORST = 1e-3  # the largest error in a result
_BASELINE, _OTHERS = 5e-4, 8e-4  # the errors aimed at in sampling, which together stay below that
_SECONDS = 1800  # the longest run, as estimated beforehand


class Comparison(NamedTuple):
    evidence: Evidence
    errors: Floats  # of each log marginal likelihood, shaped (rows, models)


def compare(
    reduced: Reduced, models: Bools, scales: Scales, progress: Callable[[int, int], None] | None = None
) -> Comparison:
    """ln BF against the intercept-only model, for `models` shaped (models, terms) and each row of `scales`.

    The evidence's error is that of ln BF against the first model.
    """
    by_term = term_scales(reduced, scales)
    values, errors = np.zeros((2, len(by_term), len(models)))
    strata = stratify(reduced)
    pending = models.any(axis=1)
    tabled = pending & ~(models @ np.array([bool(parts.numeric) for parts in reduced.parts], bool))
    if strata is None:
        tabled[:] = False
    else:
        simple = _separable(reduced, strata, models, tabled)
        if simple.any():
            for row, each in enumerate(by_term):
                values[row, simple] = balanced.separable(strata, models[simple], each)
            errors[:, simple] = (models[simple].sum(axis=1) + 1) * AXIS_ERROR
        pending &= ~simple

    entangled = (
        [balanced.Entangled(strata, each) for each in by_term] if strata and (pending & tabled).any() else []
    )
    splits = _Splits(reduced, models, pending & ~tabled, len(by_term))
    method, rest = 0, np.flatnonzero(pending)
    for done, model in enumerate(rest):
        terms = np.flatnonzero(models[model]).tolist()
        tolerance = _OTHERS if model else _BASELINE
        known: dict[bytes, tuple[Integral, int]] = {}  # a sweep over one scale leaves some models unchanged
        for row, each in enumerate(by_term):
            if (key := each[terms].tobytes()) not in known:
                with naming(reduced, terms):
                    if tabled[model]:
                        known[key] = _balanced(entangled[row], terms, tolerance)
                    else:
                        known[key] = _unbalanced(splits.holding(terms), terms, each, tolerance)
            (values[row, model], errors[row, model]), used = known[key]
            if not errors[row, model] <= _WORST:
                raise inaccurate(reduced.design, terms, errors[row, model])
            method = max(method, used)
            if progress:
                progress(done * len(by_term) + row + 1, len(rest) * len(by_term))

    # Logs of size n ln n cancel, and a close fit magnifies the rounding of the response.
    closeness = np.exp(np.clip(values / reduced.n, 0, 30))
    errors += (
        (errors > 0)
        * 4
        * EPSILON
        * (reduced.n * np.log(reduced.n) + np.abs(values) + reduced.n**0.5 * closeness)
    )
    against_first = np.hypot(errors[:, 0], errors[:, 1:].max(axis=1, initial=0))
    return Comparison(Evidence(values, against_first, METHODS[method]), errors)


def term_scales(reduced: Reduced, scales: Scales) -> Floats:
    """The scale of each term's prior, shaped (rows, terms)."""
    table = np.array(scales, float).T
    outside = ~((table >= SCALES[0]) & (table <= SCALES[1]))
    if outside.any():
        row, kind = np.argwhere(outside)[0]
        raise SpecError(
            f"`rscale_{Scales._fields[kind]}` is {table[row, kind]:g}, but must be from {SCALES[0]:g} to {SCALES[1]:g}",
            row=int(row),
        )
    return table[:, [1 if parts.random else 2 if parts.numeric else 0 for parts in reduced.parts]]


@contextmanager
def naming(reduced: Reduced, terms: Sequence[int]) -> Iterator[None]:
    """Turn the ways in which an integral fails into a fault that names the model."""
    try:
        yield
    except (Divergence, np.linalg.LinAlgError):
        raise perfect_fit(reduced.design, terms) from None


def dense_model(
    subjects: Subjects, terms: Sequence[int], scales: Floats
) -> tuple[DenseLikelihood, list[Axis]]:
    """A model's likelihood and the axes of its g's. `scales` is by term."""
    likelihood = DenseLikelihood(subjects, terms)
    if likelihood.fits_perfectly():
        raise perfect_fit(subjects.reduced.design, terms)
    owned = zip(likelihood.owners, np.clip(likelihood.widths, 1, likelihood.df), strict=True)
    return likelihood, [Axis.of(scales[owner[0]], width) for owner, width in owned]


def _separable(reduced: Reduced, strata: Strata, models: Bools, tabled: Bools) -> Bools:
    """Which of the `tabled` models have no two terms in one stratum, and leave some error."""
    depth = models.astype(np.float32) @ strata.covers.astype(np.float32)
    left = (depth == 0) @ strata.df > 0
    perfect = tabled & left & ((depth == 0) @ strata.squares <= reduced.negligible)
    if perfect.any():
        smallest = min(models[perfect], key=np.count_nonzero)
        raise perfect_fit(reduced.design, np.flatnonzero(smallest).tolist())
    simple: Bools = tabled & left & (depth.max(axis=1) <= 1)
    return simple


def _balanced(entangled: balanced.Entangled, terms: list[int], tolerance: float) -> tuple[Integral, int]:
    try:
        return entangled.integrate(terms), 0
    except TooEntangled:
        likelihood, axes = entangled.model(terms)
        return Sampler(likelihood, axes, climb(likelihood, axes)).integrate(tolerance), 2


def _unbalanced(
    subjects: Subjects, terms: list[int], scales: Floats, tolerance: float
) -> tuple[Integral, int]:
    likelihood, axes = dense_model(subjects, terms, scales)
    peak = climb(likelihood, axes)
    rounding = likelihood.rounding(peak.g)
    if rounding > _WORST:
        raise inaccurate(subjects.reduced.design, terms, rounding)
    if len(axes) <= grid.DIMENSIONS:
        integral, method = grid.integrate(likelihood, axes, peak).integral, 1
    else:
        integral, method = Sampler(likelihood, axes, peak).integrate(tolerance), 2
    return Integral(integral.log_value, integral.error + rounding), method


class _Splits:
    """The data split by subject, once for each set of random terms. Refuses work that would take too long."""

    def __init__(self, reduced: Reduced, models: Bools, chosen: Bools, rows: int) -> None:
        self._reduced, self._made = reduced, dict[tuple[int, ...], Subjects]()
        self._random = [bool(parts.random) for parts in reduced.parts]
        families: dict[tuple[int, ...], list[Ints]] = {}
        for model in models[chosen]:
            terms = np.flatnonzero(model)
            families.setdefault(self._key(terms.tolist()), []).append(terms)
        self._layouts = {
            key: lay_out(reduced, np.unique(np.concatenate(family)).tolist())
            for key, family in families.items()
        }
        seconds = rows * sum(
            _seconds(self._layouts[key], terms) for key in families for terms in families[key]
        )
        if seconds > _SECONDS:
            size = max(layout.size + layout.depth for layout in self._layouts.values()) - 1
            raise SpecError(
                f"this would take too long, roughly {seconds / 3600:,.1f} hours: it needs "
                f"{rows * int(chosen.sum()):,} fits of unbalanced models, with up to {size:,} effects at once",
                hint="name the few models to compare, move terms into `keep`, or drop terms with many levels",
            )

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
