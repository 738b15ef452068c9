"""What a benchmark states, and how it is run."""

import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.timing import Timing, evaluate, whole

BAYESDSL = Path(sys.executable).with_name("bayesdsl")


@dataclass(frozen=True)
class Peer:
    tool: str  # a key of timing.TOOLS
    label: str
    code: str  # an expression
    rows: int | None = None  # it is given only the first rows; 0 if it reads no input
    times: float | None = None  # the whole job is this many calls; by default, as many as cover the rows
    same: bool = True  # whether its value is the one that we compute, so that its error can be measured
    prepared: str = ""  # statements that run before the clock starts


@dataclass(frozen=True)
class Truth:
    source: str
    values: Callable | None = None  # columns -> the first values of the answer; None takes the first peer's


@dataclass(frozen=True)
class Job:
    name: str
    label: str
    spec: str | Callable  # text, or columns -> text
    draw: Callable  # random generator -> columns
    peers: tuple[Peer, ...]
    truth: Truth | None
    given: str | None = "data"  # as `data`, `cases`, a polars `frame`, a `csv` or `parquet` file, or None
    read: str = "log_bf['H1']"  # what the API is asked for
    # Each route, with the least ratio of the fastest peer's time to ours. A route is `api`, `text` (the
    # command line's own output), or the extension of a file that the command line writes.
    targets: dict = field(default_factory=lambda: {"api": 2, "text": 2, "html": None})
    loop: str | None = None  # in place of one run: the arguments of a prepared spec's call, and their `for`


@dataclass(frozen=True)
class Result:
    job: Job
    ours: dict[str, Timing]
    peers: dict[Peer, Timing]  # scaled to the whole job
    scaled: set[Peer]
    truth: np.ndarray | None

    def error(self, timing):
        """The largest error over the values that are known, relative where they exceed 1."""
        known = min(len(self.truth), len(timing.answer))
        return np.max(
            np.abs(timing.answer[:known] - self.truth[:known]) / np.maximum(1, abs(self.truth[:known]))
        )


def run(job, seed):
    columns = job.draw(np.random.default_rng([seed, zlib.crc32(job.name.encode())]))
    spec = job.spec(columns) if callable(job.spec) else job.spec
    frame = pl.DataFrame(columns)
    with TemporaryDirectory() as folder:
        binary = job.given in ("parquet", "frame")
        file = Path(folder, f"input.{job.given if binary else 'csv'}")
        (frame.write_parquet if binary else frame.write_csv)(file)
        ours = {route: _ours(job, route, spec, columns, file) for route in job.targets}
        peers, scaled = {}, set()
        for peer in job.peers:
            timing = _peer(peer, frame, file, restart=set(job.targets) != {"api"})
            times = peer.times or (max(1, len(frame) / peer.rows) if peer.rows else 1)
            rest = (times - 1) * timing.warm
            peers[peer] = Timing(timing.process + rest, timing.megabytes, timing.warm + rest, timing.answer)
            scaled |= {peer} if times > 1 else set()
    truth = job.truth and (job.truth.values(columns) if job.truth.values else peers[job.peers[0]].answer)
    return Result(job, ours, peers, scaled, None if truth is None else np.array(truth, float).ravel())


def _ours(job, route, spec, columns, file):
    role = job.given and ("cases" if job.given == "cases" else "data")
    if route != "api":
        output = [] if route == "text" else ["-o", file.with_name(f"output.{route}")]
        return whole([BAYESDSL, "run", "-e", spec, *([f"--{role}", file] if role else []), *output])
    if job.given in ("data", "cases"):
        np.savez(file := file.with_suffix(".npz"), **columns)
    if job.loop:
        arguments, each = job.loop.split(" for ", 1)
        code = f"[test({arguments}).analyses[0].{job.read} for test in [prepare({spec!r})] for {each}]"
        return evaluate("bayesdsl", code, file)
    return evaluate("bayesdsl", f"run({spec!r}, {f'{role}=d' if role else ''}).analyses[0].{job.read}", file)


def _peer(peer, frame, file, restart):
    if peer.rows == 0:
        return _without_input(peer.tool, peer.code)
    if peer.rows:
        frame.head(peer.rows).write_csv(file := file.with_name("part.csv"))
    return evaluate(peer.tool, peer.code, file, restart=restart, prepared=peer.prepared)


@cache
def _without_input(tool, code):
    return evaluate(tool, code, "none", restart=True)
