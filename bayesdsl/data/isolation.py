"""Runs readers in a second process, since damaged bytes can crash the compiled libraries under them.

`multiprocessing` would run the user's script again on Windows and macOS, so this starts a plain interpreter.
It stays for the next file, because starting it takes longer than reading most files does.
"""

import atexit
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import TypeVar, cast

from bayesdsl.errors import SpecError

Result = TypeVar("Result")

_workers: dict[int, Popen[bytes]] = {}  # by the id of their parent, so that a fork starts its own
_turn = Lock()


def isolated(read: Callable[[], Result], failure: SpecError) -> Result:
    """What `read` returns, or the `SpecError` that it raises. If it ends in any other way, `failure`.

    The worker has a working folder of its own, so paths must be absolute.
    """
    with _turn:
        worker = _worker()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(read, worker.stdin)
            worker.stdin.flush()
            outcome = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            _stop()
            raise failure from None
        except BaseException:  # after Ctrl-C, its answer would be taken for the next file's
            _stop()
            raise
    if isinstance(outcome, Exception):
        raise outcome
    return cast(Result, outcome)


def _worker() -> Popen[bytes]:
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        _stop()
        # It finds the modules that this process does, but none that lie beside the user's data.
        home = Path(__file__).parents[2]
        folders = [*(Path(folder).absolute() for folder in sys.path if folder), home]
        worker = _workers[os.getpid()] = Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=home,  # Windows cannot delete a folder that a process works in
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "OPENBLAS_NUM_THREADS": "1"},
        )
    return worker


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with suppress(OSError), worker:  # which closes its pipes, and waits for it
            worker.kill()


def _answer() -> object:
    try:
        return pickle.load(sys.stdin.buffer)()
    except (SpecError, ImportError) as fault:  # a missing library is no fault of the file
        return fault


if __name__ == "__main__":
    while True:  # until the parent closes the pipe
        pickle.dump(_answer(), sys.stdout.buffer)
        sys.stdout.buffer.flush()
