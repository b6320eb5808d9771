"""Holding BLAS to one thread where more would only wait on each other.

On small matrices its threads gain nothing, and cost tenfold when another process has the cores. NumPy
and SciPy also bring a pool each, and the two spin against each other in a loop that uses both.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from threading import Lock
from typing import Any

_KNOTS_WORTH_THREADS = 1_000

_owner = Lock()


def threads_for(knots: int) -> AbstractContextManager[None]:
    """One thread, unless the pair tables have so many knots that more will pay."""
    return one_blas_thread() if knots < _KNOTS_WORTH_THREADS else nullcontext()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    # The limit is process-wide, so only one thread at a time may set and restore it.
    if not _owner.acquire(blocking=False):
        yield
        return
    try:
        with _controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
            yield
    finally:
        _owner.release()


@cache
def _controller(with_scipy: bool) -> Any:
    """A controller knows only the libraries that were loaded when it was made."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
