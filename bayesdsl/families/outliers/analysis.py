"""Reads the settings of `outliers(...)`, and screens each `by` group under each swept value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import Span, SpecError, pointing_at
from bayesdsl.families.outliers.evaluators import verdicts
from bayesdsl.families.outliers.evaluators.posterior import (
    NormalInverseWishart,
    Posterior,
    Variables,
    posterior,
)
from bayesdsl.families.outliers.evaluators.tail import prior_log_odds, threshold
from bayesdsl.families.outliers.evaluators.unmasking import level_for
from bayesdsl.families.outliers.findings import Findings
from bayesdsl.families.outliers.prior import stated_prior
from bayesdsl.families.outliers.variables import Screened, read
from bayesdsl.interpreter.domains import PROBABILITY, Domain, whole_from
from bayesdsl.interpreter.question import Analysis, Deferred, Question
from bayesdsl.interpreter.rows import Rows, apart
from bayesdsl.interpreter.tables import row_labels
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.records import Fact, PriorUsed

SETTINGS = ("id", "p_none", "k", "method", "draws", "seed")
_SWEPT = ("p_none", "k", "kappa", "df")
_BOUND = Domain("between 1e-6 and 1e6", 1e-6, 1e6, open_low=False, open_high=False)


@dataclass(frozen=True)
class _Samples:
    """Each group is a sample of its own under each swept value, so the evaluator sees no sweep."""

    variables: Variables  # with one value for each row of the result
    by_row: Ints
    sizes: Ints
    settings: int  # combinations of swept values
    swept: Columns  # one value for each sample
    labels: Columns  # what tells the samples apart

    @classmethod
    def of(cls, screened: Screened, rows: Rows) -> Self:
        seen, variables = screened.seen, screened.variables
        by_row, settings = seen.group, len(rows) // len(seen)
        if settings > 1:
            by_row = (by_row[:, None] * settings + np.arange(settings)).ravel()
            variables = replace(variables, columns=[column.repeat(settings) for column in variables.columns])
        swept = {name: np.tile(rows[name][:settings], seen.groups) for name in _SWEPT if name in rows}
        labels = {_apart(name): levels.repeat(settings) for name, levels in seen.labels.items()}
        labels |= {name: swept[name] for name in rows.varying if name in swept}
        return cls(variables, by_row, np.bincount(by_row), settings, swept, labels)


def analyse(question: Question) -> Analysis:
    call = question.call("outliers")
    assert call is not None
    unmasking = question.word("method", ("unmasked", "published"), "unmasked") == "unmasked"
    _declare_bound(question)
    identifier = None
    with question.gathering():
        identifier = _identifier(question)
    with pointing_at(call.span):
        screened = read(question, call, identifier)
    regression = screened.terms is not None
    prior = stated_prior(question, len(screened.variables.columns), regression)
    rows = question.rows(_labels(question, screened, identifier))
    samples = _Samples.of(screened, rows)
    sizes, swept = samples.sizes, samples.swept

    power = 2 if regression else 1  # a regression's k is in standard deviations
    dimensions = samples.variables.dimensions
    bound = swept["k"] ** power if "k" in swept else threshold(dimensions, sizes, swept["p_none"])
    prior_odds = prior_log_odds(dimensions, bound)
    log_prior = -np.logaddexp(0, np.column_stack([prior_odds, -prior_odds]))
    log_p_none: Floats = log_prior[:, 0] * sizes
    conjugate = NormalInverseWishart(prior.mean, swept["kappa"], swept["df"], prior.scale) if prior else None
    try:
        level = level_for(log_p_none) if unmasking else None
        fitted = posterior(samples.variables, samples.by_row, sizes, level, conjugate)
    except SpecError as fault:
        raise _naming_group(fault, screened.seen.labels, samples.settings, call.span) from None
    evidence, standard_error, simulation = _evidence(question, fitted, bound, prior_odds)

    findings = Findings(screened, samples.variables, fitted, evidence, prior_odds, standard_error)
    constants = {"n": sizes, "k": bound ** (1 / power), "p_ordinary": np.exp(log_prior[:, 0])}
    constants["p_none"] = swept.get("p_none", np.exp(log_p_none))
    facts: dict[str, Fact] = {name: each[0].item() for name, each in constants.items() if np.ptp(each) == 0}
    facts |= {"unmasking": unmasking, "settings": samples.settings, **simulation}
    return Analysis(
        "outliers",
        "regression_outliers" if regression else "outliers",
        ("ordinary", "outlier"),
        evidence,
        log_prior if len(sizes) == 1 else log_prior[samples.by_row],
        rows.inputs,
        rows.varying,
        priors=(PriorUsed(prior.notation, default=False) if prior else PriorUsed(("reference",)),),
        describe=findings.describe,
        facts=_subject(screened, identifier) | facts,
        tables=_tables(findings, samples, constants, rows),
        curves=Deferred(data=findings.data, rows=findings.overview, unusual=findings.unusual_cells),
        notes=findings.notes(),
    )


def _subject(screened: Screened, identifier: str | None) -> dict[str, Fact]:
    seen, names = screened.seen, screened.names
    facts: dict[str, Fact] = {"columns": names}
    if screened.terms is not None:
        facts = {"response": names[0], "terms": screened.terms}
    facts |= {"rows": len(seen), "groups": seen.groups, "by": tuple(map(_apart, seen.labels))}
    return facts | {"id": identifier and _apart(identifier)}


def _tables(findings: Findings, samples: _Samples, constants: Columns, rows: Rows) -> Deferred:
    tables: dict[str, Callable[[], Columns]] = {}
    if samples.labels:
        tables["samples"] = lambda: findings.summary(samples.labels, constants)
    else:
        tables["descriptives"] = findings.descriptives
    if samples.settings == 1 and "p_none" in samples.swept and findings.standard_error is None:
        tables["robustness"] = lambda: findings.robustness(samples.sizes, samples.swept["p_none"][0])
    if findings.screened.terms is None:
        tables["unusual"] = lambda: findings.unusual_cells(row_labels(rows))
    return Deferred(**tables)


def _declare_bound(question: Question) -> None:
    if question.has("k") and question.has("p_none"):
        hint = "give one of them: `p_none` sets `k` from the number of rows"
        raise SpecError("`k` and `p_none` both say how far out an outlier lies", question.place("k"), hint)
    if "cases" in question.own.clauses:
        raise SpecError("`outliers()` reads its rows from `data`, not `cases`", question.place("cases"))
    if question.has("k"):
        question.sweep("k", _BOUND)
    else:
        question.sweep("p_none", PROBABILITY, default=0.95)


def _identifier(question: Question) -> str | None:
    """The header of the `id` column."""
    if (node := question.node("id")) is None:
        return None
    with pointing_at(node.span):
        question.data.table.verbatim(header := question.data.header(node))
    return header


def _labels(question: Question, screened: Screened, identifier: str | None) -> Columns:
    seen, table = screened.seen, question.data.table
    labels: dict[str, Array] = {_apart(name): levels[seen.group] for name, levels in seen.labels.items()}
    labels["row"] = table.row_numbers[seen.positions]
    if identifier:
        labels[_apart(identifier)] = table.verbatim(identifier)[seen.positions]
    return labels


def _apart(header: str) -> str:
    return apart(header, ("row", *_SWEPT))


def _naming_group(fault: SpecError, labels: Columns, settings: int, span: Span) -> SpecError:
    """The evaluator's `row` is a sample, which is not a row of the result."""
    if labels and fault.row is not None:
        group = ", ".join(f"{name} = {levels[fault.row // settings]}" for name, levels in labels.items())
        return SpecError(f"{group}: {fault.cause}", span, fault.hint)
    return SpecError(fault.cause, span, fault.hint)


def _evidence(
    question: Question, fitted: Posterior, bound: Floats, prior_odds: Floats
) -> tuple[Evidence, Floats | None, dict[str, Fact]]:
    """With a simulation's standard errors and settings, if the spec asks for one."""
    if (draws := question.number("draws", whole_from(2, limits.DRAWS), None)) is None:
        return verdicts.exact(fitted, bound, prior_odds), None, {}
    if (work := draws * len(fitted.sample)) > limits.ROW_DRAWS:
        cause = f"rows times draws make {work:,.0f}; the limit is {limits.ROW_DRAWS:,}"
        raise SpecError(cause, question.place("draws"), "leave `draws` out: the result is then exact")
    seed = int(question.number("seed", whole_from(0), 1))
    evidence, standard_error = verdicts.simulated(fitted, bound, prior_odds, int(draws), seed)
    return evidence, standard_error, {"draws": int(draws), "seed": seed}
