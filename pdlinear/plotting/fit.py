"""Choosing the figure for a fit, and the rows to show in it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdlinear.frames.labels import positions
from pdlinear.numerics.arrays import Floats
from pdlinear.plotting import panels
from pdlinear.plotting.additive import plot_additive
from pdlinear.plotting.power import plot_power
from pdlinear.records.record import AnyRecord, PowerRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_fit(
    record: AnyRecord, data: pd.DataFrame | None, bands: pd.DataFrame | None, fit: pd.DataFrame | None = None
) -> "Figure":
    """`data` holds original values. Without it, points come from the transformed ones in `fit`."""
    transformed = None if fit is None else _transformed_rows(record, fit)
    if isinstance(record, PowerRecord):
        return plot_power(record, data, transformed, bands)
    return plot_additive(record, data, transformed, bands)


def _transformed_rows(record: AnyRecord, fit: pd.DataFrame) -> Floats | None:
    labels, where = [term.column.label for term in record.terms], positions(fit)
    if not len(fit) or not all(label in where and fit[label].dtype == float for label in labels):
        return None
    rows = panels.some_rows(fit)
    return np.array([rows[label].to_numpy() for label in labels])
