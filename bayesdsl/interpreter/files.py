"""Opens the `data` and `cases` tables of a spec, each once."""

import codecs
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from bayesdsl.errors import SpecError, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.settings import Settings
from bayesdsl.syntax import tree

if TYPE_CHECKING:
    from bayesdsl.data.table import Reading, Table

Role = Literal["data", "cases"]


class Files:
    """`given` holds the tables passed from Python or the command line, which replace the spec's own."""

    def __init__(self, folder: Path, given: Mapping[Role, object], paths: list[Path]) -> None:
        self._folder = folder
        self._given = given
        self._open: dict[object, Table] = {}
        self._checksums: dict[object, Callable[[], str]] = {}  # one for each source, however many read it
        self.unused = set(given)
        self.paths = paths  # grows with each file that is asked for

    def offers(self, role: Role, settings: Settings) -> bool:
        return role in self._given or settings.has(role)

    def name(self, role: Role, settings: Settings) -> str | None:
        """The file as the user named it, less the folders of one given from outside the spec."""
        if role not in self._given:
            return settings.text(role)
        given = self._given[role]
        return given.name if isinstance(given, Path) else None

    def open(self, role: Role, settings: Settings, wanted: Sequence[str], everything: bool) -> "Table":
        from bayesdsl.data.sources import open_table

        node = settings.node(role)
        self.unused.discard(role)
        source = self._given[role] if role in self._given or node is None else self._path(node)
        reading = _reading(settings)
        key = (source if isinstance(source, Path) else role, tuple(wanted), everything, reading)
        if key not in self._open:
            if isinstance(source, Path):
                self.paths.append(source)
            with pointing_at(settings.place(role)):
                table = open_table(source, wanted, everything, reading)
            table.checksum = self._checksums.setdefault(key[0], table.checksum)
            # A large table is let go when the next is opened.
            self._open = {other: kept for other, kept in self._open.items() if len(kept) < 1_000_000}
            self._open[key] = table
        return self._open[key]

    def _path(self, node: tree.Node) -> Path:
        if not isinstance(node, tree.String | tree.Name):
            raise SpecError("a file name goes in quotes", node.span, 'write `"folder/file.csv"`')
        name = values.text(node)
        if re.match(r"[A-Za-z][\w+.-]+://|[\\/]{2}", name):
            raise SpecError(
                "a spec reads local files only", node.span, "download the file, and give its path"
            )
        return self._folder / re.sub(r"^~(?=/)", lambda _: str(Path.home()), name.replace("\\", "/"))


def _reading(settings: Settings) -> "Reading":
    from bayesdsl.data.table import Reading

    sheet = settings.node("sheet")
    numbered = isinstance(sheet, tree.Number) and sheet.value.is_integer()
    missing = settings.node("missing")
    return Reading(
        sheet=int(sheet.value) if isinstance(sheet, tree.Number) and numbered else settings.text("sheet"),
        decimal=settings.text("decimal"),
        separator=settings.text("separator"),
        encoding=_encoding(settings),
        missing=tuple(map(values.text, values.items(missing))) if missing else (),
    )


def _encoding(settings: Settings) -> str | None:
    name = settings.text("encoding")
    try:
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        hint = 'write a name such as "UTF-8", "windows-1252" or "windows-1250"'
        raise SpecError(f"there is no encoding `{name}`", settings.place("encoding"), hint) from None
