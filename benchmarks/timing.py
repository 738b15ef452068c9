"""Run code in a fresh Python or R process, and measure it."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

PATIENCE = 3.0  # seconds: no measurement is repeated once it has taken this long
PYTHON = (sys.executable, "-P", Path(__file__).with_name("timer.py"))
R = ("Rscript", Path(__file__).with_name("timer.R"))
ROOT = str(Path(__file__).parents[1])
FRAME = "import numpy as np, pandas; d = pandas.read_csv(file); "
FRAME += "globals().update({c: d[c].to_numpy() for c in d})"
POLARS_FRAME = "\nif file.endswith('.frame'): import polars as pl; d = pl.read_parquet(file)"
# The timer, and what is done before the clock starts. A peer sees its input as `d`, and by column.
TOOLS = {
    "bayesdsl": (
        PYTHON,
        "import numpy as np; from bayesdsl import prepare, run\n"
        f"d = dict(np.load(file)) if '.npz' in file else file{POLARS_FRAME}",
    ),
    "BayesFactor": (R, "library(BayesFactor)"),
    "robustbase": (R, "library(robustbase)"),
    "pingouin": (PYTHON, f"import pingouin as pg; {FRAME}"),
    "SciPy": (PYTHON, f"from scipy import special, stats; {FRAME}"),
    "rstanarm": (R, "library(rstanarm); library(bridgesampling)"),
    "lme4": (R, "library(lme4)"),
    "BAS": (R, "library(BAS)"),
    "metafor": (R, "library(metafor)"),
    "grid": (
        PYTHON,
        f"import sys; sys.path.append({ROOT!r}); from tests.oracles import meta, ranks; {FRAME}",
    ),
    "polars": (PYTHON, f"import polars as pl{POLARS_FRAME}"),
}


@dataclass(frozen=True)
class Timing:
    process: float  # seconds from start to exit, with one call
    megabytes: float  # peak resident memory
    warm: float | None = None  # seconds of the best call
    answer: np.ndarray | None = None


def process(command):
    """Seconds, peak megabytes and output. GNU time reads the peak: our own child would inherit ours."""
    start = perf_counter()
    done = subprocess.run(["time", "-f", "\n%M", *command], capture_output=True, text=True)
    seconds = perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout


def whole(command, earlier=()):
    """The best of up to three runs of a command, counting those that were timed `earlier`."""
    times, megabytes = list(earlier), 0
    while len(times) < 3 and sum(times) < PATIENCE / 2:
        seconds, megabytes, _ = process(command)
        times.append(seconds)
    return Timing(min(times), megabytes)


def evaluate(tool, code, file, patience=PATIENCE, restart=False, prepared=""):
    """Time an expression warm. With `restart`, its whole process is also the best of a few."""
    timer, setup = TOOLS[tool]
    with TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        command = [*timer, f"{setup}\n{prepared}", code, file, answer]
        seconds, megabytes, output = process([*command, str(patience)])
        warm, repeats = map(float, output.split()[-2:])
        once = whole([*command, "0"], [seconds - repeats]).process if restart else seconds - repeats
        return Timing(once, megabytes, warm, np.fromfile(answer))
