"""The sample-size paragraph of a preregistration."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.families.design.findings import PREFIXES, QUANTILES, SCENARIOS, STATED
from bayesdsl.families.design.report.naming import (
    Planned,
    size_in_words,
    sizes_found,
    supposed,
)
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Strong, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words


def plan(analysis: Planned, words: Words) -> Text:
    baseline, *others = evidence.introduced(analysis, words)
    test = words(f"test.{analysis.model.plan.study.test}", **_given(analysis))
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


def _given(analysis: Planned) -> dict[str, object]:
    """The inputs that all rows share."""
    return {name: column[0] for name, column in analysis.inputs.items() if (column == column[0]).all()}


def _threshold(analysis: Planned, words: Words) -> Text:
    rival = "two" if len(analysis.hypotheses) == 2 else "more"
    return words.fitting(f"threshold.{rival}", "threshold.swept", **_given(analysis))


def _one(analysis: Planned, words: Words) -> Iterator[Text]:
    answer, n = analysis.model.answer, analysis.model.answer.design.plan.experiment.n
    values = {
        **analysis.facts,
        **_given(analysis),
        **_misleading(analysis),
        "scenario": supposed(analysis, STATED, words),
        "true": hypothesis(analysis.hypotheses[answer.outlooks[STATED].true[0]]),
    }
    sample = _sample(analysis, n, words)
    if answer.runs:
        every = words("plan.every", count=analysis.inputs["step"][0], name=size_in_words(analysis, words))
        first = _sample(analysis, analysis.model.schedules[0][:1], words)
        yield words("plan.sequential", first=first, sample=Strong(sample), every=every, **values)
    elif answer.search and not answer.search.reached[0]:
        yield Strong(words("unreached.sentence", **values))
        yield words(f"unreached.{answer.search.obstacle[0]}", **values)
        yield words("unreached.best", sample=sample)
    else:
        yield words(f"plan.{analysis.model.plan.study.mode}", sample=Strong(sample), **values)
        if answer.search and answer.design.plan.experiment.discrete and answer.search.steady[0] > n[0]:
            yield words("plan.sawtooth", sample=_sample(analysis, answer.search.steady, words), **values)
    for scenario in SCENARIOS:
        yield from _outcomes(analysis, scenario, words)
    yield words("outcome.misleading", **values)
    if answer.has_critical_values:
        possible = answer.critical.hypothesis.tolist()
        if never := [hypothesis(name) for name in analysis.hypotheses if name not in possible]:
            yield words("outcome.impossible", hypotheses=words.listing(never, "or"))


def _outcomes(analysis: Planned, scenario: int, words: Words) -> Iterator[Text]:
    answer = analysis.model.answer
    *compelling, undecided = answer.outlooks[scenario].probability[0].tolist()
    parts = [
        words("outcome.for", probability=chance, hypothesis=hypothesis(name))
        for chance, name in sorted(zip(compelling, analysis.hypotheses, strict=True), reverse=True)
    ]
    case = supposed(analysis, scenario, words)
    yield words("outcome.sentence", scenario=case, parts=words.listing(parts), undecided=undecided)
    if answer.runs:
        final = answer.final_sizes[scenario]
        mean, se = (words.numbers.fixed(value, 1) for value in final.mean[:, 0])
        quantiles = dict(zip(QUANTILES, final.quantiles[:, 0, 0], strict=True))
        name = size_in_words(analysis, words)
        yield words("outcome.size", name=name, expected_n=mean, expected_n_se=se, **quantiles)


def _misleading(analysis: Planned) -> dict[str, object]:
    """The highest rate of misleading evidence in any row, under the effect and under the null."""
    outlooks = zip(PREFIXES, analysis.model.answer.outlooks, strict=True)
    return {f"{prefix}misleading": outlook.misleading.max() for prefix, outlook in outlooks}


def _sample(analysis: Planned, first: Floats, words: Words) -> Text:
    """A sample in words, from the size of its first group."""
    test = analysis.model.plan.study.test
    n, *others = (int(size[0]) for size in analysis.model.group_sizes(first))
    if not others:
        return words(f"sample.{test if test in ('paired', 'correlation') else 'one'}", count=n)
    return words(f"sample.{'equal' if [n] == others else 'unequal'}", n1=n, n2=others[0], total=n + others[0])


def _many(analysis: Planned, words: Words) -> Iterator[Text]:
    answer, mode = analysis.model.answer, analysis.model.plan.study.mode
    yield words(f"range.intro.{mode}", count=len(analysis), scenario=supposed(analysis, STATED, words))
    ranges = {"power": answer.outlooks[STATED].power}
    if answer.search:
        ranges = {"size": sizes_found(analysis)} if answer.search.reached.any() else {}
    elif answer.runs:
        ranges["expected"] = answer.final_sizes[STATED].mean[0]
    for key, values in ranges.items():
        rows = np.array([np.nanargmin(values), np.nanargmax(values)])
        (low, high), (first, last) = values[rows].tolist(), tables.row_names(analysis, rows, words)
        name = size_in_words(analysis, words)
        yield words(f"range.{key}", low=low, high=high, first=first, last=last, name=name)
    for obstacle, count in Counter(filter(None, answer.search.obstacle if answer.search else ())).items():
        yield words("unreached.rows", count=count)
        yield words(f"unreached.{obstacle}", **analysis.facts)
    yield words("range.misleading", **_misleading(analysis))
