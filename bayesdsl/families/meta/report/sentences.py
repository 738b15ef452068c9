"""What a meta-analysis adds to the paragraph of any test of one parameter."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from bayesdsl.families.meta.model import MetaAnalysis
from bayesdsl.families.parameter.report import estimation
from bayesdsl.report import estimates, evidence, tables
from bayesdsl.report.document import Text, joined
from bayesdsl.report.sections import monitoring
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.records import Estimate

Result: TypeAlias = Comparison[MetaAnalysis]


def models(analysis: Result, words: Words) -> Text:
    """The sentences that name the models which were averaged over."""
    keys = [f"models.{analysis.model.settings.effects}", "models.bias", "models.moderators"]
    return joined(words.fitting(key, **analysis.facts) for key in keys)


def method(analysis: Result, words: Words) -> Text:
    settings = analysis.model.settings
    used = {
        "estimates" if settings.adjusted else analysis.model.studies(0).form: True,
        "fisher": settings.parameter in ("rho", "z"),
        "bias": settings.side,
        "moderators": settings.moderators,
    }
    return joined(words(f"likelihood.{key}", sd=settings.moderator_sd) for key in used if used[key])


def findings(analysis: Result, words: Words) -> Iterator[Text]:
    model = analysis.model
    yield monitoring.sentence(analysis, words)
    yield estimation.sentence(analysis, words, model.settings.adjusted)
    if model.settings.parameter == "logor" and (found := estimation.estimates(analysis)):
        ratio = Estimate(*np.exp(np.minimum(found, 700)))
        yield words("finding.odds_ratio", **estimates.written(ratio, words, ratios=True)[0])
    if model.settings.side:
        observed = float(tables.described(analysis)["estimate"][0])
        yield words("finding.unadjusted", observed=observed, **estimation.named(analysis, words))
    for name, log_bf in model.inclusion.items():
        yield _verdict(words(f"feature.{name}"), log_bf[0], analysis, words)
    for name, log_bf in model.moderation.items():
        yield _verdict(words("feature.moderator", name=name), log_bf[0], analysis, words)
    if spread := model.spread(np.zeros(1, np.intp)):
        key = "finding.spread_left" if model.settings.moderators else "finding.spread"
        (tau,) = estimates.intervals(spread.tau, words)
        yield words(key, tau=tau, **estimates.written(spread.prediction, words)[0])
    if refits := model.without_each:
        factor, sign = evidence.directed(analysis, 1, 0)
        logs = sign * (refits.evidence.log_marginal[:, 1] - refits.evidence.log_marginal[:, 0])
        first, last = refits.study[[logs.argmin(), logs.argmax()]]
        yield words(
            "finding.without_each", name=factor, low=logs.min(), high=logs.max(), first=first, last=last
        )


def _verdict(feature: Text, log_bf: float, analysis: Result, words: Words) -> Text:
    if np.isnan(log_bf):  # the table shows it as missing
        return ""
    settled = evidence.conclusive(np.array([log_bf]), analysis.scale)[0]
    key = ("" if settled else "leaning_") + ("for" if log_bf > 0 else "against")
    grade = evidence.grade(abs(log_bf), analysis.scale, words)
    return words(f"finding.{key}", feature=feature, grade=grade, log_bf=abs(log_bf))
