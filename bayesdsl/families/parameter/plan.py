"""A checked test of one parameter: it reduces its data to summaries, and builds its model on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayesdsl.errors import Span, SpecError
from bayesdsl.families import normality
from bayesdsl.families.parameter import SUMMARIES
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.framing import Framing, frame
from bayesdsl.families.parameter.model import OneParameter, Samples
from bayesdsl.families.parameter.notation import Stated, notation
from bayesdsl.families.parameter.observed import Pairs, Source, Typed
from bayesdsl.families.parameter.procedure import Numbers, Procedure, Stance
from bayesdsl.families.parameter.procedures import PROCEDURES
from bayesdsl.families.parameter.published import PublishedMean, has_own_formula
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.families.parameter.summaries import summarise
from bayesdsl.interpreter.family import Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import apart, joined, words
from bayesdsl.results.records import Note


@dataclass(frozen=True, kw_only=True)
class ParameterPlan(Plan[Samples]):
    name: str  # of the procedure
    claims: tuple[Claim, ...]
    settings: Mapping[str, Span]  # the summaries that the spec or `cases` gives
    source: Source | None
    stance: Stance
    every: int | None  # rows between the looks of a sequential analysis
    level: float
    published: Span | None  # of `method = published`
    every_column: bool  # its formula has `.`
    _kept: dict[tuple[float | None, ...], tuple[Framing, Stated]] = field(default_factory=dict, compare=False)

    @property
    def suits_like_data(self) -> bool:
        return not self.every_column

    def observe(self, data: Dataset) -> Samples:
        procedure = PROCEDURES[self.name]
        if self.source is None or procedure.raw is None:
            return Samples()
        kept, facts, parts, by, notes = list[Sample](), [], [], [], []
        misfit, is_t_test = None, procedure.units and not isinstance(self.source, Typed)
        for sample in self.source.samples(data):
            if self.every or procedure.from_sample or not kept:  # or else only a figure needs one
                kept.append(sample)
            facts.append(sample.facts)
            parts.append(summarise(sample, *procedure.raw))
            by.append(sample.labels)
            notes += [note for note in sample.notes if note not in notes]
            if is_t_test and not misfit and len(facts) <= normality.MOST_RESPONSES:
                misfit = _misfit(sample)
        notes += [misfit] if misfit else []
        common = {
            name: value for name, value in facts[0].items() if all(one.get(name) == value for one in facts)
        }
        differing = [name for name in facts[0] if name not in common or (name in ("x", "y") and facts[1:])]
        counts = [len(next(iter(part.values()))) for part in parts]
        labels = {name: np.repeat(words([one.get(name) for one in facts]), counts) for name in differing}
        labels |= {apart(name, differing): column for name, column in joined(by).items()}
        numbers = joined(parts)
        # Those that a spec could not give serve the model, and are not shown as inputs.
        shown = {
            name: column.astype(np.int64) if SUMMARIES[name].domain.whole else column
            for name, column in numbers.items()
            if name in SUMMARIES
        }
        return Samples(
            labels=labels, summaries=shown, numbers=numbers, facts=common, notes=tuple(notes), kept=kept
        )

    def model(self, groups: Samples, rows: Rows) -> OneParameter:
        procedure = PROCEDURES[self.name]
        given = {name: rows[name] for name in self.settings}
        if groups.numbers:
            group = rows.group
            given |= {name: column[group] for name, column in groups.numbers.items()}
        procedure.require_answerable(given, self.settings)
        checked, note = procedure.checked(given, self.stance)
        framing, stated = self._framed(procedure, rows, checked)
        by_the_paper = self.published and has_own_formula(
            self.published, procedure, self.claims, framing, given, rows
        )
        if by_the_paper and self.every:
            hint = "remove `method = published` to get the right answer"
            raise SpecError("the paper's formula cannot be monitored", self.published, hint)
        controls = self.source.controls if isinstance(self.source, Pairs) else ()
        kind = PublishedMean if by_the_paper else OneParameter
        return kind(
            name=self.name,
            claims=self.claims,
            framing=framing,
            stated=stated,
            samples=groups,
            rows=rows,
            given=checked,
            assumption=note,
            stance=self.stance,
            controls=tuple(name for name, _ in controls),
            every=self.every,
            level=self.level,
        )

    def _framed(self, procedure: Procedure, rows: Rows, given: Numbers) -> tuple[Framing, Stated]:
        """The hypotheses as numbers and as notation. A loop keeps them, unless the data scale them."""
        numbers = (len(rows), *[rows.constant(label) for label in rows.spans if label not in self.settings])
        if found := self._kept.get(numbers):
            return found
        framing = frame(procedure, self.claims, rows, given)
        found = framing, notation(self.claims, framing, rows)
        if None not in numbers and not (framing.in_units or procedure.prior_in_units):
            self._kept.clear()
            self._kept[numbers] = found
        return found


def _misfit(sample: Sample) -> Note | None:
    """Of a column's t test. In one sample only wild values count, as a rank test would not suit its skew."""
    facts = sample.facts
    if sample.level is not None and "id" not in facts:
        return normality.misfit(facts["response"], sample.values, sample.weights, False)
    name = f"{facts['first']} − {facts['second']}" if "first" in facts else facts["response"]
    return normality.wild_values(name, sample.values, sample.weights)
