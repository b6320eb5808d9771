"""Rows that can be passed over, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")


class Partitions(ABC, Generic[Part]):
    @abstractmethod
    def map(self, function: Callable[[Part], Result]) -> "Partitions[Result]": ...

    @abstractmethod
    def sum(self, function: Callable[[Part], Result]) -> Result:
        """One pass: add up what `function` makes of each partition. Tuples add item by item."""

    @property
    @abstractmethod
    def whole(self) -> Part | None:
        """All the rows, if they are in memory."""


@dataclass(frozen=True)
class InMemory(Partitions[Part]):
    part: Part

    def map(self, function: Callable[[Part], Result]) -> Partitions[Result]:
        return InMemory(function(self.part))

    def sum(self, function: Callable[[Part], Result]) -> Result:
        return function(self.part)

    @property
    def whole(self) -> Part:
        return self.part
