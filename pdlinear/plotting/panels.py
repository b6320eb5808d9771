"""The pieces that every figure shares: an axis that suits its column, a curve with its band and rug, a scatter."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlinear.analysis.curves import in_own_units, knots_of, mass_of
from pdlinear.errors import OptionError
from pdlinear.frames import cells
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import midranks
from pdlinear.plotting.grid import GREY, short
from pdlinear.record import Column
from pdlinear.storage.schema import AnyTerm

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS, _MOST_NAMED_LEVELS = 2_000, 14
# A column is a smear on a plain axis if half of its rows, zeros aside, lie in this share of its range.
_SMEAR = 0.15


def some_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if len(frame) <= _MOST_POINTS else frame.take(some_positions(len(frame)))


def some_positions(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False))


def scatter(axes: "Axes", x: Any, y: Any, colour: str = GREY) -> None:
    opacity = float(np.clip(10 / np.sqrt(len(x) + 1), 0.15, 0.7))
    axes.plot(x, y, ".", markersize=3.5, markeredgewidth=0, color=colour, alpha=opacity, zorder=1, rasterized=True)


def on_axis(axes: "Axes", values: Floats, column: Column, which: str = "x") -> Any:
    """The values as matplotlib should get them, with the axis set to show dates or durations."""
    from matplotlib import dates, ticker

    axis = axes.xaxis if which == "x" else axes.yaxis
    if column.holds == "durations" or (column.holds == "dates" and column.period is not None):
        axis.set_major_formatter(ticker.FuncFormatter(lambda seconds, _: _duration(seconds)))
    elif column.holds == "dates":
        locator = dates.AutoDateLocator(minticks=2, maxticks=5, tz=column.timezone)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=column.timezone))
        return pd.DatetimeIndex(cells.restore(values, Column(column.label, "dates", "smooth"))).to_numpy()
    return values


def set_scale(axes: "Axes", term: AnyTerm, which: str = "x") -> None:
    """A log axis for a skewed positive column. One that also has zeros is linear up to its next value."""
    from matplotlib import ticker

    knots, column = knots_of(term), term.column
    median = np.interp(0.5, midranks(mass_of(term) * (knots != 0) + 1e-12), knots)
    is_amount = column.holds == "numbers" and column.period is None and knots[0] >= 0 and len(knots) > 3
    if (
        not is_amount
        or median - knots[0] > _SMEAR * (knots[-1] - knots[0])
        or knots[-1] < 10 * knots[int(knots[0] == 0)]
    ):
        return
    threshold = {} if knots[0] else {"linthresh": 10 ** np.floor(np.log10(knots[1])), "linscale": 0.6}
    (axes.set_xscale if which == "x" else axes.set_yscale)("log" if knots[0] else "symlog", **threshold)
    axis = axes.xaxis if which == "x" else axes.yaxis
    steps = (1, 3) if knots[0] and knots[-1] < 200 * knots[0] else (1,)
    if knots[0]:
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=6))
    else:
        axes.locator_params(which, numticks=5)  # type: ignore[arg-type]
    axis.set_major_formatter(
        ticker.FuncFormatter(lambda value, _: f"{value:g}" if value < 1e5 else f"{value:.0e}".replace("e+0", "e"))
    )
    axis.set_minor_formatter(ticker.NullFormatter())


def level_places(term: AnyTerm) -> Floats:
    """Where each level stands on its axis: in its own order or, if they are too many to name, in order of value."""
    values = term.curve(knots_of(term))
    return np.argsort(np.argsort(values)) * 1.0 if len(values) > _MOST_NAMED_LEVELS else knots_of(term)


def draw_curve(axes: "Axes", term: AnyTerm, values: Floats, band: Floats | None, colour: str) -> None:
    """`values` and the two rows of `band` are at the term's knots."""
    knots, mass = knots_of(term), mass_of(term)
    if term.column.has_levels:
        places = level_places(term)
        sizes = 4 + 40 * np.sqrt(mass / mass.max()) / max(1, len(mass) / _MOST_NAMED_LEVELS)
        axes.scatter(places, values, s=sizes, color=colour, zorder=3)
        if band is not None:
            axes.vlines(places, *band, color=colour, alpha=0.5)
        name_levels(axes, term)
        return
    set_scale(axes, term)
    x = on_axis(axes, knots, term.column)
    axes.plot(x, values, color=colour, linewidth=1.8, zorder=3)
    if band is not None:
        axes.fill_between(x, *band, color=colour, alpha=0.2, linewidth=0, zorder=2)
    # Every knot is a value of the column, but for the one that closes a circle.
    held = slice(-1 if term.column.period else None)
    heights = 0.02 + 0.04 * np.sqrt(mass[held] / mass.max())
    axes.vlines(x[held], 0, heights, transform=axes.get_xaxis_transform(), color=GREY, linewidth=0.5)


def band_of(term: AnyTerm, bands: pd.DataFrame | None) -> Floats | None:
    if bands is None:
        return None
    if isinstance(bands, pd.DataFrame) and {"column", "lower", "upper", "value"} <= set(bands.columns):
        rows, values = bands[[each == term.column.label for each in bands["column"]]], term.curve(knots_of(term))
        if len(rows) == len(values) and np.allclose(rows["value"], values):
            return rows[["lower", "upper"]].to_numpy(float).T
    raise OptionError("bands must be the frame that bootstrap() gives for this model.")


def name_levels(axes: "Axes", term: AnyTerm, which: str = "x") -> None:
    places = level_places(term)
    shown = np.argsort(places)[np.unique(np.linspace(0, len(places) - 1, _MOST_NAMED_LEVELS).round().astype(int))]
    names = [short(level, 28) for level in in_own_units(shown, term.column)]
    style: dict[str, Any] = {}
    if which == "x" and max(map(len, names)) * len(names) > 36:
        wrapped = ["\n".join(textwrap.wrap(name, 36 // len(names), break_long_words=False)) for name in names]
        if all(len(line) <= 36 // len(names) for name in wrapped for line in name.split("\n")):
            names = wrapped
        else:
            style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_ticks(places[shown], names, parse_math=False, fontsize=7, **style)
    (axes.set_xlim if which == "x" else axes.set_ylim)(-0.6, len(places) - 0.4)


def _duration(seconds: float) -> str:
    name, length = next(
        unit for unit in (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 0)) if abs(seconds) >= unit[1]
    )
    return f"{seconds / (length or 1):.3g} {name}"


def show_times(axes: "Axes", column: Column) -> None:
    """Label a y axis that counts seconds."""
    from matplotlib import ticker

    def text(seconds: float, _: object) -> str:
        return (
            _duration(seconds)
            if column.holds == "durations"
            else f"{cells.restore(np.array([seconds]), column)[0]:%Y-%m-%d}"
        )

    axes.yaxis.set_major_formatter(ticker.FuncFormatter(text))
