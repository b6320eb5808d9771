"""The figure of a Yeo-Johnson fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdlinear.analysis.new_rows import Reader
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.moments import PairSums
from pdlinear.plotting import panels
from pdlinear.records.record import PowerRecord, PowerTerm

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAIRS = 4


def plot_power(
    record: PowerRecord, data: pd.DataFrame | None, transformed: Floats | None, bands: pd.DataFrame | None
) -> "Figure":
    """The pairs are drawn from `data`, or else from `transformed`, which holds a term's values in each row."""
    terms = record.terms
    if data is not None:
        raw = Reader(quiet=True).read(panels.some_rows(data), terms)
        transformed = np.array([term.curve(values) for term, values in zip(terms, raw)])
    elif transformed is not None:
        raw = [term.curve.inverse(values) for term, values in zip(terms, transformed)]
    pairs = [] if transformed is None else _most_changed(terms, raw, transformed)
    changes = [term.nonlinearity_after - term.nonlinearity_before for term in terms]
    shown = [terms[j] for j in sorted(np.argsort(changes)[: panels.MOST_PANELS].tolist())]
    before, after = np.mean([(term.nonlinearity_before, term.nonlinearity_after) for term in terms], axis=0)
    title = f"Yeo-Johnson, {record.method}: nonlinearity {before:.3f} → {after:.3f}"
    if len(shown) < len(terms):
        title += f" (the {len(shown)} most changed of {len(terms)} columns)"
    figure, (curve_axes, *pair_axes) = panels.new_figure(title, len(shown), len(pairs), len(pairs))

    for term, axes in zip(shown, curve_axes):
        panels.draw_curve(axes, term, bands, panels.BLUE)
        left = "" if term.curve.left == term.curve.right else f", left {term.curve.left:.3g}"
        panels.label(axes, f"λ = {term.curve.right:.3g}{left}", term.column.label)
    for (j, k), was, now in zip(pairs, *pair_axes):
        assert transformed is not None
        first, second = terms[j].column, terms[k].column
        panels.scatter(was, panels.on_axis(was, raw[j], first), panels.on_axis(was, raw[k], second, "y"))
        panels.scatter(now, transformed[j], transformed[k], panels.BLUE)
        panels.label(was, "before", first.label, second.label)
        panels.label(now, "after", first.label, second.label)
    return figure


def _most_changed(terms: tuple[PowerTerm, ...], raw: list[Floats], transformed: Floats) -> list[tuple[int, int]]:
    scaled = np.array([(values - np.median(term.knots)) / np.ptp(term.knots) for term, values in zip(terms, raw)])
    before, after = (PairSums.between(each, each).regressions()[1] for each in (scaled, transformed))
    pairs = np.triu_indices(len(terms), 1)
    best = np.argsort((after + after.T - before - before.T)[pairs])[:_PAIRS]
    return list(zip(pairs[0][best].tolist(), pairs[1][best].tolist()))
