"""The answer for a published regression."""

from bayesdsl.families.regression.model import Regression
from bayesdsl.report import estimates
from bayesdsl.report.document import Text
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison


def _explained(analysis: Comparison[Regression], words: Words) -> Text:
    found = analysis.model.explained
    return estimates.positive(found, analysis.model.alternative, analysis, words) if found else ""


SECTION = hypotheses.standard(_explained)
