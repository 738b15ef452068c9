"""The sample behind a result, as a paper states it."""

from bayesdsl.report.document import Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def dropped(analysis: Analysis) -> int:
    """The rows of `data` that were left out for missing values."""
    return sum(read.dropped for read in analysis.data if read.role == "data")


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
    count = dropped(analysis)
    return words("sample.incomplete" if count else "sample.whole", held=held, count=count) if held else ""
