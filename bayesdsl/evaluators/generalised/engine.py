"""The evidence and the posteriors of the generalised models that a design's terms can make."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.generalised.cells import Cells
from bayesdsl.evaluators.generalised.families import Family, Observations
from bayesdsl.evaluators.generalised.links import Link
from bayesdsl.evaluators.generalised.model import Model
from bayesdsl.evaluators.generalised.posterior import LOOSEST, GeneralisedPosterior
from bayesdsl.evaluators.generalised.profiles import Profile, survey
from bayesdsl.evaluators.generalised.sampling import REPLICATES, Integral, Sampler, sampling_error
from bayesdsl.evaluators.generalised.screening import screened
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.linear.faults import named
from bayesdsl.numerics.logs import log_sum
from bayesdsl.results.evidence import Evidence

_ACCURACY = (1e-3, 3e-3, LOOSEST)  # of ln BF: with no random term, with one, and with more
_ROUGH = 3 * LOOSEST  # what a rough value may settle for
_SHARE = 0.7  # of the accuracy for each of two models, whose errors add in squares
_FEW = 128  # models: more than these get the loosest accuracy
_MANY = 400  # models: more than these are screened
_COSTLY = 5e7  # work, after which a model's points are kept for other prior scales and for its posterior


class _Kept(NamedTuple):
    sampler: Sampler
    integral: Integral


@dataclass(frozen=True, eq=False)
class GeneralisedEngine:
    design: Design
    observed: Observations
    family: type[Family]
    link: Link
    _kept: dict[bytes, _Kept] = field(default_factory=dict, init=False)

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.design, self.observed, self.family, self.link)

    def within_reach(self, model: Bools) -> bool:
        return True

    def evidence(
        self,
        models: Bools,
        scales: Scales,
        advance: Callable[[float], None] = lambda _: None,
        rough: bool = False,
        others: int = 0,
    ) -> Evidence:
        accuracy = LOOSEST if rough or len(models) > _FEW else self._accuracy(models.max(axis=0))
        rows, parts = len(scales.fixed), []
        for row in range(rows):

            def share(part: float, row: int = row) -> None:
                advance((row + part) / rows)

            parts.append(self._row(models, scales[row : row + 1], accuracy, share, rough))
        return Evidence.stacked(parts)

    def roughly(self, models: Bools, scales: Scales, accuracy: float) -> Floats:
        """The log marginal likelihoods under `scales` of one row, aiming at this accuracy."""
        return np.asarray(self._each(models, scales, accuracy, lambda _: None, rough=True)[0])

    def posterior(self, model: Bools, scales: Scales) -> GeneralisedPosterior:
        built, maps = self.cells.model(model, scales)
        kept, accuracy = self._kept.get(model.tobytes()), self._accuracy(model)
        with self._naming(model):
            if not kept or kept.sampler.survey.model.variances != built.variances:
                sampler = Sampler(survey(built, {}))
                kept = _Kept(sampler, sampler.integrate(max(accuracy, 0.005), 2 * LOOSEST))
                self._require(model, kept.integral.error <= 2 * LOOSEST)
            draws = kept.sampler.draws(kept.integral)
        return GeneralisedPosterior(self.cells, maps, kept.sampler.survey, draws, accuracy)

    def _row(
        self, models: Bools, scales: Scales, accuracy: float, advance: Callable[[float], None], rough: bool
    ) -> Evidence:
        if len(models) > _MANY and not any(each.random for each in self.cells.terms):

            def measure(chosen: Ints) -> Floats:
                return self.roughly(models[chosen], scales, accuracy / 3)

            with self._naming(models.max(axis=0)):
                if found := screened(self.cells, models, scales, measure, accuracy):
                    return Evidence(found[0][None], np.array([found[1]]), "calibrated_laplace")
        values, errors = self._each(models, scales, accuracy, advance, rough)
        return Evidence(values[None], np.hypot(errors[:1], errors[1:].max(initial=0)), "corrected_laplace")

    def _each(
        self, models: Bools, scales: Scales, accuracy: float, advance: Callable[[float], None], rough: bool
    ) -> Floats:
        """The log marginal likelihoods, and then their errors."""
        found, known = np.empty((2, len(models))), dict[str, Profile]()
        aim = _SHARE * accuracy
        for place, held in enumerate(models):
            with self._naming(held):
                model = self.cells.model(held, scales)[0]
                reweighted = rough and self._reweighted(held, model)
                found[:, place] = reweighted or self._integrated(held, model, known, aim, rough)
            if not (place or rough):  # what the baseline leaves of the error allowed goes to the others
                aim = np.sqrt(max(accuracy**2 - found[1, 0] ** 2, aim**2))
            advance((place + 1) / len(models))
        return found

    def _integrated(
        self, held: Bools, model: Model, known: dict[str, Profile], aim: float, rough: bool
    ) -> tuple[float, float]:
        sampler = Sampler(survey(model, known))
        known |= sampler.survey.profiles
        # The posterior of separated data is a cone, whose volume is slow to pin down.
        enough = max(aim, _ROUGH if rough else _SHARE * LOOSEST * sampler.survey.separated)
        integral = sampler.integrate(aim, enough)
        self._require(held, integral.error <= enough)
        if sampler.work > _COSTLY and not rough and len(self._kept) < _FEW:
            self._kept.setdefault(held.tobytes(), _Kept(sampler, integral))
        return integral.log_value, integral.error

    def _reweighted(self, held: Bools, model: Model) -> tuple[float, float] | None:
        """From the points of the same model under other prior scales, if they reach far enough."""
        if not (kept := self._kept.get(held.tobytes())):
            return None
        draws, before = kept.integral.draws, kept.sampler.survey.model
        logs = draws.log_weights + model.log_prior_ratio(before, draws.positions, draws.coefficients)
        after, total = (log_sum(each.reshape(REPLICATES, -1), axis=1) for each in (logs, draws.log_weights))
        error = np.hypot(sampling_error(after - total), kept.integral.error)
        value = kept.integral.log_value + float(log_sum(after) - log_sum(total))
        return (value, error) if error < _ROUGH else None

    def _accuracy(self, held: Bools) -> float:
        random = sum(bool(self.cells.terms[term].random) for term in np.flatnonzero(held))
        return _ACCURACY[min(random, 2)]

    @contextmanager
    def _naming(self, held: Bools) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except np.linalg.LinAlgError:
            self._require(held, False)

    def _require(self, held: Bools, accurate: bool) -> None:
        if not accurate:
            terms = named(self.design, np.flatnonzero(held).tolist()) or "no terms"
            raise SpecError(
                f"the model with {terms} cannot be computed accurately: the data say too little about it",
                hint="merge rare levels or categories, or make a factor of many levels random: `(1 | name)`",
            ) from None
