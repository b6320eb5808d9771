"""All that knows of Dask: passing over its partitions, and applying a function lazily."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import pandas as pd

from pdlinear.errors import DataError, LinearizeWarning, warn
from pdlinear.frames.labels import positions
from pdlinear.numerics.partitions import InMemory, Part, Partitions

if TYPE_CHECKING:
    import dask.dataframe as dd

AnyFrame: TypeAlias = "pd.DataFrame | dd.DataFrame"
Result = TypeVar("Result")

_FAN_IN = 4


@dataclass(frozen=True)
class OnDask(Partitions[Part]):
    """Steps wait for a sum and then run as one task per partition, so that no rows are kept.

    `fingerprints` is shared by all that derive from one frame, and holds what each pass saw of it.
    """

    delayed: list[Any]
    steps: tuple[Callable[[Any], Any], ...] = ()
    fingerprints: set[int] = field(default_factory=set)

    def map(self, function: Callable[[Part], Result]) -> Partitions[Result]:
        return replace(self, steps=(*self.steps, function))  # type: ignore[return-value]

    def sum(self, function: Callable[[Part], Result]) -> Result:
        from dask import delayed

        steps = (*self.steps, function)
        summarise = delayed(lambda frame: _summarise(frame, steps), name="summarise")
        level = [summarise(part) for part in self.delayed]
        while len(level) > 1:
            level = [delayed(_add)(*level[start : start + _FAN_IN]) for start in range(0, len(level), _FAN_IN)]
        fingerprint, total = level[0].compute()
        self.fingerprints.add(fingerprint % 2**64)
        if len(self.fingerprints) > 1:
            raise DataError(
                "The Dask frame gave different rows on two passes, as sample() without a random_state or a changing "
                "source does. Fix its rows first, with persist() or by writing it to Parquet."
            )
        return total

    @property
    def whole(self) -> None:
        return None


def is_dask(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def header_of(data: AnyFrame) -> pd.DataFrame:
    """A pandas frame with the labels and dtypes of `data`."""
    header = data._meta if is_dask(data) else data
    positions(header)
    return header


def partitions_of(data: AnyFrame, labels: list[Any]) -> Partitions[pd.DataFrame]:
    """The rows of `data`. Dask is told which columns are needed, so that it reads no others."""
    return OnDask(data[labels].to_delayed()) if is_dask(data) else InMemory(data)


def by_partition(function: Callable[[pd.DataFrame], Any], data: AnyFrame) -> Any:
    """Apply a function of a frame: at once to pandas, lazily to Dask, whose labels and dtypes are checked at once."""
    if not is_dask(data):
        return function(data)
    return data.map_partitions(function, meta=function(data._meta))


def warn_anywhere(message: str, category: type[LinearizeWarning]) -> None:
    """Warn the caller, even from a worker in another process, whose own warnings reach only its log."""
    distributed = sys.modules.get("distributed")
    if distributed and getattr(distributed.worker.thread_state, "execution_state", None):
        distributed.warn(message, category)
    else:
        warn(message, category)


def _summarise(frame: pd.DataFrame, steps: tuple[Callable[[Any], Any], ...]) -> tuple[int, Any]:
    # Sums of the raw bits, unlike sums of floats, do not depend on the order of the rows.
    columns = (cells for _, cells in frame.items())
    fingerprint = len(frame) + sum(int(_bits(cells).sum()) for cells in columns)
    return fingerprint, reduce(lambda value, step: step(value), steps, frame)


def _bits(cells: pd.Series) -> Any:
    if cells.dtype == float:
        return cells.to_numpy().view("u8")
    return pd.util.hash_pandas_object(cells.astype(str) if cells.dtype == object else cells, index=False).to_numpy()


def _add(*parts: Any) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(_add(*items) for items in zip(*parts))
    return reduce(lambda total, part: total + part, parts)
