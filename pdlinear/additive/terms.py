"""A term's basis: the curves whose weighted sum it is, in blocks that each have one spectrum."""

from dataclasses import dataclass, replace

import numpy as np

from pdlinear.additive.smoothness import Block, Family, trend_likelihoods
from pdlinear.additive.trends import Trends
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.bases import centred, complete_curves, principal_curves, standardized_curves
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.lowess import lowess_on_knots, waves_at

# A value that holds this share of the rows, in a column of many values, need not lie on the curve.
_LARGE_TIE, _MANY_VALUES = 0.25, 8
_SHARE_OF_ORDER = 0.15
_HIGHEST_DEGREE = 7
# Past this many, levels are so nearly uncorrelated that they serve as a basis as they are.
MANY_LEVELS = 100
_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Variable:
    """A column, and what the user asked of its curve. With `codes`, each value may have an effect of its own."""

    grid: Grid
    kind: str = "smooth"
    smoother: str = "lowess"
    span: float | None = None
    degree: int | None = None
    codes: bool = False

    @property
    def is_monotone(self) -> bool:
        return self.kind in ("monotone", "increasing", "decreasing")


@dataclass(frozen=True)
class Basis:
    """`curves` has shape (slots, coefficients), and each column has variance one. A vector stands for a diagonal.

    With `trends`, the first curve is the trend in use and `smooth` holds the knots' uncorrelated curves. Those come
    next, with the trend taken out of them. `penalty` is a fixed one, per row, on the first coefficients.
    """

    curves: Floats
    blocks: list[Block]
    smooth: Floats
    gram: Floats
    trends: Trends | None = None
    trend_coordinates: Floats | None = None
    penalty: Floats | None = None
    trend_search: float = 0.0

    @property
    def size(self) -> int:
        return self.curves.shape[-1]

    def values(self, coefficients: Floats) -> Floats:
        return self.curves * coefficients if self.curves.ndim == 1 else self.curves @ coefficients

    def chosen(self, coefficients: Ints) -> Floats:
        """The curves of these coefficients: shape (slots, coefficients)."""
        if self.curves.ndim == 2:
            return self.curves[:, coefficients]
        return (np.arange(self.size)[:, None] == coefficients) * self.curves[:, None]

    def squares(self, variances: Floats) -> Floats:
        """The variance at each slot, if the coefficients are independent."""
        return self.curves**2 * variances if self.curves.ndim == 1 else self.curves**2 @ variances

    def emptied(self) -> "Basis":
        return Basis(np.zeros((len(self.curves), 0)), [], self.smooth, self.gram)

    def retrended(self, coefficients: Floats, residuals: Floats, resolution: float, amplitudes: Floats) -> "Basis":
        """With the trend that suits the present curve plus the residuals, given as means by slot."""
        if self.trends is None or self.trend_coordinates is None:
            return self
        count = 1 + self.smooth.shape[1]
        signal = self.smooth.T @ (self.gram @ (self.curves[:-1, :count] @ coefficients[:count]) + residuals[:-1])
        trend, search = self.trends.average(trend_likelihoods(self.trend_coordinates, signal, resolution, amplitudes))
        # With nothing spent on the choice, the trend is the line.
        return self._with_trend(trend, search) if search or self.trend_search else self

    def through_outliers(self) -> "Basis":
        return self if self.trends is None else self._with_trend(self.trends.curves[:, self.trends.lines - 1], 0.0)

    def _with_trend(self, trend: Floats, search: float) -> "Basis":
        curves = self.curves.copy()
        curves[:-1, : 1 + self.smooth.shape[1]] = _around(trend, self.smooth, self.gram)
        return replace(self, curves=curves, trend_search=search)


def numeric_basis(variable: Variable, gram: Floats) -> Basis:
    """`gram` is the column's pair table with itself, as shares of the rows."""
    mass, gram = gram.sum(axis=1), gram[:-1, :-1]
    if fixed := fixed_smoother(variable, gram):
        smooth, identity = fixed[0], np.eye(len(fixed[1]))
        curves, blocks, trends = smooth, [Block.by_roughness(Family.FIXED, len(identity))], None
        # The penalty under which least squares is that smoother.
        penalty = None if (fixed[1] == identity).all() else np.linalg.inv(fixed[1] + 1e-9 * identity) - identity
    else:
        (curves, blocks, smooth, trends), penalty = _numeric_curves(variable, gram), None
    spots = _spots(variable, mass)
    if spots.size:
        shares = mass @ spots
        # Its effect is as large as any other, so a rare one explains little variance and is shrunk hard.
        blocks = [*blocks, *(Block.by_scale(Family.SPOT, 4 * share * (1 - share)) for share in shares[:, None])]
        spots = (spots - shares) / np.sqrt(shares * (1 - shares))
    curves = np.hstack([np.vstack([curves, np.zeros(curves.shape[1])]), spots])
    coordinates = None if trends is None else smooth.T @ gram @ trends.curves
    return Basis(curves, blocks, smooth, gram, trends, coordinates, penalty)


def smooth_curves(grid: Grid, gram: Floats, trends: Trends | None) -> Floats:
    """Uncorrelated curves at the knots, in order of their roughness by lowess."""
    if grid.period is not None:
        waves = waves_at(grid.unit_knots, circular=True)
        return principal_curves(gram, centred(waves, gram.sum(axis=1)))[0]
    assert trends is not None
    # A little of the knots' own order keeps them apart in a tight cluster, where rounding would order the curves.
    positions = (1 - _SHARE_OF_ORDER) * trends.most_even() + _SHARE_OF_ORDER * np.linspace(0, 1, len(grid))
    return complete_curves(gram, waves_at(positions))


def fixed_smoother(variable: Variable, gram: Floats) -> tuple[Floats, Floats] | None:
    """The smoother that the user asked for, if any: uncorrelated curves, and its matrix on their coordinates."""
    grid = variable.grid
    if variable.kind == "linear":
        return standardized_curves(grid.unit_knots, gram)[:, None], np.eye(1)
    if variable.degree is not None:
        curves = _polynomials(grid, gram, variable.degree)
        return curves, np.eye(curves.shape[1])
    if variable.span is None:
        return None
    circular = grid.period is not None
    curves = smooth_curves(grid, gram, None if circular else Trends.of(grid, gram))
    coordinates, identity = curves.T @ gram, np.eye(curves.shape[1])
    if len(grid) <= 3:
        return curves, identity
    smoother = coordinates @ lowess_on_knots(gram.sum(axis=1), variable.span, circular) @ curves
    line = coordinates @ standardized_curves(grid.winsorized_knots, gram) * (not circular)
    # A straight line, plus lowess of the rest.
    return curves, smoother + (identity - smoother) @ np.outer(line, line)


def _numeric_curves(variable: Variable, gram: Floats) -> tuple[Floats, list[Block], Floats, Trends | None]:
    grid = variable.grid
    family, slope = Family.CODES if variable.codes else Family.CURVE, Block.by_scale(Family.SLOPE, np.ones(1))
    if variable.smoother == "poly" or len(grid) == 2:
        smooth = _polynomials(grid, gram, _HIGHEST_DEGREE)
        rest = [Block.by_roughness(family, smooth.shape[1] - 1)] if smooth.shape[1] > 1 else []
        return smooth, [slope, *rest], smooth, None
    if grid.period is not None:
        smooth = smooth_curves(grid, gram, None)
        return smooth, [Block.by_roughness(family, smooth.shape[1])], smooth, None
    trends = Trends.of(grid, gram)
    smooth = smooth_curves(grid, gram, trends)
    blocks = [slope, Block.by_roughness(family, smooth.shape[1])]
    return _around(trends.curves[:, 0], smooth, gram), blocks, smooth, trends


def _around(trend: Floats, smooth: Floats, gram: Floats) -> Floats:
    overlap = gram @ trend
    size = np.sqrt(trend @ overlap)
    return np.column_stack([trend / size, smooth - np.outer(trend, overlap @ smooth / size**2)])


def _polynomials(grid: Grid, gram: Floats, degree: int) -> Floats:
    """Orthogonal polynomials or, on a circle, harmonics."""
    if grid.period is None:
        positions = 2 * grid.winsorized_knots - 1
        shapes = np.polynomial.legendre.legvander(positions, min(degree, len(grid) - 1))[:, 1:]
    else:
        orders = np.arange(2, min(2 * degree, len(grid) - 2) + 2)
        shapes = np.cos(2 * np.pi * (orders // 2 * grid.unit_knots[:, None] + orders / 4 + 0.1))
    shapes = centred(shapes, gram.sum(axis=1))
    root = np.linalg.cholesky(gram + 1e-13 * np.eye(len(gram)))
    triangle = np.linalg.qr(root.T @ shapes)[1]
    # Knots that crowd together within rounding cannot tell the higher degrees from the lower.
    kept = slice(max(np.cumprod(np.abs(triangle.diagonal()) > 1e-14).sum(), 1))
    return np.linalg.solve(triangle[kept, kept].T, shapes[:, kept].T).T


def _spots(variable: Variable, mass: Floats) -> Floats:
    """Indicators, by slot, of the values that need not lie on the curve."""
    grid, slots = variable.grid, np.arange(len(mass))
    spots = [slots == len(grid)]
    if variable.kind != "linear":
        spots += [slots < grid.inliers.start, (slots >= grid.inliers.stop) & (slots < len(grid))]
        if grid.period is None and len(grid) > _MANY_VALUES:
            spots += [slots == tie for tie in grid.ties if mass[tie] >= _LARGE_TIE]
    indicators = np.array(spots, float).T
    return indicators[:, mass @ indicators > 1e-12]


def levels_basis(mass: Floats, with_target: Floats) -> Basis:
    """A gap is one more level. `with_target` is the column's pair table with the target.

    Levels of equal size have no principal curves of their own, and rounding or their names would choose some. So
    they are put in an order that comes from the rows, and their prior variances differ very slightly along it.
    """
    occupied = mass > 1e-12
    order = np.lexsort(np.array([np.square(with_target).sum(axis=1), -mass], np.float32))
    if len(mass) > MANY_LEVELS:
        scales = np.where(occupied, mass, mass.max()) * occupied.sum()
        curves, commonest = occupied / np.sqrt(mass + 1e-300), order[: MANY_LEVELS // 4]
        indicators = np.zeros((len(mass), len(commonest)))
        indicators[commonest, np.arange(len(commonest))] = 1
        smooth = centred(indicators, mass) / np.sqrt(mass[commonest])
        return Basis(curves, [Block.by_scale(Family.LEVELS, scales)], smooth, mass)
    gram, order = np.diag(mass), order[occupied[order]]
    effects = (np.eye(len(mass)) - mass)[:, order] * np.linspace(1, 1 - _TIE_BREAK, len(order))
    curves, variances = principal_curves(gram, effects * occupied[:, None])
    family = Family.SLOPE if len(variances) == 1 else Family.LEVELS
    return Basis(curves, [Block.by_scale(family, variances / variances.mean())], curves, gram)
