"""Tetrad's measure of nonlinearity, from the moments of pairs of columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import CHUNK, Floats, chunks


@dataclass(frozen=True)
class Cubic:
    """What a cubic regression on u needs of u alone: the Gram-Schmidt steps for u, u² and u³.

    Fields are arrays of any one shape, so that many regressions go at once. A power that adds
    nothing, as in a column with two or three values, has a precision of zero.
    """

    means: tuple[Floats, Floats, Floats]
    precisions: tuple[Floats, Floats, Floats]
    slopes: tuple[Floats, Floats, Floats]

    @classmethod
    def of(cls, moments: Floats) -> "Cubic":
        """From the means of u to the powers 1 to 6, along the first axis."""
        m1, m2, m3, m4, m5, m6 = moments
        first = _precision(m2 - m1 * m1, m2)
        c21, c31 = m3 - m1 * m2, m4 - m1 * m3
        b21, b31 = c21 * first, c31 * first
        second = _precision(m4 - m2 * m2 - b21 * c21, m4)
        c32 = m5 - m2 * m3 - b21 * c31
        b32 = c32 * second
        third = _precision(m6 - m3 * m3 - b31 * c31 - b32 * c32, m6)
        return cls((m1, m2, m3), (first, second, third), (b21, b31, b32))

    def whiten(self, terms: Sequence[Floats] | Floats) -> list[Floats]:
        """Take centred u, u² and u³, or their covariances with anything, to the same for orthonormal polynomials."""
        (b21, b31, b32), (line, square, cube) = self.slopes, terms
        square = square - b21 * line
        cube = cube - b31 * line - b32 * square
        return [term * np.sqrt(precision) for term, precision in zip((line, square, cube), self.precisions)]

    def regress(self, other: "Cubic", products: Sequence[Floats] | Floats) -> tuple[Floats, Floats]:
        """The R-squared of v on u, and what the cubic adds, from the means of uv, u²v and u³v."""
        line, square, cube = self.whiten([each - mean * other.means[0] for each, mean in zip(products, self.means)])
        return line * line * other.precisions[0], (square * square + cube * cube) * other.precisions[0]


@dataclass(frozen=True)
class PairSums:
    """`powers[k, i, j]` sums u[i] to the power k over the rows that it shares with v[j].

    `products[k, i, j]` sums u[i] to the power k + 1, times v[j]. Both should be roughly standardised.
    """

    powers: Floats
    products: Floats

    @classmethod
    def between(cls, u: Floats, v: Floats) -> "PairSums":
        """From two stacks of columns, with NaN for gaps."""
        if np.isnan(u.sum() + v.sum()):
            has_u, has_v = u == u, v == v
            raised, v = first_powers(np.where(has_u, u, 0), 6), np.where(has_v, v, 0)
            powers = np.concatenate([has_u[None], raised]) @ has_v.T.astype(float)
        else:
            raised = first_powers(u, 3)
            high = np.einsum("kin,in->ki", raised, raised[2])
            powers = np.vstack([np.full(len(u), u.shape[1]), raised.sum(axis=2), high])[:, :, None]
        products = (raised[:3].reshape(3 * len(u), -1) @ v.T).reshape(3, len(u), len(v))
        return cls(np.broadcast_to(powers, (7, len(u), len(v))), products)

    @classmethod
    def among(cls, curves: Sequence[Callable[[Floats], Floats]], columns: Sequence[Floats]) -> "PairSums":
        """Between every two columns, each seen through its curve."""
        width = len(columns)
        total = cls(np.zeros((7, width, width)), np.zeros((3, width, width)))
        for rows in chunks(len(columns[0]), max(2_048, 4 * CHUNK // width)):
            values = np.array([curve(column[rows]) for curve, column in zip(curves, columns)])
            total += cls.between(values, values)
        return total

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(self.powers + other.powers, self.products + other.products)

    def regressions(self, reverse: "PairSums | None" = None) -> tuple[Floats, Floats]:
        """The R-squared of a line from each u to each v, and the cubic's gain over it.

        `reverse` holds the sums from v to u, where they are not the same columns.
        """
        shared = np.maximum(self.powers[0], 1)
        v = Cubic.of((reverse or self).powers[1:].transpose(0, 2, 1) / shared)
        return Cubic.of(self.powers[1:] / shared).regress(v, self.products / shared)

    def mean_sd_skew(self) -> tuple[Floats, Floats, Floats]:
        """Each column's own figures. The standard deviation divides by n - 1."""
        rows, *sums = np.einsum("kii->ki", self.powers[:4])
        m1, m2, m3 = sums / rows
        variance = m2 - m1 * m1
        return m1, np.sqrt(variance * rows / (rows - 1)), (m3 - 3 * m1 * variance - m1**3) / variance**1.5


def first_powers(values: Floats, count: int) -> Floats:
    """`values` to the powers 1 to `count`, along a new first axis."""
    powers = np.empty((count, *values.shape))
    powers[0] = values
    for k in range(1, count):
        np.multiply(powers[k - 1], values, out=powers[k])
    return powers


def standardized(curves: Floats, mass: Floats) -> Floats:
    """Each row of values at the knots, with mean 0 and variance 1."""
    centred = curves - (curves @ mass)[..., None]
    centred /= np.abs(centred).max(axis=-1, keepdims=True) + 1e-300
    return centred / np.sqrt((centred * centred) @ mass + 1e-300)[..., None]


def table_gains(tables: Sequence[Floats], causes: Sequence[Floats], effects: Floats) -> Floats:
    """The cubic gain from each row of `causes[j]` to that row of `effects`, which are curves at the knots.

    `tables[j]` is the pair table of cause j and the effect, all on the same rows.
    """
    rows, effect_mass = tables[0].sum(), tables[0].sum(axis=0)
    v = first_powers(standardized(effects, effect_mass / rows), 6)
    moments = []
    for table, curves in zip(tables, causes):
        mass = table.sum(axis=1) / rows
        u = first_powers(standardized(curves, mass), 6)
        moments.append(np.concatenate([u @ mass, (u[:3] * (v[0] @ table.T)).sum(axis=2) / rows]))
    stacked = np.stack(moments, axis=1)
    return Cubic.of(stacked[:6]).regress(Cubic.of(v @ effect_mass / rows), stacked[6:])[1]


def _precision(variance: Floats, size: Floats) -> Floats:
    return (variance > 1e-12 * size) / np.maximum(variance, 1e-150)
