"""Runs a reader in a process of its own, since damaged bytes can crash the compiled library under it.

`multiprocessing` would run the user's script again on Windows and macOS, so this starts a plain interpreter.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from bayesdsl.errors import SpecError

Result = TypeVar("Result")


def isolated(read: Callable[[], Result], failure: SpecError) -> Result:
    """What `read` returns, or the `SpecError` that it raises. If it ends in any other way, `failure`."""
    # The child finds the modules that this process does, but none in the working folder ("", and -P).
    folders = [*filter(None, sys.path), Path(__file__).parents[2]]
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps(read),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "OPENBLAS_NUM_THREADS": "1"},
    )
    if child.returncode:
        raise failure from ChildProcessError(child.stderr.decode(errors="replace"))
    outcome = pickle.loads(child.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return cast(Result, outcome)


if __name__ == "__main__":
    try:
        answer = pickle.load(sys.stdin.buffer)()
    except (SpecError, ImportError) as fault:  # a missing library is no fault of the file
        answer = fault
    pickle.dump(answer, sys.stdout.buffer)
