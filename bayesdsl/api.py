"""The Python entry point."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from pathlib import Path

from bayesdsl import limits
from bayesdsl.data.kinds import DATA_SUFFIXES
from bayesdsl.errors import Source, SpecError, suggestion
from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter import faults
from bayesdsl.interpreter import run as runner
from bayesdsl.interpreter.check import Spec, check
from bayesdsl.interpreter.files import Files, Role
from bayesdsl.interpreter.given import with_settings
from bayesdsl.interpreter.inspection import inspect_spec
from bayesdsl.interpreter.reuse import Changed, Checked
from bayesdsl.report.report import Report
from bayesdsl.report.wording import Catalogues
from bayesdsl.results.records import Inspection
from bayesdsl.syntax import tree
from bayesdsl.syntax.parser import parse, source_of
from bayesdsl.text import decode


def run(
    spec: str | PathLike[str],
    data: object = None,
    cases: object = None,
    *,
    lang: str | None = None,
    templates: str | PathLike[str] | None = None,
    **settings: object,
) -> Report:
    """Run a spec: a `str` is its text, a `Path` is its file.

    `data`, `cases` and `newdata` take a path, a dict of arrays, or a pandas or polars frame, and replace
    the spec's own; so do `lang` and any other setting, as in `t=2.1, n=30`. `templates` is a folder of
    templates to use before the built-in ones. Raises `SpecError` for any fault in the spec or its data.
    """
    return _loaded(spec, lang, templates).run(data, cases, settings)


def prepare(
    spec: str | PathLike[str], *, lang: str | None = None, templates: str | PathLike[str] | None = None
) -> "Prepared":
    """Read a spec once, for a loop or a simulation. Call the result with what the spec leaves open.

    Mistakes of syntax and spelling are raised at once, and the others by the first call.
    """
    prepared = _loaded(spec, lang, templates)
    with _quoting(prepared.source):
        faults.require_well_spelt(prepared.clauses, LANGUAGE)
    return prepared


@dataclass(frozen=True)
class Prepared:
    """A spec that has been read. It pickles, so it can be sent to other processes."""

    source: Source
    path: Path | None = None  # of its file, beside which its data are sought
    lang: str | None = None
    templates: Path | None = None
    frames: Mapping[str, object] = field(default_factory=dict)  # that `data = name` may refer to

    def __call__(self, data: object = None, cases: object = None, **settings: object) -> Report:
        """Run it. The arguments are those of `run`."""
        kind = (data is None, cases is None, *settings)
        if earlier := self._earlier.get(kind):
            try:
                return Report(earlier.run(data, settings), self.templates, [self.path] if self.path else [])
            except (Changed, SpecError):
                pass  # a fault is found again below, where it can quote this call's values
        spec = self.check(data, cases, settings, read := list[Path]())
        report = self._answer(spec, read)
        if Checked.can_keep(spec, data, settings) and not read:
            self._earlier[kind] = Checked(spec, settings, len(self.source.text))
        return report

    def __reduce__(self) -> tuple[type["Prepared"], tuple[object, ...]]:
        """What it remembers of earlier calls stays behind."""
        return Prepared, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def _earlier(self) -> dict[tuple[object, ...], Checked]:
        """The last check of each kind of call: with or without tables, and with settings of these names."""
        return {}

    @cached_property
    def clauses(self) -> list[tree.Node]:
        with _quoting(self.source):
            return parse(self.source.text)

    def run(
        self, data: object, cases: object, settings: Mapping[str, object], read: list[Path] | None = None
    ) -> Report:
        """`read` collects the files that it opens."""
        read = [] if read is None else read
        return self._answer(self.check(data, cases, settings, read), read)

    def _answer(self, spec: Spec, read: list[Path]) -> Report:
        with _quoting(spec.source):
            results = runner.run(spec)
        return Report(results, self.templates, [self.path, *read] if self.path else read)

    def verify(self, data: object = None, cases: object = None) -> Spec:
        """Raise the faults of the spec and its data, without computing any evidence."""
        spec = self.check(data, cases, {}, [])
        with _quoting(spec.source):
            runner.verify(spec)
        return spec

    def inspect(self, data: object = None, read: list[Path] | None = None) -> list[Inspection]:
        """The tables that its tests will see, after their steps."""
        with _quoting(self.source):
            return inspect_spec(self.source, self.clauses, LANGUAGE, self.files(data, None, read))

    def check(self, data: object, cases: object, settings: Mapping[str, object], read: list[Path]) -> Spec:
        if self.templates and not self.templates.is_dir():
            raise SpecError(f"there is no folder {self.templates}")
        wording, lang = Catalogues(self.templates), self.lang
        if lang is not None and (lang := str(lang).lower()) not in wording.languages():
            raise SpecError(f"there is no language `{lang}`", hint=suggestion(lang, wording.languages()))
        settings = dict(settings)
        files = self.files(data, cases, read, settings.pop("newdata", None))
        source, clauses = with_settings(self.source, self.clauses, settings)
        with _quoting(source):
            return check(source, clauses, LANGUAGE, files, wording, lang)

    def files(
        self,
        data: object = None,
        cases: object = None,
        read: list[Path] | None = None,
        newdata: object = None,
    ) -> Files:
        tables: dict[Role, object] = {"data": data, "newdata": newdata, "cases": cases}
        given = {
            role: Path(table) if isinstance(table, str | PathLike) else table
            for role, table in tables.items()
            if table is not None
        }
        return Files(
            self.path.parent if self.path else Path(), given, [] if read is None else read, self.frames
        )


def _loaded(spec: str | PathLike[str], lang: str | None, templates: str | PathLike[str] | None) -> Prepared:
    folder = Path(templates) if templates else None
    if isinstance(spec, PathLike):
        return Prepared(read_spec(Path(spec)), Path(spec), lang, folder)
    if not isinstance(spec, str):
        raise SpecError(f"a spec is text or a Path, not {type(spec).__name__}")
    if spec.strip().endswith(".bayes") and not set(spec) & set("=~\n"):
        raise SpecError("a str is read as the text of a spec", hint=f"for a file, pass Path({spec!r})")
    return Prepared(source_of("<spec>", spec), None, lang, folder)


@contextmanager
def _quoting(source: Source) -> Iterator[None]:
    """Let faults quote the spec."""
    try:
        yield
    except SpecError as error:
        for fault in (error, *error.others):
            fault.source = source
        raise error.with_traceback(None) from None


def read_spec(path: Path | None) -> Source:
    """The text of a spec file, or of standard input."""
    if path and path.suffix.lower() in DATA_SUFFIXES:
        raise SpecError(f"{path} is data, not a spec", hint=f"run a spec on it, with `--data {path}`")
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            # A character is at most four bytes, so this much is enough to see a spec pass the limit.
            raw = file.read(4 * limits.SPEC_CHARACTERS + 4)
    except (OSError, ValueError) as error:
        raise SpecError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return source_of(str(path or "<stdin>"), decode(raw).text)
