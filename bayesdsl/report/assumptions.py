"""The sentences on a model's assumptions, the same for every family."""

import numpy as np

from bayesdsl.report import tables
from bayesdsl.report.document import Text, joined
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.assumptions import Assumption

NAMED = 3  # rows that a sentence names


def dropped(analysis: Analysis, words: Words) -> list[Text]:
    """A sentence for each assumption that the data rejected, and that the result therefore does without."""
    checks = [note for note in analysis.notes if isinstance(note, Assumption)]
    return [sentence(check, analysis, words) for check in checks if check.rejected and not check.stated]


def sentence(check: Assumption, analysis: Analysis, words: Words) -> Text:
    """The sentence on a checked assumption, from the family's entries `assumption.<key>.*`."""
    values = {**analysis.facts, **check.values}
    parts = {
        part: words(f"assumption.{check.key}.{part}", **values)
        for part in ("name", "evidence", "instead", "setting")
    }
    if not check.rejected:
        return words("assumption.held", **parts)
    if len(analysis) > 1 and analysis.varying and not check.shared:
        names = tables.row_names(analysis, np.array(check.rejected[:NAMED]), words)
        more = len(check.rejected) - len(names)
        parts["evidence"] = words(
            "assumption.rows",
            count=len(check.rejected),
            total=len(analysis),
            rows=words.listing([*names, words("list.more", count=more)] if more else names),
            evidence=parts["evidence"],
        )
        if not check.stated and len(check.rejected) < len(analysis):
            return words("assumption.dropped_in_rows", **parts)
    if check.stated:
        return joined([words("assumption.stated", **parts), words.get(f"assumption.{check.key}.advice")])
    return words("assumption.dropped", **parts)
