"""The panel of a pair term: a line per level, or a heat map."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import numpy as np

from pdlinear.additive.record import AdditiveRecord, AdditiveTerm, PairTerm
from pdlinear.analysis.curves import in_own_units, knots_of
from pdlinear.numerics.arrays import Floats
from pdlinear.plotting import grid, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 8


def draw_pair(
    axes: "Axes", record: AdditiveRecord, pair: PairTerm, scale: Callable[[Floats], Floats], height: str
) -> None:
    """A line holds the pair's whole effect, single curves included. A heat map, which those would swamp, does not."""
    first, second = (record.terms[j] for j in pair.positions)
    own = (pair.surface.first[:-1] @ pair.surface.second[:-1].T).clip(-pair.surface.limit, pair.surface.limit)
    if _line_count(first) < _line_count(second):
        first, second, own = second, first, own.T
    if _line_count(second) <= _MOST_LINES and not first.column.has_levels:
        _draw_lines(axes, first, second, scale(own + first.curve.values[:, None] + second.curve.values))
        grid.label(axes, grid.short(record.pair_name(pair)), first.column.label, height)
        return
    joint, places = scale(own) - scale(np.zeros((1, 1))), []
    reach = np.abs(joint).max() or 1.0
    for term, which in (first, "x"), (second, "y"):
        panels.set_scale(axes, term, which)
        places.append(
            panels.level_places(term)
            if term.column.has_levels
            else panels.on_axis(axes, knots_of(term), term.column, which)
        )
    orders = [np.argsort(each) for each in places]
    shading: Literal["nearest", "gouraud"] = (
        "nearest" if first.column.has_levels or second.column.has_levels else "gouraud"
    )
    mesh = axes.pcolormesh(
        places[0][orders[0]],
        places[1][orders[1]],
        joint[np.ix_(*orders)].T,
        shading=shading,
        cmap="RdBu_r",
        vmin=-reach,
        vmax=reach,
        rasterized=True,
    )
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.04, 1))).ax.tick_params(labelsize=7)
    for term, which in (first, "x"), (second, "y"):
        if term.column.has_levels:
            panels.name_levels(axes, term, which)
    grid.label(axes, grid.short(record.pair_name(pair)), first.column.label, second.column.label)


def _line_count(term: AdditiveTerm) -> float:
    return len(term.curve.values) if term.column.has_levels or len(term.curve.values) <= 3 else np.inf


def _draw_lines(axes: "Axes", along: AdditiveTerm, by: AdditiveTerm, joint: Floats) -> None:
    panels.set_scale(axes, along)
    lines = axes.plot(panels.on_axis(axes, knots_of(along), along.column), joint, linewidth=1.6)
    names = [f"{level:g}" if isinstance(level, float) else level for level in in_own_units(knots_of(by), by.column)]
    legend = axes.legend(
        lines, [f" {grid.short(name, 16)}" for name in names], fontsize=7, frameon=False, handlelength=1
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
