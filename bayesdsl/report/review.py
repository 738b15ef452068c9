"""The collapsible section for reviewers: the model, the method, the error, and how to reproduce it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.report import reading, references, tables
from bayesdsl.report.document import (
    Block,
    Code,
    Column,
    Facts,
    Folded,
    Heading,
    Listing,
    Paragraph,
    Table,
    Text,
    joined,
)
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import section
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis, Comparison
from bayesdsl.version import VERSION

SOUGHT = 0.95
FINEST = 1e-8  # error worth stating
COARSE = 1e-3
MOST_HYPOTHESES = 6
LONGEST_SPEC = 20_000  # characters


def review(analysis: Analysis, words: Words, model: Sequence[Block]) -> Folded:
    """The collapsible section.

    `model` describes the model, or points to an earlier test that has the same.
    """
    return Folded(
        words("review.summary"),
        [
            Heading(words("review.model")),
            *model,
            _method(analysis, words),
            *_needed(analysis, words),
            *_record(analysis, words),
        ],
    )


def model_text(analysis: Analysis, words: Words) -> list[Block]:
    """The model, and then any priors that have a text of their own."""
    own = f"model.{analysis.outcome.method}"
    keys = [
        own if own in words else "model",
        "likelihood",
        *(f"prior_model.{prior.notation[0]}" for prior in analysis.priors),
    ]
    return [
        block for key in dict.fromkeys(keys) if key in words for block in words.blocks(key, **analysis.facts)
    ]


def _source(analysis: Analysis, words: Words) -> Text:
    """The family's sources, and those of the priors in use."""
    keys = [
        f"source_default.{token}" if prior.default else "source_given"
        for prior in analysis.priors
        for token in prior.notation
    ]
    main = words.fitting(f"source.{analysis.outcome.method}", "source", **analysis.facts)
    return joined([main, *map(words.get, dict.fromkeys(keys))])


def every_source(analysis: Analysis, words: Words) -> Text:
    """The citations of the collapsible section as one line, for a short report that lacks it."""
    keys = dict.fromkeys(
        references.cited([_source(analysis, words), model_text(analysis, words), _method(analysis, words)])
    )
    return (
        [words("review.source"), ": ", joined((words.cite(f"@{key}") for key in keys), "; "), "."]
        if keys
        else ""
    )


def _method(analysis: Analysis, words: Words) -> Facts:
    items: list[tuple[Text, Text]] = [
        (hypothesis(name), words.notation(statement)) for name, statement in analysis.statements.items()
    ]
    for prior in analysis.priors:
        named = hypothesis(prior.hypothesis) if prior.hypothesis else None
        label = words.fitting("review.prior_under", "review.prior", hypothesis=named)
        items.append(
            (
                label,
                joined([words.notation(prior.notation), words("review.default") if prior.default else ""]),
            )
        )
    error = float(analysis.error.max())
    # A power of ten is all that an error estimate can promise, and is the same on every machine.
    bound = 10.0 ** math.ceil(math.log10(max(error, FINEST)))
    if error > COARSE:  # where a factor of ten would matter to the reader
        bound = math.ceil(10 * error / bound) * bound / 10
    quantity = "bf" if isinstance(analysis, Comparison) else "probability"
    items += [
        (words("review.method"), words.get(f"method.{analysis.outcome.method}", "", **analysis.facts)),
        (
            words("review.error"),
            words(f"review.error_{quantity if error else 'none'}", error=words.numbers.number(bound, 1)),
        ),
        (words("review.source"), _source(analysis, words)),
    ]
    return Facts([item for item in items if item[1]])


def log_prior_needed(analysis: Comparison[Any], rows: Ints, position: int) -> Floats:
    """The log of the prior probability that gives one hypothesis a posterior of SOUGHT.

    Its rivals keep their prior ratios, so its Bayes factor B against their mixture is fixed, and
    the prior odds must be SOUGHT / (1 - SOUGHT) / B.
    """
    log_bf = analysis.log_bf.matrix[rows]
    log_prior = np.broadcast_to(analysis.log_prior, analysis.log_bf.matrix.shape)[rows]
    rivals, weights = (np.delete(each, position, axis=1) for each in (log_bf, log_prior))
    mixture = np.logaddexp.reduce(rivals + weights, axis=1) - np.logaddexp.reduce(weights, axis=1)
    log_odds: Floats = math.log(SOUGHT / (1 - SOUGHT)) - (log_bf[:, position] - mixture)
    return -np.logaddexp(0, -log_odds)


def _needed(analysis: Analysis, words: Words) -> Iterator[Block]:
    caption = words("review.needed", sought=words.numbers.percent(SOUGHT))
    if not (caption and isinstance(analysis, Comparison) and len(analysis.hypotheses) > 1):
        return
    rows = tables.shown(len(analysis))
    positions = np.arange(len(analysis.hypotheses))
    if len(positions) > MOST_HYPOTHESES:
        positions = np.unique(analysis.leaders[0][rows])[:MOST_HYPOTHESES]
    columns = [
        tables.column(
            section(analysis).label(at, analysis, words),
            log_prior_needed(analysis, rows, at),
            words,
            "log_probability",
        )
        for at in positions.tolist()
    ]
    if len(analysis) == 1:
        columns = [
            Column(words("column.hypothesis"), [column.head for column in columns], numeric=False),
            Column(words("review.needed_column"), [column.cells[0] for column in columns]),
        ]
    rivals = words("review.rivals") if len(analysis.hypotheses) > 2 else ""
    note = joined([rivals, tables.cut_note(len(rows), len(analysis), words)])
    labels = tables.row_columns(analysis, rows, words) if len(analysis) > 1 else []
    yield Table(caption, [*labels, *columns], note)


def _record(analysis: Analysis, words: Words) -> Iterator[Block]:
    yield Heading(words("review.reproduce"))
    yield Listing(analysis.spec[:LONGEST_SPEC])
    if len(analysis.spec) > LONGEST_SPEC:
        yield Paragraph(words("review.spec_cut"), "note")
    checksums: list[tuple[Text, Text]] = [
        (words("review.checksum", source=reading.source(read, words)), Code(read.checksum()))
        for read in analysis.data
    ]
    yield Facts([*checksums, (words("review.version"), f"bayesdsl {VERSION}")])
