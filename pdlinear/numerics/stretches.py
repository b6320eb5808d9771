"""Finding the short stretches of a series that stand far from the course around them."""

import numpy as np

from pdlinear.numerics.arrays import Floats, Mask

# The longest mean, as a share of the series. Any longer would leave too few of them to know their spread.
_LONGEST = 0.05
# In standard deviations of such means. Normal noise goes this far in about one series of twenty.
_FAR = 4.0
# A jump is looked for in this share of the series, at its end. Missing one costs more, so less is asked of it.
_LATE, _JUMP_ERRORS = 0.1, 2.5
# In standard deviations of single values. A smaller jump is more often a bend that the course has missed.
_LEAST_JUMP = 1.2
_ROUNDING = 1e-6
_MEDIAN_TO_SD = 1.4826
# Each line of the course rests on this share of the series, and resists a stretch of about a third of that.
_SPAN = 1 / 3
_POINTS_OF_A_LINE = 32


def unusual_stretches(values: Floats, weights: Floats) -> Mask:
    """A Hampel (1974) filter, on single values and then on ever longer means. The values have a spread near one."""
    from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

    count = len(values)
    departures = (values - _course(values)) * np.sqrt(weights / weights.mean())
    # Where the noise is larger, so are the steps between neighbours. A jump makes only one of them larger.
    steps = np.abs(np.diff(departures, prepend=departures[1]))
    departures /= np.maximum(median_filter(steps, int(_SPAN * count) | 1) / (np.median(steps) + _ROUNDING), 1)
    unusual, length = np.arange(count) >= count - _jumped(departures), 1
    while length <= max(_LONGEST * count, 1):
        sizes = np.abs(uniform_filter1d(departures, length))
        # The median is no guide where most values are equal, as rare events are.
        spread = max(_MEDIAN_TO_SD * np.median(sizes), np.sqrt(departures @ departures / count / length), _ROUNDING)
        unusual |= maximum_filter1d(sizes > _FAR * spread, length)
        # Drawn in but not left out, they help longer means to find the rest of their stretch.
        departures[unusual] = departures[unusual].clip(-_FAR / 2 * spread, _FAR / 2 * spread)
        length *= 3
    return unusual


def _jumped(departures: Floats) -> int:
    """How many of the last values have jumped away from those before them, and a fifth more in case it began earlier.

    The course leans toward such a jump, and so hides it from the filter. This is the test for a shift of level under
    AR(1) noise (Tsay 1988), for each length.
    """
    late, noise = int(_LATE * len(departures)), max(np.mean(np.square(np.diff(departures))) / 2, _ROUNDING**2)
    variance = max((_MEDIAN_TO_SD * np.median(np.abs(departures))) ** 2, noise)
    correlation, lengths = 1 - noise / variance, np.arange(1, late + 1)
    innovations = (departures[1:] - correlation * departures[:-1])[::-1]
    sums = np.append(0, np.cumsum(innovations))
    before = (sums[lengths + late] - sums[lengths]) / late
    # A jump of one adds one to the first innovation, and 1 - correlation to each of the others.
    total, squares = (1 + (1 - correlation) ** power * (lengths - 1) for power in (1, 2))
    scores = np.abs(innovations[:late] + (1 - correlation) * sums[:late] - total * before) / np.sqrt(variance)
    errors = scores / np.sqrt((1 - correlation**2) * (squares + total**2 / late))
    best = errors.argmax()
    # The closer to a random walk, the more each length is a chance of its own to pass.
    needed = np.sqrt(_JUMP_ERRORS**2 + 2 * np.log1p(late * correlation**4))
    is_jump = errors[best] > needed and scores[best] / squares[best] > _LEAST_JUMP
    return int(1.2 * lengths[best] + 1) if is_jump else 0


def _course(values: Floats) -> Floats:
    """A blend of repeated-median lines (Siegel 1982) on overlapping windows. It keeps its slope to the ends."""
    from scipy.ndimage import uniform_filter1d

    everywhere, half = np.arange(len(values)), (len(values) - 1) * _SPAN / 2
    centres = half * np.arange(1, round(2 / _SPAN))[:, None]
    count = min(_POINTS_OF_A_LINE, int(2 * half) + 1)
    places = (centres + np.linspace(-half, half, count) + 0.499).astype(np.intp)
    heights = uniform_filter1d(values, int(2 * half / count) | 1)[places]
    others = (np.arange(count)[:, None] + np.arange(1, count)) % count
    slopes = (heights[:, others] - heights[:, :, None]) / (places[:, others] - places[:, :, None])
    slopes = np.median(np.median(slopes, axis=2), axis=1, keepdims=True)
    lines = np.median(heights - slopes * places, axis=1, keepdims=True) + slopes * everywhere
    shares = np.maximum(1 - np.abs(everywhere.clip(centres[0], centres[-1]) - centres) / half, 0)
    return (shares * lines).sum(axis=0)
