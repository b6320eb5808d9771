"""The kinds that a user can declare for a column."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdlinear.errors import OptionError

KINDS = ("smooth", "monotone", "increasing", "decreasing", "linear", "categorical")
MONOTONE_KINDS = KINDS[1:4]


@dataclass(frozen=True)
class Periodic:
    """The kind of a column that wraps around, such as an hour or an angle.

    Parameters
    ----------
    period : number or duration
        The length of one cycle in the column's own units: `Periodic(24)` for hours, or
        `Periodic(pd.Timedelta(days=7))` for dates and durations.

    Examples
    --------
    >>> pdlinear.Periodic(24)
    Periodic(period=24)
    """

    period: float | timedelta | np.timedelta64

    def __post_init__(self) -> None:
        if not (self.is_duration or isinstance(self.period, Real)) or not 0 < self.length < np.inf:
            raise OptionError(f"period must be a positive number or duration, not {self.period!r}.")

    @property
    def is_duration(self) -> bool:
        return isinstance(self.period, timedelta | np.timedelta64)

    @property
    def length(self) -> float:
        """The period as a number, in seconds for a duration."""
        if isinstance(self.period, timedelta | np.timedelta64):
            return pd.Timedelta(self.period).total_seconds()
        return float(self.period)


Kind = Literal["smooth", "monotone", "increasing", "decreasing", "linear", "categorical"] | Periodic
Kinds = Mapping[Any, Kind] | None
