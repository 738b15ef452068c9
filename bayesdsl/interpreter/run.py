"""The last stage: each family's model is evaluated, and whatever all tests share is added around it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from bayesdsl.arrays import every
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.interpreter.audit import audits
from bayesdsl.interpreter.check import Spec
from bayesdsl.interpreter.faults import together
from bayesdsl.interpreter.layout import Layout, lay_out, placed
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.analysis import Analysis, Comparison, Forecast, Incomplete, Results
from bayesdsl.results.columns import with_gaps
from bayesdsl.results.evidence import LARGEST, Evidence
from bayesdsl.results.model import Model, Planning
from bayesdsl.results.monitoring import Monitoring

A = TypeVar("A")
B = TypeVar("B")


def verify(spec: Spec) -> None:
    """Raise all the faults that show without computing any evidence."""
    faults = list(spec.faults)
    _each(_verify, _each(lay_out, spec.tests, faults), faults)
    if faults:
        raise together(faults)


def run(spec: Spec) -> Results:
    if spec.faults:
        verify(spec)
    faults = list[SpecError]()
    analyses = _each(answer, _each(lay_out, spec.tests, faults), faults)
    if faults:
        raise together(faults)
    return Results(tuple(analyses), spec.title, spec.remark, spec.lang)


def _each(step: Callable[[A], B], items: Iterable[A], faults: list[SpecError]) -> list[B]:
    done = []
    for item in items:
        try:
            done.append(step(item))
        except SpecError as fault:
            faults.append(fault.with_traceback(None))  # or it would keep the test's arrays alive
    return done


def _verify(layout: Layout) -> None:
    def build(layout: Layout, rows: Rows) -> object:
        return layout.test.plan.model(layout.groups, rows), rows.hypotheses and rows.log_prior

    try:
        _without_failures(build, layout)
    except SpecError as fault:
        raise placed(fault, layout.test, layout.rows) from None


def answer(layout: Layout) -> Analysis:
    try:
        analysis, reasons = _without_failures(_analysis, layout)
        if reasons and isinstance(analysis, Comparison):
            analysis = _incomplete(analysis, layout, reasons)
        return replace(analysis, audits=audits(layout, analysis)) if layout.test.printed else analysis
    except SpecError as fault:
        raise placed(fault, layout.test, layout.rows) from None


def _without_failures(work: Callable[[Layout, Rows], A], layout: Layout) -> tuple[A, dict[int, str]]:
    """Do the work on the `by` groups that allow it. Also returns why each of the others does not."""
    reasons: dict[int, str] = {}
    rows, first = layout.rows, None
    while True:
        try:
            return work(layout, rows), reasons
        except SpecError as fault:
            if fault.row is None or not (layout.test.data and layout.test.data.by):
                raise
            first = first or fault
            failing = np.asarray(fault.rows if isinstance(fault, RowsError) else [fault.row])
            groups, firsts = np.unique(rows.group[failing], return_index=True)
            for group, row in zip(groups.tolist(), failing[firsts].tolist(), strict=True):
                reasons[group] = (fault.fault(row) if isinstance(fault, RowsError) else fault).cause
            if len(groups) == len(rows.groups):
                raise first from None
            rows = rows.only(np.flatnonzero(~np.isin(rows.groups, groups)))


def _analysis(layout: Layout, rows: Rows) -> Analysis:
    test = layout.test
    log_prior = rows.log_prior if rows.hypotheses else None
    model = test.plan.model(layout.groups, rows)
    kind: Callable[..., Analysis] = Forecast if isinstance(model, Planning) else Comparison
    outcome = model.forecast() if isinstance(model, Planning) else model.evidence
    told = model.description()
    analysis = kind(
        model=model,
        outcome=outcome,
        section=f"{test.family.package}.report",
        kind=told.kind,
        family=told.family,
        hypotheses=rows.hypotheses if told.hypotheses is None else told.hypotheses,
        log_prior=log_prior if told.log_prior is None else told.log_prior,
        inputs={**rows.inputs, **told.inputs},
        varying=rows.varying,
        statements=told.statements,
        priors=told.priors,
        facts=told.facts,
        notes=told.notes + layout.notes,
        title=test.title,
        remark=test.remark,
        scale=test.scale,
        level=test.level,
        data=layout.read,
        spec=layout.spec,
        presentation=test.presentation,
    )
    if not isinstance(analysis, Comparison):
        return analysis
    _require_accurate(analysis)
    return _monitored(analysis, test.threshold) if test.threshold else analysis


def _require_accurate(analysis: Comparison[Model]) -> None:
    """No Bayes factor leaves the interpreter infinite, undefined or inexact."""
    evidence, tolerance = analysis.outcome, analysis.model.tolerance
    finite = np.abs(evidence.log_marginal) < LARGEST / 2
    if every(finite) and every(evidence.error <= tolerance):
        return

    def fault(row: int) -> SpecError:
        if finite[row].all():
            return SpecError("the Bayes factor cannot be computed accurately for these values")
        name = analysis.hypotheses[int(finite[row].argmin())]
        return SpecError(f"the evidence for `{name}` cannot be computed: these values are too extreme")

    if failing := np.flatnonzero(~(finite.all(axis=1) & evidence.accurate(tolerance))).tolist():
        raise RowsError(failing, fault)


def _monitored(analysis: Comparison[Model], threshold: float) -> Comparison[Model]:
    steps = analysis.model.running()
    if not (accurate := steps.evidence.accurate(analysis.model.tolerance)).all():
        step = int(accurate.argmin())
        cause = f"the Bayes factor after {steps.n[step]:,} observations cannot be computed accurately"
        raise SpecError(cause, row=int(steps.row[step]))
    monitoring = Monitoring(steps, threshold, analysis.hypotheses, len(analysis))
    facts = {**analysis.facts, "threshold": threshold}
    if len(analysis) == 1:
        (at,), (winner,) = monitoring.crossings
        facts |= {"crossed_at": winner and int(at), "crossed_for": winner}
    return replace(analysis, monitoring=monitoring, facts=facts)


def _incomplete(answered: Comparison[Any], layout: Layout, reasons: dict[int, str]) -> Incomplete:
    """The analysis, with the rows of the groups that have no result put back in their places."""
    rows, evidence, prior = layout.rows, answered.outcome, answered.log_prior
    why = np.array([reasons.get(group) for group in rows.groups.tolist()], dtype=object)[rows.group]
    places = np.flatnonzero(~np.isin(rows.group, list(reasons)))
    marginal, error = (with_gaps(each, places, len(rows)) for each in (evidence.log_marginal, evidence.error))
    total = None if evidence.log_total is None else with_gaps(evidence.log_total, places, len(rows))
    inputs = {name: with_gaps(values, places, len(rows)) for name, values in answered.inputs.items()}
    fields: dict[str, Any] = {name: getattr(answered, name) for name in Analysis.__dataclass_fields__}
    fields |= {
        "outcome": Evidence(marginal, error, evidence.method, total),
        "log_prior": prior if len(prior) == 1 else with_gaps(prior, places, len(rows)),
        "inputs": inputs | dict(rows.inputs),
    }
    grouping = layout.groups.naming or len(rows.labels)
    return Incomplete(
        **fields, answered=answered, places=places, reasons=why, grouping=rows.labels[:grouping]
    )
