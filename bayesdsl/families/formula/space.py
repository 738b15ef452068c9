"""The models that a test compares: all the submodels of one formula, or formulas that the spec names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import overload

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import model_space
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.families.formula.plan import Coded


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


@dataclass(frozen=True)
class Submodels:
    """`terms` are the constant ones, then the varying ones, over which `masks` and `margins` run."""

    terms: Sequence[Term]
    margins: Sequence[int]
    masks: Ints

    @property
    def constant(self) -> Sequence[Term]:
        return self.terms[: -len(self.margins)]

    @property
    def varying(self) -> Sequence[Term]:
        return self.terms[-len(self.margins) :]

    @property
    def names(self) -> Sequence[str]:
        return ModelNames(self.masks, [term.label for term in self.varying])

    def held(self, models: Ints | slice) -> Bools:
        """Which terms each of these models has."""
        varying = model_space.holds(self.masks[models], len(self.margins))
        return np.hstack([np.ones((len(varying), len(self.constant)), bool), varying])

    def only(self, needed: Sequence[bool]) -> "Submodels":
        """The same models without some of the constant terms."""
        return replace(self, terms=list(compress(self.terms, needed)))


@dataclass(frozen=True)
class Named:
    terms: Sequence[Term]
    names: Sequence[str]
    table: Bools

    @property
    def varying(self) -> Sequence[Term]:
        return [term for place, term in enumerate(self.terms) if not self.table[:, place].all()]

    def held(self, models: Ints | slice) -> Bools:
        return self.table[models]

    def only(self, needed: Sequence[bool]) -> "Named":
        return Named(list(compress(self.terms, needed)), self.names, self.table.compress(needed, axis=1))


def submodels(coded: Coded, regression: bool) -> Submodels:
    """`regression` says that every term is numeric, which makes a model far cheaper."""
    if not coded.varying:
        raise SpecError(
            "there is nothing to compare: this formula has no term that could be left out",
            hint="add a term, as in `y ~ a`, or state hypotheses, as in `H0: mu = 0 vs H1: mu != 0`",
        )
    sets = [frozenset(term.variables) for term in coded.varying]
    margins = [
        sum(1 << place for place, other in enumerate(sets[:end]) if other < sets[end])
        for end in range(len(sets))
    ]
    most = limits.MODELS if regression else limits.FACTOR_MODELS
    count, exact = model_space.count(margins, most)
    if count > most:
        size = f"{count:,}" if count < 10**15 else f"about 10^{len(str(count)) - 1}"
        raise SpecError(
            f"this formula has {size if exact else 'at least ' + size.removeprefix('about ')} submodels; "
            f"the limit is {most:,}{'' if regression else ' when there are factors or random terms'}",
            hint="put the terms that need no test in `keep = ~ a + b`, limit the interactions as in "
            "`(a + b + c)^2`, or compare named formulas: `H0: y ~ a vs H1: y ~ a + b`",
        )
    if len(margins) > model_space.MOST_TERMS:
        raise SpecError(
            f"this formula has {len(margins)} terms to test; the limit is {model_space.MOST_TERMS}"
        )
    return Submodels([*coded.kept, *coded.random, *coded.varying], margins, model_space.submodels(margins))


def named(names: Sequence[str], formulas: Sequence[Coded]) -> Named:
    """A term is the same in two formulas if it has the same variables, coded in the same way."""
    models = [
        {(frozenset(term.variables), term.indicators): term for part in coded for term in part}
        for coded in formulas
    ]
    for place, model in enumerate(models):
        if model.keys() in (earlier := [other.keys() for other in models[:place]]):
            raise SpecError(f"`{names[earlier.index(model.keys())]}` and `{names[place]}` are the same model")
    terms = {key: term for model in models for key, term in model.items()}
    return Named(list(terms.values()), names, np.array([[key in model for key in terms] for model in models]))
