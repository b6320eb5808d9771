"""Where a column's knots go."""

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import Grid, normal_scores
from pdlinear.numerics.marginal import Marginal, spread_ranks
from pdlinear.numerics.outliers import Range

MOST_KNOTS, _FEWEST_KNOTS = 48, 10
# Tables grow with the square of the knots of all columns, so wide tables share this many.
_KNOTS_IN_ALL = 2_400
_CANDIDATES = 256
_LARGE_TIE_SHARE, _LARGE_TIE_ROWS = 0.1, 5


def knot_count(columns: int, wanted: float = MOST_KNOTS) -> int:
    return int(max(_FEWEST_KNOTS, min(wanted, MOST_KNOTS, _KNOTS_IN_ALL / columns)))


def place_knots(
    marginal: Marginal, count: int, inliers: Range | None = None, period: float | None = None, by_rank: bool = False
) -> Grid:
    """About `count` knots at values of the column. The nearest and furthest outlier on each side get one too.

    With `by_rank`, their places depend on the order of the values alone.
    """
    low, high = inliers or marginal.range
    inner = marginal.between(low, high)
    values, weights = _candidates(inner, count)
    ties = values[weights >= max(_LARGE_TIE_SHARE * marginal.total, _LARGE_TIE_ROWS) * (1 - 1e-9)]
    if len(values) > count:
        # A tie's neighbours let the curve jump there.
        beside = [np.searchsorted(inner.values, ties) - 1, np.searchsorted(inner.values, ties, "right")]
        spaced = values[_evenly_along(_progress(inner, values, by_rank), count - 2 * len(ties))]
        values = np.unique(np.concatenate([spaced, ties, *inner.values.take(beside, mode="clip")]))
    below = _ends(marginal.values[: np.searchsorted(marginal.values, low)])
    above = _ends(marginal.values[np.searchsorted(marginal.values, high, "right") :])
    knots = np.concatenate([below, values, above, [] if period is None else [values[0] + period]])
    tied = tuple(np.searchsorted(knots, ties).tolist())
    return Grid(knots, False, period, tied, (len(below), len(above)))


def _candidates(marginal: Marginal, count: int) -> tuple[Floats, Floats]:
    """Distinct values, with the weight of each: all of them if they are few."""
    values = marginal.at(spread_ranks(marginal.total, _CANDIDATES))
    values = values[np.append(True, values[1:] != values[:-1])]
    if len(values) <= max(count, _CANDIDATES // 2):
        return marginal.distinct()
    return values, marginal.up_to(values) - marginal.below(values)


def _progress(marginal: Marginal, values: Floats, by_rank: bool) -> Floats:
    """A rising scale on which knots are evenly spaced.

    It adds up three: the ranks, for where the rows are; the normal scores, for the tails; and the values themselves,
    compressed far from the median, for where a curve has room to bend.
    """
    mass = np.diff(marginal.up_to(values), prepend=0.0)
    ranks = np.cumsum(mass) - mass / 2
    lower, median, upper = np.interp(np.array([0.1, 0.5, 0.9]) * marginal.total, ranks, values)
    scales = np.array([ranks, normal_scores(mass), np.arcsinh((values - median) / (upper - lower))])
    scales = scales[:2] if by_rank else scales
    return (scales / (scales[:, -1:] - scales[:, :1])).sum(axis=0)


def _evenly_along(progress: Floats, count: int) -> np.ndarray:
    """Positions of up to `count` evenly spaced points. A long step, as over a tie, uses up only one of them."""
    steps, count = np.diff(progress), max(count, 3)
    reached = np.append(0.0, np.cumsum(np.minimum(steps, steps.sum() / count)))
    # Rounding is kept off the halfway point, on which evenly spaced data would hang.
    return (np.interp(np.linspace(0, reached[-1], count), reached, np.arange(len(reached))) + 0.499).astype(int)


def _ends(values: Floats) -> Floats:
    return np.unique(values[[0, -1]]) if len(values) else values
