"""The wording catalogues, templates/wording/<lang>/<section>.toml, and sentences made from them.

An entry is literal text with `code`, $TeX$ and {placeholders}. A placeholder may name a format:
a method of `Numbers` ({x:bf} takes a natural log), `symbol` (a token such as "delta"), `code`, or
`word` (the entry `word.<value>`). An entry with the sub-keys `one` and `other` is chosen by `count`.
`@key` and `[@key; @other]` cite works of templates/references.toml.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from typing import Any, cast

from bayesdsl.errors import SpecError
from bayesdsl.report.document import Block, Code, Emphasis, Equation, Paragraph, Strong, Text, joined
from bayesdsl.report.mathematics import Math, parse
from bayesdsl.report.notation import symbol, typeset
from bayesdsl.report.numbers import MISSING, Numbers, Numeral
from bayesdsl.report.references import Work, citation
from bayesdsl.report.runs import plain
from bayesdsl.results.notation import Notation

TEMPLATES = Path(*import_module("bayesdsl.templates").__path__)
PIECE = re.compile(
    r"\$(?P<tex>[^$]+)\$|`(?P<code>[^`]+)`|\{(?P<name>\w+)(?::(?P<format>\w+))?\}"
    r"|(?P<cited>\[@\w+(?:; @\w+)*\]|@\w+)|[^$`{@\[]+|."
)
_NUMERIC_LEVEL = re.compile(r"(?<![^:])(-?\d+)\.(\d+)(?![^:])")  # "0.5", or a part of the cell "OJ:0.5"
LISTED = 12  # items of a list that a sentence names


def languages(templates: Path | None = None) -> list[str]:
    """The languages that have a catalogue, built in or among the user's own templates."""
    roots = [TEMPLATES, templates] if templates else [TEMPLATES]
    return sorted({file.parent.name for root in roots for file in root.glob("wording/*/common.toml")})


def catalogue(file: Path) -> dict[str, str]:
    """One file's entries by dotted key; none if there is no such file."""
    try:
        return dict(_flattened(tomllib.loads(file.read_text("utf-8")))) if file.is_file() else {}
    except ValueError as error:
        raise SpecError(f"cannot read the wording in {file}: {error}") from None


def works(templates: Path | None = None) -> dict[str, Work]:
    """The works that wording may cite, by key, with any among the user's own templates."""
    entries = _built_in(TEMPLATES / "references.toml")
    found: dict[str, dict[str, str]] = {}
    for name, text in (entries | (catalogue(templates / "references.toml") if templates else {})).items():
        key, _, field = name.partition(".")
        found.setdefault(key, {})[field] = text
    return dict(found)


_built_in = cache(catalogue)
_parsed = cache(parse)


@cache
def _pieces(entry: str) -> list[re.Match[str]]:
    return list(PIECE.finditer(entry))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value)


@dataclass(frozen=True)
class Catalogues:
    """The names that a spec may take from the wording, built in or among the user's `templates`."""

    templates: Path | None

    def languages(self) -> list[str]:
        return languages(self.templates)

    def figures(self) -> list[str]:
        captions = (re.fullmatch(r"figure\.(\w+)\.caption(\..*)?", key) for each in self._all for key in each)
        return sorted({caption[1] for caption in captions if caption})

    def translations(self, word: str) -> set[str]:
        return {each[key] for key in (f"grade.{word}", f"word.{word}") for each in self._all if key in each}

    @cached_property
    def _all(self) -> list[dict[str, str]]:
        own = self.templates.glob("wording/*/*.toml") if self.templates else ()
        return [*map(_built_in, TEMPLATES.glob("wording/*/*.toml")), *map(catalogue, own)]


class Words:
    """One language's wording. A key is sought in each of `sections` in turn, and last in "common"."""

    def __init__(self, lang: str, *sections: str, templates: Path | None = None, level: float = 0.95) -> None:
        self.lang = lang
        self.templates = templates
        self._entries: dict[str, str] = {}
        # Wording that several families share is a section of its own, which theirs name as `uses`.
        used = {each: _built_in(TEMPLATES / "wording/en" / f"{each}.toml").get("uses") for each in sections}
        for section in ("common", *(name for each in sections[::-1] for name in (used[each], each) if name)):
            file = Path("wording", lang, f"{section}.toml")
            # A language that the user is still translating falls back on English.
            self._entries |= _built_in(TEMPLATES / file) or _built_in(TEMPLATES / "wording/en" / file.name)
            self._entries |= catalogue(templates / file) if templates else {}
        self.numbers = Numbers(
            *(self._entries[f"marks.{mark}"] for mark in ("decimal", "thousands", "percent"))
        )
        # What any entry may mention: the level of intervals, and the nouns that a section defines.
        nouns = {key[5:]: text for key, text in self._entries.items() if key.startswith("noun.")}
        self._always = {"credible": self.numbers.percent(level), **nouns}

    def within(self, *sections: str, level: float = 0.95) -> "Words":
        return Words(self.lang, *sections, templates=self.templates, level=level)

    def __contains__(self, key: str) -> bool:
        return key in self._entries or f"{key}.other" in self._entries

    def __call__(self, key: str, /, **values: object) -> Text:
        """The entry with its placeholders filled. Text that fills them is never read as markup."""
        return self._filled(self._entry(key, values), values)

    def get(self, key: str, otherwise: Text = "", /, **values: object) -> Text:
        return self(key, **values) if key in self else otherwise

    def fitting(self, *keys: str, **values: object) -> Text:
        """The first of these entries that exists and has a value for each placeholder, or nothing."""
        for key in keys:
            if key in self and all(
                values.get(piece["name"]) is not None or piece["name"] in self._always
                for piece in _pieces(self._entry(key, values))
                if piece["name"]
            ):
                return self(key, **values)
        return ""

    def blocks(self, key: str, /, **values: object) -> Iterator[Block]:
        """A longer entry: paragraphs between blank lines, and $$equations$$."""
        for position, part in enumerate(self._entry(key, values).split("$$")):
            if position % 2:
                yield Equation(_parsed(part, self.numbers.decimal))
            else:
                paragraphs = (" ".join(lines.split()) for lines in part.split("\n\n"))
                yield from (Paragraph(self._filled(text, values)) for text in paragraphs if text)

    def listing(self, items: Sequence[Text], last: str = "and", most: int = LISTED) -> Text:
        """Items as prose: "a, b and c". A long list is cut."""
        if len(items) > most:
            items = [*items[: most - 1], self("list.more", count=len(items) - most + 1)]
        if len(items) < 2:
            return list(items)
        return [self.series(items[:-1]), " ", self(f"list.{last}"), " ", items[-1]]

    def series(self, items: Sequence[Text]) -> Text:
        """Items one after another: "a, b, c", but "0,5; 1,5" where the decimal mark is a comma."""
        decimals = any(re.search(r"\d,\d", plain(item)) for item in items)
        return joined(items, self("list.between_decimals" if decimals else "list.separator"))

    def notation(self, notation: Notation) -> Math:
        """A hypothesis or a prior, set as mathematics."""
        return typeset(notation, self.numbers, self._entries)

    def value(self, value: object, style: str | None = None) -> Text:
        """Any fact as text, in the format that a placeholder would name."""
        if isinstance(value, list | Math | Code | Strong | Emphasis | Numeral):
            return value
        if isinstance(value, tuple):
            return self.listing([self.value(item, style) for item in value])
        if value is None or value != value:
            return MISSING
        if isinstance(value, bool):
            return self("word.yes" if value else "word.no")
        if isinstance(value, Real):
            default = "count" if isinstance(value, Integral) else "exact"
            return cast(
                str,
                getattr(self.numbers, style if style and style in vars(Numbers) else default)(float(value)),
            )
        text = str(value)
        if style == "word":
            return self.get(f"word.{text}", text)
        if style in ("symbol", "code"):
            return symbol(text) if style == "symbol" else Code(text)
        return _NUMERIC_LEVEL.sub(rf"\1{self.numbers.decimal}\2", text)

    def _entry(self, key: str, values: Mapping[str, object]) -> str:
        if key in self._entries:
            return self._entries[key]
        return self._entries[f"{key}.{'one' if values.get('count') == 1 else 'other'}"]

    def _filled(self, entry: str, values: Mapping[str, object]) -> Text:
        parts: list[Text] = []
        for piece in _pieces(entry):
            if piece["tex"]:
                parts.append(_parsed(piece["tex"], self.numbers.decimal))
            elif piece["cited"]:
                parts.append(self.cite(piece["cited"]))
            elif piece["name"] in values:
                parts.append(self.value(values[piece["name"]], piece["format"]))
            elif piece["name"] in self._always:
                parts.append(self._always[piece["name"]])
            else:
                parts.append(Code(piece["code"]) if piece["code"] else piece[0])
        return parts

    def cite(self, source: str) -> Text:
        """`@key` or `[@key; @other]`, as citations."""
        keys, known, bracketed = re.findall(r"\w+", source), works(self.templates), source.startswith("[")
        if not known.keys() >= set(keys):  # such as an address in the user's own wording
            return source
        texts = joined((citation(key, known[key], self._entries, bracketed) for key in keys), "; ")
        return ["(", texts, ")"] if bracketed else texts
