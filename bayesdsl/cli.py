"""The command line: its options, and how it ends."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from bayesdsl.errors import SpecError
from bayesdsl.version import VERSION

USER_FAULT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal need not be UTF-8
    try:
        if sys.stdout is None or (sys.stdin is None and vars(options).get("spec") == "-"):
            raise SpecError(f"standard {'input' if sys.stdout else 'output'} is closed")
        from bayesdsl.commands import COMMANDS  # NumPy is slow to load, and `--help` does without it

        COMMANDS[options.command](options)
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
    run.set_defaults(command="run")
    check.set_defaults(command="check", lang=None, templates=None)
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
    data.add_argument(
        "-o", dest="output", type=Path, metavar="FILE", help="save it as .csv, .sav, .parquet or .feather"
    )
    data.set_defaults(command="data", templates=None)
    new = commands.add_parser("new", help="write a commented starter spec")
    new.add_argument(
        "kind", nargs="?", metavar="KIND", help="the kind of analysis; leave it out for the list"
    )
    new.add_argument(
        "-o", dest="output", type=Path, metavar="FILE", help="where to write it (default: KIND.bayes)"
    )
    new.add_argument("--lang", default="en", help="the language of its comments and its report: en or tr")
    new.set_defaults(command="new")
    lsp = commands.add_parser("lsp", help="serve an editor, on standard input and output")
    lsp.set_defaults(command="lsp")
    return parser
