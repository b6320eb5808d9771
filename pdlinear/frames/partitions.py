"""One way to pass over rows, whether they are in memory or in Dask's partitions."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

import pandas as pd

from pdlinear.frames.labels import positions

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")

_FAN_IN = 4


class Partitions(ABC, Generic[Part]):
    @abstractmethod
    def map(self, function: Callable[[Part], Result]) -> "Partitions[Result]": ...

    @abstractmethod
    def sum(self, function: Callable[[Part], Result]) -> Result:
        """One pass: add up what `function` makes of each partition. Tuples add item by item."""


@dataclass(frozen=True)
class InMemory(Partitions[Part]):
    whole: Part

    def map(self, function: Callable[[Part], Result]) -> Partitions[Result]:
        return InMemory(function(self.whole))

    def sum(self, function: Callable[[Part], Result]) -> Result:
        return function(self.whole)


@dataclass(frozen=True)
class OnDask(Partitions[Part]):
    """Steps wait for a sum and then run as one task per partition, so that no rows are kept."""

    delayed: list[Any]
    steps: tuple[Callable[[Any], Any], ...] = ()

    def map(self, function: Callable[[Part], Result]) -> Partitions[Result]:
        return OnDask(self.delayed, (*self.steps, function))

    def sum(self, function: Callable[[Part], Result]) -> Result:
        from dask import delayed

        steps = (*self.steps, function)
        summarise = delayed(lambda part: reduce(lambda value, step: step(value), steps, part), name="summarise")
        level = [summarise(part) for part in self.delayed]
        while len(level) > 1:
            level = [delayed(_add)(*level[start : start + _FAN_IN]) for start in range(0, len(level), _FAN_IN)]
        return level[0].compute()


def is_dask(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def header_of(data: Any) -> pd.DataFrame:
    """A pandas frame with the labels and dtypes of `data`."""
    header = data._meta if is_dask(data) else data
    positions(header)
    return header


def partitions_of(data: Any, labels: list[Any]) -> Partitions[pd.DataFrame]:
    """The rows of `data`. Dask is told which columns are needed, so that it reads no others."""
    return OnDask(data[labels].to_delayed()) if is_dask(data) else InMemory(data)


def by_partition(function: Callable[[pd.DataFrame], Any], data: Any) -> Any:
    """Apply a function of a frame: at once to pandas, lazily to Dask, whose labels and dtypes are checked at once."""
    return data.map_partitions(function, meta=function(data._meta)) if is_dask(data) else function(data)


def _add(*parts: Any) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(_add(*items) for items in zip(*parts))
    return reduce(lambda total, part: total + part, parts)
