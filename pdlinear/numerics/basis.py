"""Coordinates for a column's curves in which variance is plain squared length."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.grid import Grid, normal_scores


@dataclass(frozen=True)
class Basis:
    """`to_knots @ coordinates` gives a curve's values, and `from_knots @ values` goes back.

    `mass` is each knot's share of the rows; on a circle, all of the last knot's is given to the first.
    `ramp` is the column's normal scores as a unit curve. Columns with as many knots are set up as one
    stack, along a first axis, since NumPy's cost for matrices this small is nearly all per call.
    """

    to_knots: Floats
    from_knots: Floats
    mass: Floats
    ramp: Floats

    @classmethod
    def stack(cls, grid: Grid, tables: Floats) -> "Basis":
        """From the pair tables of columns with themselves. All their grids are shaped like this one."""
        gram, count = tables / tables.sum(axis=(1, 2), keepdims=True), len(grid)
        mass, free = gram.sum(axis=1), np.eye(count)
        if grid.levels:
            to_knots, from_knots = free / np.sqrt(mass)[:, None], free * np.sqrt(mass)[:, None]
        else:
            if grid.period is not None:
                count -= 1
                free[0, -1], mass[:, 0], mass[:, -1] = 1, mass[:, 0] + mass[:, -1], 0
            # Centring leaves one knot redundant; dropping the heaviest keeps the rest well conditioned.
            kept = np.arange(count - 1) + (np.arange(count - 1) >= mass.argmax(axis=1)[:, None])
            centred = free[kept] - mass[np.arange(len(mass))[:, None], kept, None]
            whitened = np.linalg.solve(np.linalg.cholesky(centred @ gram @ centred.swapaxes(1, 2)), centred)
            to_knots, from_knots = whitened.swapaxes(1, 2), whitened @ gram
        ramp = cls(to_knots, from_knots, mass, mass).unit(normal_scores(mass)[:, None])[:, 0]
        return cls(to_knots, from_knots, mass, ramp)

    def __getitem__(self, index: int | list[int]) -> "Basis":
        return Basis(self.to_knots[index], self.from_knots[index], self.mass[index], self.ramp[index])

    @property
    def size(self) -> int:
        return self.to_knots.shape[-1]

    def unit(self, curves: Floats) -> Floats:
        """Coordinates of length one for each row of `curves`, which hold values at the knots."""
        coordinates = (curves - curves @ self.mass[..., None]) @ self.from_knots.swapaxes(-1, -2)
        return coordinates / np.sqrt((coordinates * coordinates).sum(axis=-1, keepdims=True) + 1e-300)

    def pooled(self, starts: Ints) -> Floats:
        """The projection onto curves that are constant on each run of knots from one start to the next."""
        steps = (np.arange(len(self.mass)) >= starts[1:, None]).astype(float)
        directions = np.linalg.qr(self.unit(steps).T)[0]
        return directions @ directions.T
