"""The estimates and classical statistics of a test of one parameter, as they are shown."""

import numpy as np

from bayesdsl.arrays import Columns
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_POSTERIOR = ("median", "lower", "upper")


def named(analysis: Analysis, words: Words) -> dict[str, Text]:
    """The parameter as a symbol and in words. A difference or a ratio is spelled as its prior spells it."""
    token = str(analysis.facts["parameter"])
    subjects = (prior.notation[: prior.notation.index("~")] for prior in analysis.priors)
    spellings = [
        subject[at - 1 : at + 2]
        for subject in subjects
        for at, word in enumerate(subject)
        if word in ("-", "/")
    ]
    return {
        "symbol": words.notation(spellings[0] if spellings else (token,)),
        "parameter": words.get(f"parameters.{token}") or words("parameter"),
    }


def restricted(analysis: Analysis) -> bool:
    """Whether the test cuts a prior that the estimates use whole."""
    return any(evidence.restricted(analysis, prior.hypothesis) for prior in analysis.priors)


def estimates(analysis: Analysis) -> Columns:
    """The posterior medians and intervals of the rows shown; empty if no hypothesis has a prior."""
    statistics = tables.described(analysis)
    known = analysis.priors and "median" in statistics and np.isfinite(statistics["median"]).any()
    return {name: statistics[name] for name in _POSTERIOR if known}


def written_estimates(analysis: Analysis, words: Words) -> dict[str, list[str]]:
    """To the decimals that give an interval's width two or three digits."""
    if not (found := estimates(analysis)):
        return {}
    with np.errstate(all="ignore"):  # an interval past the floats has no width, and sorts last
        widths = np.sort(found["upper"] - found["lower"])
    unit = 3 * widths[np.isfinite(widths).sum() // 4]
    return {name: tables.aligned(values, words, unit) for name, values in found.items()}


def classical(analysis: Analysis) -> Columns:
    statistics = {
        name: values for name, values in tables.described(analysis).items() if name not in _POSTERIOR
    }
    if "=" not in analysis.statements[analysis.hypotheses[0]] and not analysis.facts.get("one_sided"):
        # A classical test of one value says nothing about an interval.
        statistics = {name: values for name, values in statistics.items() if name == "estimate"}
    if analysis.facts.get("one_sided") and "p_value" in statistics:
        statistics["one_sided"] = statistics.pop("p_value")
    if (estimate := statistics.pop("estimate", None)) is None:
        return statistics
    if any(np.array_equal(estimate, values[: len(estimate)]) for values in analysis.inputs.values()):
        return statistics
    return {"d" if analysis.facts["parameter"] == "delta" else "estimate": estimate, **statistics}
