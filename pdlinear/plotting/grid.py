"""Laying out panels, and labelling them with text that is never read as markup."""

import textwrap
from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f6fb2", "#d1600e", "#6b6b6b"
MOST_PANELS = 10
_MOST_ACROSS = 4
_PANEL_INCHES = 3.0, 2.6
_INCHES_A_LETTER = 0.04


def new_figure(title: str, *sections: int) -> tuple["Figure", list["Axes"]]:
    """A figure with so many panels in each section. A section starts on a new row, and every row is full."""
    import matplotlib.pyplot as plt

    rows = [len(row) for count in sections if count for row in np.array_split(range(count), -(-count // _MOST_ACROSS))]
    size = max(_PANEL_INCHES[0] * max(rows), 4.5), _PANEL_INCHES[1] * len(rows) + 0.4
    figure = plt.figure(figsize=size, layout="constrained", FigureClass=_figure_class())
    figure.suptitle(textwrap.fill(title, int(11 * size[0])), x=0.01, ha="left", fontsize=11, parse_math=False)
    panels = []
    whole = figure.add_gridspec(len(rows), 1)
    for row, count in enumerate(rows):
        cells = whole[row].subgridspec(1, count)
        panels += [figure.add_subplot(cells[k]) for k in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=4)
    return figure, panels


def make_room_for_names(figure: "Figure") -> None:
    """Give each row of panels the extra height that its slanted level names take."""
    extras: dict[int, float] = {}
    for axes in figure.axes:
        whole = axes.get_subplotspec().get_topmost_subplotspec()  # type: ignore[union-attr]
        names = [each.get_text() for each in axes.get_xticklabels() if each.get_rotation()]
        extras[whole.rowspan.start] = max(
            [extras.get(whole.rowspan.start, 0), *(_INCHES_A_LETTER * len(name) for name in names)]
        )
    whole.get_gridspec().set_height_ratios([_PANEL_INCHES[1] + extras[row] for row in sorted(extras)])
    figure.set_figheight(figure.get_figheight() + sum(extras.values()))


def label(axes: "Axes", title: str, x: Hashable = "", y: Hashable = "") -> None:
    axes.set_title(title, fontsize=9, color=GREY, parse_math=False)
    axes.set_xlabel(short(x), fontsize=9, parse_math=False)
    axes.set_ylabel(short(y, 28), fontsize=9, parse_math=False)


def short(name: Hashable, most: int = 36) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


@cache
def _figure_class() -> type["Figure"]:
    import matplotlib
    import matplotlib.pyplot as plt
    from matplotlib.figure import Figure

    class ShownOnce(Figure):
        """A notebook shows a cell's value, and then every figure that pyplot still holds."""

        def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
            if "inline" in matplotlib.get_backend():
                plt.close(self)
            return {}

        def __repr__(self) -> str:
            return super().__repr__().replace(type(self).__name__, "Figure")

        def __reduce__(self) -> tuple[Any, ...]:
            return Figure.__new__, (Figure,), self.__getstate__()

    return ShownOnce
