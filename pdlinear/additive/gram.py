"""The normal equations of a design, and their solution under a ridge penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlinear.additive.terms import Basis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.tables import Tables, slices_of

# So many coefficients are solved for directly. Any others are reached by conjugate gradients.
_CORE = 500
_UNSPENT_ROUNDS = 12
_MOST_STEPS, _TOLERANCE = 200, 1e-8


@dataclass(frozen=True)
class Gram:
    """With X for the intercept and the terms' curves, and Z for the target's slots: X'X, X'Z and Z'Z.

    `terms` says to which term each coefficient belongs. `fixed` holds the penalties that the user set, each
    with the coefficients that it is on.
    """

    matrix: Floats
    cross: Floats
    target: Floats
    terms: Ints
    fixed: Sequence[tuple[Ints, Floats]]

    @classmethod
    def of(cls, tables: Tables, bases: Sequence[Basis]) -> "Gram":
        """The target is the first column of the tables, and each basis belongs to one of the others."""
        target, *slots = tables.slices

        def project(sums: Floats) -> Floats:
            # A row's shares in the target's slots add up to one, which is the intercept.
            return np.vstack([sums[target].sum(axis=0), *(each.project(sums[j]) for each, j in zip(bases, slots))])

        half = project(tables.sums)
        terms = np.repeat(np.arange(len(bases) + 1), [1, *(basis.size for basis in bases)])
        starts, size = (own.start for own in coefficient_slices(bases)), half[0, target].sum()
        penalties = [(start, basis.penalty) for start, basis in zip(starts, bases) if basis.penalty is not None]
        fixed = [(start + np.arange(len(penalty)), size * penalty) for start, penalty in penalties]
        return cls(project(half.T), half[:, target], tables.sums[target, target], terms, fixed)

    @cached_property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal().copy()

    @property
    def size(self) -> float:
        """The weight of the rows."""
        return float(self.diagonal[0])

    def block(self, chosen: Ints) -> Floats:
        return self.matrix.take(chosen, axis=0).take(chosen, axis=1)

    def times(self, coefficients: Floats) -> Floats:
        return self.matrix @ coefficients


class Ridge:
    """Solves (X'X + diag(penalties)) b = sums. A coefficient with an infinite penalty is left out.

    `inverse` is that of the `core`, the least penalised coefficients. It is exact unless there are `others`.
    """

    def __init__(self, gram: Gram, penalties: Floats) -> None:
        self.gram, self.penalties = gram, penalties
        self.core = np.flatnonzero(penalties < np.inf)
        self.others = self.core[:0]
        most = _CORE + sum(len(coefficients) for coefficients, _ in gram.fixed)
        if len(self.core) > most:
            order = self.core[np.argsort(penalties[self.core].astype(np.float32), kind="stable")]
            self.core, self.others = np.sort(order[:most]), np.sort(order[most:])
        block = gram.block(self.core)
        block.flat[:: len(block) + 1] += penalties[self.core]
        self._fixed = [(own, penalty) for own, penalty in gram.fixed if np.isin(own, self.core).all()]
        for own, penalty in self._fixed:
            block[np.ix_(*[np.searchsorted(self.core, own)] * 2)] += penalty
        self.inverse = np.linalg.inv(block)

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
            left = max(gram.size - edf.sum(), gram.size / 50)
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

    def solve(self, sums: Floats) -> Floats:
        """For one right-hand side, or one in each column."""
        if not len(self.others):
            return self.roughly_solve(sums)
        return self._conjugate_gradients(sums.reshape(len(sums), -1)).reshape(sums.shape)

    def residual_table(self) -> Floats:
        """The matrix Q for which θ'Qθ is the penalised residual sum of squares of any curve θ of the target."""
        table = self.gram.target - self.gram.cross.T @ self.solve(self.gram.cross)
        return (table + table.T) / 2

    def roughly_solve(self, sums: Floats) -> Floats:
        """As if each coefficient outside the core were unrelated to all others."""
        solution = np.zeros(sums.shape)
        solution[self.core] = self.inverse @ sums[self.core]
        if len(self.others):
            solution[self.others] = sums[self.others] / (self.gram.diagonal + self.penalties)[self.others, None]
        return solution

    def inverse_among(self, chosen: Ints) -> Floats:
        """That block of the inverse, which outside the core is taken as diagonal."""
        places = self.core.searchsorted(chosen).clip(max=len(self.core) - 1)
        block = self.inverse[places[:, None], places]
        if len(self.others):
            in_core = self.core[places] == chosen
            block = np.where(in_core[:, None] & in_core, block, np.diag(self.variances[chosen]))
        return block

    def _conjugate_gradients(self, sums: Floats) -> Floats:
        penalties = np.where(self.penalties < np.inf, self.penalties, 0)[:, None]
        solution, residual = np.zeros(sums.shape), sums.copy()
        direction = self.roughly_solve(residual)
        misfit = first = (residual * direction).sum(axis=0) + 1e-300
        for _ in range(_MOST_STEPS):
            pushed = self.gram.times(direction) + penalties * direction
            for own, penalty in self._fixed:
                pushed[own] += penalty @ direction[own]
            step = misfit / ((direction * pushed).sum(axis=0) + 1e-300)
            solution += step * direction
            residual -= step * pushed
            improved = self.roughly_solve(residual)
            misfit, before = (residual * improved).sum(axis=0) + 1e-300, misfit
            if misfit.sum() < _TOLERANCE * first.sum():
                break
            direction = improved + misfit / before * direction
        return solution


def coefficient_slices(bases: Sequence[Basis]) -> list[slice]:
    """Where each term's coefficients are. The intercept comes before them."""
    return slices_of([1, *(basis.size for basis in bases)])[1:]
