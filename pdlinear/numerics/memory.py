"""Sparing a second pass over the same short run of rows."""

from collections.abc import Callable, Sized
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")

# What is worked out from more rows than this would take too much room.
_MOST_ROWS = 5_000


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
