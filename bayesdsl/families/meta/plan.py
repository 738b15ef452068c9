"""A checked meta-analysis."""

from dataclasses import dataclass

import numpy as np

from bayesdsl import limits
from bayesdsl.data.columns import Factor
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS, LINKS
from bayesdsl.families.meta.model import MetaAnalysis
from bayesdsl.families.meta.scales import TAU_SCALE
from bayesdsl.families.meta.settings import Settings
from bayesdsl.families.meta.studies import Source, Studies, StudySets
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.framing import frame
from bayesdsl.interpreter.family import Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows

MOST_LEVELS = 50  # of a moderator


@dataclass(frozen=True)
class MetaPlan(Plan[StudySets]):
    claims: tuple[Claim, ...]
    source: Source
    settings: Settings
    level: float

    def observe(self, data: Dataset) -> StudySets:
        return self.source.collect(data)

    def model(self, groups: StudySets, rows: Rows) -> MetaAnalysis:
        causes = {group: self._obstacle(groups.each[group]) for group in rows.groups}
        if failing := [row for row, group in enumerate(rows.group) if causes[group]]:
            raise RowsError(failing, lambda row: SpecError(str(causes[rows.group[row]]), self.source.span))
        model = MetaAnalysis(
            claims=self.claims,
            framing=frame(self.settings.scale.procedure, self.claims, rows, {}),
            rows=rows,
            level=self.level,
            settings=self.settings,
            collections=groups,
            tau=self._tau(rows),
        )
        per_study = self.settings.leave_one_out + self.settings.sequential
        refits = per_study * int(groups.summaries["studies"][rows.group].sum())
        if (fits := len(model.fits[0]) + refits) > limits.WHOLE_SAMPLES:
            raise SpecError(f"this asks for {fits:,} meta-analyses; the limit is {limits.WHOLE_SAMPLES:,}")
        return model

    def _obstacle(self, studies: Studies) -> str | None:
        if not len(studies):
            return (
                "in every study either no one or everyone succeeded, which says nothing about an odds ratio"
            )
        for name, moderator in zip(self.settings.moderators, studies.moderators, strict=True):
            if isinstance(moderator, Factor) and len(moderator.levels) > MOST_LEVELS:
                return (
                    f"the moderator `{name}` has {len(moderator.levels):,} levels; the limit is {MOST_LEVELS}"
                )
            if not self.settings.coding(moderator).columns.any():
                return f"the moderator `{name}` is the same in every study"
        return None

    def _tau(self, rows: Rows) -> Prior | None:
        if self.settings.effects == "common":
            return None
        if (tau := self.settings.tau) is None:
            return Prior(
                "inverse_gamma", (np.ones(1), np.full(1, TAU_SCALE * (self.settings.scale.unit or 1)))
            )
        arguments = tuple(rows.compact(slot.label) for slot in tau.arguments)
        low, high = map(LINKS[tau.link].value, DISTRIBUTIONS[tau.name].support(arguments))
        if (empty := np.maximum(low, 0) >= high).any():
            raise SpecError(
                "this prior gives no weight to any `tau` above 0", tau.span, row=int(empty.argmax())
            )
        return Prior(tau.name, arguments, tau.link)
