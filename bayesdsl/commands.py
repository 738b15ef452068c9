"""What each command of the command line does."""

import argparse
import os
import sys
import time
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from bayesdsl.api import Prepared, read_spec
from bayesdsl.errors import SpecError, suggestion
from bayesdsl.report import inspection
from bayesdsl.report.exports.csv import data_as_csv
from bayesdsl.report.files import check_place, check_target, write_all
from bayesdsl.report.report import FORMATS
from bayesdsl.results.records import Inspection
from bayesdsl.syntax.parser import source_of

WATCH_SECONDS = 0.2


def _show(content: str | bytes) -> None:
    """Write to standard output: text in the terminal's encoding, and bytes as they are."""
    try:
        if isinstance(content, str):
            sys.stdout.write(content)
        else:
            sys.stdout.buffer.write(content)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        if isinstance(error, BrokenPipeError):
            raise
        raise SpecError(f"cannot write the output: {error.strerror}") from None


def _spec(options: argparse.Namespace) -> Prepared:
    path = None if options.text is not None or options.spec == "-" else Path(options.spec)
    source = read_spec(path) if options.text is None else source_of("<spec>", options.text)
    return Prepared(source, path, options.lang, options.templates)


def _check(options: argparse.Namespace) -> None:
    count = len(_spec(options).verify(options.data, options.cases).tests)
    _show(f"no faults in {count} test{'s' * (count > 1)}\n")


def _data(options: argparse.Namespace) -> None:
    named = options.spec not in (None, "-")
    read = [Path(options.spec if named else "/dev/stdin")] if options.spec else []
    is_spec = not named or options.data or options.spec.lower().endswith(".bayes")
    if not is_spec:
        options.text, options.data = "", Path(options.spec)
    tables = _spec(options).inspect(options.data, read)
    if options.test is not None and not (tables := [each for each in tables if options.test in each.tests]):
        raise SpecError(f"there is no test {options.test} that reads data")
    if options.output:
        _save_table(tables, options.output, read)
        print(f"wrote {options.output}", file=sys.stderr)
    else:
        _show(inspection.as_text(tables, options.lang, with_rows=bool(is_spec)))


def _save_table(tables: list[Inspection], path: Path, read: list[Path]) -> None:
    table, suffix = tables[0], path.suffix.lower()
    if suffix not in (".csv", ".sav", ".parquet", ".feather"):
        hint = "end the name with .csv, .sav, .parquet or .feather"
        raise SpecError(f"cannot tell which format to write from the name {path}", hint=hint)
    if tables[1:]:
        raise SpecError("the tests of this spec see different tables", hint="choose one, as in `--test 1`")
    check_place(path, read)
    if suffix == ".csv":
        text = data_as_csv(table.cells)
        content = text.encode("utf-8" if text.isascii() else "utf-8-sig")  # which Excel needs
    else:
        from bayesdsl.data.writing import encoded  # its libraries are slow to load

        factors = {each.name: ([*each.levels], each.ordered) for each in table.summaries if each.levels}
        content = encoded(table.cells, factors, suffix)
    write_all({path: content}, read)


def _lsp(options: argparse.Namespace) -> None:
    if find_spec("pygls") is None:
        raise SpecError("the language server is not installed", hint='install bayesdsl as `".[lsp]"`')
    from bayesdsl.editor.server import server  # pygls is optional

    server.start_io()


def _run(options: argparse.Namespace) -> None:
    if options.format is not None and (form := options.format.lower()) not in FORMATS:
        raise SpecError(f"`{form}` is not a format that can be printed", hint=suggestion(form, FORMATS))
    named = [Path(file) for file in (options.spec, options.data, options.cases) if file and file != "-"]
    for output in options.outputs:
        check_target(output, [*named, Path("/dev/stdin")] if options.spec == "-" else named)
    if not options.watch:
        _build(options, [])
    elif options.spec == "-":
        raise SpecError("`--watch` needs a file to watch, not standard input")
    else:
        _watch(options, named + (sorted(options.templates.rglob("*")) if options.templates else []))


def _build(options: argparse.Namespace, read: list[Path]) -> None:
    report = _spec(options).run(options.data, options.cases, {}, read)
    for output in options.outputs:  # all of them before any is written
        check_target(output, read)
    for output in options.outputs:
        first, *others = report.save(output) or [output]
        print(f"wrote {first}{_beside(first, others)}", file=sys.stderr)
    if options.format not in (None, "text"):
        _show(report.render(options.format.lower()).encode())  # files are UTF-8 everywhere
    elif options.format or not options.outputs:
        _show(report.render("text"))


def _beside(first: Path, figures: list[Path]) -> str:
    if not figures:
        return ""
    place = "beside it" if figures[0].parent == first.parent else f"in {figures[0].parent}"
    return f", and {len(figures)} figure{'s' * (len(figures) > 1)} {place}"


def _watch(options: argparse.Namespace, named: list[Path]) -> None:
    def stamps(paths: list[Path]) -> list[int | None]:
        return [path.stat().st_mtime_ns if path.exists() else None for path in paths]

    while True:
        read = list[Path]()
        before = stamps(named)
        try:
            _build(options, read)
        except SpecError as error:
            print(error, file=sys.stderr)
        before += stamps(read)
        print("watching for changes; Ctrl-C stops", file=sys.stderr)
        while stamps(named + read) == before:
            time.sleep(WATCH_SECONDS)
        time.sleep(WATCH_SECONDS)  # let the editor finish writing


def _new(options: argparse.Namespace) -> None:
    english = files("bayesdsl.templates") / "starters"
    folders = {"en": english} | {folder.name: folder for folder in english.iterdir() if folder.is_dir()}
    if (lang := options.lang.lower()) not in folders:
        raise SpecError(f"there are no starters in `{lang}`", hint=suggestion(lang, list(folders)))
    found = sorted((file for file in folders[lang].iterdir() if file.is_file()), key=lambda file: file.name)
    starters = {file.name.removesuffix(".bayes"): file.read_text(encoding="utf-8") for file in found}
    if options.kind is None:
        for kind, text in starters.items():
            _show(f"{kind:<20}{text.splitlines()[0].removeprefix('# ')}\n")
        return
    if options.kind not in starters:
        raise SpecError(
            f"there is no starter `{options.kind}`", hint=suggestion(options.kind, list(starters))
        )
    path = options.output or Path(f"{options.kind}.bayes")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starters[options.kind])
    except OSError as error:
        raise SpecError(
            f"cannot write {path}: {error.strerror}", hint="choose another name with -o"
        ) from None
    _show(f"wrote {path}; edit it, then: bayesdsl run {path} -o report.html\n")


COMMANDS = {"run": _run, "check": _check, "data": _data, "new": _new, "lsp": _lsp}
