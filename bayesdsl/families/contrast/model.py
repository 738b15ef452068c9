"""Contrasts as a test of one parameter, whose likelihood comes from the formula's full model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.engine import Combinations
from bayesdsl.evaluators.generalised.posterior import GeneralisedPosterior
from bayesdsl.evaluators.linear.posterior import Posterior
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.stacked import Stacked
from bayesdsl.families.contrast.weights import Contrast, Function
from bayesdsl.families.formula import notes
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.fit import Fit, reliable
from bayesdsl.families.formula.tables import exported
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.framing import Framing, frame
from bayesdsl.families.parameter.model import OneParameter, Samples
from bayesdsl.families.parameter.notation import notation
from bayesdsl.families.parameter.procedure import Numbers, Parameter, Procedure, Units
from bayesdsl.families.parameter.procedures import CAUCHY_SCALE
from bayesdsl.interpreter.progress import tracked
from bayesdsl.results.columns import joined, stacked, words
from bayesdsl.results.evidence import LARGEST, Evidence
from bayesdsl.results.model import Description, Exports
from bayesdsl.results.records import Estimate, Fact
from bayesdsl.results.robustness import PriorWidth


def _from_the_model(given: Numbers) -> NoReturn:
    raise NotImplementedError("the likelihood of a contrast comes from its model, not from summaries")


def _default_prior(given: Numbers, null: Floats) -> Prior:
    return Prior("cauchy", (np.broadcast_to(0.0, null.shape), given["scale"]))


def _spread(given: Numbers) -> Floats:
    return given["spread"] * given["scale"] / CAUCHY_SCALE


_IN_UNITS = Units(Parameter("contrast"), (), _from_the_model, _spread)
PROCEDURE = Procedure("contrast", Parameter("delta"), (), _from_the_model, _default_prior, units=_IN_UNITS)


class Contrasts:
    """The contrast of each row of the result, and the fit that it is one of."""

    def __init__(self, batches: Batches, each: Sequence[Contrast]) -> None:
        self.batches, self.each = batches, each
        self.functions, faults = list[Function](), dict[int, SpecError]()
        fits: dict[tuple[object, ...], tuple[Fit, list[int]]] = {}
        for row, contrast in enumerate(each):
            batch, scales = batches.of_row(row)
            fit = Fit(batch, np.ones(len(batch.coded.terms), bool), scales, batches.level)
            fits.setdefault((batch.samples[0], *(scale[0] for scale in scales)), (fit, []))[1].append(row)
            try:
                again = row % len(batches.scales.fixed) and not faults
                self.functions.append(self.functions[-1] if again else _estimable(contrast, fit))
            except SpecError as fault:
                faults[row] = fault
        if faults:
            raise RowsError(list(faults), faults.__getitem__)
        self.fits = [(fit, np.array(rows)) for fit, rows in fits.values()]
        self.scale = np.array([function.scale for function in self.functions])

    def typed(self, rows: Ints) -> Combinations:
        return marginal.stacked([self.functions[row].typed for row in rows])

    def is_one_comparison(self, row: int) -> bool:
        """Whether it is one mean minus another, or one slope, so that its antilog is a plain ratio."""
        contrast, whole = self.each[row], bool(np.isclose(self.functions[row].size, 1))
        if contrast.slope_of:
            return len(contrast.parts) == 1 or (whole and all(part.weight > 0 for part in contrast.parts))
        return whole

    def likelihood(self, fit: Fit, rows: Ints, framing: Framing, rough: bool = False) -> Likelihood:
        """The likelihood of delta in these rows, or of the raw contrast for hypotheses in its units."""
        functions, origin, scale = self.typed(rows), np.zeros(len(rows)), self.scale[rows]
        if not framing.in_units:
            functions, origin = marginal.scaled(scale, functions), scale * framing.origin[rows]
        elif isinstance(fit.posterior, Posterior):
            null = np.nan_to_num(framing.null[rows], posinf=0, neginf=0)
            return fit.posterior.contrasts(functions, null, standardised=False)
        if isinstance(fit.posterior, GeneralisedPosterior):
            return fit.posterior.contrasts(functions, origin, rough)
        return fit.posterior.contrasts(functions, origin)

    def spreads(self) -> Floats:
        """The size of each contrast when its delta is 1."""
        sd = np.ones(len(self.each))
        for fit, rows in self.fits:
            if isinstance(fit.posterior, Posterior):
                sd[rows] = fit.posterior.residual_sd(fit.level).mean
        sd /= self.scale
        return sd


@dataclass(frozen=True, kw_only=True)
class ContrastTest(OneParameter):
    contrasts: Contrasts

    tolerance = LARGEST  # `reliable` decides instead

    @property
    def procedure(self) -> Procedure:
        return PROCEDURE

    @property
    def wording(self) -> tuple[str, ...]:
        return self.contrasts.batches.formulas.response.wording("contrast")

    @cached_property
    def likelihood(self) -> Likelihood:
        parts = []
        for fit, rows in tracked(self.contrasts.fits):
            try:
                parts.append(self.contrasts.likelihood(fit, rows, self.framing))
            except SpecError as fault:
                fault.row = int(rows[0])
                raise
        return Stacked.of(parts, [rows for _, rows in self.contrasts.fits])

    def description(self) -> Description:
        framing, batches = self.framing, self.contrasts.batches
        statements, priors, inputs = self.stated
        labels = {contrast.label for contrast in self.contrasts.each}
        facts: dict[str, Fact] = {
            "parameter": framing.parameter.name,
            "one_sided": bool(framing.side),
            "null": framing.common_null,
            "contrast": labels.pop() if len(labels) == 1 else None,
            "formula": batches.formulas.written,
        }
        return Description(
            "contrast",
            "parameter",
            statements,
            (*priors, *(batches.priors() if self._has_other_effects else ())),
            notes.facts(batches) | facts,
            tuple(notes.notes(batches)),
            inputs,
        )

    def evaluate(self) -> Evidence:
        evidence, tolerance = super().evaluate(), self.contrasts.batches.formulas.response.contrast_tolerance
        return replace(evidence, error=np.where(reliable(evidence, tolerance), evidence.error, np.inf))

    def prior_width(self) -> PriorWidth | None:
        width = self.framing.prior_width()
        return width._replace(drawn=None) if width and self._has_other_effects else width

    def rescaled(self, factors: Floats) -> Evidence:
        """The priors of the other effects are widened with that of the contrast."""
        if not self._has_other_effects:
            return super().rescaled(factors)
        ((fit, rows),), scales = self.contrasts.fits, self.contrasts.batches.rescaled(factors)
        parts = [
            self.likelihood
            if factor == 1
            else self.contrasts.likelihood(
                replace(fit, scales=scales[at : at + 1]), rows, self.framing, rough=True
            )
            for at, factor in enumerate(tracked(factors.tolist()))
        ]
        return self.framing.widened(factors).evaluate(Stacked.of(parts, list(np.arange(len(parts))[:, None])))

    def raw_estimate(self, rows: Ints) -> Estimate | None:
        """The contrast as it was typed: its posterior mean under the full model's own priors."""
        found = np.full((3, len(self.rows)), np.nan)
        for fit, own in self.contrasts.fits:
            if (own := np.intersect1d(own, rows)).size:
                found[:, own] = fit.estimates(self.contrasts.typed(own))
        return Estimate(*found[:, rows])

    def ratios(self, rows: Ints) -> Estimate | None:
        """The same as a ratio, if differences are logs of ratios."""
        base, raw = self.contrasts.batches.formulas.response.ratio_base, self.raw_estimate(rows)
        with np.errstate(over="ignore"):
            return Estimate(*base ** np.array(raw)) if base else None

    def statistics(self, rows: Ints) -> Columns:
        ratios = zip(("ratio", "ratio_lower", "ratio_upper"), self.ratios(rows) or (), strict=False)
        return {**super().statistics(rows), **dict(ratios)}

    def tables(self) -> Exports:
        return {"weights": self._weights, "means": self._means}

    def _weights(self) -> Columns:
        def lines(contrast: Contrast) -> Columns:
            places = [
                [*levels.values(), *(f"{name} = {value:g}" for name, value in numbers.items())]
                for _, (levels, numbers), _ in contrast.parts
            ]
            return {
                "contrast": words([contrast.label] * len(places)),
                "level": words([":".join(place) or None for place in places]),
                "weight": np.array([part.weight for part in contrast.parts]),
            }

        return joined([lines(each) for each in {each.label: each for each in self.contrasts.each}.values()])

    def _means(self) -> Columns:
        """Once for each fit."""
        names = {name: column for name, column in self.rows.names.items() if name != "contrast"}
        title = self.contrasts.batches.formulas.title
        parts = {int(rows[0]): exported(fit.means, title) for fit, rows in self.contrasts.fits}
        return stacked(parts, names) if any(parts.values()) else {}

    @property
    def _has_other_effects(self) -> bool:
        """With two groups or one slope, and nothing else, the contrast's own prior is the only one."""
        design = self.contrasts.fits[0][0].design
        return len(design.terms) > 1 or len(marginal.cell_levels(design, design.terms[0].variables)) > 2


def contrast_test(contrasts: Contrasts, claims: tuple[Claim, ...]) -> ContrastTest:
    batches, rows = contrasts.batches, contrasts.batches.rows
    numeric = np.tile(batches.scales.numeric, len(rows.groups))
    scale = np.where([each.slope_of is None for each in contrasts.each], CAUCHY_SCALE, numeric)
    framing = frame(PROCEDURE, claims, rows, {"scale": scale, "spread": np.ones(len(rows))})
    if framing.in_units and not all(claim.point or claim.prior for claim in claims):
        framing = frame(PROCEDURE, claims, rows, {"scale": scale, "spread": contrasts.spreads()})
    return ContrastTest(
        name=PROCEDURE.name,
        claims=claims,
        framing=framing,
        stated=notation(claims, framing, rows),
        samples=Samples(),
        rows=rows,
        given={},
        assumption=None,
        stance="unstated",
        controls=(),
        every=None,
        level=batches.level,
        contrasts=contrasts,
    )


def _estimable(contrast: Contrast, fit: Fit) -> Function:
    if fit.batch.formulas.response.has_residual and fit.batch.samples[0].size < 3:
        raise SpecError("a contrast needs at least 3 observations, or nothing is left to tell their spread")
    function = contrast.function(fit.design)
    fit.batch.require_estimable(
        {name for part in contrast.parts for name in part.place.levels}, contrast.span
    )
    return function
