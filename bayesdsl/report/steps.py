"""What the data steps did to the rows: sentences for a methods section, and a small table."""

from collections.abc import Iterator
from itertools import pairwise

from bayesdsl.report.document import Code, Column, Table, Text
from bayesdsl.report.wording import Words
from bayesdsl.results.records import Account, DataRead, Size, Step

COLUMNS = 8  # that are named, of those stacked or spread


def sentences(account: Account, words: Words) -> Iterator[Text]:
    before = account.start
    if before.units is not None and before.units < before.rows:
        yield words("start", units=_units(before.units, account, words))
    for step in account.steps:
        yield from _step(step, before, account, words)
        before = step.after
    if before.rows != account.start.rows and account.steps[-1].verb in ("filter", "mutate"):
        units = words("end_units", units=_units(before.units, account, words)) if before.units else ""
        yield words("end", rows=words("rows", count=before.rows), units=units)


def table(read: DataRead, account: Account, words: Words) -> Table | None:
    """The rows left after each step that changes them; None if no step does."""
    lines: list[tuple[Text, Size, bool]] = [(words("table.read"), account.start, False)]
    for step in account.steps:
        if step.verb != "mutate":
            lines.append((Code(step.text), step.after, step.verb == "filter"))
    if len(lines) == 1:
        return None
    if read.dropped or read.weightless:
        lines.append((words("table.complete" if read.dropped else "table.weighted"), account.used, True))
    labels, sizes, removing = zip(*lines, strict=True)

    def columns(counts: list[int | None], head: Text, removed_head: Text) -> list[Column]:
        removed = [
            words.value(before - after) if removes and before is not None and after is not None else ""
            for (before, after), removes in zip(pairwise(counts), removing[1:], strict=True)
        ]
        left = Column(head, [*map(words.value, counts)])
        return [Column(removed_head, ["", *removed]), left] if any(removing) else [left]

    shown = [Column(words("table.step"), labels, numeric=False)]
    shown += columns([size.rows for size in sizes], words("table.rows"), words("table.removed"))
    if account.unit:
        kind = "table.subjects" if account.of_subjects else "table.levels"
        shown += columns(
            [size.units for size in sizes], words(kind, name=account.unit), words(f"{kind}_removed")
        )
    return Table(words("table.caption"), shown)


def _step(step: Step, before: Size, account: Account, words: Words) -> Iterator[Text]:
    after = step.after
    parts = words.listing([*map(Code, step.parts)])
    groups = words("combination", names=step.by) if step.by[1:] else words.value(step.by)
    by = words("filter.by", by=groups) if step.by else ""
    rows, rows_before = words("rows", count=after.rows), words("rows", count=before.rows)
    if step.verb == "mutate":
        yield words("mutate", parts=parts, by=by)
    elif step.verb == "summarise":
        key = "summarise.groups" if step.by else "summarise.all"
        yield words(key, before=rows_before, rows=rows, by=groups, parts=parts)
        yield words("summarise.gaps", count=step.gaps) if step.gaps else ""
    elif step.verb in ("pivot_longer", "pivot_wider"):
        yield words(step.verb, parts=words.listing(step.parts, most=COLUMNS), rows=rows)
    elif removed := before.rows - after.rows:
        lost: Text = ""
        if before.units and after.units is not None and after.units < before.units:
            lost = words(
                "filter.lost", removed=before.units - after.units, units=_units(before.units, account, words)
            )
        share = removed / before.rows
        yield words(
            "filter.some", parts=parts, by=by, removed=removed, rows=rows_before, share=share, lost=lost
        )
        yield words("filter.gaps", count=step.gaps) if step.gaps else ""
    else:
        yield words("filter.none", parts=parts, by=by)


def _units(count: int, account: Account, words: Words) -> Text:
    return words("subjects" if account.of_subjects else "levels", count=count, name=account.unit)
