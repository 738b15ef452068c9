"""Time bayesdsl beside its peers, and print the tables of docs/benchmarks.md."""

import argparse
import compileall
import sys
import traceback
from pathlib import Path
from time import perf_counter

import bayesdsl
from benchmarks import tables
from benchmarks.inputs import ROOT
from benchmarks.job import run
from benchmarks.jobs import GROWTH, JOBS, MEMORY

PAGE, HEADING = ROOT / "docs" / "benchmarks.md", "## Results\n\n"


def main():
    names = [job.name for job in JOBS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="draws the inputs")
    parser.add_argument("--write", action="store_true", help="put a whole run's tables in the page")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these jobs: {', '.join(names)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no job {', '.join(sorted(unknown))}; --help lists them")
    if options.write and options.names:
        parser.error("--write needs a whole run")
    compileall.compile_dir(Path(bayesdsl.__file__).parent, quiet=1)  # as pip does for the peers
    results, failed = [], []
    for job in [job for job in JOBS if job.name in (options.names or names)]:
        start = perf_counter()
        try:
            results.append(run(job, options.seed))
        except Exception:  # the other jobs' minutes are worth keeping
            traceback.print_exc()
            failed.append(job.name)
        print(f"{job.name}: {perf_counter() - start:.0f} s", file=sys.stderr)
    text = f"{tables.machine(options.seed)}\n{tables.report(results, MEMORY, GROWTH)}"
    print(text)
    if failed:
        sys.exit(f"failed: {' '.join(failed)}")
    if options.write:
        PAGE.write_text(PAGE.read_text(encoding="utf-8").split(HEADING)[0] + HEADING + text, encoding="utf-8")


main()
