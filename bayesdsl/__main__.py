"""The `bayesdsl` command, and `python -m bayesdsl`."""

import gc
import sys

from bayesdsl.cli import main


def script() -> int:
    # Searching the imported modules for garbage, early on and again at exit, takes a fifth of a short run.
    gc.set_threshold(500_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(script())
