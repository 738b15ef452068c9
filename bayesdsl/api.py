"""The Python entry point."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path

from bayesdsl import limits
from bayesdsl.errors import Source, SpecError, suggestion
from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter import run as runner
from bayesdsl.interpreter.check import Spec, check
from bayesdsl.interpreter.files import Files, Role
from bayesdsl.report.report import Report
from bayesdsl.report.wording import Catalogues
from bayesdsl.syntax.parser import source_of
from bayesdsl.text import decode

_DATA_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".sav", ".dta", ".parquet"}


def run(
    spec: str | PathLike[str],
    data: object = None,
    cases: object = None,
    *,
    lang: str | None = None,
    templates: str | PathLike[str] | None = None,
) -> Report:
    """Run a spec: a `str` is its text, a `Path` is its file.

    `data` and `cases` take a path, a dict of arrays, or a pandas or polars frame, and replace the
    spec's own; so does `lang`. `templates` is a folder of templates to use before the built-in ones.
    Raises `SpecError` for any fault in the spec or its data.
    """
    if isinstance(spec, PathLike):
        path = Path(spec)
        return run_source(read_spec(path), path, data, cases, lang, templates)
    if not isinstance(spec, str):
        raise SpecError(f"a spec is text or a Path, not {type(spec).__name__}")
    if spec.strip().endswith(".bayes") and not set(spec) & set("=~\n"):
        raise SpecError("a str is read as the text of a spec", hint=f"for a file, pass Path({spec!r})")
    return run_source(source_of("<spec>", spec), None, data, cases, lang, templates)


def run_source(
    source: Source,
    path: Path | None,
    data: object = None,
    cases: object = None,
    lang: str | None = None,
    templates: str | PathLike[str] | None = None,
    read: list[Path] | None = None,
) -> Report:
    """Run spec text that came from the file at `path`, or from none. `read` collects the files it opens."""
    folder = Path(templates) if templates else None
    read = [] if read is None else read
    with _quoting(source):
        results = runner.run(_checked(source, path, data, cases, lang, folder, read))
    return Report(results, folder, [file.absolute() for file in ([path] if path else []) + read])


def check_source(source: Source, path: Path | None, data: object = None, cases: object = None) -> int:
    """Raise the faults of a spec and its data without computing any evidence. Returns its number of tests."""
    with _quoting(source):
        runner.verify(spec := _checked(source, path, data, cases, None, None, []))
    return len(spec.tests)


def _checked(
    source: Source,
    path: Path | None,
    data: object,
    cases: object,
    lang: str | None,
    folder: Path | None,
    read: list[Path],
) -> Spec:
    if folder and not folder.is_dir():
        raise SpecError(f"there is no folder {folder}")
    wording = Catalogues(folder)
    if lang is not None and (lang := str(lang).lower()) not in wording.languages():
        raise SpecError(f"there is no language `{lang}`", hint=suggestion(lang, wording.languages()))
    tables: dict[Role, object] = {"data": data, "cases": cases}
    given = {
        role: Path(table) if isinstance(table, str | PathLike) else table
        for role, table in tables.items()
        if table is not None
    }
    return check(source, LANGUAGE, Files(path.parent if path else Path(), given, read), wording, lang)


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
    if path and path.suffix.lower() in _DATA_SUFFIXES:
        raise SpecError(f"{path} is data, not a spec", hint=f"run a spec on it, with `--data {path}`")
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            # A character is at most four bytes, so this much is enough to see a spec pass the limit.
            raw = file.read(4 * limits.SPEC_CHARACTERS + 4)
    except (OSError, ValueError) as error:
        raise SpecError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return source_of(str(path or "<stdin>"), decode(raw).text)
