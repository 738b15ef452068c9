"""`H0: independent vs H1: associated`, from a typed table or from two columns of data."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import association
from bayesdsl.families.contingency.counts import Counts, check_size, tabulated, typed
from bayesdsl.families.contingency.evaluators import contingency
from bayesdsl.families.contingency.evaluators.fixed_margins import TooManyTablesError
from bayesdsl.interpreter import sequential
from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.opposites import read_opposites
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.tables import against_baseline, words
from bayesdsl.numerics.batches import slices
from bayesdsl.results.analysis import Analysis, Deferred
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.notation import applied
from bayesdsl.results.records import Note, PriorUsed
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

SETTINGS = ("table", "sampling", "concentration", *sequential.SETTINGS)
CLAIMS = ("independent", "associated")
CONCENTRATION = Domain("from 1 to 1,000,000", 1, 1e6, open_low=False, open_high=False)
STEP_CELLS = 200_000  # of running tables, held at a time
MOST_ESTIMATED = 10_000  # cells whose shares get intervals
MOST_SERIES = 8  # columns that a bar chart can tell apart
ROBUSTNESS = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 32])  # times the concentration


def analyse(question: Question) -> Analysis:
    claims = read_opposites(question, CLAIMS, _claim, "write `H0: independent vs H1: associated`")
    sampling = cast(contingency.Sampling, question.word("sampling", contingency.SAMPLING_PLANS, "joint"))
    question.sweep("concentration", CONCENTRATION, default=1.0)
    formula = question.formula
    if formula and question.has("table"):
        raise SpecError("the counts are given twice: as `table`, and by a formula", question.place("table"))
    stepwise = sequential.wanted(question, _obstacle(formula, sampling))
    counts = tabulated(question, formula) if formula else typed(question)
    rows, tables = counts.rows, counts.tables

    def weigh(tables: Floats, concentration: Floats) -> Evidence:
        try:
            found = contingency.evidence(tables, sampling, concentration)
        except TooManyTablesError as fault:
            hint = "if the design did not fix both margins, use `sampling = rows`, `cols` or `joint`"
            raise SpecError(fault.cause, question.place("sampling"), hint, row=fault.row) from None
        order = [CLAIMS.index(claim) for claim in claims]
        return Evidence(found.log_marginal[:, order], found.error, found.method)

    def robustness() -> Columns:
        used = rows["concentration"]
        tried = np.array(sorted(set(np.clip(used * ROBUSTNESS, CONCENTRATION.low, CONCENTRATION.high))))
        marginal = weigh(np.broadcast_to(tables, (len(tried), *tables.shape[1:])), tried).log_marginal
        return {"factor": tried / used, "concentration": tried, **against_baseline(question.names, marginal)}

    exported: dict[str, Callable[[], Columns]] = {}
    curves: dict[str, Callable[[], Columns]] = {}
    if formula or question.cases is None:  # otherwise the counts are among the inputs
        exported["observed"] = lambda: _observed(counts, question.data.grouping if formula else ())
    if len(rows) == 1:
        exported["robustness"] = robustness
        if tables.shape[1:] == (2, 2):
            exported["estimate"] = lambda: association.odds_ratio(tables[0] + rows["concentration"])
        elif tables.size <= MOST_ESTIMATED:
            exported["shares"] = lambda: _estimated_shares(counts, within_columns=sampling == "cols")
        if tables.shape[2] <= MOST_SERIES:
            curves["shares"] = lambda: _shares(counts)
    concentration = rows.constant("concentration") or "concentration"
    first, second = counts.variables or (None, None)
    empty_line = not (tables.any(axis=1).all() and tables.any(axis=2).all())
    analysis = Analysis(
        "comparison",
        "contingency",
        question.names,
        weigh(tables, rows["concentration"]),
        question.log_prior(rows),
        rows.inputs,
        rows.varying,
        statements={name: (claim,) for name, claim in zip(question.names, claims, strict=True)},
        priors=(
            PriorUsed(
                ("p", "~", *applied("dirichlet", concentration)),
                question.names[claims.index("associated")],
                default=concentration == 1,
            ),
        ),
        describe=lambda chosen: {
            "n": tables[chosen].sum(axis=(1, 2)),
            **contingency.classical(tables[chosen]),
        },
        facts={
            "sampling": sampling,
            "height": tables.shape[1],
            "width": tables.shape[2],
            "first": first,
            "second": second,
            "top_row": counts.levels[0][0],
            "next_row": counts.levels[0][1],
            "left_column": counts.levels[1][0],
        },
        tables=Deferred(**exported),
        curves=Deferred(**curves),
        notes=(Note("empty_line"),) if empty_line and sampling != "both" else (),
    )
    return sequential.monitored(question, analysis, _steps(question, counts, weigh)) if stepwise else analysis


def _obstacle(formula: tree.Formula | None, sampling: contingency.Sampling) -> str | None:
    """Why this table cannot be monitored."""
    if formula is None or formula.left:
        return sequential.SUMMARIES
    return "with both margins fixed in advance, a table cannot be sequential" if sampling == "both" else None


def _steps(
    question: Question, counts: Counts, weigh: Callable[[Floats, Floats], Evidence]
) -> sequential.Steps:
    """The table after each observation. It has all its rows and columns from the start."""
    assert counts.arrivals is not None
    _, height, width = counts.tables.shape
    size = height * width
    group, cell = np.divmod(counts.arrivals, size)
    row, n, source = sequential.lay_out(np.bincount(group), counts.rows.group)
    check_size(question, len(row), height, width)
    cell, concentration = cell[np.argsort(group, kind="stable")][source], counts.rows["concentration"][row]
    # One running count serves all the rows of the result, less the tables of those before.
    before = np.cumsum(counts.tables, axis=0) - counts.tables
    so_far, parts = np.zeros((1, size)), []
    for block in slices(len(row), 1 + STEP_CELLS // size):
        so_far = so_far[-1] + np.cumsum(cell[block, None] == np.arange(size), axis=0)
        parts.append(weigh(so_far.reshape(-1, height, width) - before[row[block]], concentration[block]))
    marginal, error = np.vstack([part.log_marginal for part in parts]), np.hstack([p.error for p in parts])
    return sequential.Steps(row, n, Evidence(marginal, error, parts[0].method))


def _claim(body: tree.Node) -> str:
    claim = keyword(body.text) if isinstance(body, tree.Name) else ""
    if claim not in CLAIMS:  # no guess: `dependent` is nearest to its opposite
        raise SpecError("a hypothesis about a table is `independent` or `associated`", body.span)
    return claim


def _by_level(counts: Counts, tables: Floats) -> Columns:
    """Tables one under another, headed by their levels."""
    down, across = counts.levels
    heading = f"level:{counts.variables[0]}" if counts.variables else "level"
    return {
        heading: np.tile(words(down), len(tables)),
        **{f"count:{level}": tables[:, :, column].ravel() for column, level in enumerate(across)},
    }


def _observed(counts: Counts, grouping: Sequence[str]) -> Columns:
    """Each group's table once, however many concentrations it was tested with."""
    _, firsts = np.unique(counts.rows.group, return_index=True)
    inputs, height = counts.rows.inputs, counts.tables.shape[1]
    named = zip(dict.fromkeys(grouping), counts.rows.labels, strict=True)
    labels = {f"by:{header}": np.repeat(inputs[name][firsts], height) for header, name in named}
    return {**labels, **_by_level(counts, counts.tables[firsts].astype(np.int64))}


def _estimated_shares(counts: Counts, within_columns: bool) -> Columns:
    """Posterior quantiles of each cell's share of its row or, if the design fixed those, of its column."""
    shapes = counts.tables[0] + counts.rows["concentration"]
    shapes, (wholes, parts) = (shapes.T, counts.levels[::-1]) if within_columns else (shapes, counts.levels)
    return {
        "within": words(wholes).repeat(len(parts)),
        "category": np.tile(words(parts), len(wholes)),
        **{name: contingency.share_quantiles(shapes, p).ravel() for name, p in association.QUANTILES.items()},
    }


def _shares(counts: Counts) -> Columns:
    """How each row of the table divides among the columns."""
    return _by_level(counts, counts.tables / np.maximum(counts.tables.sum(axis=2, keepdims=True), 1))
