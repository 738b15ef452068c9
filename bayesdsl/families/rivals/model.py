"""Rival distributions, each fitted to every sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.families.rivals.evaluators import comparison as rivals
from bayesdsl.families.rivals.evaluators.goodness import Histogram, goodness_of_fit, histogram
from bayesdsl.families.rivals.evaluators.rival import Rival
from bayesdsl.families.rivals.evaluators.sample import Samples
from bayesdsl.interpreter.domains import COUNT, NON_NEGATIVE, POSITIVE, REAL, Domain
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model
from bayesdsl.results.notation import Verbatim
from bayesdsl.results.records import Estimate, Note, quantile_levels
from bayesdsl.results.robustness import PriorWidth
from bayesdsl.syntax import tree

PAPERS_PAIR = ("poisson", "geometric")
LARGER_TRAINING = np.array([1, 1.25, 2, 4])  # times the training fraction, which is already the least
MISFIT = 0.01  # the p value below which a distribution is said to fit badly
MOST_CHECKED = 60  # groups, as many as a report shows
_SUPPORT: Mapping[str, Domain] = {
    **dict.fromkeys(rivals.COUNTS, COUNT),
    **dict.fromkeys(rivals.MEASUREMENTS, POSITIVE),
    "normal": REAL,
    "exponential": NON_NEGATIVE,
}


def supports(families: Sequence[str]) -> list[tuple[Domain, str]]:
    """The values that each distribution allows, and what to call one in a message."""
    return [(_SUPPORT[family], f"a value from the `{family}` distribution") for family in families]


@dataclass(frozen=True, kw_only=True)
class Values(Groups):
    x: Floats
    group: Ints
    weights: Floats | None = None


@dataclass(frozen=True)
class RivalsPlan(Plan[Values]):
    subject: tree.Node
    name: str  # of that variable
    families: tuple[str, ...]
    published: bool
    typed: Floats | None  # the sample, if it is not in the data
    level: float

    def observe(self, data: Dataset) -> Values:
        if (x := self.typed) is not None:
            return Values(summaries={"n": np.array([len(x)])}, x=x, group=np.zeros(len(x), np.intp))
        seen = data.observe([(self.subject, "numeric")])
        for domain, what in supports(self.families):
            x = data.within(seen, 0, domain, what, self.subject.span)
        return Values(
            labels=seen.labels,
            summaries={"n": np.bincount(seen.group, seen.weights).astype(np.int64)},
            x=seen.numbers(0),
            group=seen.group,
            weights=seen.weights,
        )

    def model(self, groups: Values, rows: Rows) -> "Rivals":
        n, x, group, weights = rows["n"], groups.x, groups.group, groups.weights
        if not self.published and (few := np.flatnonzero(n <= rivals.TRAINING_SIZE)).size:
            cause = "comparing these distributions needs at least 3 observations"
            hint = "two observations' worth sets the priors"
            raise RowsError(few.tolist(), lambda row: SpecError(f"{cause}, not {n[row]:.0f}", hint=hint))
        if len(rows.groups) < len(groups.summaries["n"]):
            kept = np.isin(group, rows.groups)
            x, group = x[kept], np.searchsorted(rows.groups, group[kept])
            weights = None if weights is None else weights[kept]
        labels = {name: values[rows.groups] for name, values in groups.labels.items()}
        return Rivals(self, rows, Samples(x, group, len(rows.groups), weights), labels)


class Fits(NamedTuple):
    """The parameter estimates, with a line for each hypothesis and parameter."""

    hypothesis: Array
    parameter: Array
    fitted: Floats  # by maximum likelihood, shaped (samples, lines)
    posterior: Estimate | None  # of a single sample


@dataclass(frozen=True)
class Rivals(Model):
    plan: RivalsPlan
    rows: Rows
    samples: Samples
    labels: Columns  # of the samples

    @cached_property
    def fitted(self) -> dict[str, Rival]:
        return {family: rivals.RIVALS[family](self.samples) for family in self.plan.families}

    def description(self) -> Description:
        plan = self.plan
        variable = "x" if plan.typed is not None else Verbatim(plan.name)
        claims = zip(self.rows.hypotheses, plan.families, strict=True)
        return Description(
            "rivals",
            statements={name: (variable, "~", family) for name, family in claims},
            facts={"variable": plan.name, "method": self.evidence.method},
            notes=(*self._misfit(), *((Note("reference"),) if plan.published else self._about_the_pair())),
        )

    def evaluate(self) -> Evidence:
        try:
            found = (rivals.reference if self.plan.published else rivals.fractional)([*self.fitted.values()])
        except SpecError as fault:
            fault.row = int((self._sample == fault.row).argmax())
            raise
        return Evidence(found.log_marginal[self._sample], found.error[self._sample], found.method)

    def prior_width(self) -> PriorWidth | None:
        factors = LARGER_TRAINING[self.samples.n > rivals.TRAINING_SIZE * LARGER_TRAINING]
        # The paper's Bayes factor is not among these, so no table or figure may mark one as that used.
        width = PriorWidth("training", rivals.TRAINING_SIZE, factors, factors, in_use=not self.plan.published)
        return width if len(factors) else None

    def rescaled(self, factors: Floats) -> Evidence:
        return rivals.retrained([*self.fitted.values()], rivals.TRAINING_SIZE * factors)

    def statistics(self, rows: Ints) -> Columns:
        samples, chosen = self.samples, self._sample[rows]
        sd = samples.spread * np.sqrt(samples.n / np.where(samples.n > 1, samples.n - 1, np.nan))
        return {"mean": samples.mean[chosen], "sd": (sd * samples.unit)[chosen]}

    @cached_property
    def fits(self) -> Fits:
        named = zip(self.rows.hypotheses, self.fitted.values(), strict=True)
        with np.errstate(over="ignore"):  # the rate of values near the smallest float
            lines = [(name, *estimate) for name, rival in named for estimate in rival.fit().items()]
        names, parameters, estimates = zip(*lines, strict=True)
        posterior, p = None, np.array(quantile_levels(self.plan.level))
        if len(self.samples.n) == 1:
            with np.errstate(all="ignore"):  # a few observations can leave an interval without an end
                quantiles = [each for rival in self.fitted.values() for each in rival.quantiles(p).values()]
            posterior = Estimate(*np.column_stack(quantiles))
        return Fits(words(names), words(parameters), np.column_stack(estimates), posterior)

    def histogram(self) -> Histogram:
        return histogram(self.samples, self.fitted, whole=self.plan.families[0] in rivals.COUNTS)

    def tables(self) -> Exports:
        return {"fits": self._fits_table}

    @cached_property
    def _sample(self) -> Ints:
        """The index of the sample behind each row of the result."""
        return np.searchsorted(self.rows.groups, self.rows.group)

    def _fits_table(self) -> Columns:
        samples, lines = self.fits.fitted.shape
        return {
            **{f"by:{header}": np.repeat(label, lines) for header, label in self.labels.items()},
            "hypothesis": np.tile(self.fits.hypothesis, samples),
            "parameter": np.tile(self.fits.parameter, samples),
            "fitted": self.fits.fitted.ravel(),
            **(self.fits.posterior._asdict() if self.fits.posterior else {}),
        }

    def _misfit(self) -> tuple[Note, ...]:
        """A Bayes factor only ranks the rivals, so say where even the best of them fits badly."""
        samples, misfits = self.samples, []
        for sample, row in enumerate(np.unique(self._sample, return_index=True)[1][:MOST_CHECKED].tolist()):
            best = self.plan.families[self.evidence.log_marginal[row].argmax()]
            rival = self.fitted[best]
            if len(samples.n) > 1:
                own = samples.group == sample
                x = samples.values[own].repeat(samples.times[own].astype(np.intp))
                rival = rivals.RIVALS[best](Samples(x, np.zeros(len(x), np.intp), 1))
            if (p := goodness_of_fit(rival, best in rivals.COUNTS)) < MISFIT:
                misfits.append((", ".join(str(labels[sample]) for labels in self.labels.values()), p))
        if not misfits:
            return ()
        if not self.labels:
            return (Note("misfit", {"bound": MISFIT, "p_value": misfits[0][1]}, warning=True),)
        groups = tuple(name for name, _ in misfits)
        return (Note("misfit_by_group", {"groups": groups, "bound": MISFIT}, warning=True),)

    def _about_the_pair(self) -> tuple[Note, ...]:
        """A note of the paper's own Bayes factor for Poisson against geometric, if both are rivals."""
        if not self.fitted.keys() >= set(PAPERS_PAIR):
            return ()
        marginal = rivals.reference([self.fitted[family] for family in PAPERS_PAIR]).log_marginal
        if len(marginal) > 1:
            return (Note("pair_by_group"),)
        return (Note("pair", {"log_bf": float(marginal[0, 0] - marginal[0, 1])}),)
