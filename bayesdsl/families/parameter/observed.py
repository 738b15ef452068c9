"""What a test of one parameter was given, reduced to rows of numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.data.faults import refuse
from bayesdsl.errors import SpecError
from bayesdsl.families.parameter.choice import Choice
from bayesdsl.families.parameter.families import DOMAINS
from bayesdsl.families.parameter.family import Check, Family, Numbers
from bayesdsl.families.parameter.samples import Sample, samples
from bayesdsl.families.parameter.studies import studies
from bayesdsl.families.parameter.summaries import summarise
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.rows import Rows, apart
from bayesdsl.results.assumptions import Assumption
from bayesdsl.results.records import Note


@dataclass(frozen=True)
class Observed:
    rows: Rows
    given: Numbers
    raw: bool = False  # whether the numbers summarise observations
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    samples: tuple[Sample, ...] = ()  # the first, for a figure; all of them for `sequential`
    tables: Mapping[str, Callable[[], Columns]] = field(default_factory=dict)
    stated: bool = False  # whether the spec states the family's assumption


def observe(question: Question, choice: Choice, keep_samples: bool) -> Observed:
    """The numbers of each row, which the family can answer, with the check of its assumption."""
    observed, family = _gathered(question, choice, keep_samples), choice.family
    require_answerable(question, family, observed.given)
    if family.assumed is None:
        return observed
    name, value = family.assumed.setting
    if stated := question.has(name):
        question.flag(name, True) if family.flag else question.word(name, (value,), value)
    given, notes = checked(family, observed.given, stated)
    return replace(observed, given=given, notes=(*observed.notes, *notes), stated=stated)


def checked(family: Family, given: Numbers, stated: bool) -> tuple[Numbers, tuple[Note, ...]]:
    """The numbers with "relaxed", which marks the rows that do without the assumption, and a note on it."""
    assumed = family.assumed
    if assumed is None or assumed.needs not in given:
        return given, ()
    rejected, evidence = assumed.check(given)
    given = {**given, "relaxed": (rejected & (not stated)).astype(float)}
    if np.isnan(next(iter(evidence.values()))).all():  # there was nothing to check
        return given, ()
    return given, (Assumption.checked(assumed.key, stated, rejected, **evidence),)


def _gathered(question: Question, choice: Choice, keep_samples: bool) -> Observed:
    family = choice.family
    for name in choice.settings:
        question.sweep(name, DOMAINS[name])
    if not (choice.raw and family.raw):
        rows = question.rows()
        return Observed(rows, {name: rows[name] for name in choice.settings})
    if family.raw[0] == "studies":
        table = studies(question)
        rows = question.rows(summaries={"studies": np.array([len(table["t"])])})
        given = {name: np.broadcast_to(column, (len(rows), len(column))) for name, column in table.items()}
        listed = {name: _typed(name, column) for name, column in table.items()}
        return Observed(rows, given, tables={"studies": lambda: listed})
    kept, facts, notes = list[Sample](), list[Mapping[str, str]](), list[Note]()
    parts: list[tuple[Columns, Columns]] = []
    for sample in samples(question, *family.raw):
        if keep_samples or not parts:
            kept.append(sample)
        parts.append((sample.labels, summarise(sample, *family.raw)))
        facts.append(sample.facts)
        notes += [note for note in sample.notes if note not in notes]
    common = {
        name: value for name, value in facts[0].items() if all(other.get(name) == value for other in facts)
    }
    differing = [name for name in facts[0] if name not in common or (name in ("x", "y") and len(facts) > 1)]
    counts = [len(next(iter(summary.values()))) for _, summary in parts]
    labels = {
        name: np.repeat(np.array([one.get(name) for one in facts], dtype=object), counts)
        for name in differing
    }
    labels |= {
        apart(name, differing): np.concatenate([part[0][name] for part in parts]) for name in parts[0][0]
    }
    summaries = {name: np.concatenate([part[1][name] for part in parts]) for name in parts[0][1]}
    # Those that a spec could not give serve only to check an assumption, and are not shown as inputs.
    shown = {name: _typed(name, column) for name, column in summaries.items() if name in DOMAINS}
    rows = question.rows(labels, shown)
    given = {name: rows[name] for name in choice.settings}
    given |= {name: column[rows.group] for name, column in summaries.items()}
    return Observed(rows, given, True, common, tuple(notes), tuple(kept))


def _typed(name: str, column: Floats) -> Array:
    return column.astype(np.int64) if DOMAINS[name].whole else column


def unanswerable(family: Family, given: Numbers) -> list[tuple[int, Array]]:
    """For each of the family's checks that applies, its position and the rows that fail it."""
    with np.errstate(all="ignore"):
        return [
            (position, check.fails(given))
            for position, check in enumerate(family.checks)
            if check.reads is None or check.reads in given
        ]


def require_answerable(question: Question, family: Family, given: Numbers) -> None:
    def fault(check: Check, row: int) -> SpecError:
        cause = check.cause.format_map({name: column[row] for name, column in given.items()})
        return SpecError(cause, question.place(check.reads or ""), check.hint, row)

    for position, failing in unanswerable(family, given):
        if failing.any():
            # Each line of `cases` has to be mended by itself; one row of a sweep tells of the rest.
            rows = np.flatnonzero(failing)[: None if question.cases else 1]
            refuse(fault(family.checks[position], int(row)) for row in rows)
