"""Keeping what would be dear to get again: a result for a short run of rows, and freed memory."""

from collections.abc import Callable, Sized
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np

Result = TypeVar("Result")

# What is worked out from more rows than this would take too much room.
_MOST_ROWS = 5_000
_LARGEST_KEPT_BYTES = 30 * 2**20


class LastResult(Generic[Result]):
    """Keeps one result, for as long as it is asked about the very same rows. A pickled copy starts empty."""

    def __init__(self) -> None:
        self._last: tuple[Sized, Result] | None = None

    def of(self, rows: Sized, work: Callable[[], Result]) -> Result:
        if (last := self._last) is not None and last[0] is rows:
            return last[1]
        result = work()
        self._last = (rows, result) if len(rows) <= _MOST_ROWS else None
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return LastResult, ()


@cache
def keep_freed_memory() -> None:
    """glibc hands freed arrays back to the system, and faults them in anew, until it has freed a larger one.

    That is the dynamic threshold of mallopt(3). Raising it once saves up to a quarter of a fit's time.
    """
    np.empty(_LARGEST_KEPT_BYTES, np.uint8)
