"""An additive regression in small matrices. The target is the last column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, chunks
from pdlinear.numerics.basis import Basis
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.menus import Smoothing, menus_for
from pdlinear.numerics.smoothers import Choice, Menu, Smoother
from pdlinear.numerics.tables import Tables, spans_of

# Enough to share an effect evenly between exact duplicates, too little to move anything else.
_LEAST_RIDGE = 1e-9
_LONE_ROWS = 3.3
_STACK = 6


@dataclass(frozen=True)
class Variable:
    grid: Grid
    basis: Basis
    menu: Menu
    monotone: bool
    lone_knots: Ints
    _smoothers: dict[Choice, Smoother] = field(default_factory=dict)

    @property
    def ordered(self) -> bool:
        """Whether "increasing" means anything for this column."""
        return self.monotone or not (self.grid.levels or self.grid.period)

    @property
    def may_turn(self) -> bool:
        return not self.monotone

    def smoother(self, choice: Choice) -> Smoother:
        if choice not in self._smoothers:
            self._smoothers[choice] = self.menu.smoother(choice)
        return self._smoothers[choice]


def set_up(tables: Tables, columns: Mapping[int, tuple[str, Grid, Smoothing]]) -> list[Variable]:
    """A variable for each of these columns of the tables, given its kind, grid and smoothing."""
    alike: dict[tuple[object, ...], list[int]] = {}
    for j, (kind, grid, smoothing) in columns.items():
        alike.setdefault((kind == "linear", len(grid), grid.levels, grid.period is None, smoothing), []).append(j)
    variables, rows = {}, float(tables.pair(0, 0).sum())
    for group in (members[piece] for members in alike.values() for piece in chunks(len(members), _STACK)):
        kinds, grids, smoothings = zip(*(columns[j] for j in group))
        bases = Basis.stack(grids[0], np.array([tables.pair(j, j) for j in group]))
        menus = menus_for(kinds[0] == "linear", grids, bases, rows, smoothings[0])
        lone = (bases.mass * rows < _LONE_ROWS) & (not grids[0].levels)
        for k, j in enumerate(group):
            variables[j] = Variable(grids[k], bases[k], menus[k], kinds[k] == "monotone", lone[k].nonzero()[0])
    return [variables[j] for j in columns]


@dataclass(frozen=True)
class System:
    """Covariances between the columns' coordinates. `between` leaves out each predictor's own variance."""

    predictors: list[Variable]
    target: Variable
    spans: list[slice]
    between: Floats
    with_target: Floats
    rows: float

    @classmethod
    def of(cls, tables: Tables, variables: Sequence[Variable]) -> "System":
        """The predictors may have been set up on other weights of the same rows; the target may not."""
        rows = float(tables.pair(0, 0).sum())
        centred = [
            each.basis.to_knots - tables.mass(j) / rows @ each.basis.to_knots for j, each in enumerate(variables)
        ]
        covariance = _sandwich(centred, tables.sums, centred, tables.spans)
        covariance /= rows
        *spans, last = spans_of([variable.basis.size for variable in variables])
        covariance.flat[:: len(covariance) + 1] -= 1
        for variable, span in zip(variables, spans):
            if variable.grid.levels:
                covariance[span, span] += np.sqrt(np.outer(variable.basis.mass, variable.basis.mass))
        head = slice(last.start)
        return cls(list(variables[:-1]), variables[-1], spans, covariance[head, head], covariance[head, last], rows)

    def backfit(self, smoothers: Sequence[Smoother], ridge: Floats | float = 0.0) -> Floats:
        """The matrix that takes a target curve to the predictors' curves at which backfitting rests.

        Solving the backfitting equations outright is exact, and owes nothing to column order.
        """
        into, back = [each.into for each in smoothers], [each.back for each in smoothers]
        ranks = [factor.shape[1] for factor in into]
        equations = _sandwich(into, self.between, back, self.spans)
        equations.flat[:: len(equations) + 1] += 1 + np.repeat(np.zeros(len(ranks)) + ridge + _LEAST_RIDGE, ranks)
        solved = np.linalg.solve(equations, _rows_through(into, self.with_target, self.spans))
        return np.concatenate([factor @ solved[span] for factor, span in zip(back, spans_of(ranks))])

    def signals(self, theta: Floats, phi: Floats) -> Floats:
        """Each predictor's partial residuals, in its own coordinates."""
        return self.with_target @ theta - self.between @ phi

    def error(self, theta: Floats, phi: Floats) -> float:
        """The variance of theta less the sum of the predictors' curves."""
        explained = phi @ (2 * self.with_target @ theta - self.between @ phi - phi)
        return max(float(theta @ theta - explained), 0.0)

    def curves_of(self, phi: Floats) -> list[Floats]:
        """Each predictor's values at its knots."""
        return [each.basis.to_knots @ phi[span] for each, span in zip(self.predictors, self.spans)]

    def covariance_of(self, phi: Floats) -> Floats:
        """The covariance matrix of one curve for each predictor."""
        curves = [phi[span, None] for span in self.spans]
        own = [phi[span] @ phi[span] for span in self.spans]
        return _sandwich(curves, self.between, curves, self.spans) + np.diag(own)


def _rows_through(factors: Sequence[Floats], matrix: Floats, spans: Sequence[slice]) -> Floats:
    return np.concatenate([factor.T @ matrix[span] for factor, span in zip(factors, spans)])


def _sandwich(left: Sequence[Floats], matrix: Floats, right: Sequence[Floats], spans: Sequence[slice]) -> Floats:
    """`left.T @ matrix @ right`, where each list holds the blocks of a block-diagonal matrix."""
    half = _rows_through(left, matrix, spans)
    return np.concatenate([half[:, span] @ factor for factor, span in zip(right, spans)], axis=1)
