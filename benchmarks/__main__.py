"""Time bayesdsl beside its peers, and measure its memory and its errors."""

import argparse
import compileall
import re
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import bayesdsl
from benchmarks import tables
from benchmarks.inputs import ROOT
from benchmarks.job import run
from benchmarks.jobs import GROWTH, JOBS, MEMORY, SHORT

PAGE = ROOT / "docs" / "benchmarks.md"
RESULTS = re.compile(r"(?s)(?<=## Results\n\n).*?(?=\n## )")


def main():
    jobs = {job.name: job for job in JOBS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="draws the inputs")
    parser.add_argument("--short", action="store_true", help="only the table of docs/benchmarks.md")
    parser.add_argument("--write", action="store_true", help="put that table in the page")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these jobs: {', '.join(jobs)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SHORT if options.short else jobs):
        parser.error(f"there is no job {', '.join(sorted(unknown))}; --help lists them")
    if options.write and (options.names or not options.short):
        parser.error("--write needs --short, and all its jobs")
    if options.short:
        jobs = {name: _by_one_route(jobs[name], route) for name, route in SHORT.items()}
    compileall.compile_dir(Path(bayesdsl.__file__).parent, quiet=1)  # as pip does for the peers
    results, failed = [], []
    for name in options.names or jobs:
        start = perf_counter()
        try:
            results.append(run(jobs[name], options.seed))
        except Exception:  # the other jobs' minutes are worth keeping
            traceback.print_exc()
            failed.append(name)
        print(f"{name}: {perf_counter() - start:.0f} s", file=sys.stderr)
    machine = tables.machine(
        f"python -m benchmarks --seed {options.seed}" + " --short" * options.short, results
    )
    text = (
        tables.short(results, machine.strip())
        if options.short
        else f"{machine}\n{tables.report(results, MEMORY, GROWTH)}"
    )
    print(text)
    if failed:
        sys.exit(f"failed: {' '.join(failed)}")
    if options.write:
        PAGE.write_text(RESULTS.sub(lambda _: text, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def _by_one_route(job, route):
    return replace(job, targets={route: None}, truth=None)


main()
