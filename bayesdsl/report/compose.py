"""The document for a spec's results: each family's section, inside the parts that all of them share."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Literal, TypeAlias

from bayesdsl.report import assumptions, audit, evidence, reading, references, unanswered
from bayesdsl.report.document import Block, Chapter, Document, Folded, Paragraph, Strong, Table, Text, joined
from bayesdsl.report.review import every_source, model_text, review
from bayesdsl.report.sections import section
from bayesdsl.report.wording import Words, works
from bayesdsl.results.analysis import Analysis, Incomplete, Results
from bayesdsl.results.assumptions import Assumption
from bayesdsl.results.presentation import SourceTables

Depth: TypeAlias = Literal["answers", "tables", "figures"]
"""How much is shown: what suits a terminal, everything but the figures, or everything."""


def compose(results: Results, words: Words, depth: Depth) -> Document:
    chapters, audited, models = [], [], dict[str, Text]()
    for analysis in results.analyses:
        own = own_words(analysis, words)
        title = None if len(results.analyses) == 1 and analysis.title == results.title else analysis.title
        chapters.append(Chapter(title or own("name"), list(_blocks(analysis, own, depth, models))))
        if analysis.audits:
            audited.append((chapters[-1].title, analysis))
    preface: list[Block] = [Paragraph(results.remark)] if results.remark else []
    if len(audited) > 1:
        preface += audit.overview(audited, words)
    if depth == "answers":
        return Document(results.title or "", preface, chapters)
    heading = results.title or words("report.title")
    if len(chapters) == 1 and not results.title:  # the one test names the report
        heading, chapters = chapters[0].title, [chapters[0]._replace(title=words("report.results"))]
    chapters.append(Chapter(words("scale.heading"), list(_scales(results.analyses, words))))
    cited = references.in_order(references.cited([preface, chapters]), works(words.templates))
    listed = [Paragraph(references.reference(work), "reference") for work in cited.values()]
    if any(analysis.presentation.source != SourceTables() for analysis in results.analyses):
        numbers = (f"A{number}" for number in count(1))
        preface = _numbered(preface, numbers)
        chapters = [chapter._replace(blocks=_numbered(chapter.blocks, numbers)) for chapter in chapters]
    return Document(heading, preface, [*chapters, Chapter(words("references.heading"), listed)])


def own_words(analysis: Analysis, words: Words) -> Words:
    """The wording of this analysis: its model's, then its family's, then its kind's."""
    return words.within(*analysis.model.wording, analysis.family, analysis.kind, level=analysis.level)


def _scales(analyses: Sequence[Analysis], words: Words) -> Iterator[Block]:
    for scale in dict.fromkeys(analysis.scale for analysis in analyses):
        table = evidence.scale_table(scale, words)
        yield Paragraph(table.note) if all(analysis.presentation.short for analysis in analyses) else table


def _numbered(blocks: Sequence[Block], numbers: Iterator[str]) -> list[Block]:
    """Number the report's own tables in a separate series, beside those that keep a publication's numbers."""

    def numbered(block: Block) -> Block:
        if isinstance(block, Folded):
            return block._replace(blocks=_numbered(block.blocks, numbers))
        if isinstance(block, Table) and not block.number:
            return block._replace(number=next(numbers))
        return block

    return [*map(numbered, blocks)]


def _blocks(whole: Analysis, words: Words, depth: Depth, models: dict[str, Text]) -> Iterator[Block]:
    """One test's blocks. `models` maps each model already described to its test, so that none is repeated."""
    analysis = whole.answered if isinstance(whole, Incomplete) else whole
    presenter = section(analysis)
    remark = [Paragraph(analysis.remark)] if analysis.remark else []
    if "caution" in words:
        yield _flagged(words("caution"), "warning", words)
    yield from _notes(analysis, words, "warning")
    paragraph, *main_tables = presenter.answer(analysis, words)
    lacking = unanswered.sentences(whole, words) if isinstance(whole, Incomplete) else []
    if caveats := [*assumptions.dropped(analysis, words), *lacking]:
        assert isinstance(paragraph, Paragraph)
        paragraph = paragraph._replace(text=joined([paragraph.text, *caveats]))
    yield paragraph
    yield from audit.blocks(whole, remark, words) if whole.audits else remark
    short = analysis.presentation.short
    yield from _first_table(main_tables, bool(whole.audits)) if short else main_tables
    if isinstance(whole, Incomplete):
        yield unanswered.table(whole, words)
    yield from _notes(analysis, words, "note")
    if depth == "answers":
        yield from (Paragraph(reading.summary(read, words)) for read in analysis.data)
        return
    if depth == "figures":
        yield from _figures(analysis, words)
    if short:
        said = [reading.summary(read, words) for read in analysis.data]
        yield Paragraph(joined([*said, every_source(analysis, words)]), "note")
        return
    yield from presenter.details(analysis, words)
    yield from reading.blocks(analysis, words)
    model = model_text(analysis, words)
    if (earlier := models.get(repr(model))) and model:
        yield review(analysis, words, [Paragraph(words("review.same_model", test=earlier))])
    else:
        models[repr(model)] = analysis.title or words("name")
        yield review(analysis, words, model)


def _first_table(blocks: Sequence[Block], audited: bool) -> Iterator[Block]:
    """The one table of a short report; none if a table of printed values has taken its place."""
    return islice((block for block in blocks if isinstance(block, Table)), 0 if audited else 1)


def _figures(analysis: Analysis, words: Words) -> Iterator[Block]:
    wanted = analysis.presentation.figures
    if wanted is None:
        yield from islice(
            section(analysis).figures(analysis, words), 1 if analysis.presentation.short else None
        )
    elif wanted:
        drawn = list(section(analysis).figures(analysis, words))
        yield from (chosen := [figure for name in wanted for figure in drawn if figure.name == name])
        if drawn and not chosen:
            names = tuple(dict.fromkeys(figure.name for figure in drawn))
            yield _flagged(words("note.no_such_figure", names=names), "note", words)


def _notes(analysis: Analysis, words: Words, role: Literal["note", "warning"]) -> Iterator[Paragraph]:
    for note in analysis.notes:
        if note.warning != (role == "warning"):
            continue
        if not isinstance(note, Assumption):
            yield _flagged(words(f"note.{note.key}", **{**analysis.facts, **note.values}), role, words)
        # The answer itself tells of one that was dropped.
        elif note.warning or not (note.rejected or analysis.presentation.short):
            yield _flagged(assumptions.sentence(note, analysis, words), role, words)


def _flagged(text: Text, role: Literal["note", "warning"], words: Words) -> Paragraph:
    return Paragraph([Strong(words(f"report.{role}")), " ", text], role)
