"""Solving penalised equations that are too many to invert."""

from collections.abc import Callable, Sequence

import numpy as np

from pdlinear.additive.gram import Gram
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.conjugate_gradients import conjugate_gradients
from pdlinear.numerics.row_tables import RowTables


class Iteration:
    """Conjugate gradients, steered by the `inverse` of the `core` and by that of each term's own equations.

    Around a trend, a term's curves have the products n(I - cc'), where c is its `Gram.void`. Only the penalty holds
    that combination, so plain steps would find it slowly. The Sherman-Morrison formula finds it at once.
    """

    def __init__(
        self, gram: Gram, penalties: Floats, fixed: Sequence[tuple[Ints, Floats]], core: Ints, inverse: Floats
    ) -> None:
        self.kept, self.matrix = np.flatnonzero(penalties < np.inf), gram.matrix
        # Leaving out only a few coefficients would not repay the copy, and on rows it saves nothing.
        are_most = len(self.kept) > len(penalties) / 2 and not gram.matrix.are_many().any()
        if are_most or isinstance(gram.matrix, RowTables):
            self.kept = np.arange(len(penalties))
        else:
            self.matrix = gram.matrix.subset(self.kept)
        self.core, self.inverse = self.kept.searchsorted(core), inverse
        self.fixed = [(self.kept.searchsorted(own), penalty) for own, penalty in fixed]
        self.used = penalties[self.kept, None] < np.inf
        self.penalties = np.where(self.used, penalties[self.kept, None], 0)

        void = gram.void[self.kept, None]
        diagonal = np.where(void == 0, gram.diagonal[self.kept, None], gram.size)
        self.scales = self.used / (diagonal + self.penalties + 1e-300)
        _, self.starts, self.terms = np.unique(gram.terms[self.kept], return_index=True, return_inverse=True)
        whole, in_core = self.scales * void, np.zeros(void.shape)
        in_core[self.core] = whole[self.core]
        # What the formula adds among the core's coefficients is in the core's inverse already.
        self.rank_ones = [
            (pull, sign * pull / np.maximum(1 / gram.size - self._by_term(pull * void), 1e-12 / gram.size))
            for pull, sign in ((whole, 1), (in_core, -1))
            if (whole != in_core).any()
        ]

    def solve(
        self, sums: Floats, guess: Floats | None, enough: Callable[[float], float]
    ) -> tuple[Floats, Floats | None]:
        """Arrays have a column for each right-hand side. The residuals' sums come too, if the steps give them all."""
        solution, start = np.zeros(sums.shape), None if guess is None else guess[self.kept] * self.used
        solution[self.kept], left = conjugate_gradients(self._times, self._precondition, sums[self.kept], start, enough)
        return solution, left + self._pulls(solution) if len(self.kept) == len(sums) else None

    def _times(self, direction: Floats) -> Floats:
        pushed = self.matrix.times(direction)
        pushed += self._pulls(direction)
        return pushed

    def _pulls(self, coefficients: Floats) -> Floats:
        """Of the penalties."""
        pulls = self.penalties * coefficients
        for own, penalty in self.fixed:
            pulls[own] += penalty @ coefficients[own]
        return pulls

    def _precondition(self, residual: Floats) -> Floats:
        improved = self.scales * residual
        improved[self.core] = self.inverse @ residual[self.core]
        for pull, push in self.rank_ones:
            improved += push * self._by_term(pull * residual)
        return improved

    def _by_term(self, values: Floats) -> Floats:
        """For each coefficient, the sum over its term."""
        return np.add.reduceat(values, self.starts).take(self.terms, axis=0)
