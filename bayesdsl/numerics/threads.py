"""Keeping BLAS to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """On small matrices a second thread gains nothing, and on a busy machine it costs many times over."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
