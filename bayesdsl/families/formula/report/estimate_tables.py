"""The tables of a comparison's estimates and descriptives, for its first results."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bayesdsl.arrays import Array, Ints
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.families.formula import predictions
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.model import REPORTED, ModelComparison
from bayesdsl.families.formula.report.estimation import within
from bayesdsl.families.formula.report.naming import Models, estimating_model, title
from bayesdsl.families.formula.tables import (
    CUT_POINT,
    INTERCEPT,
    SIZE,
    Descriptives,
    Differences,
    Estimated,
    Lines,
    columns_of,
    concatenated,
    ratios_of,
)
from bayesdsl.report import estimates
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.tables import SHOWN, column, cut_note, heading, in_data_units, row_columns, shown
from bayesdsl.report.wording import Words
from bayesdsl.results.evidence import ANY_METHOD
from bayesdsl.results.records import Estimate

_HUGE = math.log(1000)
_OWN = {INTERCEPT: "intercept", CUT_POINT: "parameter_name.cut_point", SIZE: "parameter_name.size"}


class Estimates:
    """Each method gives its table, if the results have one."""

    def __init__(self, analysis: Models, words: Words) -> None:
        self._analysis, self._model, self._words = analysis, analysis.model, words

    def differences(self) -> Iterator[Table]:
        return self._table("differences", lambda row: self._model.fit(row).differences, self._compared)

    def post_hoc(self) -> Iterator[Table]:
        return self._table("post_hoc", lambda row: self._model.post_hoc_fit(row).post_hoc, self._compared)

    def simple_effects(self) -> Iterator[Table]:
        return self._table("simple_effects", self._model.simple_effects, self._compared)

    def means(self) -> Iterator[Table]:
        return self._table("means", lambda row: self._model.fit(row).means, self._estimated)

    def coefficients(self) -> Iterator[Table]:
        return self._table("coefficients", lambda row: self._model.fit(row).coefficients, self._estimated)

    def of_the_family(self) -> Iterator[Table]:
        """The tables that only a generalised model has."""
        if not self._model.formulas.response.has_residual:
            for name, make in (
                ("probabilities", predictions.probabilities),
                ("parameters", predictions.parameters),
            ):
                yield from self._table(name, partial(_of_fit, make, self._model), self._estimated)

    def averaged(self) -> Iterator[Table]:
        return self._table("averaged", lambda _: self._model.averaged, self._estimated)

    def descriptives(self) -> Iterator[Table]:
        sweep = len(self._model.batches.scales.fixed)
        return self._table(
            "descriptives", lambda row: self._model.fit(row).descriptives, self._estimated, sweep
        )

    def _table(
        self,
        name: str,
        of_row: Callable[[int], Lines | None],
        columns: Callable[[Lines, Ints], Iterator[Column]],
        step: int = 1,
    ) -> Iterator[Table]:
        analysis, words, formulas = self._analysis, self._words, self._model.formulas
        parts, rows = list[Lines](), list[int]()
        for row in range(0, len(analysis), step)[:REPORTED]:
            if (part := of_row(row)) and len(part.term):
                parts.append(part)
                rows += [row] * len(part.term)
            if len(rows) >= SHOWN:
                break
        if not parts:
            return
        table: Lines = concatenated(parts)
        lines: Ints = shown(len(rows))
        labels: list[Column] = row_columns(analysis, np.array(rows)[lines], words)
        paired = name == "post_hoc" and analysis.statements
        model = words("estimates.best_with") if paired else estimating_model(analysis, words)
        notes = [words.get(f"table_note.{name}", model=model)]
        kinds = {"factors": formulas.factors, "numeric": formulas.numeric, "random": formulas.random}
        for kind, some in kinds.items():
            notes.append(words.get(f"table_note.{name}_{kind}") if some else "")
        notes.append(words.get(f"table_note.{name}_offset") if formulas.response.facts.get("offset") else "")
        if isinstance(table, Differences) and table.log_bf_error is not None and table.log_bf is not None:
            # The leading digits of a huge Bayes factor hardly matter.
            errors = table.log_bf_error[np.abs(table.log_bf) < _HUGE]
            if (error := errors.max(initial=0)) > ANY_METHOD:
                notes.append(words("table_note.sampled", percent=math.ceil(100 * error)))
            if (np.isnan(table.log_bf) & np.isfinite(table.difference)).any():
                notes.append(words("table_note.inaccurate"))
        notes.append(
            words("table_note.first_results")
            if row + step < len(analysis)
            else cut_note(len(lines), len(rows), words)
        )
        labels = labels if step == 1 else labels[: len(self._model.batches.rows.labels)]
        yield Table(words(f"table.{name}"), [*labels, *columns(table, lines)], joined(notes))

    def _estimated(self, table: Estimated | Descriptives, lines: Ints) -> Iterator[Column]:
        words = self._words
        yield Column(heading("term", words), [self._term(term) for term in table.term[lines]], False)
        yield from self._texts("level", table.level[lines])
        if isinstance(table, Estimated) and table.category is not None:
            yield from self._texts("category", table.category[lines])
        if isinstance(table, Descriptives):
            yield column(heading("n", words), table.n[lines], words)
        elif table.inclusion is not None:
            yield column(heading("posterior", words), table.inclusion[lines], words, "probability")
        yield from (
            Column(heading(name, words), cells)
            for name, cells in in_data_units(columns_of(table), lines, words).items()
        )
        if isinstance(table, Descriptives) and table.median_survival is not None:
            yield column(heading("median_survival", words), table.median_survival[lines], words)
        if isinstance(table, Descriptives) and table.rate is not None:
            yield column(heading("rate", words), table.rate[lines], words, "number")
        if isinstance(table, Estimated) and (ratios := ratios_of(table)):
            written = zip(
                estimates.intervals(ratios, words, lines, ratios=True), ratios.median[lines], strict=True
            )
            yield Column(
                heading("ratio_interval", words), [cell if ratio >= 0 else "" for cell, ratio in written]
            )
        if isinstance(table, Estimated) and table.standardised is not None:
            cells = [
                "" if np.isnan(each) else words.numbers.fixed(each, 3) for each in table.standardised[lines]
            ]
            yield Column(heading("standardised", words), cells)

    def _compared(self, table: Differences, lines: Ints) -> Iterator[Column]:
        words, analysis = self._words, self._analysis
        terms = table.term if table.of is None else table.of
        yield Column(heading("term", words), [self._term(term) for term in terms[lines]], False)
        if table.within is not None:
            yield Column(
                heading("within", words), [within(table, line, analysis, words) for line in lines], False
            )
        pairs = zip(table.first[lines], table.second[lines], strict=True)
        yield Column(
            heading("pair", words),
            [
                words("pair", first=first, second=second) if first else words("word.slope")
                for first, second in pairs
            ],
            False,
        )
        differences = Estimate(table.difference, table.lower, table.upper)
        yield Column(heading("difference_interval", words), estimates.intervals(differences, words, lines))
        if ratios := ratios_of(table):
            yield Column(
                heading("ratio_interval", words), estimates.intervals(ratios, words, lines, ratios=True)
            )
        if self._model.formulas.response.has_residual:
            deltas = Estimate(table.delta, table.delta_lower, table.delta_upper)
            yield Column(heading("delta_interval", words), estimates.intervals(deltas, words, lines))
        if table.log_bf is not None:
            sign = analysis.presentation.sign
            yield column(
                heading("log_bf" if sign > 0 else "log_bf_turned", words),
                sign * table.log_bf[lines],
                words,
                "bf",
            )
        if table.prior_odds is not None and table.log_posterior_odds is not None:
            yield column(heading("prior_odds", words), table.prior_odds[lines], words, "number")
            yield column(heading("log_posterior_odds", words), table.log_posterior_odds[lines], words, "bf")

    def _texts(self, name: str, cells: Array) -> Iterator[Column]:
        if any(cells):
            yield Column(heading(name, self._words), [self._words.value(cell or "") for cell in cells], False)

    def _term(self, term: Term | None) -> Text:
        if term is None:  # the line of descriptives for the response as a whole
            return self._words.fitting("response", "everyone", **self._analysis.facts)
        if term in _OWN:
            return self._words(_OWN[term])
        if set(term.variables) & set(self._model.formulas.random):
            return self._words("parameter_name.sd", term=title(term, self._analysis))
        return title(term, self._analysis)


def _of_fit(make: Callable[[Fit], Estimated | None], model: ModelComparison, row: int) -> Estimated | None:
    return make(model.fit(row))
