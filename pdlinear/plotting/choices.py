"""What the caller asked of a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdlinear.errors import InputTypeError, OptionError
from pdlinear.frames.checks import check_choice, did_you_mean, listing
from pdlinear.frames.labels import Labels
from pdlinear.plotting.grid import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Units = Literal["transformed", "target"]
_MOST_CHOSEN = 60


@dataclass(frozen=True)
class Choices:
    bands: pd.DataFrame | None = None
    columns: Labels = None
    ax: "Axes | None" = None
    units: Units = "transformed"

    def __post_init__(self) -> None:
        check_choice("units", self.units, ("transformed", "target"))
        if self.ax is not None and not hasattr(self.ax, "get_subplotspec"):
            raise InputTypeError(f"ax must be one matplotlib Axes, not a {type(self.ax).__name__}.")

    def chosen(self, known: Sequence[Any]) -> list[Any]:
        """The panels that `columns` names, if it names any."""
        given: Any = self.columns
        if given is None:
            return []
        wanted = (
            [given]
            if not pd.api.types.is_list_like(given) or (isinstance(given, tuple) and given in known)
            else list(given)
        )
        if unknown := [label for label in wanted if label not in known]:
            raise OptionError(
                f"There is no panel for {unknown[0]!r}.{did_you_mean(unknown[0], known)} There are {listing(known)}."
            )
        if not 0 < len(wanted) <= _MOST_CHOSEN:
            raise OptionError(f"columns must name from 1 to {_MOST_CHOSEN} panels, not {len(wanted)}.")
        return wanted

    def figure(
        self, title: str, count: int, extra: int = 0, below: Sequence[int] = ()
    ) -> tuple["Figure", list["Axes"]]:
        """A new figure with `extra` panels before the `count` and more sections `below`, or the caller's axes."""
        if self.ax is None:
            return new_figure(title, extra + count, *below)
        if count != 1:
            raise OptionError(f"ax= takes one panel, but there are {count}. Choose it with columns=.")
        figure: Any = self.ax.figure
        return figure, [self.ax]
