"""A bounded sample of rows that does not depend on their order or their units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdlinear.frames.partitions import Partitions
from pdlinear.frames.table import Rows
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import Line, summed
from pdlinear.numerics.grid import Grid


@dataclass(frozen=True)
class _Pile:
    pieces: list[Rows]

    def __add__(self, other: "_Pile") -> "_Pile":
        return _Pile(self.pieces + other.pieces)


def sample(rows: Partitions[Rows], grids: Sequence[Grid], share: float) -> list[Floats]:
    """About that share of the rows, evenly spaced along the sum of their ranks."""
    ranks = [Line(grid, np.sqrt(np.arange(1.0, len(grid) + 1))) for grid in grids]

    def thin(part: Rows) -> _Pile:
        if share >= 1:
            return _Pile([part])
        keys = summed([lambda values, rank=rank: np.nan_to_num(rank(values)) for rank in ranks], part.columns)
        count = round(share * len(keys))
        picked = np.argsort(keys)[((np.arange(count) + 0.5) * len(keys) / max(count, 1)).astype(np.intp)]
        return _Pile([Rows([values[picked] for values in part.columns])])

    return [np.concatenate(pieces) for pieces in zip(*(piece.columns for piece in rows.sum(thin).pieces))]
