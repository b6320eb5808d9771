"""How rows count: relative weights, frequencies, groups, and which rows are in use at all."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pdlinear.errors import DataError, InputTypeError, OptionError
from pdlinear.frames import cells
from pdlinear.frames.labels import find, positions
from pdlinear.frames.partitions import is_dask
from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.numerics.partitions import Partitions
from pdlinear.record import Column

ByRow = Hashable | ArrayLike | None

# Groups are hashed into this many, so that partitions need not share a list of them. Groups that land together
# are still independent of all others.
GROUP_BUCKETS = 4_096


@dataclass(frozen=True)
class Weighting:
    """Each option is a column's label, a value for every row, or None."""

    weights: ByRow = None
    frequencies: ByRow = None
    groups: ByRow = None

    def given(self) -> dict[str, Any]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}

    def labels(self, header: pd.DataFrame) -> dict[str, Hashable]:
        """The options that name a column."""
        return {name: find(header, [each], name)[0] for name, each in self.given().items() if _is_label(header, each)}

    def check_suits(self, data: Any) -> None:
        for name, value in self.given().items():
            if is_dask(data) and not _is_label(data._meta, value):
                raise InputTypeError(f"{name} must be a column label for a Dask DataFrame, not an array.")

    def cells(self, frame: pd.DataFrame, name: str) -> pd.Series:
        """The option's value at each row."""
        given = self.given()[name]
        if _is_label(frame, given):
            return frame.iloc[:, positions(frame)[find(frame, [given], name)[0]]]
        if isinstance(given, pd.Series) and not given.index.equals(frame.index):
            if not given.index.is_unique or not frame.index.isin(given.index).all():
                raise OptionError(f"The index of {name} does not match the table's. Pass {name}.to_numpy() instead.")
            given = given.reindex(frame.index)
        if np.shape(given) != (len(frame),):
            raise OptionError(
                f"{name} must hold one value for each of {len(frame):,} rows, not shape {np.shape(given)}."
            )
        return pd.Series(given, name=name)

    def take(self, frame: pd.DataFrame, rows: Ints) -> "Weighting":
        """The options for some of the frame's rows."""
        return Weighting(**{name: self.cells(frame, name).to_numpy()[rows] for name in self.given()})


@dataclass(frozen=True)
class Part:
    """A frame, or one partition of it. `used` marks the rows in use, and the other arrays hold only those rows.

    `weights` is the product of the relative weights and the frequencies.
    """

    frame: pd.DataFrame
    used: Mask | None = None
    weights: Floats | None = None
    frequencies: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, weighting: Weighting, required: Sequence[Hashable] = ()) -> "Part":
        """Rows are in use if they have a positive weight, and a value in each `required` column."""
        weights, frequencies = _amounts(frame, weighting, "weights"), _amounts(frame, weighting, "frequencies")
        if frequencies is not None:
            weights = frequencies if weights is None else weights * frequencies
        used = np.ones(len(frame), bool) if weights is None else weights > 0
        for label in required:
            used &= cells.present(frame[label])
        groups = None if weighting.groups is None else _group_codes(weighting.cells(frame, "groups"), used)
        if used.all():
            return cls(frame, None, weights, frequencies, groups)
        weights, frequencies, groups = (None if each is None else each[used] for each in (weights, frequencies, groups))
        return cls(frame, used, weights, frequencies, groups)

    def in_use(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.used is None else values[self.used]

    @property
    def size(self) -> float:
        if self.weights is not None:
            return float(self.weights.sum())
        return len(self.frame) if self.used is None else int(self.used.sum())


def weigh(frames: Partitions[pd.DataFrame], weighting: Weighting, required: Sequence[Hashable]) -> Partitions[Part]:
    """Relative weights are scaled to sum to the number of rows that they are worth, (Σw)² / Σw² (Kish 1965)."""
    parts = frames.map(partial(Part.of, weighting=weighting, required=required))
    if weighting.weights is None and (weighting.frequencies is None or parts.whole is None):
        return parts
    moments = parts.sum(_Moments.of)
    if not moments.total:
        raise DataError("The weights are all zero, so there are no rows to fit.")
    if weighting.weights is None:
        return parts

    def scaled(part: Part) -> Part:
        assert part.weights is not None
        return replace(part, weights=part.weights / moments.unit * (moments.total / moments.squares))

    return parts.map(scaled)


@dataclass(frozen=True)
class _Moments:
    """The sums of the weights and of their squares, in a `unit` that keeps them from overflowing."""

    unit: float
    total: float
    squares: float

    @classmethod
    def of(cls, part: Part) -> "_Moments":
        assert part.weights is not None
        unit = float(part.weights.max(initial=np.finfo(float).tiny))
        weights = part.weights / unit
        squares = weights @ (weights if part.frequencies is None else weights / part.frequencies)
        return cls(unit, float(weights.sum()), float(squares))

    def __add__(self, other: "_Moments") -> "_Moments":
        large, small = (self, other) if self.unit > other.unit else (other, self)
        ratio = small.unit / large.unit
        return _Moments(large.unit, large.total + ratio * small.total, large.squares + ratio**2 * small.squares)


def _is_label(frame: pd.DataFrame, given: Any) -> bool:
    return not pd.api.types.is_list_like(given) or (isinstance(given, tuple) and given in positions(frame))


def _amounts(frame: pd.DataFrame, weighting: Weighting, name: str) -> Floats | None:
    """Weights or frequencies, with 0 for a gap."""
    if getattr(weighting, name) is None:
        return None
    series = weighting.cells(frame, name)
    values = np.nan_to_num(cells.read(series, Column(series.name, "numbers", "linear")))
    if (values < 0).any():
        raise DataError(f"{name} must be zero or positive, but {series.name!r} holds {values.min():g}.")
    if name == "frequencies" and (fractional := values[values % 1 != 0]).size:
        raise DataError(
            f"frequencies count repeated rows, but {series.name!r} holds {fractional[0]:g}. Use whole numbers, or "
            "pass relative weights as weights=."
        )
    return values


def _group_codes(series: pd.Series, used: Mask) -> Ints:
    codes, levels = cells.distinct_levels(series)
    if gaps := int((used & ~np.array([*(level is not None for level in levels), False])[codes]).sum()):
        raise DataError(
            f"groups must name a group for every row, but {series.name!r} has {gaps:,} gap(s). Fill them, or drop "
            "those rows."
        )
    hashes = pd.util.hash_array(np.array([*map(cells.spelling, levels), ""], dtype=object))
    return (hashes % GROUP_BUCKETS).astype(np.intp)[codes]
