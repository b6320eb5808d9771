"""The transforms that a column may take in the pairwise search: those that leave it in good shape."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.grid import Grid, normal_scores
from pdlinear.numerics.moments import first_powers, standardized
from pdlinear.numerics.power_curve import PowerCurve
from pdlinear.numerics.powers import Powers, power_menu
from pdlinear.solvers.tetrad import lambda_grid

_POLES, _FINE_POLES = np.array([0.002, 0.015, 0.06, 0.2, 0.6, 2]), np.geomspace(0.001, 4, 13)
_CENTRAL_SCALES = np.array([0.1, 0.5, 2])
_HIGHEST_KURTOSIS = 9.0
_NARROWEST_MIDDLE = 0.5
_LEAST_RISE, _LEAST_SLOPE = 0.02, 1e-5


@dataclass(frozen=True)
class Candidates:
    """`raised[k, c]` holds candidate c at the knots, standardised, to the power k + 1. The first is the line."""

    grid: Grid
    mass: Floats
    powers: Powers
    raised: Floats

    @classmethod
    def of(
        cls,
        grid: Grid,
        mass: Floats,
        lambda_range: tuple[float, float],
        pinned: PowerCurve | None = None,
        fine: bool = False,
    ) -> "Candidates":
        """With `pinned`, only lambda varies: the shift and scale are that curve's."""
        knots, mass = grid.unit_knots, mass / mass.sum()
        powers = _menu(knots, mass, lambda_range, fine) if pinned is None else _pinned_menu(grid, pinned, lambda_range)
        with np.errstate(over="ignore", invalid="ignore"):
            values = standardized(powers.at(knots), mass)
            kept = _in_good_shape(values, knots, mass) & (len(grid) > 2)
        kept &= (lambda_range[0] <= powers.exponent) & (powers.exponent <= lambda_range[1]) & (powers.exponent != 1)
        kept[0] = True
        return cls(
            grid,
            mass,
            Powers(powers.shift[kept], powers.scale[kept], powers.exponent[kept]),
            first_powers(values[kept], 6),
        )

    @property
    def heavy_tailed(self) -> bool:
        return bool(self.raised[3, 0] @ self.mass > _HIGHEST_KURTOSIS)

    def most_normal(self) -> int:
        return int(np.argmax(self.raised[0] @ (self.mass * normal_scores(self.mass))))

    def curve(self, choice: int) -> PowerCurve:
        """The candidate in the column's own units."""
        origin, width = self.grid.knots[0], self.grid.knots[-1] - self.grid.knots[0]
        exponent = float(self.powers.exponent[choice])
        shift, scale = origin + width * self.powers.shift[choice], width * self.powers.scale[choice]
        return PowerCurve(float(shift), float(scale), exponent, exponent)


def _menu(knots: Floats, mass: Floats, lambda_range: tuple[float, float], fine: bool) -> Powers:
    low, high = lambda_range
    exponents = lambda_grid(min(low, 2 - high), max(high, 2 - low))
    ends = power_menu(knots, mass, exponents, _FINE_POLES if fine else _POLES)
    sd = np.sqrt(mass @ (knots - mass @ knots) ** 2)
    scales = (sd * _CENTRAL_SCALES).repeat(len(exponents))
    return Powers(
        np.append(ends.shift, np.full(len(scales), ends.shift[0])),
        np.append(ends.scale, scales),
        np.append(ends.exponent, np.tile(exponents, len(_CENTRAL_SCALES))),
    )


def _pinned_menu(grid: Grid, curve: PowerCurve, lambda_range: tuple[float, float]) -> Powers:
    exponents = np.append(1.0, lambda_grid(*lambda_range, step=0.025))
    width, ones = grid.knots[-1] - grid.knots[0], np.ones(len(exponents))
    return Powers(ones * ((curve.shift - grid.knots[0]) / width), ones * (curve.scale / width), exponents)


def _in_good_shape(values: Floats, knots: Floats, mass: Floats) -> Mask:
    """No new outliers, no crowding of the middle half, and no stretch of the column pressed flat."""
    kurtosis = np.square(values * values) @ mass
    lower, upper = np.searchsorted(np.cumsum(mass), [0.250001, 0.750001])
    middle, rises = values[:, upper] - values[:, lower], np.diff(values, axis=1)
    least_rises = np.maximum(_LEAST_RISE * np.minimum(rises[0], mass[1:] + mass[:-1]), _LEAST_SLOPE * np.diff(knots))
    return (
        (kurtosis <= max(kurtosis[0], _HIGHEST_KURTOSIS))
        & (middle >= min(0.9 * middle[0], _NARROWEST_MIDDLE))
        & (rises >= least_rises).all(axis=1)
    )
