"""What an editor shows while a spec is typed: its faults, completions and help. Places are offsets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from bayesdsl.api import Prepared
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError, listing
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter.blocks import STEP, split
from bayesdsl.interpreter.clauses import Clauses, key_of
from bayesdsl.interpreter.settings import Level, Setting
from bayesdsl.interpreter.steps import VERBS
from bayesdsl.interpreter.variables import typeable
from bayesdsl.syntax.mistakes import clause_spans
from bayesdsl.syntax.spelling import keyword

MOST_LEVELS = 50  # of a column whose levels are offered; more are ids or free text
_WORD = r"(?:`[^`\n]*`?|[\w.]*)"


class Completion(NamedTuple):
    text: str
    kind: Literal["setting", "call", "value", "prior", "column", "level"]
    help: str = ""


def faults(spec: Prepared) -> list[SpecError]:
    try:
        spec.verify()
    except SpecError as fault:
        return [fault, *fault.others]
    return []


def completions(spec: Prepared, offset: int) -> list[Completion]:
    """All that could stand at the cursor. The editor narrows them by what has been typed of the word."""
    line = _clause_before(spec, offset)
    if "#" in re.sub(r'"[^"\n]*"?', "", line.rpartition("\n")[2]):
        return []
    before = re.sub(rf"{_WORD}$", "", line, count=1).rstrip()
    if not before:  # a formula starts with a column
        calls = (Completion(f"{call}(", "call") for call in (*LANGUAGE.calls, *VERBS))
        return [*_settings(), *calls, *_columns(_table(spec, offset))]
    priors = [Completion(name, "prior", _signature(name)) for name in DISTRIBUTIONS]
    if re.match(r"\s*prior\s*:", before, re.IGNORECASE):
        return priors if before.endswith("~") else []
    named = re.fullmatch(r"\s*(\w+)\s*(?:=|<-)", before)
    settings = _declared(named[1]) if named else []
    if words := [word for setting in settings for word in setting.spellings]:
        return [Completion(word, "value") for word in dict.fromkeys(words)]
    table = _table(spec, offset)
    # In a hypothesis, `~` after a column starts a formula, and after anything else a prior.
    if (left := re.search(r":\s*(\w+)\s*~$", before)) and not (table and table.find(left[1])):
        return priors
    if table is None:
        return []
    if quoting := line.count('"') % 2:
        before = line[: line.rindex('"')]
    compared = re.search(rf"({_WORD})\s*(?:[=!]=|%in%\s*c\([^()]*)\s*$", before)
    if compared or re.search(r"\[[^\]]*$", before) or any(isinstance(each, Level) for each in settings):
        column = table.find(compared[1].strip("`")) if compared else None
        quote = '"' * (bool(compared) and not quoting)
        return [
            Completion(f"{quote}{level}{quote}", "level", name)
            for name in ([column] if column else table.names)
            for level in _levels(table, name)
        ]
    return [] if quoting else _columns(table)


def help_at(spec: Prepared, offset: int) -> str | None:
    """Help on the word under the cursor, in Markdown."""
    text = spec.source.text
    start = text.rfind("\n", 0, offset) + 1
    words = re.compile(_WORD).finditer(text, start)
    word = next((found for found in words if found[0] and found.end() > offset), None)
    if word is None or word.start() > offset:
        return None
    name, starts_clause = word[0].strip("`"), not _clause_before(spec, word.start())
    if starts_clause and re.compile(r"\s*(=|<-)").match(text, word.end()):
        return "\n\n".join(dict.fromkeys(map(_described, _declared(name)))) or None
    if (table := _table(spec, offset)) and (header := table.find(name)):
        levels = _levels(table, header)
        held = (
            f"with the levels {listing(f'`{level}`' for level in levels)}"
            if levels
            else f"of {len(table):,} rows"
        )
        return f"A column of `{table.name}`, {held}."
    return f"The prior `{_signature(key_of(name))}`." if key_of(name) in DISTRIBUTIONS else None


def _clause_before(spec: Prepared, offset: int) -> str:
    """What has been typed of the clause at the cursor, which may have begun on an earlier line."""
    text = spec.source.text[:offset]
    *_, (clause, _) = clause_spans(text)
    return text[clause.start :].lstrip()


def _columns(table: Table | None) -> list[Completion]:
    return [Completion(typeable(name), "column") for name in (table.names if table else ())]


def _settings() -> Iterator[Completion]:
    for name in LANGUAGE.settings.values():
        yield Completion(name, "setting", _described(_declared(name)[0]))


def _declared(name: str) -> list[Setting[object]]:
    return [setting for setting in LANGUAGE.declared if key_of(setting) == key_of(name)]


def _described(setting: Setting[object]) -> str:
    default = f" The default is `{setting.usual}`." if setting.usual else ""
    return f"**{setting.name}**: {setting.help} It takes: {setting.takes}.{default}"


def _signature(prior: str) -> str:
    arguments = DISTRIBUTIONS[prior].arguments
    return f"{prior}({', '.join(arguments)})" if arguments else prior


def _table(spec: Prepared, offset: int) -> Table | None:
    """The data of the test around the cursor, whatever is wrong with its other clauses."""
    with suppress(SpecError):
        shared, tests = split(spec.clauses, LANGUAGE.calls)
        own = next(
            (test for test in reversed(tests) if not test.heading or test.span.start <= offset), shared
        )
        every = (shared.clauses | own.clauses).items()
        # A step sees only what the steps before it have made, and any other clause what all have.
        in_step = keyword(_clause_before(spec, offset).partition("(")[0].strip()) in VERBS
        end = offset if in_step else len(spec.source.text) + 1
        kept = {key: one for key, one in every if not key.startswith(STEP) or one.span.end < end}
        clauses = Clauses(spec.source, own, kept)
        opener = LANGUAGE.opener(spec.files(), clauses)
        return opener.data() if opener.offers("data") else None
    return None


def _levels(table: Table, name: str) -> tuple[str, ...]:
    with suppress(SpecError):
        if not table.is_numeric(name) and len(levels := table.factor(name).levels) <= MOST_LEVELS:
            return levels
    return ()
