"""A menu of shifted power transforms, placed by a column's own quantiles so that units do not matter."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.yeojohnson import yeojohnson


@dataclass(frozen=True)
class Powers:
    """Candidates `yeojohnson((x - shift) / scale, exponent)`. The first is the straight line."""

    shift: Floats
    scale: Floats
    exponent: Floats

    def at(self, values: Floats) -> Floats:
        """One row per candidate."""
        scaled = (values[..., None, :] - self.shift[..., None]) / self.scale[..., None]
        return yeojohnson(scaled, self.exponent[:, None])


def power_menu(knots: Floats, mass: Floats, exponents: Floats, distances: Floats) -> Powers:
    """Powers of the distance from a pole below the minimum or above the maximum.

    `distances` place the pole, in units of the way from that end to the median. A pole above the
    maximum mirrors the exponent, which is how Yeo-Johnson treats negative values. `knots` and
    `mass` may be stacks of columns.
    """
    median = np.where(np.cumsum(mass, axis=-1) > 0.500001, knots, np.inf).min(axis=-1, keepdims=True)
    low, high = knots[..., :1], knots[..., -1:]
    to_median = np.maximum(median, knots[..., 1:2]) - low, high - np.minimum(median, knots[..., -2:-1])
    count, each_distance = len(exponents) * len(distances), distances.repeat(len(exponents))
    powers = np.tile(exponents, len(distances))
    return Powers(
        np.concatenate([median, low.repeat(count, axis=-1), high.repeat(count, axis=-1)], axis=-1),
        np.concatenate([high - low, to_median[0] * each_distance, to_median[1] * each_distance], axis=-1),
        np.concatenate([[1.0], powers, 2 - powers]),
    )
