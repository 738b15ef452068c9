"""`method = published` for a normal mean: the Bayes-factor paper's own numbers."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Columns, Ints
from bayesdsl.errors import Span, SpecError
from bayesdsl.evaluators.parameter.hypotheses import Point, Region
from bayesdsl.evaluators.published_mean import published_evidence
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.families.parameter.model import OneParameter
from bayesdsl.families.parameter.procedure import Numbers, Procedure
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description


class PublishedMean(OneParameter):
    """The paper's own formula has no prior, so there is nothing to estimate with and no width to vary."""

    described = False
    drawn = None

    def description(self) -> Description:
        usual = super().description()
        return Description("normal_mean_published", "parameter", usual.statements, facts=usual.facts)

    def evaluate(self) -> Evidence:
        return published_evidence(self.given["xbar"], self.given["n"])

    def prior_width(self) -> None:
        return None

    def statistics(self, rows: Ints) -> Columns:
        return {}

    def classical(self, rows: Ints) -> Columns:
        return {}


def has_own_formula(
    place: Span, procedure: Procedure, claims: Sequence[Claim], framing: Framing, given: Numbers, rows: Rows
) -> bool:
    """Whether the paper has a formula of its own, as for a point against the rest, or uses the default."""
    hint = "remove `method = published` to get the right answer"
    if procedure.name != "normal_mean":
        raise SpecError("the papers have no method for this test", place, hint)
    regions = [one for one in framing.hypotheses if isinstance(one, Region)]
    if len(claims) == 2 and (not regions or all(region.prior.name == "flat" for region in regions)):
        return False
    null = framing.hypotheses[0]
    whole = len(regions) == 1 and np.isinf(regions[0].intervals[0]).all()
    if len(claims) != 2 or not isinstance(null, Point) or not whole or claims[1].prior:
        raise SpecError(
            "the paper tests two points, two half-lines, or `mu = 0` against `mu != 0` with no prior",
            place,
            hint,
        )
    conditions = {
        "the null value is 0": null.value == 0,
        "the variance is 1": given["sigma2" if "sigma2" in given else "sigma"] == 1,
        "xbar is 0 or more": given["xbar"] >= 0,
        "the prior odds are even": np.isclose(rows.log_prior[:, 0], rows.log_prior[:, 1], rtol=0, atol=1e-12),
    }
    for condition, holds in conditions.items():
        if not holds.all():
            cause = f"the paper's formula for this test is known only where {condition}"
            raise SpecError(cause, place, hint, row=int(holds.argmin()))
    return True
