"""Choosing the figure for a fit, and the rows to show in it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdlinear.analysis.new_rows import QUIET
from pdlinear.errors import OptionError
from pdlinear.frames.labels import positions
from pdlinear.numerics.arrays import Floats
from pdlinear.plotting import panels
from pdlinear.plotting.additive import plot_additive
from pdlinear.plotting.choices import Choices
from pdlinear.plotting.power import plot_power
from pdlinear.power.record import PowerRecord
from pdlinear.storage.schema import AnyRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_fit(
    record: AnyRecord, data: pd.DataFrame | None, choices: Choices, fit: pd.DataFrame | None = None
) -> "Figure":
    """`data` holds original values. Without it, points come from the transformed ones in `fit`."""
    raw = None if data is None else QUIET.read(panels.some_rows(data), record.terms)
    labels = [term.column.label for term in record.terms]
    if not isinstance(record, PowerRecord):
        rows = _transformed_rows(fit, [*map(record.pair_name, record.pairs), *labels])
        return plot_additive(
            record, raw, None if rows is None else np.array([rows[-1], rows[:-1].sum(axis=0)]), choices
        )
    if choices.units == "target":
        raise OptionError("units='target' needs a target, and a Yeo-Johnson fit has none. Fit with ace() or avas().")
    if raw is None and (rows := _transformed_rows(fit, labels)) is not None:
        raw = [term.curve.inverse(values) for term, values in zip(record.terms, rows)]
    return plot_power(record, raw, choices)


def _transformed_rows(fit: pd.DataFrame | None, labels: list) -> Floats | None:
    if (
        fit is None
        or not len(fit)
        or not all(label in positions(fit) and fit[label].dtype.kind in "fi" for label in labels)
    ):
        return None
    rows = panels.some_rows(fit)
    return np.array([rows[label].to_numpy(float, na_value=np.nan) for label in labels])
