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
from benchmarks.jobs import GROWTH, JOBS, MEMORY, SHOWN

PAGE = ROOT / "docs" / "benchmarks.md"


def main():
    jobs = {job.name: job for job in JOBS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="draws the inputs")
    parser.add_argument("--short", action="store_true", help="only the table of docs/benchmarks.md")
    parser.add_argument("--write", action="store_true", help="put that table in the page")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these jobs: {', '.join(jobs)}")
    options = parser.parse_args()
    if options.short:
        jobs = {name: replace(jobs[name], targets={by: None}, truth=None) for name, by in SHOWN.items()}
    if unknown := set(options.names) - set(jobs):
        parser.error(f"there is no job {', '.join(sorted(unknown))}; --help lists them")
    if options.write and options.names:
        parser.error("--write needs all the jobs of the page")
    command = f"python -m benchmarks --seed {options.seed}" + " --short" * options.short
    wanted = [jobs[name] for name in options.names or jobs]
    compileall.compile_dir(Path(bayesdsl.__file__).parent, quiet=1)  # as pip does for the peers

    # The page is written before the other jobs start, so that a run that is cut short has still made it.
    results = _timed([job for job in wanted if job.name in SHOWN], options.seed)
    shown = tables.short(results, SHOWN)
    if options.write:
        _write(tables.machine(command, results.values()), shown)
    results |= _timed([job for job in wanted if job.name not in SHOWN], options.seed)
    done = [results[job.name] for job in wanted if job.name in results]
    print(tables.machine(command, done))
    print(shown if options.short else tables.report(done, MEMORY, GROWTH))
    if failed := [job.name for job in wanted if job.name not in results]:
        sys.exit(f"failed, and left out of the tables: {' '.join(failed)}")


def _timed(jobs, seed):
    results = {}
    for job in jobs:
        start = perf_counter()
        try:
            results[job.name] = run(job, seed)
        except Exception:  # the other jobs' minutes are worth keeping
            traceback.print_exc()
        print(f"{job.name}: {perf_counter() - start:.0f} s", file=sys.stderr)
    return results


def _write(machine, table):
    """Replace the paragraph that names the machine, and the table."""
    page = PAGE.read_text(encoding="utf-8")
    for pattern, new in [(r"(?m)^From `.*\n(.+\n)*", machine), (r"(?m)(^\|.*\n)+", table)]:
        page = page.replace(re.search(pattern, page)[0], new)
    PAGE.write_text(page, encoding="utf-8")


main()
