"""The figure of a Yeo-Johnson fit."""

from typing import TYPE_CHECKING

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.cubic import PairSums, cubic_regressions
from pdlinear.plotting import grid, panels
from pdlinear.plotting.choices import Choices
from pdlinear.power.record import PowerRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAIRS, _MOST_CURVES = 4, 8


def plot_power(record: PowerRecord, raw: list[Floats] | None, choices: Choices) -> "Figure":
    """With some `raw` rows, a term in each array, the most changed pairs are drawn before and after."""
    terms = {term.column.label: term for term in record.terms}
    ranked = sorted(terms, key=lambda label: terms[label].nonlinearity_after - terms[label].nonlinearity_before)
    shown = choices.chosen(ranked) or ranked[:_MOST_CURVES]
    pairs = [] if raw is None or choices.columns is not None or choices.ax is not None else _most_changed(record, raw)
    before, after = np.mean([(term.nonlinearity_before, term.nonlinearity_after) for term in record.terms], axis=0)
    title = f"Yeo-Johnson, {record.method}: nonlinearity {before:.3f} → {after:.3f}"
    if choices.columns is None and len(shown) < len(terms):
        title += f", the {len(shown)} most changed of {len(terms)} columns"
    figure, all_axes = choices.figure(title, len(shown), below=[len(pairs)] * 2)

    for label, axes in zip(shown, all_axes):
        term = terms[label]
        panels.draw_curve(axes, term, term.curve(term.knots), panels.band_of(term, choices.bands), grid.BLUE)
        is_long = term.transform.startswith("yeojohnson")
        grid.label(axes, f"yeojohnson, λ = {term.curve.right:.3g}" if is_long else term.transform, label)
    for (j, k), was, now in zip(pairs, all_axes[len(shown) :], all_axes[len(shown) + len(pairs) :]):
        assert raw is not None
        first, second = record.terms[j], record.terms[k]
        panels.scatter(was, panels.on_axis(was, raw[j], first.column), panels.on_axis(was, raw[k], second.column, "y"))
        panels.scatter(now, first.curve(raw[j]), second.curve(raw[k]), grid.BLUE)
        grid.label(was, "before", first.column.label, second.column.label)
        grid.label(now, "after", first.column.label, second.column.label)
    return figure


def _most_changed(record: PowerRecord, raw: list[Floats]) -> list[tuple[int, int]]:
    gains = []
    bent = [term.curve(values) for term, values in zip(record.terms, raw)]
    for columns, knots in (raw, [t.knots for t in record.terms]), (bent, [t.curve(t.knots) for t in record.terms]):
        scaled = np.array([(values - np.median(at)) / np.ptp(at) for values, at in zip(columns, knots)])
        gains.append(cubic_regressions(PairSums.between(scaled, scaled).correlations())[1])
    change, pairs = gains[1] - gains[0], np.triu_indices(len(raw), 1)
    best = np.argsort((change + change.T)[pairs])[:_PAIRS]
    return list(zip(pairs[0][best].tolist(), pairs[1][best].tolist()))
