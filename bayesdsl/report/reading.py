"""The sentences that say how the data were read."""

from collections.abc import Iterator

from bayesdsl.report import steps
from bayesdsl.report.document import Block, Code, Paragraph, Text, joined
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.records import DataRead, IdentifierRead

LEVELS = 6  # that are named
COUNTED = ("hidden", "skipped", "notes")  # rows of the file that a reader would not expect


def source(read: DataRead, words: Words) -> Text:
    return Code(read.file) if read.file else words("read.frame")


def summary(read: DataRead, words: Words) -> Text:
    """Where the table came from, its length, and whatever was left out."""
    own = words.within("steps") if read.account or read.weights or read.emptied else words
    weights = read.weights
    return joined(
        [
            words(f"read.{read.role}", source=source(read, words), count=read.rows),
            *(words(f"read.{what}", count=read.layout[what]) for what in COUNTED if what in read.layout),
            words.fitting("read.r_frame", frame=read.layout.get("frame")),
            words.fitting("read.sheet", sheet=read.layout.get("sheet")),
            words.fitting("read.encoding", encoding=read.layout.get("assumed encoding")),
            *(steps.sentences(read.account, own) if read.account else ()),
            words("read.partly" if read.partly else "read.dropped", count=read.dropped)
            if read.dropped
            else "",
            own("weightless", count=read.weightless) if read.weightless else "",
            own("spss_weights" if weights.from_file else "weights", name=weights.column, count=weights.total)
            if weights
            else "",
            own("emptied", groups=read.emptied, count=len(read.emptied)) if read.emptied else "",
        ]
    )


def blocks(analysis: Analysis, words: Words) -> Iterator[Block]:
    for read in analysis.data:
        yield from table_blocks(read, words)


def table_blocks(read: DataRead, words: Words) -> Iterator[Block]:
    layout = [
        words.get(
            f"read.layout.{name.replace(' ', '_')}", [name, " ", str(value)], value=_named(value, words)
        )
        for name, value in read.layout.items()
        if name not in ("sheet", "frame", "assumed encoding", *COUNTED)
    ]
    numeric = tuple(column.name for column in read.columns if column.kind == "numeric")
    factors = [
        words(
            "read.factor",
            name=column.name,
            count=len(column.levels),
            levels=words.listing([*map(words.value, column.levels)], most=LEVELS),
        )
        for column in read.columns
        if column.kind == "factor"
    ]
    sentences = [
        summary(read, words),
        words("read.found", layout=words.listing(layout)) if layout else "",
        words("read.numeric", columns=numeric, count=len(numeric)) if numeric else "",
        words("read.factors", columns=words.listing(factors), count=len(factors)) if factors else "",
        *(
            words("read.identifier", name=column.name, count=column.count)
            for column in read.columns
            if isinstance(column, IdentifierRead)
        ),
    ]
    yield Paragraph(joined(sentences), "note")
    if read.account and (table := steps.table(read, read.account, words.within("steps"))):
        yield table


def _named(value: object, words: Words) -> object:
    return words.get(f"read.mark.{value}") or value
