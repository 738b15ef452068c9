"""A design with its identical rows merged, and the models that can be made of its terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.generalised.families import Family, Independent, Observations, examples, numbered
from bayesdsl.evaluators.generalised.likelihood import Fixed
from bayesdsl.evaluators.generalised.links import Link
from bayesdsl.evaluators.generalised.mixed import Mixed
from bayesdsl.evaluators.generalised.model import (
    DISPERSION,
    Model,
    Variance,
    exponential,
    half_cauchy,
    inverse_gamma,
)
from bayesdsl.evaluators.linear.coding import contrasts, crossed
from bayesdsl.evaluators.linear.design import Design, Factor, Scales
from bayesdsl.evaluators.linear.faults import collinear, named
from bayesdsl.evaluators.linear.groups import combinations, totals
from bayesdsl.numerics.rescaling import unit_of

_MOST_NESTED = 12  # effects of a subject, counting those of the groups within it
_MANY_LEVELS = 10


class Coded(NamedTuple):
    """A term's columns in the merged rows, leaving out its random factors. A fixed term's are centred."""

    columns: Floats
    means: Floats  # that were taken out
    cells: Floats  # from coefficients to the effect in each cell of its factors, per unit of its numbers
    random: tuple[str, ...]
    numeric: bool


class Cells:
    def __init__(self, design: Design, observed: Observations, family: type[Family], link: Link) -> None:
        self.design, self.family, self.link = design, family, link
        used = {name for term in design.terms for name in term.variables}
        keys = {
            name: (each.narrow, len(each.levels)) if isinstance(each, Factor) else numbered(each)
            for name, each in design.variables.items()
            if name in used
        }
        responses = [numbered(each) for each in observed[:3]]
        self.row, _ = combinations([*keys.values(), *responses], len(observed.response))
        self._source = examples(self.row)
        self._keys = {name: (key[self._source].astype(np.intp), count) for name, (key, count) in keys.items()}
        weights = totals(self.row, observed.weights)
        self.observed = observed.merged(self._source, weights)
        self.share = weights / weights.sum()
        self.terms = [self._coded(place) for place in range(len(design.terms))]

    def model(self, held: Bools, scales: Scales) -> tuple[Model, dict[int, Floats]]:
        """Under `scales` of one row. With it, maps from its coefficients to those of each term."""
        terms = np.flatnonzero(held).tolist()
        names = dict.fromkeys(name for term in terms for name in self.design.terms[term].variables)
        keys, offset = [self._keys[name] for name in names], self.observed.offset
        shifted = offset.any() and not self.family.sums_offsets
        cell, _ = combinations(keys + [numbered(offset)] * bool(shifted), len(offset))
        family = self.family(self.observed, cell, self.link)
        numeric = [term for term in terms if self.terms[term].numeric and not self.terms[term].random]
        unit, within = self._subjects(terms)
        # Random terms come first, so that models which differ in fixed ones get the same points for them.
        single = sorted(
            set(terms) - {*numeric, *within}, key=lambda term: (not self.terms[term].random, term)
        )
        blocks = [[term] for term in single] + [numeric] * bool(numeric)
        variances = [Variance(DISPERSION, exponential, 1.0)] * family.dispersed
        variances += [self._variance(term, scales) for term in [*within, *(block[0] for block in blocks)]]

        column_counts = [sum(map(self._column_count, block)) for block in blocks]
        size = len(family.start) + sum(column_counts)
        if size > limits.GENERALISED_EFFECTS or size * len(family.source) > limits.GENERALISED_NUMBERS:
            raise SpecError(
                f"the model with {named(self.design, terms)} is too large: beside its subjects' effects, "
                f"it has {size:,} coefficients for {len(family.source):,} distinct rows",
                hint="drop terms with many levels, or random slopes that the design does not need",
            )
        columns, maps, rest = [family.columns], dict[int, Floats](), np.eye(size)[len(family.start) :]
        for block, count in zip(blocks, column_counts, strict=True):
            basis = self.whitening(block) if block is numeric else np.eye(count)
            columns.append(
                np.hstack([self._columns(term, family.source, self._nested(term, ())) for term in block])
                @ basis
            )
            edges = np.cumsum([self._column_count(term) for term in block])[:-1]
            maps |= dict(zip(block, np.split(basis @ rest[:count], edges), strict=True))
            rest = rest[count:]

        likelihood = Fixed(
            family, np.hstack(columns), (offset - self.share @ offset)[family.source] if shifted else None
        )
        if within:
            assert isinstance(family, Independent)
            z = [self._columns(term, family.source, self._nested(term, unit)) for term in within]
            subject = self._grouping(unit)[0][family.source]
            owner = family.dispersed + np.repeat(np.arange(len(z)), [each.shape[1] for each in z])
            likelihood = Mixed(family, likelihood.x, likelihood.offset, subject, np.hstack(z), owner)
        owner = np.repeat(np.arange(len(variances) - len(blocks), len(variances)), column_counts)
        return Model(likelihood, variances, owner), maps

    def most_groups(self) -> int:
        """How many levels the random term with the most has."""
        return max(self._grouping(term.random)[1] for term in self.terms)

    def variance_name(self, term: int) -> str:
        """All fixed terms with numbers share one variance."""
        return (
            "(slopes)"
            if self.terms[term].numeric and not self.terms[term].random
            else self.design.terms[term].label
        )

    def whitening(self, terms: Sequence[int]) -> Floats:
        """The combinations of these terms' columns that are uncorrelated and have variance 1."""
        columns = np.hstack([self.terms[term].columns for term in terms]) * np.sqrt(self.share)[:, None]
        triangle = np.asarray(np.linalg.qr(columns, mode="r"))
        if len(triangle) < columns.shape[1] or np.abs(triangle.diagonal()).min() < 1e-9:
            raise collinear(self.design, terms)
        return np.asarray(np.linalg.inv(triangle), float)

    def _coded(self, place: int) -> Coded:
        term = self.design.terms[place]
        parts, codings, random, unit, numeric = [np.ones((len(self._source), 1))], [], [], 1.0, False
        for name in term.variables:
            variable = self.design.variables[name]
            if not isinstance(variable, Factor):
                values, spread = self._standardised(variable[self._source], name)
                parts.append(values[:, None])
                unit, numeric = unit * spread, True
            elif variable.random:
                random.append(name)
            else:
                levels = len(variable.levels)
                codings.append(np.eye(levels) if name in term.indicators else contrasts(levels))
                parts.append(codings[-1][self._keys[name][0]])
        columns = crossed(parts)
        means = self.share @ columns * (not random)
        cells: Floats = np.eye(1) / unit
        for coding in codings:
            cells = np.asarray(np.kron(cells, coding), float)
        return Coded(columns - means, means, cells, tuple(sorted(random)), numeric)

    def _standardised(self, values: Floats, name: str) -> tuple[Floats, float]:
        if values.min() == values.max():
            raise SpecError(f"`{name}` has the same value in every row")
        unit = float(unit_of(np.abs(values).max()))
        centred = values / unit - self.share @ (values / unit)
        centred -= self.share @ centred
        spread = float(self.share @ centred**2) ** 0.5
        return centred / spread, spread * unit

    def _grouping(self, names: Sequence[str]) -> tuple[Ints, int]:
        return combinations([self._keys[name] for name in names], len(self._source))

    def _column_count(self, term: int) -> int:
        return int(self.terms[term].columns.shape[1] * self._grouping(self.terms[term].random)[1])

    def _columns(self, term: int, rows: Ints, group: Ints) -> Floats:
        return crossed([np.eye(group.max() + 1)[group[rows]], self.terms[term].columns[rows]])

    def _nested(self, term: int, unit: Sequence[str]) -> Ints:
        """Each row's group in a term, numbered from 0 within each level of the `unit`."""
        group, level = (self._grouping(names)[0] for names in ([*unit, *self.terms[term].random], unit))
        first = np.full(level.max() + 1, len(group))
        np.minimum.at(first, level, group)
        return np.asarray(group - first[level])

    def _subjects(self, terms: Sequence[int]) -> tuple[tuple[str, ...], list[int]]:
        """The grouping that has the most effects, and its terms."""
        random = [term for term in terms if self.terms[term].random]
        choices = [
            (unit, self._within(unit, random))
            for unit in dict.fromkeys(self.terms[term].random for term in random)
        ]
        return max(choices, key=lambda choice: sum(map(self._column_count, choice[1])), default=((), []))

    def _within(self, unit: tuple[str, ...], random: Sequence[int]) -> list[int]:
        """A grouping's own terms. If it has many levels, with a few groups nested in each, theirs too."""
        names = {term: self.terms[term].random for term in random}
        inner = [
            term for term, own in names.items() if self._grouping([*unit, *own])[1] == self._grouping(own)[1]
        ]
        effects = sum(
            (self._nested(term, unit).max() + 1) * self.terms[term].columns.shape[1] for term in inner
        )
        whole = effects <= _MOST_NESTED and self._grouping(unit)[1] >= _MANY_LEVELS
        return [term for term in inner if whole or names[term] == unit]

    def _variance(self, term: int, scales: Scales) -> Variance:
        coded = self.terms[term]
        scale = scales.random if coded.random else scales.numeric if coded.numeric else scales.fixed
        prior = half_cauchy if coded.random and scales.half_cauchy else inverse_gamma
        return Variance(self.variance_name(term), prior, float(scale[0]))
