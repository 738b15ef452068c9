"""The terms that a sample's models are made of: the formulas' own, with the random slopes that it needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Factor, Term
from bayesdsl.families.formula.formulas import Formula, Formulas, Names

_REPLICATED = 1.1  # rows for each cell, below which a few stray repeats are all there is


@dataclass(frozen=True, eq=False)
class Coded:
    """`members` says which terms each formula has. With one formula, the terms that it tests come last."""

    terms: tuple[Term, ...]
    members: Bools  # (formulas, terms)
    tested: Bools  # (terms,)
    slopes: tuple[Names, ...]  # the random slopes that were added or, if none may be, are lacking
    residual: tuple[Names, ...]  # strata of Error() that are the residual under another name


class Cells:
    """Counts the combinations of levels that occur in a sample."""

    def __init__(self, variables: Mapping[str, Factor | Floats], rows: float) -> None:
        self.rows = rows  # how many observations the sample stands for
        self.factors = {name: x for name, x in variables.items() if isinstance(x, Factor)}
        self._variables = variables
        self._known: dict[frozenset[str], tuple[Ints, int]] = {}

    def count(self, names: Sequence[str]) -> int:
        return self._numbered(frozenset(names) & frozenset(self.factors))[1]

    def varies(self, name: str, group: Names) -> bool:
        """Whether the variable takes several values within some level of the group."""
        if isinstance(values := self._variables[name], Factor):
            return self.count((name, *group)) > self.count(group)
        cell, count = self._numbered(frozenset(group))
        example = np.empty(count)
        example[cell] = values
        return bool((example[cell] != values).any())

    def _numbered(self, names: frozenset[str]) -> tuple[Ints, int]:
        """Each row's cell, and how many cells there are."""
        if names not in self._known:
            self._known[names] = self._number(names)
        return self._known[names]

    def _number(self, names: frozenset[str]) -> tuple[Ints, int]:
        *others, last = sorted(names)
        cell, count = self._numbered(frozenset(others)) if others else (0, 1)
        factor = self.factors[last]
        cell, count = cell * len(factor.levels) + factor.codes, count * len(factor.levels)
        if count > 4 * len(cell):
            found, cell = np.unique(cell, return_inverse=True)
            return cell, len(found)
        places = np.cumsum(np.bincount(cell) > 0)
        return places[cell] - 1, int(places[-1])


def code(formulas: Formulas, cells: Cells) -> Coded:
    """A term is the same in two formulas if it has the same variables, coded in the same way."""
    shared = set.intersection(*({frozenset(term) for term in one.tested} for one in formulas.each))
    factors = frozenset(formulas.factors)
    models, slopes, residual = [], dict[frozenset[str], Names](), list[Names]()
    for one in formulas.each:
        single = [term for term in one.random if term in one.strata and cells.count(term) == cells.rows]
        random = [term for term in one.random if term not in single or not formulas.response.has_residual]
        residual += [term for term in one.random if term not in random]
        tested = [term for term in one.tested if len(formulas.each) == 1 or frozenset(term) not in shared]
        wanted = list(_slopes(one, tested, cells))
        slopes |= {frozenset(term): term for term in wanted}
        random += wanted if formulas.adds_slopes else []
        coded = _coded([*sorted(one.kept + one.tested, key=len), *random], factors)
        models.append(
            {
                (frozenset(term), coded[term].indicators): coded[term]
                for term in (*one.kept, *random, *one.tested)
            }
        )
    terms = {key: term for model in models for key, term in model.items()}
    members = np.array([[key in model for key in terms] for model in models], bool)
    varying: Bools = np.count_nonzero(members, axis=0) < len(models)
    if len(models) == 1:
        varying[len(terms) - len(formulas.each[0].tested) :] = True
    return Coded(
        tuple(terms.values()), members, varying, tuple(slopes.values()), tuple(dict.fromkeys(residual))
    )


def _slopes(formula: Formula, tested: Sequence[Names], cells: Cells) -> Iterator[Names]:
    """The random slopes without which the tested terms would be judged against the wrong error.

    The part of a term that varies within a grouping factor needs one, unless each of its cells has one row.
    """
    present = list(formula.random)
    for group in formula.groups:
        varying = {name for name in {name for term in tested for name in term} if cells.varies(name, group)}
        for within in sorted((tuple(filter(varying.__contains__, term)) for term in tested), key=len):
            slope, numeric = (*within, *group), set(within) - cells.factors.keys()
            if not within or cells.rows < _REPLICATED * 2 ** len(numeric) * cells.count(slope):
                continue
            # A term with the very same cells does its work, as plots do for the treatment of each plot.
            if not any(
                set(other) - cells.factors.keys() == numeric
                and cells.count(other) == cells.count(slope) == cells.count(other + slope)
                and (set(other) <= set(slope) or other in formula.groups)
                for other in present
            ):
                present.append(slope)
                yield slope


def _coded(terms: Sequence[Names], factors: frozenset[str]) -> dict[Names, Term]:
    """R's rule: a factor has indicators, not contrasts, where no other term spans the term without it."""
    present = {frozenset(names) for names in terms}

    def spanned(rest: frozenset[str], before: int) -> bool:
        return rest in present or any(rest <= set(other) <= rest | factors for other in terms[:before])

    return {
        names: Term(
            names,
            ":".join(names),
            frozenset(
                name
                for name in factors.intersection(names)
                if len(names) > 1 and not spanned(frozenset(names) - {name}, place)
            ),
        )
        for place, names in enumerate(terms)
    }
