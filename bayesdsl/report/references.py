"""Citations in a report's sentences, and the reference list that they add up to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from bayesdsl.report.document import Emphasis, Figure, Text, joined

Work: TypeAlias = Mapping[str, str]
"""An entry of templates/references.toml: BibTeX's fields, as plain text."""

NAMED_AUTHORS = 3  # in a citation, beyond which the first stands for all
_KINDS = {"journal": "article", "booktitle": "inproceedings", "publisher": "book"}
_BIBTEX = str.maketrans({"&": r"\&", "%": r"\%", "–": "--", "ρ": r"$\rho$", "’": "'", "“": "``", "”": "''"})


class Citation(str):
    """Text that cites the work `key`. Formats set it as any other text."""

    key: str


def citation(key: str, work: Work, entries: Mapping[str, str], bracketed: bool) -> Citation:
    """`Kass and Raftery (1995)` or, for use inside brackets, `Kass and Raftery, 1995`."""
    *others, last = surnames = [name.partition(",")[0] for name in _authors(work)] or [work["shorttitle"]]
    if len(surnames) > NAMED_AUTHORS:
        names = f"{surnames[0]} {entries['references.others']}"
    else:
        names = f"{', '.join(others)} {entries['list.and']} {last}" if others else last
    year = work.get("year")
    text = Citation(names if not year else f"{names}, {year}" if bracketed else f"{names} ({year})")
    text.key = key
    return text


def cited(part: object) -> Iterator[str]:
    """The keys of the citations anywhere in a document, or in a part of one."""
    if isinstance(part, Citation):
        yield part.key
    elif isinstance(part, Figure):
        yield from cited(part.caption)
    elif isinstance(part, list | tuple):
        for inner in part:
            yield from cited(inner)


def in_order(keys: Iterable[str], works: Mapping[str, Work]) -> dict[str, Work]:
    """These works, each once, by author and then by year."""

    def place(key: str) -> tuple[list[str], str]:
        work = works[key]
        return [name.casefold() for name in _authors(work) or [work["title"]]], work.get("year", "")

    return {key: works[key] for key in sorted(dict.fromkeys(keys), key=place)}


def reference(work: Work) -> Text:
    """The work in APA style."""
    *others, last = _authors(work) or [""]
    authors = f"{', '.join(others)}, & {last}" if others else last
    year = f"({work['year']})." if "year" in work else ""
    title: Text = work["title"]
    if "publisher" in work:
        title = [Emphasis(title), f" ({work['edition']} ed.)" if "edition" in work else ""]
    venue = joined((work.get(field, "") for field in ("journal", "booktitle", "volume")), ", ")
    place = joined([Emphasis(venue) if venue else work.get("publisher", ""), work.get("pages", "")], ", ")
    doi = f"https://doi.org/{work['doi']}" if "doi" in work else ""
    return joined([authors, year, [title, "."], place and [place, "."], doi])


def bibtex(works: Mapping[str, Work]) -> str:
    entries = []
    for key, work in works.items():
        kind = next((kind for field, kind in _KINDS.items() if field in work), "misc")
        fields = {name: text if name == "doi" else text.translate(_BIBTEX) for name, text in work.items()}
        # Braces keep the capitals of names, which a style would otherwise lower.
        fields["title"] = re.sub(r"(?<=[ `\[-])[A-Z][\w/]*", r"{\g<0>}", fields["title"])
        lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items())
        entries.append(f"@{kind}{{{key},\n{lines}}}\n")
    return "\n".join(entries)


def _authors(work: Work) -> list[str]:
    return work["author"].split(" and ") if "author" in work else []
