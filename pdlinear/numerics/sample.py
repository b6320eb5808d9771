"""A bounded sample of rows that does not depend on their order or their units."""

from collections.abc import Sequence

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import Line
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.partitions import Partitions
from pdlinear.numerics.rows import Rows


def sample(rows: Partitions[Rows], grids: Sequence[Grid], share: float) -> list[Floats]:
    """About that share of the rows' weight, as unweighted rows evenly spaced along the sum of their ranks."""
    ranks = [Line(grid, np.sqrt(np.arange(1.0, len(grid) + 1))) for grid in grids]

    def thin(part: Rows) -> list[list[Floats]]:
        if (share >= 1 and part.weights is None) or not len(part.columns[0]):
            return [part.columns]
        order = np.argsort(sum(np.nan_to_num(rank(values)) for rank, values in zip(ranks, part.columns)))
        running = np.arange(1.0, len(order) + 1) if part.weights is None else np.cumsum(part.weights[order])
        count = round(min(share, 1) * running[-1])
        picked = order[np.searchsorted(running, (np.arange(count) + 0.5) * running[-1] / max(count, 1), "right")]
        return [[values[picked] for values in part.columns]]

    return [np.concatenate(pieces) for pieces in zip(*rows.sum(thin))]
