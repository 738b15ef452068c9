"""Whether polars can be used. Its threads do not survive a fork, and a child would wait on them for ever."""

import os
import sys

from bayesdsl.errors import SpecError

_inherited = False


def polars_works() -> bool:
    return not _inherited


def require_polars(task: str) -> None:
    if _inherited:
        raise SpecError(
            f"{task} needs polars, which cannot run in a process forked from one that has loaded it",
            hint='start the workers with `multiprocessing.get_context("spawn")`',
        )


def _note_fork() -> None:
    global _inherited
    _inherited = "polars" in sys.modules


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_note_fork)
