"""The normal equations of a design, and their solution under a ridge penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.additive.smoothness import Family
from pdlinear.additive.terms import Basis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.bases import inverse_of_positive
from pdlinear.numerics.tables import Curves, PairTables, project, slices_of

# So many coefficients are solved for directly, and any others by conjugate gradients. Levels add to that number,
# since other predictors are often nested in them.
_CORE, MOST_LEVELS_IN_CORE = 280, 300
_UNSPENT_ROUNDS = 12
_MOST_STEPS = 200
# Shares of the explained sum of squares that may be left unfound. Choosing the target's curve needs less precision.
_TOLERANCE, _TOLERANCE_FOR_TARGET = 1e-8, 1e-6


@dataclass(frozen=True)
class Gram:
    """With X for the intercept and the terms' curves, and Z for the target's slots: X'X, X'Z and Z'Z.

    `terms` says to which term each coefficient belongs. `fixed` holds the penalties that the user set, each
    with the coefficients that it is on. `rows` counts the rows, and `levels` the coefficients of levels.
    """

    matrix: PairTables
    cross: Floats
    target: Floats
    terms: Ints
    fixed: Sequence[tuple[Ints, Floats]]
    rows: float
    levels: int = 0

    @classmethod
    def of(cls, tables: PairTables, bases: Sequence[Basis], rows: float | None) -> "Gram":
        """The target is the first column of the tables, and each basis belongs to one of the others.

        `rows` is their number, if their weights do not add up to it.
        """
        curves = with_intercept(tables, [basis.curves for basis in bases])
        cross = project(curves, tables.with_first())
        terms = np.repeat(np.arange(len(bases) + 1), [1, *(basis.size for basis in bases)])
        starts, size = (own.start for own in coefficient_slices(bases)), cross[0].sum()
        penalties = [(start, basis.penalty) for start, basis in zip(starts, bases) if basis.penalty is not None]
        fixed = [(start + np.arange(len(penalty)), size * penalty) for start, penalty in penalties]
        levels = sum(len(block.bands) for basis in bases for block in basis.blocks if block.family == Family.LEVELS)
        return cls(tables.projected(curves), cross, tables.pair(0, 0), terms, fixed, rows or size, levels)

    @cached_property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    @property
    def size(self) -> float:
        """The weight of the rows."""
        return float(self.diagonal[0])

    def times(self, coefficients: Floats) -> Floats:
        return self.matrix.times(coefficients)


class Ridge:
    """Solves (X'X + diag(penalties)) b = sums. A coefficient with an infinite penalty is left out.

    `inverse` is that of the `core`, the least penalised coefficients. It is exact unless there are `others`.
    """

    def __init__(self, gram: Gram, penalties: Floats) -> None:
        self.gram, self.penalties = gram, penalties
        self.core, self.others = _core_and_others(gram, penalties)
        self.core_gram = gram.matrix.subset(self.core).dense()
        block = self.core_gram.copy()
        block.flat[:: len(block) + 1] += penalties[self.core]
        self._fixed = [(own, penalty) for own, penalty in gram.fixed if np.isin(own, self.core).all()]
        for own, penalty in self._fixed:
            block[np.ix_(*[np.searchsorted(self.core, own)] * 2)] += penalty
        self.inverse = np.linalg.inv(block) if self._fixed else inverse_of_positive(block)

    @cached_property
    def unspent(self) -> Floats:
        """For each coefficient, the share of the rows that the other terms leave it, were all terms unrelated."""
        gram, edf = self.gram, np.zeros(len(self.penalties))
        edf[self.core] = 1 - self.penalties[self.core] * self.inverse.diagonal()
        for own, _ in self._fixed:
            edf[own] = (gram.diagonal[own] * self.inverse.diagonal()[np.searchsorted(self.core, own)]).clip(0, 1)
        unspent = np.ones(len(edf))
        for _ in range(_UNSPENT_ROUNDS if len(self.others) else 1):
            information = (unspent * gram.diagonal)[self.others]
            edf[self.others] = information / (information + self.penalties[self.others])
            left = max(gram.rows - edf.sum(), gram.rows / 50)
            share = left / (left + edf.sum() - np.bincount(gram.terms, edf)[gram.terms])
            unspent = np.sqrt(unspent * share) if len(self.others) else share
        return unspent

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of the inverse, which outside the core is estimated."""
        variances = 1 / (self.unspent * self.gram.diagonal + self.penalties)
        variances[self.core] = self.inverse.diagonal()
        return variances

    @cached_property
    def edf(self) -> Floats:
        """The effective degrees of freedom of each coefficient."""
        used = self.penalties < np.inf
        edf = used - np.where(used, self.penalties, 0) * self.variances
        for own, penalty in self._fixed:
            edf[own] -= (self.inverse[np.ix_(*[np.searchsorted(self.core, own)] * 2)] * penalty.T).sum(axis=1)
        return edf

    def solve(self, sums: Floats, guess: Floats | None = None, tolerance: float = _TOLERANCE) -> Floats:
        """For one right-hand side, or one in each column. A `guess` saves steps."""
        if not len(self.others):
            return self.roughly_solve(sums)
        start = None if guess is None else guess.reshape(len(sums), -1)
        return self._conjugate_gradients(sums.reshape(len(sums), -1), start, tolerance).reshape(sums.shape)

    def residual_table(self) -> Floats:
        """The matrix Q for which θ'Qθ is the penalised residual sum of squares of any curve θ of the target."""
        table = self.gram.target - self.gram.cross.T @ self.solve(self.gram.cross, tolerance=_TOLERANCE_FOR_TARGET)
        return (table + table.T) / 2

    def roughly_solve(self, sums: Floats) -> Floats:
        """As if each coefficient outside the core were unrelated to all others."""
        solution = np.zeros(sums.shape)
        solution[self.core] = self.inverse @ sums[self.core]
        if len(self.others):
            solution[self.others] = sums[self.others] / (self.gram.diagonal + self.penalties)[self.others, None]
        return solution

    def in_core(self, coefficients: slice) -> slice:
        """Where those of a run of coefficients that are in the core stand in it."""
        return slice(*self.core.searchsorted([coefficients.start, coefficients.stop]))

    def inverse_among(self, chosen: Ints) -> Floats:
        """That block of the inverse, which outside the core is taken as diagonal."""
        places = self.core.searchsorted(chosen).clip(max=len(self.core) - 1)
        block = self.inverse[places[:, None], places]
        if len(self.others):
            in_core = self.core[places] == chosen
            block = np.where(in_core[:, None] & in_core, block, np.diag(self.variances[chosen]))
        return block

    @cached_property
    def _equations(self) -> tuple[Ints, PairTables]:
        """The coefficients to iterate on, and their matrix. Leaving out only a few would not repay the copy."""
        used = np.flatnonzero(self.penalties < np.inf)
        if len(used) > len(self.penalties) / 2 and not self.gram.matrix.are_many().any():
            return np.arange(len(self.penalties)), self.gram.matrix
        return used, self.gram.matrix.subset(used)

    def _conjugate_gradients(self, sums: Floats, guess: Floats | None, tolerance: float) -> Floats:
        kept, matrix = self._equations
        core, used = kept.searchsorted(self.core), self.penalties[kept, None] < np.inf
        penalties = np.where(used, self.penalties[kept, None], 0)
        scales = used / (self.gram.diagonal[kept, None] + penalties + 1e-300)

        def times(direction: Floats) -> Floats:
            pushed = matrix.times(direction) + penalties * direction
            for own, penalty in self._fixed:
                pushed[kept.searchsorted(own)] += penalty @ direction[kept.searchsorted(own)]
            return pushed

        def precondition(residual: Floats) -> Floats:
            improved = scales * residual
            improved[core] = self.inverse @ residual[core]
            return improved

        residual = sums[kept]
        enough = tolerance * np.vdot(residual, precondition(residual))
        found = np.zeros(residual.shape) if guess is None else guess[kept] * used
        residual -= 0 if guess is None else times(found)
        direction, misfit = np.zeros(residual.shape), np.ones(1)
        for _ in range(_MOST_STEPS):
            improved = precondition(residual)
            misfit, before = np.einsum("kc,kc->c", residual, improved) + 1e-300, misfit
            if misfit.sum() <= enough + 1e-200:
                break
            direction = improved + misfit / before * direction
            pushed = times(direction)
            step = misfit / (np.einsum("kc,kc->c", direction, pushed) + 1e-300)
            found += step * direction
            residual -= step * pushed
        solution = np.zeros(sums.shape)
        solution[kept] = found
        return solution


def _core_and_others(gram: Gram, penalties: Floats) -> tuple[Ints, Ints]:
    used = np.flatnonzero(penalties < np.inf)
    many = gram.matrix.are_many()[used]
    most = _CORE + min(gram.levels, MOST_LEVELS_IN_CORE) + sum(len(coefficients) for coefficients, _ in gram.fixed)
    if len(used) <= most and not many.any():
        return used, used[:0]
    # Single precision makes ties of penalties that differ only by rounding.
    order = used[np.lexsort((penalties[used].astype(np.float32), many))]
    most = min(most, len(used) - many.sum())
    return np.sort(order[:most]), np.sort(order[most:])


def with_intercept(tables: PairTables, curves: Curves) -> list[Floats]:
    """The terms' curves, after one for the target. A row's shares in its slots add up to one: the intercept."""
    return [np.ones((tables.sizes[0], 1)), *curves]


def coefficient_slices(bases: Sequence[Basis]) -> list[slice]:
    """Where each term's coefficients are. The intercept comes before them."""
    return slices_of([1, *(basis.size for basis in bases)])[1:]
