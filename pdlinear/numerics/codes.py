"""Telling numbers that were given to things or to times from numbers that were measured.

Rows that share a code, such as a year or the number of a firm, may well share an effect. When rows share a rounded
measurement, what they have in common is more likely the noise of the unit that it was taken on.
"""

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.marginal import Marginal, spread_ranks

# So few values cannot make a wavy curve, whatever they stand for.
_FEW_VALUES = 5
_ROWS_PER_CODE, _SHARE_FILLED = 2, 0.6
# The squared coefficient of variation of the values' counts, beyond what sampling the rows would give.
_MOST_UNEVENNESS = 0.05
# Counts start near 1 too, but their largest fifth has less than this share of the usual number of rows.
_THIN_TAIL = 0.4
# With fewer, the last time alone would be no short stretch.
FEWEST_TIMES = 20
# The share of the range that the last twentieth of the rows may take. A bell-shaped column's take more.
_LONGEST_TAIL = 0.15
# The short steps between times, as a share of the mean step. Business days have 0.7, and random values 0.1.
_LEAST_STEP = 0.5
_LAST_VALUES = 64


def are_codes(marginal: Marginal, most: int) -> bool:
    """Whether the values are few, or up to `most` that nearly fill a lattice and are even in use or start at 1."""
    # A sample spares a long column of measurements the pass over all its values.
    if _places(np.unique(marginal.at(spread_ranks(marginal.total, 64)))).max() > most / _SHARE_FILLED:
        return False
    values, counts = marginal.distinct()
    usual, places = counts.mean(), _places(values)
    if usual < _ROWS_PER_CODE or len(values) > most:
        return False
    if len(values) <= _FEW_VALUES:
        return True
    are_even = counts.var() - usual < _MOST_UNEVENNESS * usual**2
    are_numbered = values[0] == np.diff(values).min() == 1 and counts[-(len(counts) // 5) :].mean() > _THIN_TAIL * usual
    fill_lattice = np.abs(places - places.round()).max() < 1e-4 and len(values) >= _SHARE_FILLED * (places[-1] + 1)
    return bool(fill_lattice and (are_even or are_numbered))


def are_times(marginal: Marginal, are_dates: bool) -> bool:
    """Whether the rows run on to a last value, and are dates or go up in regular steps as a clock does."""
    (low, high), late = marginal.range, marginal.at(marginal.total * (1 - 1 / FEWEST_TIMES))
    if high - late >= _LONGEST_TAIL * (high - low):
        return False
    if are_dates:
        return True
    # The largest values are exact even in a sketch. Unless they repeat, they spare a pass over all the others.
    values = np.unique(marginal.values[-_LAST_VALUES:])
    if len(values) < FEWEST_TIMES:
        values = marginal.distinct()[0][-_LAST_VALUES:]
    steps = np.sort(np.diff(values))
    return bool(len(values) >= FEWEST_TIMES and steps[len(steps) // 10] > _LEAST_STEP * steps.mean())


def _places(values: Floats) -> Floats:
    """Each value's distance from the first, in units of the smallest step."""
    return (values - values[0]) / np.diff(values).min(initial=np.inf)
