"""The figure of an ACE or AVAS fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdlinear.analysis.new_rows import Reader
from pdlinear.analysis.shape import shape
from pdlinear.numerics.arrays import Floats
from pdlinear.plotting import panels
from pdlinear.records.record import AdditiveRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_additive(
    record: AdditiveRecord, data: pd.DataFrame | None, transformed: Floats | None, bands: pd.DataFrame | None
) -> "Figure":
    """`data` adds partial residuals. `transformed` holds the curves' values at some rows, a term in each row."""
    raw = None if data is None else Reader(quiet=True).read(panels.some_rows(data), record.terms)
    if raw is not None:
        transformed = np.array([term.curve(values) for term, values in zip(record.terms, raw)])
    importance = [term.importance for term in record.predictors]
    shown = sorted(np.argsort(importance)[::-1][: panels.MOST_PANELS].tolist())
    title = f"{record.method.upper()} for {panels.short(record.target.column.label)}: adjusted R² {record.r2_adj:.2f}"
    if len(shown) < len(importance):
        title += f" (the {len(shown)} most important of {len(importance)} predictors)"
    figure, ((target_axes, fit_axes), predictor_axes) = panels.new_figure(title, 2, len(shown))

    panels.draw_curve(target_axes, record.target, bands, panels.ORANGE)
    panels.label(target_axes, f"target: {shape(record, record.target)}", record.target.column.label, "θ")
    _draw_fit(fit_axes, record, transformed)
    for axes in predictor_axes[1:]:
        axes.sharey(predictor_axes[0])
    for j, axes in zip(shown, predictor_axes):
        term = record.predictors[j]
        panels.draw_curve(axes, term, bands, panels.BLUE)
        if raw is not None and transformed is not None:
            partial = transformed[j] + transformed[-1] - transformed[:-1].sum(axis=0)
            panels.scatter(axes, panels.on_axis(axes, term.curve.grid.wrap(raw[j]), term.column), partial)
        caution = ", collinear" if term.confused_with else ""
        first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        panels.label(axes, f"{shape(record, term)}{caution}", term.column.label, "φ" if first else "")
    return figure


def _draw_fit(axes: "Axes", record: AdditiveRecord, transformed: Floats | None) -> None:
    """The transformed target against the sum of the curves, with the range that holds about 90% of rows."""
    ends = record.target.curve.values.min(), record.target.curve.values.max()
    if record.outcome is not None:
        scores = record.outcome.mean.grid.knots
        lower, upper = (scores[:, None] + record.outcome.residuals_at([0.05, 0.95])).T
        axes.fill_between(scores, lower, upper, color=panels.ORANGE, alpha=0.15, linewidth=0)
        ends = scores[0], scores[-1]
    axes.plot(ends, ends, color=panels.ORANGE, linewidth=1.2)
    if transformed is not None:
        panels.scatter(axes, transformed[:-1].sum(axis=0), transformed[-1])
    panels.label(axes, f"fit: R² {record.r2:.2f}", "Σφ", "θ")
