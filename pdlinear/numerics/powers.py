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
        return yeojohnson((values - self.shift[:, None]) / self.scale[:, None], self.exponent[:, None])


def power_menu(knots: Floats, mass: Floats, exponents: Floats, distances: Floats) -> Powers:
    """Powers of the distance from a pole below the minimum or above the maximum.

    `distances` place the pole, in units of the way from that end to the median. A pole above the
    maximum mirrors the exponent, which is how Yeo-Johnson treats negative values.
    """
    median = knots[np.searchsorted(np.cumsum(mass), mass.sum() * 0.500001)]
    inner = knots[1], knots[-2]
    to_median = max(median, inner[0]) - knots[0], knots[-1] - min(median, inner[1])
    fields = np.empty((3, 2, len(distances), len(exponents)))
    fields[0, 0], fields[0, 1] = knots[0], knots[-1]
    fields[1] = np.multiply.outer(to_median, distances)[:, :, None]
    fields[2, 0], fields[2, 1] = exponents, 2 - exponents
    return Powers(*np.concatenate([[[median], [1.0], [1.0]], fields.reshape(3, -1)], axis=1))
