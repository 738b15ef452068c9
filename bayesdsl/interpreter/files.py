"""Opens the `data` and `cases` tables of a spec, each once."""

import codecs
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bayesdsl.data import forks
from bayesdsl.data.sources import open_table
from bayesdsl.data.table import Reading, Table
from bayesdsl.errors import SpecError, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import FORMULA, HYPOTHESES, STEP
from bayesdsl.interpreter.clauses import Clauses, key_of
from bayesdsl.interpreter.domains import COUNT
from bayesdsl.interpreter.schema import Schema, Weighting
from bayesdsl.interpreter.settings import Expression, Number, Text
from bayesdsl.interpreter.steps import History, columns_named, columns_read_only_by, reach_unnamed_columns
from bayesdsl.syntax import tree

Role = Literal["data", "newdata", "cases"]

DATA = Expression("data", "The file of observations.", "a file name", known_as=("file",))
NEWDATA = Expression(
    "newdata", "A file of further rows to be judged by `data`, and read like it.", "a file name"
)
CASES = Expression("cases", "A file of summaries, with one line for each result.", "a file name")
SHEET = Expression(
    "sheet", "The sheet of a workbook, or the data frame in an .RData file.", "a name or a number"
)
DECIMAL = Text("decimal", 'The decimal mark, `"."` or `","`, where the file leaves it open.')
SEPARATOR = Text("separator", 'What stands between cells: one character, or `"tab"`.')
ENCODING = Text("encoding", 'The encoding of a text file, such as `"windows-1252"`.')
MISSING = Expression("missing", "Further cells that are gaps.", "values, as `c(-99, 999)`")
SKIP = Number("skip", "How many rows under the header are not data.", COUNT, None)
WEIGHTS = Expression(
    "weights",
    "Makes each row stand for that many observations. `FALSE` sets aside an SPSS file's own weights.",
    "a column",
    known_as=("weight", "freq", "frequency", "fweight", "wt"),
    names_columns=True,
)
READING = (SHEET, DECIMAL, SEPARATOR, ENCODING, MISSING, SKIP)
FILE_SETTINGS = (DATA, CASES, *READING, WEIGHTS)
_SOURCES = {"data": DATA, "newdata": NEWDATA, "cases": CASES}


class Files:
    """`given` holds the tables passed from Python or the command line, which replace the spec's own.

    `frames` are a notebook's variables, to which a bare name may refer.
    """

    def __init__(
        self, folder: Path, given: Mapping[Role, object], paths: list[Path], frames: Mapping[str, object]
    ) -> None:
        self.frames = frames
        self.folder = folder
        self.given = given
        self.paths = paths  # grows with each file that is asked for
        self._open: dict[object, Table] = {}
        self._prepared: dict[object, tuple[Table, History]] = {}
        self._checksums: dict[object, Callable[[], str]] = {}  # one for each source, however many read it

    def open(self, source: object, wanted: Sequence[str], everything: bool, reading: Reading) -> Table:
        key = (source if isinstance(source, Path) else id(source), tuple(wanted), everything, reading)
        if key not in self._open:
            if isinstance(source, Path):
                self.paths.append(source)
            table = self._open[key] = open_table(source, wanted, everything, reading)
            table.checksum = self._checksums.setdefault(key[0], table.checksum)
        return self._open[key]

    def prepare(
        self, table: Table, steps: tuple[tree.Call, ...], clauses: Clauses, weights: str | None
    ) -> tuple[Table, History]:
        if (key := (id(table), steps, weights)) not in self._prepared:
            forks.require_polars(f"`{steps[0].name}()`")
            from bayesdsl.interpreter.steps.verbs import prepare  # polars is slow to load

            self._prepared[key] = prepare(table, steps, clauses.typed, weights)
        return self._prepared[key]


@dataclass(frozen=True)
class Opener:
    """The tables of one test."""

    files: Files
    clauses: Clauses
    naming_columns: Collection[str]  # the keys of further clauses whose words may be columns
    seeks_far_values: bool  # if so, one such as 999 is not suspected of being a code for a gap

    def offers(self, role: Role) -> bool:
        return role in self.files.given or self.clauses.has(role)

    def name(self, role: Role) -> str | None:
        """The file as the user named it, less the folders of one given from outside the spec."""
        if role in self.files.given:
            return given.name if isinstance(given := self.files.given[role], Path) else None
        node = self.clauses.node(_SOURCES[role])
        return values.text(node) if node else None

    def keys(self, role: Role) -> set[str]:
        """The keys of the clauses that say how to read a table."""
        settings = (_SOURCES[role], *READING, *([WEIGHTS] if role == "data" else []))
        steps = (key for key in self.clauses.all if role == "data" and key.startswith(STEP))
        return {*(key_of(setting) for setting in settings if self.clauses.has(setting)), *steps}

    def protect_files(self) -> None:
        """No output may overwrite a file that the spec names, even if this run does not read it."""
        for node in filter(None, map(self.clauses.node, _SOURCES.values())):
            with suppress(SpecError):
                self.files.paths.append(self._path(node))

    def data(self) -> Table:
        return self.schema(()).table

    def schema(self, by: Sequence[tree.Node], role: Role = "data") -> Schema:
        """The table as the test sees it, after its steps. New rows have no weights."""
        steps = tuple(
            clause
            for key, clause in self.clauses.all.items()
            if key.startswith(STEP) and isinstance(clause, tree.Call)
        )
        table, history = self._unprepared(role, steps), None
        stated = self.clauses.value(WEIGHTS)
        if isinstance(stated, tree.Chain | tree.Call | tree.Numbers):
            raise SpecError("`weights` names a column", stated.span, "make it first, with `mutate()`")
        weights = values.text(stated) if stated else table.weights
        weights = None if weights in ("FALSE", "NULL") or role == "newdata" else weights
        if steps:
            table, history = self.files.prepare(table, steps, self.clauses, weights)
        if weights is None:
            return Schema(table, by, history=history)
        with pointing_at(place := self.clauses.place(WEIGHTS if stated else DATA)):
            table.unchecked_numbers(weights)
        return Schema(table, by, Weighting(table.header(weights), place, from_file=not stated), history)

    def _unprepared(self, role: Role, steps: Sequence[tree.Call]) -> Table:
        naming = {FORMULA, HYPOTHESES, *self.naming_columns}
        clauses = (clause for key, clause in self.clauses.all.items() if key in naming)
        names = dict.fromkeys(name for clause in clauses for name in tree.words(clause))
        for_steps = columns_read_only_by(steps, names)
        names |= dict.fromkeys(columns_named(steps))
        everything = "." in names or reach_unnamed_columns(steps)
        return self._open(role, [name for name in names if name != "."], everything, for_steps)

    def cases(self, settings: Sequence[str]) -> Table:
        """The names of the family's `settings` pick out the header."""
        return self._open("cases", settings, everything=True)

    def _open(
        self, role: Role, wanted: Sequence[str], everything: bool, for_steps: frozenset[str] = frozenset()
    ) -> Table:
        node, given = self.clauses.node(_SOURCES[role]), self.files.given
        source = given[role] if role in given or node is None else self._source(node)
        if role in given:
            self.protect_files()
        # Among `cases`, a sample size of 999 is no code.
        reading = _reading(self.clauses, codes=role == "data" and not self.seeks_far_values)
        reading = replace(reading, for_steps=for_steps)
        if role == "cases" and self.offers("data"):  # `skip` is then meant for the data
            reading = replace(reading, skip=None)
        with pointing_at(self.clauses.place(role)):
            return self.files.open(source, wanted, everything, reading)

    def _source(self, node: tree.Node) -> object:
        """A file, or a frame of a notebook."""
        frames = self.files.frames
        if not (frames and isinstance(node, tree.Name)) or (node.text not in frames and "." in node.text):
            return self._path(node)
        if node.text not in frames:
            hint = "run the cell that makes it first; a file name goes in quotes"
            raise SpecError(f"the notebook has no variable `{node.text}`", node.span, hint)
        return frames[node.text]

    def _path(self, node: tree.Node) -> Path:
        if not isinstance(node, tree.String | tree.Name):
            raise SpecError("a file name goes in quotes", node.span, 'write `"folder/file.csv"`')
        name = values.text(node)
        if re.match(r"[A-Za-z][\w+.-]+://|[\\/]{2}", name):
            raise SpecError(
                "a spec reads local files only",
                node.span,
                "copy the file to this computer, and give its path",
            )
        return self.files.folder / re.sub(r"^~(?=/)", lambda _: str(Path.home()), name.replace("\\", "/"))


def _reading(clauses: Clauses, codes: bool) -> Reading:
    missing = clauses.value(MISSING)
    return Reading(
        sheet=_sheet(clauses.value(SHEET)),
        decimal=clauses.value(DECIMAL),
        separator=clauses.value(SEPARATOR),
        encoding=_encoding(clauses),
        missing=tuple(map(values.text, values.items(missing))) if missing else (),
        skip=None if (skip := clauses.value(SKIP)) is None else int(skip),
        codes=codes,
    )


def _sheet(node: tree.Node | None) -> int | str | None:
    if isinstance(node, tree.Number) and node.value.is_integer():
        return int(node.value)
    return values.text(node) if node else None


def _encoding(clauses: Clauses) -> str | None:
    name = clauses.value(ENCODING)
    try:
        return name and codecs.lookup(name.upper().removesuffix("-BOM")).name  # as R writes UTF-8-BOM
    except (LookupError, ValueError):
        hint = 'write a name such as "UTF-8", "windows-1252" or "windows-1250"'
        raise SpecError(f"there is no encoding `{name}`", clauses.place(ENCODING), hint) from None
