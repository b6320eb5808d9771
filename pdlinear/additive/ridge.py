"""The solution of the normal equations under a ridge penalty."""

from functools import cached_property

import numpy as np

from pdlinear.additive.gram import Gram
from pdlinear.additive.iteration import Iteration
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.bases import inverse_of_positive

# So many coefficients are solved for directly, and any others by conjugate gradients. Levels add to that number,
# since other predictors are often nested in them.
_CORE, MOST_LEVELS_IN_CORE = 280, 300
_UNSPENT_ROUNDS = 12
# How much of the explained sum of squares may be left unfound: this share of what noise explains, or in an exact fit
# this share of the whole. A coefficient is then within about a hundredth of its standard error.
_TOLERANCE, _ROUNDING = 1e-4, 1e-10
# The same for all curves of the target at once, as a share of what they explain.
_TOLERANCE_FOR_TARGET = 1e-6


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

    def solve(self, theta: Floats, guess: Floats | None = None) -> tuple[Floats, Floats]:
        """The coefficients for a curve of the target, and each one's sum with the residuals. A `guess` saves steps."""
        sums = self.gram.cross @ theta
        found, left = self._iterated(theta, sums, guess) if len(self.others) else (self.roughly_solve(sums), None)
        return found, sums - self.gram.times(found) if left is None else left

    def _iterated(self, theta: Floats, sums: Floats, guess: Floats | None) -> tuple[Floats, Floats | None]:
        squares = float(theta @ self.gram.target @ theta)
        share = _TOLERANCE * (len(self.core) + len(self.others)) / self.gram.rows
        # Once the residual table has been made, it has all but solved for every curve.
        guess = self._responses @ theta if "_responses" in self.__dict__ else guess
        found, left = self._iteration.solve(
            sums[:, None],
            None if guess is None else guess[:, None],
            lambda explained: max(share * (squares - explained), _ROUNDING * squares),
        )
        return found[:, 0], None if left is None else left[:, 0]

    @cached_property
    def residual_table(self) -> Floats:
        """The matrix Q for which θ'Qθ is the penalised residual sum of squares of any curve θ of the target."""
        gram = self.gram
        table = gram.target - np.outer(gram.cross[0], gram.cross[0] / gram.size) - self._cross.T @ self._responses
        return (table + table.T) / 2

    @cached_property
    def _cross(self) -> Floats:
        """The intercept takes the mean anyway. Left in, it would cost steps, since levels can take it too."""
        cross = self.gram.cross
        return cross - cross.sum(axis=1, keepdims=True) * (cross[0] / self.gram.size)

    @cached_property
    def _responses(self) -> Floats:
        """The coefficients for each of the target's slots."""
        if not len(self.others):
            return self.roughly_solve(self._cross)
        return self._iteration.solve(self._cross, None, lambda explained: _TOLERANCE_FOR_TARGET * explained)[0]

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
    def _iteration(self) -> Iteration:
        return Iteration(self.gram, self.penalties, self._fixed, self.core, self.inverse)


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
