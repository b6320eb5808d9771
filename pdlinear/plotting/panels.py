"""The pieces that every figure shares: the grid, a curve with its density and band, a scatter."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlinear.analysis.curves import knots_of, mass_of
from pdlinear.errors import OptionError
from pdlinear.frames import cells
from pdlinear.frames.column import Column
from pdlinear.numerics.arrays import Floats
from pdlinear.records.record import AnyTerm

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f6fb2", "#d1600e", "#6b6b6b"
MOST_PANELS = 36
_MOST_POINTS, _MOST_NAMED_LEVELS = 2_000, 15
_PANEL_INCHES = 2.9, 2.35


def new_figure(title: str, *sections: int) -> tuple["Figure", list[list["Axes"]]]:
    """A grid with so many panels in each section. A section starts on a new row."""
    import matplotlib.pyplot as plt

    largest = max(sections)
    across = largest if largest <= 4 else 4 if largest <= 16 else 6
    heights = [-(-count // across) for count in sections]
    width, height = _PANEL_INCHES[0] * across + 0.3, _PANEL_INCHES[1] * sum(heights) + 0.55
    figure = plt.figure(figsize=(width, height))
    # Fixed margins in inches: matplotlib's layout engines take seconds on thirty panels.
    margins = {"left": 0.7 / width, "right": 1 - 0.15 / width, "bottom": 0.6 / height, "top": 1 - 0.65 / height}
    grid = figure.add_gridspec(sum(heights), across, wspace=0.34, hspace=0.62, **margins)
    figure.suptitle(title, x=0.1 / width, y=1 - 0.08 / height, ha="left", fontsize=11, parse_math=False)
    starts = np.cumsum([0, *heights]) * across
    panels = [
        [figure.add_subplot(grid[int(start) + k]) for k in range(count)] for start, count in zip(starts, sections)
    ]
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=4)
    return figure, panels


def label(axes: "Axes", title: str, x: Hashable = "", y: Hashable = "") -> None:
    axes.set_title(title, fontsize=9, color=GREY, parse_math=False)
    axes.set_xlabel(short(x), fontsize=9, parse_math=False)
    axes.set_ylabel(short(y, 24), fontsize=9, parse_math=False)


def short(name: Hashable, most: int = 32) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def some_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if len(frame) <= _MOST_POINTS else frame.take(some_positions(len(frame)))


def some_positions(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False))


def scatter(axes: "Axes", x: Any, y: Any, colour: str = GREY) -> None:
    opacity = float(np.clip(12 / np.sqrt(len(x) + 1), 0.2, 0.7))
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


def draw_curve(axes: "Axes", term: AnyTerm, bands: pd.DataFrame | None, colour: str) -> None:
    knots, mass, column = knots_of(term), mass_of(term), term.column
    values, band = term.curve(knots), _band_of(term, bands)
    if column.has_levels:
        sizes = 4 + 40 * np.sqrt(mass / mass.max()) / max(1, len(mass) / _MOST_NAMED_LEVELS)
        axes.scatter(knots, values, s=sizes, color=colour, zorder=3)
        if band is not None:
            axes.vlines(knots, *band, color=colour, alpha=0.5)
        _name_levels(axes, column)
        return
    x = on_axis(axes, knots, column)
    axes.plot(x, values, color=colour, linewidth=1.8, zorder=3)
    if band is not None:
        axes.fill_between(x, *band, color=colour, alpha=0.2, linewidth=0, zorder=2)
    # The rug marks equal shares of the rows, so it reads the same for a hundred rows or a million.
    rug = np.interp(np.linspace(0, 1, 60), np.cumsum(mass) - mass / 2, knots)
    axes.vlines(on_axis(axes, rug, column), 0, 0.04, transform=axes.get_xaxis_transform(), color=GREY, linewidth=0.5)


def _band_of(term: AnyTerm, bands: pd.DataFrame | None) -> Floats | None:
    if bands is None:
        return None
    if isinstance(bands, pd.DataFrame) and {"column", "lower", "upper"} <= set(bands.columns):
        rows = bands[[each == term.column.label for each in bands["column"]]]
        if len(rows) == len(knots_of(term)):
            return rows[["lower", "upper"]].to_numpy(float).T
    raise OptionError("bands must be the frame that bootstrap() gives for this model and its training rows.")


def _name_levels(axes: "Axes", column: Column) -> None:
    count = len(column.levels)
    shown = range(0, count, -(-count // _MOST_NAMED_LEVELS))
    names = [short(column.levels[k], 10) for k in shown]
    slanted: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if sum(map(len, names)) > 26 else {}
    )
    axes.set_xticks(list(shown), names, parse_math=False, fontsize=7, **slanted)
    axes.set_xlim(-0.6, count - 0.4)


def _duration(seconds: float) -> str:
    name, length = next(
        unit for unit in (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 0)) if abs(seconds) >= unit[1]
    )
    return f"{seconds / (length or 1):.3g} {name}"
