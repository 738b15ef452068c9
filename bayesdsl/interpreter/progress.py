"""A progress bar for long runs. It shows only on a terminal, and only after a second."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Timer
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 1.0  # seconds
_WIDTH = 30


@contextmanager
def progress() -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share that is done. The bar is wiped at the end."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    start, shown, done = monotonic(), "", 0.0

    def advance(share: float) -> None:
        nonlocal shown, done
        done = share
        if monotonic() - start >= PATIENCE:
            bar = f"[{'#' * int(_WIDTH * share):<{_WIDTH}}] {share:4.0%}"
            if bar != shown:
                print("\r" + (shown := bar), end="", file=sys.stderr, flush=True)

    # One long step must not leave the terminal blank.
    timer = Timer(PATIENCE, lambda: advance(done))
    timer.daemon = True
    timer.start()
    try:
        yield advance
    finally:
        timer.cancel()
        timer.join()
        if shown:
            print("\r" + " " * len(shown) + "\r", end="", file=sys.stderr, flush=True)


def tracked(items: Sequence[T]) -> Iterator[T]:
    """The items in turn, with a bar that shows how many have been dealt with."""
    with progress() as advance:
        for done, item in enumerate(items, 1):
            yield item
            advance(done / len(items))
