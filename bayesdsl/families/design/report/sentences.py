"""The sample-size paragraph of a preregistration."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.design.report.naming import (
    PREFIXES,
    chances,
    power,
    scenario,
    size_in_words,
    size_name,
)
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Strong, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def plan(analysis: Analysis, words: Words) -> Text:
    baseline, *others = evidence.introduced(analysis, words)
    test = words(f"test.{analysis.facts['test']}", **_given(analysis))
    sentences = [
        words("plan.test", test=test, baseline=baseline, others=words.listing(others)),
        evidence.priors(analysis, words),
        _threshold(analysis, words),
        *(_one(analysis, words) if len(analysis) == 1 else _many(analysis, words)),
        words(
            f"accuracy.{analysis.outcome.method}",
            error=words.numbers.number(analysis.error.max(), 2),
            **analysis.facts,
        ),
    ]
    return joined(sentences)


def _given(analysis: Analysis) -> dict[str, object]:
    """The inputs that all rows share."""
    return {name: column[0] for name, column in analysis.inputs.items() if (column == column[0]).all()}


def _threshold(analysis: Analysis, words: Words) -> Text:
    rival = "two" if len(analysis.hypotheses) == 2 else "more"
    return words.fitting(f"threshold.{rival}", "threshold.swept", **_given(analysis))


def _one(analysis: Analysis, words: Words) -> Iterator[Text]:
    row = {name: column[0] for name, column in {**analysis.inputs, **analysis.statistics}.items()}
    mode = analysis.facts["design"]
    values = {
        **analysis.facts,
        **row,
        "scenario": scenario(analysis, "", words),
        "true": hypothesis(row["true"]),
    }
    if mode == "sequential":
        values["sample"] = Strong(_sample(analysis, "max_n", words))
        values["every"] = words("plan.every", count=row["step"], name=size_in_words(analysis, words))
        yield words("plan.sequential", first=_sample(analysis, "min_n", words), **values)
    elif mode == "search" and not row["reached"]:
        yield Strong(words("unreached.sentence", **values))
        yield words(f"unreached.{row['obstacle']}", **values)
        yield words("unreached.best", sample=_sample(analysis, "best_n", words))
    else:
        yield words(f"plan.{mode}", sample=Strong(_sample(analysis, size_name(analysis), words)), **values)
        if row.get("steady_n", 0) > row[size_name(analysis)]:
            yield words("plan.sawtooth", sample=_sample(analysis, "steady_n", words), **values)
    for prefix in PREFIXES:
        *compelling, undecided = chances(analysis, prefix)[0].tolist()
        parts = [
            words("outcome.for", probability=chance, hypothesis=hypothesis(name))
            for chance, name in sorted(zip(compelling, analysis.hypotheses, strict=True), reverse=True)
        ]
        supposed = scenario(analysis, prefix, words)
        yield words("outcome.sentence", scenario=supposed, parts=words.listing(parts), undecided=undecided)
        if mode == "sequential":
            sizes = {name: row[prefix + name] for name in ("n_median", "n_q95")}
            sizes |= {
                name: words.numbers.fixed(row[prefix + name], 1) for name in ("expected_n", "expected_n_se")
            }
            yield words("outcome.size", name=size_in_words(analysis, words), **sizes)
    yield words("outcome.misleading", **values)
    if "critical" in analysis.tables:
        possible = analysis.tables["critical"]["hypothesis"].tolist()
        if never := [hypothesis(name) for name in analysis.hypotheses if name not in possible]:
            yield words("outcome.impossible", hypotheses=words.listing(never, "or"))


def _sample(analysis: Analysis, name: str, words: Words) -> Text:
    """The sample size in this column, in words. With two groups, the second's is in `<name>2`."""
    test, columns = analysis.facts["test"], {**analysis.inputs, **analysis.statistics}
    n = int(columns[name][0])
    if size_name(analysis) == "n":
        return words(f"sample.{test if test in ('paired', 'correlation') else 'one'}", count=n)
    other = int(columns[f"{name.removesuffix('1')}2"][0])
    return words(f"sample.{'equal' if n == other else 'unequal'}", n1=n, n2=other, total=n + other)


def _many(analysis: Analysis, words: Words) -> Iterator[Text]:
    statistics, mode = analysis.statistics, analysis.facts["design"]
    yield words(f"range.intro.{mode}", count=len(analysis), scenario=scenario(analysis, "", words))
    ranges = {"power": power(analysis, "")}
    if mode == "search":
        ranges = {"size": statistics[size_name(analysis)]} if statistics["reached"].any() else {}
    elif mode == "sequential":
        ranges["expected"] = statistics["expected_n"]
    for key, values in ranges.items():
        rows = np.array([np.nanargmin(values), np.nanargmax(values)])
        (low, high), (first, last) = values[rows].tolist(), tables.row_names(analysis, rows, words)
        name = size_in_words(analysis, words)
        yield words(f"range.{key}", low=low, high=high, first=first, last=last, name=name)
    if mode == "search":
        for obstacle in dict.fromkeys(statistics["obstacle"][~statistics["reached"]].tolist()):
            yield words("unreached.rows", count=int((statistics["obstacle"] == obstacle).sum()))
            yield words(f"unreached.{obstacle}", **analysis.facts)
    yield words(
        "range.misleading", **{f"{p}misleading": statistics[f"{p}misleading"].max() for p in PREFIXES}
    )
