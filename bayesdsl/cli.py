"""The command line. Heavy modules load only once a command needs them."""

import argparse
import io
import os
import sys
import time
from collections.abc import Sequence
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from bayesdsl.errors import SpecError, suggestion
from bayesdsl.version import VERSION

if TYPE_CHECKING:
    from bayesdsl.api import Prepared

USER_FAULT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
WATCH_SECONDS = 0.2


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal need not be UTF-8
    try:
        if sys.stdout is None or (sys.stdin is None and vars(options).get("spec") == "-"):
            raise SpecError(f"standard {'input' if sys.stdout else 'output'} is closed")
        options.command(options)
    except SpecError as error:
        print(error, file=sys.stderr)
        return USER_FAULT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return USER_FAULT
    except MemoryError:
        print("error: this machine has too little free memory for this analysis", file=sys.stderr)
        return USER_FAULT
    return 0


def _show(content: str | bytes) -> None:
    """Write to standard output: text in the terminal's encoding, and bytes as they are."""
    try:
        sys.stdout.write(content) if isinstance(content, str) else sys.stdout.buffer.write(content)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        if isinstance(error, BrokenPipeError):
            raise
        raise SpecError(f"cannot write the output: {error.strerror}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bayesdsl",
        description="Bayesian hypothesis tests from a short spec.",
        epilog="example: bayesdsl run -e 'H0: delta = 0 vs H1: delta != 0; t = 2.5; n = 30'",
    )
    parser.add_argument("--version", action="version", version=f"bayesdsl {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser("run", help="run a spec, and print or save its report")
    check = commands.add_parser("check", help="list all the faults in a spec and its data")
    for command in (run, check):
        spec = command.add_mutually_exclusive_group(required=True)
        spec.add_argument("spec", nargs="?", metavar="SPEC", help="a .bayes file, or - for standard input")
        spec.add_argument("-e", dest="text", metavar="TEXT", help="the spec itself")
        command.add_argument("--data", type=Path, metavar="FILE", help="a data file, in place of the spec's")
        command.add_argument(
            "--cases", type=Path, metavar="FILE", help="a file of cases, in place of the spec's"
        )
    run.add_argument("--lang", help="the report's language: en or tr")
    run.add_argument("--format", help="what to print: text (the default), json, md, html, csv, tex or bib")
    run.add_argument(
        "-o",
        dest="outputs",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="save the report (.html .md .docx .tex .json .csv .txt), its figures (.svg .png .pdf) "
        "or its references (.bib)",
    )
    run.add_argument(
        "--templates", type=Path, metavar="DIR", help="templates to use before the built-in ones"
    )
    run.add_argument("--watch", action="store_true", help="run again whenever a file that it reads is saved")
    run.set_defaults(command=_run)
    check.set_defaults(command=_check, lang=None, templates=None)
    data = commands.add_parser(
        "data", help="show the table that a spec's tests will see, or a file's columns"
    )
    spec = data.add_mutually_exclusive_group(required=True)
    spec.add_argument(
        "spec", nargs="?", metavar="FILE", help="a .bayes file, - for standard input, or a data file"
    )
    spec.add_argument("-e", dest="text", metavar="TEXT", help="the spec itself")
    data.add_argument("--data", type=Path, metavar="FILE", help="a data file, in place of the spec's")
    data.add_argument("--test", type=int, metavar="N", help="only the table of this test, counted from 1")
    data.add_argument("--lang", default="en", choices=("en", "tr"), help="the language of what is shown")
    data.add_argument("-o", dest="output", type=Path, metavar="FILE", help="save the table as .csv")
    data.set_defaults(command=_data, templates=None)
    new = commands.add_parser("new", help="write a commented starter spec")
    new.add_argument(
        "kind", nargs="?", metavar="KIND", help="the kind of analysis; leave it out for the list"
    )
    new.add_argument(
        "-o", dest="output", type=Path, metavar="FILE", help="where to write it (default: KIND.bayes)"
    )
    new.add_argument("--lang", default="en", help="the language of its comments and its report: en or tr")
    new.set_defaults(command=_new)
    lsp = commands.add_parser("lsp", help="serve an editor, on standard input and output")
    lsp.set_defaults(command=_lsp)
    return parser


def _spec(options: argparse.Namespace) -> "Prepared":
    from bayesdsl.api import Prepared, read_spec
    from bayesdsl.syntax.parser import source_of

    path = None if options.text is not None or options.spec == "-" else Path(options.spec)
    source = read_spec(path) if options.text is None else source_of("<spec>", options.text)
    return Prepared(source, path, options.lang, options.templates)


def _check(options: argparse.Namespace) -> None:
    count = len(_spec(options).verify(options.data, options.cases).tests)
    _show(f"no faults in {count} test{'s' * (count > 1)}\n")


def _data(options: argparse.Namespace) -> None:
    from bayesdsl.report import inspection

    named = options.spec not in (None, "-")
    read = [Path(options.spec if named else "/dev/stdin")] if options.spec else []
    is_spec = not named or options.data or options.spec.lower().endswith(".bayes")
    if not is_spec:
        options.text, options.data = "", Path(options.spec)
    tables = _spec(options).inspect(options.data, read)
    if options.test is not None and not (tables := [each for each in tables if options.test in each.tests]):
        raise SpecError(f"there is no test {options.test} that reads data")
    if options.output:
        inspection.save(tables, options.output, read)
        print(f"wrote {options.output}", file=sys.stderr)
    else:
        _show(inspection.as_text(tables, options.lang, with_rows=bool(is_spec)))


def _lsp(options: argparse.Namespace) -> None:
    if find_spec("pygls") is None:
        raise SpecError("the language server is not installed", hint='install bayesdsl as `".[lsp]"`')
    from bayesdsl.editor.server import server

    server.start_io()


def _run(options: argparse.Namespace) -> None:
    from bayesdsl.report.report import FORMATS, check_target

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
    from bayesdsl.report.report import check_target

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
