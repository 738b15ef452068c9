"""The models that a test compares: formulas that the spec names, or the submodels of one formula."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import compress
from typing import overload

import numpy as np
from scipy import special

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import model_space
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.evaluators.model_search import Search, search
from bayesdsl.evaluators.model_space import ModelPrior, Sides
from bayesdsl.evaluators.progress import Advance
from bayesdsl.families.formula.batches import Batch, Batches, shares
from bayesdsl.numerics.logs import log_sum
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.notation import Notation

LEADING = 1_000  # models of a search that are listed
_COUNTED = 2**20  # submodels whose prior probabilities are summed exactly, though their evidence is searched


class Space(ABC):
    def __init__(self, batches: Batches) -> None:
        self.batches = batches

    @property
    @abstractmethod
    def names(self) -> Sequence[str]: ...

    @property
    @abstractmethod
    def log_prior(self) -> Floats:
        """The models' log prior probabilities, shaped (1 or rows, models)."""

    @abstractmethod
    def held(self, batch: Batch, models: Ints | slice = slice(None)) -> Bools:
        """Which of the batch's terms each of these models has."""

    @abstractmethod
    def estimating(self, batch: Batch, row: int) -> Bools:
        """The terms of the model that gives a row's estimates."""

    @cached_property
    def evidence(self) -> Evidence:
        return self.batches.evidence(self.held)

    def joint(self, row: int) -> Floats:
        """ln of each model's prior probability times its marginal likelihood."""
        joint: Floats = self.evidence.log_marginal[row] + self.log_prior[row % len(self.log_prior)]
        return joint


class Named(Space):
    """Estimates come from the most probable of them."""

    def __init__(self, batches: Batches, statements: Mapping[str, Notation]) -> None:
        super().__init__(batches)
        self.statements = statements

    @property
    def names(self) -> Sequence[str]:
        return tuple(self.statements)

    @property
    def log_prior(self) -> Floats:
        return self.batches.rows.log_prior

    def held(self, batch: Batch, models: Ints | slice = slice(None)) -> Bools:
        return batch.coded.members[models]

    def estimating(self, batch: Batch, row: int) -> Bools:
        held: Bools = batch.coded.members[self.joint(row).argmax()]
        return held


class Submodels(Space):
    """All that respect marginality. Estimates come from the full model."""

    def __init__(self, batches: Batches, prior: ModelPrior) -> None:
        super().__init__(batches)
        self.prior = prior
        self.terms: Sequence[Term] = list(compress(batches[0].coded.terms, batches[0].coded.tested))
        self.contains = model_space.containment([term.variables for term in self.terms])
        self.log_weights = prior.log_weights(len(self.terms))

    @abstractmethod
    def tested(self, models: Ints | slice) -> Bools:
        """Which of the tested terms each of these models has."""

    @property
    @abstractmethod
    def prior_sides(self) -> Sides: ...

    @property
    @abstractmethod
    def sides(self) -> Sides:
        """Given the data, shaped (rows, terms)."""

    @abstractmethod
    def draws(self, row: int, most: int) -> tuple[Floats, Bools]:
        """Up to `most` weighted models, as their tested terms, that stand for a row's posterior."""

    def held(self, batch: Batch, models: Ints | slice = slice(None)) -> Bools:
        return with_constant(batch, self.tested(models))

    def estimating(self, batch: Batch, row: int) -> Bools:
        return np.ones(len(batch.coded.terms), bool)


class Listed(Submodels):
    """Each of them is weighed."""

    def __init__(self, batches: Batches, prior: ModelPrior, masks: Ints) -> None:
        super().__init__(batches, prior)
        self.masks = masks

    @property
    def names(self) -> Sequence[str]:
        return ModelNames(self.masks, [term.label for term in self.terms])

    @cached_property
    def log_prior(self) -> Floats:
        weights = self.log_weights[np.bitwise_count(self.masks)]
        return (weights - log_sum(weights))[None]

    def tested(self, models: Ints | slice) -> Bools:
        return model_space.holds(self.masks[models], len(self.terms))

    @cached_property
    def prior_sides(self) -> Sides:
        return self.sides_given(np.zeros((1, 1)))

    @cached_property
    def sides(self) -> Sides:
        return self.sides_given(self.evidence.log_marginal)

    def sides_given(self, log_marginal: Floats) -> Sides:
        return model_space.sides(self.masks, self.contains, log_marginal + self.log_prior)

    def draws(self, row: int, most: int) -> tuple[Floats, Bools]:
        chances = special.softmax(self.joint(row))
        if len(chances) <= most:
            return chances, self.tested(slice(None))
        # Systematic sampling, from the least probable model to the most.
        order = chances.argsort(kind="stable")
        models, counts = np.unique(
            order[np.searchsorted(chances[order].cumsum(), (np.arange(most) + 0.5) / most)],
            return_counts=True,
        )
        return np.where(chances[models] * most > 1, chances[models], counts / most), self.tested(models)


class Searched(Submodels):
    """They are too many to list. The models here are the baseline, and the leading ones of every row."""

    @cached_property
    def searches(self) -> list[Search]:
        """One for each row."""
        found = dict[int, Search]()
        for _, own in self.batches.each(self._search):
            found |= own
        return [found[row] for row in sorted(found)]

    @cached_property
    def names(self) -> Sequence[str]:
        labels = [term.label for term in self.terms]
        return [" + ".join(compress(labels, model)) or "1" for model in self._models.tolist()]

    @cached_property
    def log_prior(self) -> Floats:
        total = np.logaddexp(self.prior_sides.included[0, 0], self.prior_sides.excluded[0, 0])
        log_prior: Floats = self.log_weights[self._models.sum(axis=1)][None] - total
        return log_prior

    @cached_property
    def evidence(self) -> Evidence:
        found = self.batches.evidence(self.held)
        shift = self.log_prior[0, 0] - self.log_weights[0]
        searched = np.array([each.log_total for each in self.searches]) + shift
        total = np.maximum(searched, log_sum(found.log_marginal + self.log_prior, 1))
        return Evidence(found.log_marginal, found.error, found.method, total)

    def tested(self, models: Ints | slice) -> Bools:
        return self._models[models]

    @cached_property
    def prior_sides(self) -> Sides:
        count, weights = len(self.terms), self.log_weights
        if not self.contains.any():
            ways = np.log(special.comb(count - 1, np.arange(count)))
            both = [np.full((1, count), log_sum(ways + part)) for part in (weights[1:], weights[:-1])]
            return Sides(*both, *both)
        if (masks := model_space.submodels(self.contains, _COUNTED)) is not None:
            return model_space.sides(masks, self.contains, weights[np.bitwise_count(masks)][None])
        found = Sides(
            *search(lambda models: weights[models.sum(axis=1)], self.contains, 1).log_sides[:, None]
        )
        if self.prior.name == "beta_binomial":
            return found
        return found._replace(matched_included=found.matched_excluded + weights[1] - weights[0])

    @cached_property
    def sides(self) -> Sides:
        return Sides(*np.stack([each.log_sides for each in self.searches], axis=1))

    def draws(self, row: int, most: int) -> tuple[Floats, Bools]:
        drawn = self.searches[row].draws
        models, counts = np.unique(drawn[:: max(1, len(drawn) // most)], axis=0, return_counts=True)
        return counts / counts.sum(), models

    @cached_property
    def _models(self) -> Bools:
        each = max(2, LEADING // len(self.searches))
        models = np.vstack([np.zeros(len(self.terms), bool), *(one.leading[:each] for one in self.searches)])
        return models[np.sort(np.unique(models, axis=0, return_index=True)[1])]

    def _search(self, batch: Batch, advance: Advance) -> dict[int, Search]:
        def log_weight(row: int, models: Bools) -> Floats:
            single, scales = self.batches.of_row(row)
            evidence = single.engine.evidence(with_constant(single, models), scales, rough=True)
            weights: Floats = evidence.log_marginal[0] + self.log_weights[models.sum(axis=1)]
            return weights

        return {
            row: search(partial(log_weight, row), self.contains, LEADING, share)
            for row, share in shares(batch.rows.ravel().tolist(), advance)
        }


def submodels(batches: Batches, prior: ModelPrior) -> Submodels:
    masks = _listed(batches)
    if masks is None and batches.formulas.random and not batches.formulas.response.has_residual:
        # A search would meet tens of thousands, and each takes from a tenth of a second to several.
        raise SpecError(
            f"a generalised formula with random terms may have {limits.LISTED_MIXED_MODELS:,} submodels, "
            f"and these {len(batches.formulas.each[0].tested)} terms make more",
            hint="put the terms that need no test in `keep`, or name the models to compare",
        )
    return Searched(batches, prior) if masks is None else Listed(batches, prior, masks)


def require_few_results(batches: Batches) -> None:
    """A few rows are within the limits however many submodels there are, so those need not be counted."""
    rows, most, hint = len(batches.rows), 2 * limits.ROWS, "use fewer terms, groups or prior scales"
    if rows * limits.LISTED_REGRESSIONS <= most:
        return
    if (masks := _listed(batches)) is None and rows > limits.SEARCHES:
        cause = f"these submodels are too many to list, and {rows:,} rows of results too many to search"
        raise SpecError(f"{cause}; the limit is {limits.SEARCHES}", hint=hint)
    if masks is not None and rows * len(masks) > most:
        cause = f"{rows:,} rows of {len(masks):,} models each are too many results; the limit is {most:,}"
        raise SpecError(cause, hint=hint)


def require_distinct(batches: Batches, names: Sequence[str]) -> None:
    models = np.hstack([batch.coded.members for batch in batches]).tolist()
    for place, model in enumerate(models):
        if (first := models.index(model)) < place:
            raise SpecError(f"`{names[first]}` and `{names[place]}` are the same model")


def _listed(batches: Batches) -> Ints | None:
    formulas = batches.formulas
    most = formulas.response.most_listed(formulas.is_regression)
    # Each term of factors has a g of its own, and all slopes share one. With three in all, a model is cheap.
    factors = sum(not set(term.variables) & set(formulas.numeric) for term in batches[0].coded.terms)
    if formulas.response.has_residual and not formulas.random and 0 < factors <= 2:
        checked = batches.each(lambda batch, _: any(part.relaxed for part in batch.parts))
        most = most if any(relaxed for _, relaxed in checked) else max(most, limits.LISTED_ANCOVAS)
    return model_space.submodels(model_space.containment(formulas.each[0].tested), most)


def with_constant(batch: Batch, tested: Bools) -> Bools:
    """Models as all the batch's terms, from their tested ones."""
    constant = len(batch.coded.terms) - tested.shape[1]
    return np.hstack([np.ones((len(tested), constant), bool), tested]) if constant else tested


class ModelNames(Sequence[str]):
    """Each model by its varying terms, `a + b`. There may be millions, so a name is made when it is read."""

    def __init__(self, masks: Ints, labels: Sequence[str]) -> None:
        self._masks = masks
        self._labels = labels

    def __len__(self) -> int:
        return len(self._masks)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return ModelNames(self._masks[index], self._labels)
        return self._joined(int(self._masks[index]))[3:] or "1"

    def __iter__(self) -> Iterator[str]:
        """Far fewer halves of names differ than whole ones, so each half is made once."""
        low = self._masks & (1 << len(self._labels) // 2) - 1
        halves = []
        for half in (low, self._masks - low):
            distinct, which = np.unique(half, return_inverse=True)
            halves.append(np.array([self._joined(mask) for mask in distinct.tolist()], dtype=object)[which])
        return ((first + second)[3:] or "1" for first, second in zip(*halves, strict=True))

    def _joined(self, mask: int) -> str:
        return "".join(f" + {label}" for place, label in enumerate(self._labels) if mask >> place & 1)
