"""The estimates and classical statistics of a test of one parameter, as they are shown."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from bayesdsl.arrays import Bools, Columns
from bayesdsl.families.parameter.framed import Framed
from bayesdsl.families.parameter.model import OneParameter
from bayesdsl.families.parameter.notation import symbol
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Column, Paragraph, Text, joined
from bayesdsl.report.estimates import intervals, written
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.records import Estimate

Result: TypeAlias = Comparison[OneParameter]


def named(analysis: Comparison[Framed], words: Words) -> dict[str, Text]:
    """The parameter as a symbol and in words."""
    parameter = analysis.model.framing.parameter
    return {
        "symbol": words.notation(symbol(parameter)),
        "parameter": words.get(f"parameters.{parameter.name}") or words("parameter"),
    }


def restricted(analysis: Comparison[Framed]) -> bool:
    """Whether the test cuts the prior that the estimates use whole."""
    at = analysis.model.framing.estimating
    return at is not None and evidence.restricted(analysis, analysis.hypotheses[at])


def assuming(analysis: Comparison[Framed], words: Words) -> Text:
    """The prior that the estimates take for granted."""
    if (at := analysis.model.framing.estimating) is None:
        return words("estimate.assuming_default")
    key = "estimate.assuming_uncut" if restricted(analysis) else "estimate.assuming"
    return words(key, hypothesis=hypothesis(analysis.hypotheses[at]))


def estimates(analysis: Comparison[Framed]) -> Estimate | None:
    """The posterior medians and intervals of the rows shown; None if no hypothesis has a prior."""
    found = tables.described(analysis)
    known = "median" in found and np.isfinite(found["median"]).any()
    return Estimate(*(found[name] for name in Estimate._fields)) if known else None


def sentence(analysis: Comparison[Framed], words: Words, adjusted: bool = False) -> Text:
    """An estimate that the model has `adjusted` may differ in sign from the data's, whatever the prior."""
    if (found := estimates(analysis)) is None:
        return ""
    name = words("estimate.named", **named(analysis, words))
    said = words(
        "estimate.sentence", assuming=assuming(analysis, words), named=name, **written(found, words)[0]
    )
    observed = float(tables.described(analysis)["estimate"][0])
    by_prior = not adjusted and _reversed(found, analysis)[0]
    reversal = words("estimate.reversed", observed=observed) if by_prior else ""
    return joined([said, _origin(analysis, words), reversal])


def raw_sentence(analysis: Comparison[Framed], words: Words) -> Text:
    found = analysis.model.raw_estimate(np.zeros(1, np.intp))
    return words("estimate.raw", **written(found, words)[0]) if found and np.isfinite(found).all() else ""


def columns(analysis: Comparison[Framed], words: Words) -> list[Column]:
    made = []
    if found := estimates(analysis):
        cells = written(found, words)
        made += [
            Column(words("estimate.head", **named(analysis, words)), [each["median"] for each in cells]),
            Column(
                words("estimate.interval_head"),
                [words("estimate.interval", **each) for each in cells],
            ),
        ]
    if raw := analysis.model.raw_estimate(tables.shown(len(analysis))):
        made.append(Column(words("estimate.raw_head"), intervals(raw, words)))
    return made


def note(analysis: Comparison[Framed], words: Words, adjusted: bool = False) -> Iterator[Paragraph]:
    """What a table's estimates assume."""
    if found := estimates(analysis):
        rows = np.flatnonzero(_reversed(found, analysis) & (not adjusted))
        against = words.listing(tables.row_names(analysis, rows, words)) if rows.size else None
        said = words("estimate.note", assuming=assuming(analysis, words))
        yield Paragraph(
            joined([said, _origin(analysis, words), words.fitting("estimate.reversed_rows", rows=against)])
        )


def _origin(analysis: Comparison[Framed], words: Words) -> Text:
    """Against a margin, delta is not the usual effect size, and may even have the other sign."""
    return words("estimate.origin") if analysis.model.framing.origin.any() else ""


def _reversed(found: Estimate, analysis: Comparison[Framed]) -> Bools:
    """The rows whose estimate the prior has pulled clearly to the other side of the null value."""
    null = analysis.model.framing.null[: len(found.median)]
    with np.errstate(all="ignore"):
        beyond = (found.median - null) * np.sign(null - tables.described(analysis)["estimate"])
        return np.asarray(beyond > (found.upper - found.lower) / 50)


def classical(analysis: Comparison[Framed]) -> Columns:
    model = analysis.model
    if not (statistics := dict(model.classical(tables.shown(len(analysis))))):
        return {}
    estimate = statistics.pop("estimate")
    if model.framing.side:
        statistics["one_sided"] = statistics.pop("p_value")
    elif not model.claims[0].point:  # a classical test of one value says nothing about an interval
        statistics = {}
    if any(np.array_equal(estimate, values[: len(estimate)]) for values in analysis.inputs.values()):
        return statistics
    return {"d" if model.framing.parameter.name == "delta" else "estimate": estimate, **statistics}
