"""The evidence and the posteriors of the generalised models that a design's terms can make."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.generalised.cells import Cells
from bayesdsl.evaluators.generalised.families import Family, Observations
from bayesdsl.evaluators.generalised.integration import (
    LOOSEST,
    Integral,
    Integrator,
)
from bayesdsl.evaluators.generalised.links import Link
from bayesdsl.evaluators.generalised.mixed import LARGE
from bayesdsl.evaluators.generalised.model import Model, Variance
from bayesdsl.evaluators.generalised.points import REPLICATES, sampling_error
from bayesdsl.evaluators.generalised.posterior import GeneralisedPosterior
from bayesdsl.evaluators.generalised.profiles import survey
from bayesdsl.evaluators.generalised.screening import Screened, screened
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.linear.faults import named
from bayesdsl.evaluators.progress import Advance, Progress, share, unwatched
from bayesdsl.numerics.logs import log_sum
from bayesdsl.results.evidence import Evidence

_ACCURACY = (1e-3, 3e-3, LOOSEST)  # of ln BF: with no random term, with one, and with more
_ROUGH = 3 * LOOSEST  # what a rough value may settle for
_BRIEF = 0.2  # seconds that it may take to do better
_FEW = 128  # models: more than these get the loosest accuracy
_MANY = 400  # models: more than these are screened
_SEARCHING = 16  # models: a search starts with more than these
_SEARCHED = 0.15  # its worst error: the usual one is far less, and the best models are done anew
_COSTLY = 2e7  # work, after which a model's points are always kept, for its posterior and other priors


class _Kept(NamedTuple):
    integral: Integral
    held: Bools
    variances: Sequence[Variance]  # with their scales

    def is_of(self, held: Bools, model: Model) -> bool:
        return bool((self.held == held).all()) and self.variances == model.variances


@dataclass(frozen=True, eq=False)
class GeneralisedEngine:
    design: Design
    observed: Observations
    family: type[Family]
    link: Link
    progress: Progress = unwatched  # for work that its caller does not watch
    _kept: dict[bytes, _Kept] = field(default_factory=dict, init=False)
    _references: dict[bytes, _Kept | None] = field(default_factory=dict, init=False)  # by their random terms
    _screens: dict[bytes, Screened | None] = field(default_factory=dict, init=False)  # by their scales

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.design, self.observed, self.family, self.link)

    @property
    def _mixed(self) -> bool:
        return any(each.random for each in self.cells.terms)

    def within_reach(self, model: Bools) -> bool:
        return True

    def evidence(
        self,
        models: Bools,
        scales: Scales,
        advance: Advance = lambda _: None,
        rough: bool = False,
        others: int = 0,
    ) -> Evidence:
        if rough:  # without random terms, it may be a search that asks
            accuracy = _ROUGH if self._mixed else LOOSEST
        else:
            accuracy = LOOSEST if len(models) > _FEW else self._accuracy(models.max(axis=0))
        rows, alone = len(scales.fixed), not others
        return Evidence.stacked(
            [
                self._row(models, scales[row : row + 1], accuracy, share(advance, row, rows), rough, alone)
                for row in range(rows)
            ]
        )

    def roughly(self, models: Bools, scales: Scales, accuracy: float) -> Floats:
        """The log marginal likelihoods under `scales` of one row, aiming at this accuracy."""
        with self.progress() as advance:
            return np.asarray(self._each(models, scales, accuracy, advance, True)[0])

    def posterior(self, model: Bools, scales: Scales) -> GeneralisedPosterior:
        built, maps = self.cells.model(model, scales)
        kept, accuracy = self._kept.get(model.tobytes()), self._accuracy(model)
        with self._naming(model), self.progress() as advance:
            if kept and kept.is_of(model, built):
                found = kept.integral
            else:
                found = Integrator(survey(built)).integrate(
                    max(3 * accuracy, 0.005), _ROUGH, _BRIEF, share(advance, 0, 2)
                )
                self._require(model, found.accurate)
            # Smaller models only contribute to averages.
            least, patience = (2**13, 1) if model.all() else (2**10, 0.03)
            draws = found.integrator.draws(found.draws, least, patience, share(advance, 1, 2))
        return GeneralisedPosterior(
            self.cells, maps, built, found._replace(draws=draws), accuracy, self.progress
        )

    def _reference(self, models: Bools, scales: Scales) -> _Kept | None:
        """The reference of models that share their random terms is the first such model asked for.

        It is not worth its own points if the rows are few, or if it is separated.
        """
        random = models & [bool(each.random) for each in self.cells.terms]
        if not random.any() or len(self.cells.share) < LARGE or (random != random[0]).any():
            return None
        if (key := random[0].tobytes()) not in self._references:
            with self._naming(models[0]), self.progress() as advance:
                model = self.cells.model(models[0], scales)[0]
                integrator = Integrator(survey(model))
                found = None if integrator.survey.separated else integrator.as_reference(advance)
            self._references[key] = _Kept(found, models[0], model.variances) if found else None
        return self._references[key]

    def _row(
        self, models: Bools, scales: Scales, accuracy: float, advance: Advance, rough: bool, alone: bool
    ) -> Evidence:
        if not self._mixed:
            with self._naming(models.max(axis=0)):
                if len(models) > _MANY and (found := self._screened(models, scales, accuracy)):
                    return Evidence(found.log_marginals[None], np.array([found.error]), "calibrated_laplace")
                if rough and (found := self._searched(models, scales)):
                    return Evidence(
                        found.predict(models)[None], np.array([found.error]), "calibrated_laplace"
                    )
        # A lone sample's report weighs its models under other prior scales, for which the same points serve.
        reference, keep = self._reference(models, scales), alone and self._mixed
        values, errors = self._each(models, scales, accuracy, advance, rough, reference, keep)
        return Evidence(values[None], np.hypot(errors[:1], errors[1:].max(initial=0)), "corrected_laplace")

    def _screened(self, models: Bools, scales: Scales, accuracy: float) -> Screened | None:
        return screened(
            self.cells, models, scales, lambda some: self.roughly(some, scales, LOOSEST / 2), accuracy
        )

    def _searched(self, models: Bools, scales: Scales) -> Screened | None:
        """A search asks for thousands of models, a few at a time. One screened sample serves for all."""
        key, terms = np.array(list(scales)).tobytes(), models.shape[1]
        if (
            key not in self._screens
            and 2**terms > limits.LISTED_GENERALISED_MODELS
            and len(models) > _SEARCHING
        ):
            sample = np.random.default_rng(0).random((_MANY, terms)) < np.linspace(0, 1, _MANY)[:, None]
            self._screens[key] = self._screened(sample, scales, _SEARCHED)
        return self._screens.get(key)

    def _each(
        self,
        models: Bools,
        scales: Scales,
        accuracy: float,
        advance: Advance,
        rough: bool,
        reference: _Kept | None = None,
        keep: bool = False,
    ) -> Floats:
        """The log marginal likelihoods, and then their errors."""
        results, against = np.empty((2, len(models))), reference.integral if reference else None
        like = against.integrator.survey if against else None
        # Errors add in squares. The baseline's is in every Bayes factor, so it gets the smaller share.
        aim = accuracy * (0.7 if rough else (1 + max(len(models) - 1, 1) ** 0.5) ** -0.5)
        for place, held in enumerate(models):
            with self._naming(held):
                model = self.cells.model(held, scales)[0]
                if not (result := _closed(model) or (rough and self._reweighted(held, model))):
                    if reference and reference.is_of(held, model):
                        found = reference.integral
                    else:
                        integrator = Integrator(like := survey(model, like), against)
                        enough, patience = (_ROUGH, _BRIEF) if rough else (0, 1)
                        found = integrator.integrate(
                            aim, enough, patience, share(advance, place, len(models))
                        )
                    self._require(held, found.accurate)
                    result = found.log_value, found.error
                    worth = keep or found.integrator.sampler.work > _COSTLY
                    if worth and not rough and len(self._kept) < _FEW:
                        self._kept.setdefault(held.tobytes(), _Kept(found, held, model.variances))
            results[:, place] = result
            if not (place or rough):  # what the baseline leaves of the error allowed goes to the others
                aim = np.sqrt(max(accuracy**2 - result[1] ** 2, accuracy**2 / 2))
            advance((place + 1) / len(models))
        return results

    def _reweighted(self, held: Bools, model: Model) -> tuple[float, float] | None:
        """From the points of the same model under other prior scales, if they reach far enough."""
        if not (kept := self._kept.get(held.tobytes())):
            return None
        draws, scales = kept.integral.draws, {each.name: each.scale for each in model.variances}
        ratios = kept.integral.integrator.survey.model.log_prior_ratio(
            scales, draws.positions, draws.coefficients
        )
        after, total = (
            log_sum((draws.log_weights + each).reshape(REPLICATES, -1), axis=1) for each in (ratios, 0)
        )
        error = np.hypot(sampling_error(after, total), kept.integral.error)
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


def _closed(model: Model) -> tuple[float, float] | None:
    """The exact value of a model without terms, if it has one."""
    likelihood, value = model.likelihood, model.likelihood.family.log_null
    if not likelihood.x.shape[1]:  # there is nothing to integrate
        return float(model.start(np.zeros((1, 0))).value[0]), 0
    return None if value is None or model.variances or likelihood.offset is not None else (value, 0)
