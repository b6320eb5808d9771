"""Threads: for passes over many rows, and not for BLAS where they would only wait on each other.

On small matrices BLAS threads gain nothing, and cost tenfold when another process has the cores. NumPy
and SciPy also bring a pool each, and the two spin against each other in a loop that uses both.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock, current_thread, main_thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# On less work than this in each item, threads mostly hand the GIL to and fro.
_CELLS_WORTH_A_THREAD = 60_000

_owner = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    # The limit is process-wide, so only one thread at a time may set and restore it.
    if not _owner.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _owner.release()


@cache
def _controller() -> Any:
    """A controller knows only the libraries that were loaded when it was made."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item], cells: float) -> Iterator[Result]:
    """`map`, on several threads if there are enough `cells` to repay them. The results do not depend on how many."""
    count = _threads_allowed() if len(items) > 1 and cells > _CELLS_WORTH_A_THREAD * len(items) else 1
    if count <= 1:
        yield from map(function, items)
        return
    # A few at a time, so that results do not pile up in memory.
    for start in range(0, len(items), 4 * count):
        yield from _pool(count, os.getpid()).map(function, items[start : start + 4 * count])


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Starting threads takes as long as a short pass does. A forked `process` has none of its parent's."""
    return ThreadPoolExecutor(count, "pdlinear")


def _threads_allowed() -> int:
    """joblib and Dask share out the cores by running jobs off the main thread, or by setting OMP_NUM_THREADS."""
    if current_thread() is not main_thread():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdigit() else cores
