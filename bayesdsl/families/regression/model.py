"""All the slopes of a regression against none, under the Zellner-Siow prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.zellner_siow import log_g_mixture
from bayesdsl.families.regression import DF1, DF2, PREDICTORS, R2, F, N
from bayesdsl.families.regression.variance_explained import variance_explained
from bayesdsl.families.scales import RSCALE_NUMERIC, scale_prior
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model
from bayesdsl.results.records import Estimate
from bayesdsl.results.robustness import PriorWidth


@dataclass(frozen=True)
class RegressionPlan(Plan[Groups]):
    relations: tuple[str, ...]  # of beta to 0, in each hypothesis
    level: float

    def model(self, groups: Groups, rows: Rows) -> "Regression":
        scale = rows[RSCALE_NUMERIC.name]
        if F.name in rows:
            f, df1, df2 = (rows[setting.name] for setting in (F, DF1, DF2))
            return Regression(
                self, rows, f / (f + df2 / df1), df2 / df1 / (f + df2 / df1), df1 + df2 + 1, df1, scale
            )
        r2, n, predictors = (rows[setting.name] for setting in (R2, N, PREDICTORS))
        if (saturated := n < predictors + 2).any():
            row = int(saturated.argmax())
            cause = (
                f"`n` must be at least `predictors` + 2 = {predictors[row] + 2:.0f}, but it is {n[row]:.0f}"
            )
            raise SpecError(cause, rows.spans[N.name], row=row)
        return Regression(self, rows, r2, 1 - r2, n, predictors, scale)


@dataclass(frozen=True)
class Regression(Model):
    plan: RegressionPlan
    rows: Rows
    r2: Floats
    unexplained: Floats  # 1 - R^2, which keeps its digits when F is huge
    n: Floats
    predictors: Floats
    scale: Floats

    @property
    def alternative(self) -> str:
        """The name of the hypothesis that has slopes."""
        return self.rows.hypotheses[self.plan.relations.index("!=")]

    def description(self) -> Description:
        names, relations = self.rows.hypotheses, self.plan.relations
        return Description(
            "regression",
            statements={
                name: ("beta", relation, 0.0) for name, relation in zip(names, relations, strict=True)
            },
            priors=(scale_prior(self.rows, RSCALE_NUMERIC, self.alternative),),
        )

    def evaluate(self) -> Evidence:
        return self.rescaled(np.ones(1))

    def prior_width(self) -> PriorWidth:
        return PriorWidth(RSCALE_NUMERIC.name, self.scale[0])

    def rescaled(self, factors: Floats) -> Evidence:
        g_scale = self.n * (self.scale * factors) ** 2 / 2
        log_bf, error = log_g_mixture(self.r2, self.unexplained, self.n - 1, self.predictors, g_scale)
        return Evidence(log_bf[:, None] * np.equal(self.plan.relations, "!="), error, "zellner_siow")

    def statistics(self, rows: Ints) -> Columns:
        explained, df1 = self.r2[rows], self.predictors[rows]
        df2 = self.n[rows] - df1 - 1
        f = explained / df1 / (self.unexplained[rows] / df2)
        other = {"R2": explained} if F.name in self.rows else {"F": f, "df1": df1, "df2": df2}
        return {**other, "p_value": special.fdtrc(df1, df2, f)}

    @cached_property
    def explained(self) -> Estimate | None:
        """The posterior of the proportion of variance explained, for a result of one row."""
        if self.r2[0] == 1:  # by rounding
            return None
        return variance_explained(self.r2[0], self.n[0], self.predictors[0], self.scale[0], self.plan.level)

    def tables(self) -> Exports:
        if len(self.rows) > 1:
            return {}
        return {"estimate": lambda: self.explained._asdict() if self.explained else {}}
