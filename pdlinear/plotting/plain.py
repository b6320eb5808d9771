"""The figure of a plain frame: its most curved pairs."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdlinear.analysis.diagnosis import Diagnosis
from pdlinear.errors import OptionError
from pdlinear.frames.labels import as_labels
from pdlinear.frames.weights import Weighting
from pdlinear.numerics.arrays import Floats
from pdlinear.plotting import grid, panels
from pdlinear.plotting.choices import Choices

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PAIRS = 8
_ROWS_TO_RANK_PAIRS = 20_000


def plot_plain(frame: pd.DataFrame, choices: Choices) -> "Figure":
    if choices.units == "target":
        raise OptionError("units='target' needs a fit. Make one with ace() or avas(), and plot that.")
    if choices.columns is not None:
        frame = frame[as_labels(frame, choices.columns, "column")]
    if len(frame) > _ROWS_TO_RANK_PAIRS:
        frame = frame.sample(_ROWS_TO_RANK_PAIRS, random_state=0)
    diagnosis = Diagnosis.of(frame, Weighting())
    columns, values = diagnosis.dataset.columns, diagnosis.dataset.sample.inlier_cells.sum(lambda part: part.columns)
    pairs = np.triu_indices(len(columns), 1)
    order = np.argsort(-np.nan_to_num(diagnosis.gain + diagnosis.curved, nan=-1)[pairs], kind="stable")[:_PAIRS]
    title = f"{diagnosis.curved[pairs].sum()} of {len(pairs[0])} pairs are curved"
    figure, all_axes = choices.figure(title, len(order))
    for j, k, axes in zip(pairs[0][order], pairs[1][order], all_axes):
        j, k = (k, j) if diagnosis.tests.gain[k, j] > diagnosis.tests.gain[j, k] else (j, k)
        shared = ~np.isnan(values[j] + values[k])
        x, y = values[j][shared], values[k][shared]
        some = panels.some_positions(len(x))
        for draw, points in (panels.scatter, (x[some], y[some])), (_draw_trend, _running_means(x, y)):
            draw(axes, panels.on_axis(axes, points[0], columns[j]), panels.on_axis(axes, points[1], columns[k], "y"))
        grid.label(
            axes, f"{diagnosis.verdicts[j, k]}: gain {diagnosis.gain[j, k]:.3f}", columns[j].label, columns[k].label
        )
    return figure


def _draw_trend(axes: "Axes", x: Floats, y: Floats) -> None:
    axes.plot(x, y, color=grid.ORANGE, linewidth=1.8)


def _running_means(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The means of both in equal-count slices of x, with tied values kept together."""
    if not len(x):
        return x, y
    slices = np.searchsorted(np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 15, 4, 20)))[1:-1]), x)
    counts = np.bincount(slices)
    means = np.array([np.bincount(slices, each)[counts > 0] for each in (x, y)]) / counts[counts > 0]
    return means[0], means[1]
