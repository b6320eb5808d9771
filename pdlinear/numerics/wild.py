"""Telling a few wild values from a long tail."""

import numpy as np

from pdlinear.numerics.marginal import Marginal

# How many values on one side of the median may be wild: the largest of these shares, each up to its count.
_MOST_WILD = (1 / 6, 5), (0.1, 10), (0.05, 30), (0.02, np.inf)
_SMALLEST_GAP = 1.5  # as a ratio of distances from the median


def tame_range(marginal: Marginal) -> tuple[float, float]:
    """The smallest and largest values that are not wild.

    A value is wild when it lies past a gap, and further out than even a Pareto tail through the
    values inside it would reach in ten times as many rows.
    """
    total = marginal.total
    median = float(marginal.at(total / 2))
    return (
        _last_tame(marginal, median, float(marginal.below(median)), upper=False),
        _last_tame(marginal, median, total - float(marginal.up_to(median)), upper=True),
    )


def _last_tame(marginal: Marginal, median: float, side: float, upper: bool) -> float:
    extreme = float(marginal.values[-1 if upper else 0])
    if side < 8:
        return extreme
    outer_rank = max(min(share * side, count) for share, count in _MOST_WILD)
    inner_rank = min(5 * outer_rank, 0.6 * side)
    ranks = np.floor([outer_rank, inner_rank]) + 0.5
    anchor, inner = marginal.at(marginal.total - ranks if upper else ranks).tolist()
    reach = abs(anchor - median)
    if abs(extreme - median) < 2.5 * reach:
        return extreme
    tail_index = max(np.log(reach / abs(inner - median)) / np.log(inner_rank / outer_rank), 0.2)
    log_fence = np.log(reach) + max(tail_index * np.log(10 * min(outer_rank, 50)), np.log(2.5))
    outer = marginal.between(min(anchor, extreme), max(anchor, extreme)).values[:: 1 if upper else -1]
    log_distance = np.log(np.abs(outer - median))
    wild = (np.diff(log_distance) > np.log(_SMALLEST_GAP)) & (log_distance[1:] > log_fence)
    return float(outer[wild.argmax()]) if wild.any() else extreme
