"""Row weights. Whole numbers count as repeated rows; other weights are relative."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.errors import DataError, InputTypeError, OptionError
from pdlinear.frames.cells import read
from pdlinear.frames.column import Column
from pdlinear.frames.labels import find, positions
from pdlinear.frames.partitions import Partitions, is_dask
from pdlinear.numerics.arrays import Floats, Mask


@dataclass(frozen=True)
class Weighted:
    """A frame and its weights, all positive."""

    frame: pd.DataFrame
    weights: Floats | None = None

    def keep(self, rows: Mask) -> "Weighted":
        if rows.all():
            return self
        return Weighted(self.frame[rows], None if self.weights is None else self.weights[rows])


def weight_labels(header: pd.DataFrame, weights: Any) -> list[Hashable]:
    """The label of the column of weights, if they are given as one."""
    is_label = not pd.api.types.is_list_like(weights) or (isinstance(weights, tuple) and weights in positions(header))
    return find(header, [weights], "weights") if weights is not None and is_label else []


def check_weights_suit(data: Any, weights: Any, labels: list[Hashable]) -> None:
    if is_dask(data) and weights is not None and not labels:
        raise InputTypeError("weights must be a column label for a Dask DataFrame, not an array.")


def weigh(frames: Partitions[pd.DataFrame], weights: Any) -> Partitions[Weighted]:
    if weights is None:
        return frames.map(Weighted)
    total, squares, fractional = frames.sum(lambda frame: _totals(row_weights(frame, weights)))
    if not total:
        raise DataError("The weights are all zero, so there are no rows to fit.")
    # Relative weights are scaled to sum to the number of rows that they are worth (Kish's formula).
    scale = float(total / squares) if fractional else 1.0

    def scaled(frame: pd.DataFrame) -> Weighted:
        values = row_weights(frame, weights) * scale
        return Weighted(frame, values).keep(values > 0)

    return frames.map(scaled)


def row_weights(frame: pd.DataFrame, weights: Any) -> Floats:
    """A weight for each row of the frame, with 0 for a gap."""
    if labels := weight_labels(frame, weights):
        name, cells = labels[0], frame.iloc[:, positions(frame)[labels[0]]]
    else:
        name, cells = "weights", _aligned(frame, weights)
    values = np.nan_to_num(read(cells, Column(name, "numbers", "linear")))
    if (values < 0).any():
        raise DataError(f"weights must be zero or positive, but {name!r} holds {values.min():g}.")
    return values


def _aligned(frame: pd.DataFrame, weights: Any) -> pd.Series:
    if isinstance(weights, pd.Series) and not weights.index.equals(frame.index):
        if not weights.index.is_unique or not frame.index.isin(weights.index).all():
            raise OptionError("The index of weights does not match the table's. Pass weights.to_numpy() instead.")
        return weights.reindex(frame.index)
    if np.shape(weights) != (len(frame),):
        raise OptionError(
            f"weights must hold one number for each of {len(frame):,} rows, not shape {np.shape(weights)}."
        )
    return pd.Series(weights)


def _totals(weights: Floats) -> tuple[np.longdouble, np.longdouble, int]:
    wide = weights.astype(np.longdouble)
    return wide.sum(), (wide * wide).sum(), int(np.count_nonzero(weights % 1))
