"""Building result frames without touching the caller's."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from pdlinear.frames.labels import positions
from pdlinear.frames.mixed import column_of
from pdlinear.numerics.arrays import Floats

KEY = "linearize"


def with_columns(frame: pd.DataFrame, labels: Sequence[Hashable], new: pd.DataFrame | Floats) -> pd.DataFrame:
    """A copy of the frame in which `labels` hold the columns of `new`."""
    where = positions(frame)
    replaced = [where[label] for label in labels]
    result = pd.DataFrame(new, copy=False)
    if kept := sorted(set(where.values()).difference(replaced)):
        others = pd.DataFrame(frame).take(kept, axis=1).set_axis(result.index).set_axis(kept, axis=1)
        others.attrs = {}
        result = pd.concat([result, others], axis=1)
    if (order := replaced + kept) != sorted(order):
        result = result.take(np.argsort(order), axis=1)
    result.index, result.columns = frame.index.view(), frame.columns.view()
    result.attrs = deepcopy({key: value for key, value in frame.attrs.items() if key != KEY})
    return _like(frame, result)


def _like(frame: pd.DataFrame, result: pd.DataFrame) -> pd.DataFrame:
    """The result in the frame's own class, with the metadata that a subclass declares."""
    if type(frame) is pd.DataFrame:
        return result
    subclassed = frame._constructor(result).__finalize__(frame)
    subclassed.attrs = result.attrs
    return subclassed


def with_summary(table: pd.DataFrame, summary: Mapping[str, Any]) -> pd.DataFrame:
    table.attrs[KEY] = dict(summary)
    return table


def label_index(labels: Sequence[Hashable], name: Hashable = "column") -> pd.Index:
    """An index in which a tuple is one label."""
    labels = list(labels)
    if len(set(map(type, labels))) > 1:
        return pd.Index(column_of(labels), name=name)
    return pd.Index(labels, name=name, tupleize_cols=False)


def plain_label(label: Hashable) -> str | int:
    """A label as JSON can hold it, for people to read."""
    return label if type(label) in (str, int) else str(label)  # type: ignore[return-value]
