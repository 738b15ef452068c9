"""The sample behind a result, as a paper states it."""

from bayesdsl.report.document import Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def _dropped(analysis: Analysis) -> tuple[str, int]:
    """The sentence on what missing values left out, and its count: of rows, or of their weights."""
    for read in analysis.data:
        if read.role == "data" and read.weights and read.weights.dropped:
            return "sample.incomplete_weighted", read.weights.dropped
        if read.role == "data" and read.dropped:
            return "sample.incomplete", read.dropped
    return "sample.whole", 0


def sentence(analysis: Analysis, words: Words, /, *fuller: str, **values: object) -> Text:
    """The sentence on the sample, for a single result from raw data; otherwise nothing."""
    alone = len(analysis) == 1 and any(read.role == "data" for read in analysis.data)
    return stated(analysis, words, *fuller, **values) if alone else ""


def stated(analysis: Analysis, words: Words, /, *fuller: str, **values: object) -> Text:
    """The sentence on the first result's sample: the first of the `fuller` entries that fits, or its size."""
    values = {
        **analysis.facts,
        **({"n": int(analysis.inputs["n"][0])} if "n" in analysis.inputs else {}),
        **values,
    }
    held = words.fitting(*fuller, "sample.size", **{"count": values.get("n"), **values})
    key, count = _dropped(analysis)
    return words(key, held=held, count=count) if held else ""
