"""From expanded formulas and their data to the terms of the linear models: what is random, and how coded."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import design as linear
from bayesdsl.families.formula.samples import Sample, check_levels, read_samples
from bayesdsl.interpreter import observations
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.terms import RandomTerm, Terms
from bayesdsl.interpreter.variables import Variable, typeable
from bayesdsl.results.records import Fact, Note
from bayesdsl.syntax import tree

FEW_VALUES = 10  # a numeric column with no more than these may well be meant as a factor


class Coded(NamedTuple):
    """The terms of one formula. Those in `kept` and `random` are in each of its submodels."""

    varying: list[linear.Term]
    kept: list[linear.Term]
    random: list[linear.Term]


class Plan:
    """The variables of all the formulas of one test, read over the same rows."""

    def __init__(self, question: Question, left: tree.Node, formulas: Sequence[Terms]) -> None:
        random = [term for formula in formulas for term in formula.random]
        groups = _variables(term.group for term in random)
        predictors = _variables([*(t for f in formulas for t in f.fixed), *(term.slope for term in random)])
        wanted: list[observations.Variable] = [(variable.node, "factor") for variable in groups]
        self.samples = read_samples(question, left, wanted + [(each.node, "either") for each in predictors])
        self._residual: dict[str, None] = {}  # strata of Error() that were left out
        self._partly_residual: dict[frozenset[str], list[bool]] = {}  # the others, and in which samples
        columns = self.samples.each[0].columns
        self._read = {each.name: (each, place) for place, each in enumerate(predictors, len(groups))}
        self.factors = [name for name, (_, place) in self._read.items() if isinstance(columns[place], Factor)]
        self.numeric = [name for name in self._read if name not in self.factors]
        # A grouping column is always a factor: the fixed one if there is one (V in block/V), else random.
        fixed = {self._read[name][0].bare: name for name in self.factors}
        self.random: list[str] = []
        self._grouping: dict[Variable, str] = {}
        for place, variable in enumerate(groups):
            bare = variable.bare
            name = fixed.get(bare) or (f"factor({bare.name})" if bare.name in self.numeric else bare.name)
            self._grouping[variable] = name
            if name not in self._read:
                self._read[name] = (variable, place)
                self.random.append(name)

    @property
    def units(self) -> int | None:
        """How many levels the first grouping column has in the rows used, if there is one sample."""
        if not self.random or len(self.samples.each) > 1:
            return None
        column = self.samples.each[0].columns[self._read[self.random[0]][1]]
        assert isinstance(column, Factor)
        return len(column.levels)

    def code(self, formula: Terms, keep: Terms) -> Coded:
        """A term that a kept one contains is kept too, as marginality demands."""
        held = [frozenset(term) for term in keep.fixed]
        written = {frozenset(term): term for term in (*keep.fixed, *formula.fixed)}
        fixed = [tuple(each.name for each in term) for term in sorted(written.values(), key=len)]
        random = {
            frozenset(names): names for term in keep.random + formula.random if (names := self._random(term))
        }
        terms = self._coded([*fixed, *random.values()])
        kept = [any(variables <= other for other in held) for variables in sorted(written, key=len)]
        return Coded(
            [term for term, stays in zip(terms, kept, strict=False) if not stays],
            [term for term, stays in zip(terms, kept, strict=False) if stays],
            terms[len(fixed) :],
        )

    def design(self, sample: Sample, terms: Sequence[linear.Term]) -> linear.Design:
        variables: dict[str, linear.Factor | Floats] = {}
        for name, (variable, place) in self._read.items():
            column = sample.columns[place]
            if isinstance(column, Factor):
                check_levels(column, name, variable.node, fixed=name not in self.random)
                variables[name] = linear.Factor(column.narrow, column.levels, name in self.random)
            else:
                variables[name] = column.values
        return linear.Design(sample.response, variables, terms)

    def needed(self, sample: int, terms: Sequence[linear.Term]) -> list[bool]:
        """Which terms a sample has. A stratum of Error() may be the residual in only some `by` groups."""
        residual = [names for names, single in self._partly_residual.items() if single[sample]]
        return [frozenset(term.variables) not in residual for term in terms]

    def scale(self, term: linear.Term) -> str:
        """The setting that holds the term's prior scale."""
        if any(name in self.random for name in term.variables):
            return "rscale_random"
        return "rscale_numeric" if any(name in self.numeric for name in term.variables) else "rscale_fixed"

    def notes(self, terms: Sequence[linear.Term]) -> tuple[Note, ...]:
        nested = (term for term in terms if term.indicators and self.scale(term) != "rscale_random")
        return (
            *self._few_values(),
            *(Note("never_repeated", {"name": name}, warning=True) for name in self._never_repeated()),
            *(Note("residual_stratum", {"term": label}) for label in self._residual),
            *(
                Note("nested", {"term": term.label, "factors": tuple(sorted(term.indicators))})
                for term in nested
            ),
        )

    def _random(self, term: RandomTerm) -> tuple[str, ...]:
        """The term's variables, or none if it is the residual under another name."""
        group = [self._grouping[variable] for variable in term.group]
        if not any(name in self.random for name in group):
            raise SpecError(
                f"`{':'.join(group)}` is a fixed factor of this test, so it cannot be a random one too",
                term.group[0].node.span,
                "keep it in one of the two places",
            )
        names = tuple(dict.fromkeys([*(variable.name for variable in term.slope), *group]))
        if term.stratum:
            single = [self._singles_out_rows(sample, names) for sample in self.samples.each]
            if all(single):
                self._residual[":".join(names)] = None
                return ()
            self._partly_residual[frozenset(names)] = single
        return names

    def _singles_out_rows(self, sample: Sample, names: Sequence[str]) -> bool:
        cells = np.zeros(len(sample.response), np.intp)
        for name in names:
            factor = sample.columns[self._read[name][1]]
            assert isinstance(factor, Factor)
            cells = np.unique(cells * len(factor.levels) + factor.codes, return_inverse=True)[1]
        return bool(cells.max() + 1 == len(cells))

    def _coded(self, terms: Sequence[tuple[str, ...]]) -> list[linear.Term]:
        """R's rule: a factor has indicators, not contrasts, where no other term spans the term without it."""
        present = {frozenset(names) for names in terms}
        factors = frozenset(self.factors)

        def spanned(rest: frozenset[str], before: int) -> bool:
            return rest in present or any(rest <= set(other) <= rest | factors for other in terms[:before])

        return [
            linear.Term(
                names,
                ":".join(names),
                frozenset(
                    name
                    for name in factors.intersection(names)
                    if len(names) > 1 and not spanned(frozenset(names) - {name}, place)
                ),
            )
            for place, names in enumerate(terms)
        ]

    def _never_repeated(self) -> Iterator[str]:
        """Random factors with one row for each level, as in wide data: they only add to the error."""
        for name in self.random:
            factors = ((sample.columns[self._read[name][1]], sample) for sample in self.samples.each)
            if all(
                isinstance(one, Factor) and len(one.levels) == len(sample.response) for one, sample in factors
            ):
                yield name

    def _few_values(self) -> Iterator[Note]:
        sample = max(self.samples.each, key=lambda sample: len(sample.response))
        most = min(FEW_VALUES, len(sample.response) // 2)
        few = {}
        for name in self.numeric:
            variable, place = self._read[name]
            column = sample.columns[place]
            assert not isinstance(column, Factor)
            # The first rows settle it for most columns, without sorting them.
            if isinstance(variable.node, tree.Name) and len(set(column.values[:50].tolist())) <= most:
                few[name] = np.unique(column.values)
        few = {name: values for name, values in few.items() if len(values) <= most}
        if few:
            name, values = next(iter(few.items()))
            facts: dict[str, Fact] = {
                "names": tuple(few),
                "values": tuple(values.tolist()),
                "advice": f"factor({typeable(name.strip('`'))})",
            }
            yield Note("few_values", {"count": len(few), **facts}, warning=True)


def _variables(terms: Iterable[Sequence[Variable]]) -> list[Variable]:
    return list({variable: None for term in terms for variable in term})
