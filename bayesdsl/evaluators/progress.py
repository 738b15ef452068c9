"""How an evaluator tells of its progress, without knowing whether anyone watches."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[float], None]  # is told the share of some work that is done
Progress = Callable[[], AbstractContextManager[Advance]]


def unwatched() -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)


def share(advance: Advance, place: int, count: int) -> Advance:
    """The progress of one of so many equal parts of the work."""
    return lambda done: advance((place + done) / count)
