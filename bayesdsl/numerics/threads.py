"""Keeping BLAS to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. More gain nothing on small matrices, and are slow on a busy machine."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
