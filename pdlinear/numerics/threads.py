"""Holding BLAS to one thread where more would only wait on each other.

On small matrices its threads gain nothing, and cost tenfold when another process has the cores. NumPy
and SciPy also bring a pool each, and the two spin against each other in a loop that uses both.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

_owner = Lock()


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
