"""Coordinates for a column's curves in which variance is plain squared length."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.grid import Grid, normal_scores


@dataclass(frozen=True)
class Basis:
    """`to_knots @ coordinates` gives a curve's values, and `from_knots @ values` goes back.

    `mass` is each knot's share of the rows. On a circle, all of the last knot's is given to the first.
    """

    to_knots: Floats
    from_knots: Floats
    mass: Floats

    @classmethod
    def of(cls, grid: Grid, table: Floats) -> "Basis":
        gram = table / table.sum()
        if grid.levels:
            root = np.sqrt(np.diag(gram))
            return cls(np.diag(1 / root), np.diag(root), root**2)
        free = np.eye(len(grid))
        if grid.period is not None:
            free[-1, 0] = 1
            free = free[:, :-1]
        mass = gram.sum(axis=0) @ free
        # Centring leaves one knot redundant; dropping the heaviest keeps the rest well conditioned.
        centred = np.delete(free - mass, mass.argmax(), axis=1)
        root = np.linalg.cholesky(centred.T @ gram @ centred)
        to_knots = np.linalg.solve(root, centred.T).T
        return cls(to_knots, to_knots.T @ gram, np.append(mass, np.zeros(len(grid) - len(mass))))

    @property
    def size(self) -> int:
        return self.to_knots.shape[1]

    @cached_property
    def ramp(self) -> Floats:
        """The column's normal scores, as a unit curve."""
        return self.unit(normal_scores(self.mass))

    def unit(self, curves: Floats) -> Floats:
        """Coordinates of length one for each row of `curves`, which hold values at the knots."""
        coordinates = curves @ self._centring
        return coordinates / np.sqrt((coordinates**2).sum(axis=-1, keepdims=True) + 1e-300)

    @cached_property
    def _centring(self) -> Floats:
        return self.from_knots.T - self.mass[:, None] * self.from_knots.sum(axis=1)

    def pooled(self, starts: Ints) -> Floats:
        """The projection onto curves that are constant on each run of knots from one start to the next."""
        steps = (np.arange(len(self.mass)) >= starts[1:, None]).astype(float)
        directions = np.linalg.qr(self.unit(steps).T)[0]
        return directions @ directions.T
