"""The paragraph that answers an outlier analysis."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.outliers.model import Reading
from bayesdsl.families.outliers.report.naming import Screened, label, listed, read_as, unusual_columns
from bayesdsl.report import evidence, sample
from bayesdsl.report.document import Strong, Text, joined
from bayesdsl.report.wording import Words

_NAMED = 6  # columns, beyond which they are counted


def summary(analysis: Screened, words: Words) -> Text:
    facts = analysis.facts
    return joined(
        [
            _screened(analysis, words),
            words("grouped", **facts, count=facts["groups"]) if analysis.model.samples.grouping else "",
            words("unscreened", count=count) if (count := sample.dropped(analysis)) else "",
            words("prior.reference") if analysis.priors[0].default else evidence.priors(analysis, words),
            words.fitting("bound.both", "bound.p_none", "bound.k", "bound.swept", **facts),
            words.fitting("named", **facts),
            *(
                _findings(analysis, words)
                if analysis.model.samples.sweeps == 1
                else [words("swept", **facts)]
            ),
            _robustness(analysis, words),
            words.fitting("simulated", **facts),
        ]
    )


def _screened(analysis: Screened, words: Words) -> Text:
    facts, subject = analysis.facts, analysis.model.subject
    if subject.terms is None and len(columns := subject.names) > _NAMED:
        first = words.listing([*map(words.value, columns)], most=3)
        return words("screened_wide", rows=facts["rows"], count=len(columns), columns=first)
    return words("screened_alone" if subject.terms == () else "screened", **facts)


def _findings(analysis: Screened, words: Words) -> Iterator[Text]:
    outliers, suspects = read_as(analysis, Reading.outlier), read_as(analysis, Reading.suspect)
    if len(outliers):
        yield Strong(words("outliers", count=len(outliers), rows=listed(analysis, outliers, words)))
    else:
        yield Strong(words("no_outliers"))
    yield _furthest(analysis, words)
    if len(suspects):
        yield words("suspects", count=len(suspects), rows=listed(analysis, suspects, words))
    aside = np.flatnonzero(~analysis.model.fitted.kept)
    if not analysis.model.settings.unmasking:
        yield words("aside.never")
    elif len(aside):
        key = "aside.outliers" if np.array_equal(aside, outliers) else "aside.rows"
        yield words(key, count=len(aside), rows=listed(analysis, aside, words))


def _robustness(analysis: Screened, words: Words) -> Text:
    if not (table := analysis.model.other_priors):
        return ""
    others = table.p_none != analysis.model.samples.swept["p_none"][0]
    counts, chances = (
        words.listing([words.value(value) for value in values[others].tolist()], "or")
        for values in (table.n_outliers, table.p_none)
    )
    return words(
        "robust.changes" if np.ptp(table.n_outliers) else "robust.same", counts=counts, chances=chances
    )


def _furthest(analysis: Screened, words: Words) -> Text:
    row = int((analysis.log_posterior["outlier"] - analysis.log_posterior["ordinary"]).argmax())
    log_bf = analysis.log_bf["outlier"][row]
    grade = analysis.scale.grade(np.array([log_bf]))[0]
    conclusive = evidence.conclusive(np.array([log_bf]), analysis.scale)[0]
    columns = unusual_columns(analysis, row, words)
    return words(
        "furthest.sentence",
        row=[label(analysis, row), *([" (", columns, ")"] if columns else [])],
        probability=evidence.equals(
            words("symbol.probability"), words.numbers.log_probability(analysis.log_posterior["outlier"][row])
        ),
        bf=evidence.equals(words("symbol.bf"), words.numbers.bf(log_bf)),
        strength=words(
            f"furthest.{'inconclusive' if not conclusive else 'for' if log_bf > 0 else 'against'}",
            grade=words(f"grade.{grade}"),
        ),
        scale=words(f"scale.{analysis.scale.name}"),
    )
