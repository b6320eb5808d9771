"""Tetrad's measure of nonlinearity, the R² that a cubic gains over a line, from the moments of pairs of columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from pdlinear.numerics.arrays import Floats, chunks
from pdlinear.numerics.threads import in_parallel

# No smaller gain is ever called curved.
LEAST_GAIN = 0.002
_CELLS_AT_ONCE = 131_072
_POLYNOMIALS = np.linalg.qr(np.vander(np.linspace(-1, 1, 4), increasing=True))[0]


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

    def correlations(self, other: "Cubic", products: Sequence[Floats] | Floats) -> list[Floats]:
        """Of v with the three orthonormal polynomials in u, from the means of uv, u²v and u³v."""
        covariances = self.whiten([each - mean * other.means[0] for each, mean in zip(products, self.means)])
        return [each * np.sqrt(other.precisions[0]) for each in covariances]

    def regress(self, other: "Cubic", products: Sequence[Floats] | Floats) -> tuple[Floats, Floats]:
        """The R² of v on u, and what the cubic adds. This quick form is for searches; see `cubic_regressions`."""
        line, square, cube = self.correlations(other, products)
        return line * line, square * square + cube * cube


def cubic_regressions(correlations: Sequence[Floats] | Floats) -> tuple[Floats, Floats]:
    """The R² of a line and the gain of a cubic, by statsmodels' OLS. Every gain that is reported comes from here.

    Least squares depends on the rows only through their cross products. So each regression is replaced by one on
    four rows that has the same, and since those rows are the same for all, one fit solves any number of them.

    Parameters
    ----------
    correlations : (3, ...)
        Of each response with the orthonormal polynomials of degree 1, 2 and 3 in its predictor.
    """
    from statsmodels.regression.linear_model import OLS

    shape, known = np.shape(correlations)[1:], np.isfinite(correlations).all(axis=0)
    responses = _POLYNOMIALS[:, 1:] @ np.nan_to_num(np.reshape(correlations, (3, -1)))
    # The terms are orthonormal, so each explains the square of its coefficient, whichever others are fitted.
    _, line, square, cube = np.square(OLS(responses, _POLYNOMIALS, hasconst=False).fit().params).reshape(4, *shape)
    return np.where(known, line, np.nan), np.where(known, square + cube, np.nan)


@dataclass(frozen=True)
class PairSums:
    """`powers[k, i, j]` sums u[i] to the power k over the rows that it shares with v[j].

    `products[k, i, j]` sums u[i] to the power k + 1, times v[j]. Both should be roughly standardised. Without
    gaps `powers` is the same for every j, and is given once.
    """

    powers: Floats
    products: Floats

    @classmethod
    def between(cls, u: Floats, v: Floats, weights: Floats | None = None) -> "PairSums":
        """From two stacks of columns, with NaN for gaps."""
        if weights is not None or np.isnan(u.sum() + v.sum()):
            has_u, has_v = u == u, (v == v) * (1.0 if weights is None else weights)
            raised, v = first_powers(np.where(has_u, u, 0), 6), np.nan_to_num(v) * has_v
            powers = np.concatenate([has_u[None], raised]) @ has_v.T
        else:
            raised = first_powers(u, 3)
            high = np.einsum("kin,in->ki", raised, raised[2])
            powers = np.vstack([np.full(len(u), u.shape[1]), raised.sum(axis=2), high])[:, :, None]
        products = (raised[:3].reshape(3 * len(u), -1) @ v.T).reshape(3, len(u), len(v))
        return cls(powers, products)

    @classmethod
    def among(
        cls, curves: Sequence[Callable[[Floats], Floats]], columns: Sequence[Floats], weights: Floats | None = None
    ) -> "PairSums":
        """Between every two columns, each seen through its curve."""
        width, length = len(columns), len(columns[0])

        def of_chunk(rows: slice) -> PairSums:
            values = np.array([curve(column[rows]) for curve, column in zip(curves, columns)])
            return cls.between(values, values, None if weights is None else weights[rows])

        pieces = in_parallel(of_chunk, list(chunks(length, max(2_048, _CELLS_AT_ONCE // width))), width * length)
        return reduce(add, pieces) if length else cls(np.zeros((7, width, width)), np.zeros((3, width, width)))

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(self.powers + other.powers, self.products + other.products)

    def correlations(self, reverse: "PairSums | None" = None) -> list[Floats]:
        """Of each v with the orthonormal polynomials in each u.

        `reverse` holds the sums from v to u, where they are not the same columns.
        """
        shared = np.maximum(self.powers[0], 1)
        theirs = (reverse or self).powers.transpose(0, 2, 1)
        v = Cubic.of(theirs[1:] / np.maximum(theirs[0], 1))
        return Cubic.of(self.powers[1:] / shared).correlations(v, self.products / shared)

    def mean_sd_skew(self) -> tuple[Floats, Floats, Floats]:
        """Each column's own figures. The standard deviation divides by n - 1."""
        rows, *sums = np.einsum("kii->ki", np.broadcast_to(self.powers[:4], (4, *self.products.shape[1:])))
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

    `tables[j]` is the pair table of cause j and the effect.
    """
    # The effect may be constant on the rows of some causes, so an even share keeps its scale finite.
    shares = tables[0].sum(axis=0) / (tables[0].sum() + 1e-300) + 1e-6
    v, moments = first_powers(standardized(effects, shares / shares.sum()), 6), []
    for table, curves in zip(tables, causes):
        table = table / (table.sum() + 1e-300)
        mass = table.sum(axis=1)
        u = first_powers(standardized(curves, mass), 6)
        moments.append(np.concatenate([u @ mass, v @ table.sum(axis=0), (u[:3] * (v[0] @ table.T)).sum(axis=2)]))
    stacked = np.stack(moments, axis=1)
    return cubic_regressions(Cubic.of(stacked[:6]).correlations(Cubic.of(stacked[6:12]), stacked[12:]))[1]


def _precision(variance: Floats, size: Floats) -> Floats:
    return (variance > 1e-12 * size) / np.maximum(variance, 1e-150)
