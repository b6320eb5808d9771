"""R-squared and cubic gain between columns' curves, from pair tables."""

from collections.abc import Sequence

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.cubic import Cubic, first_powers, standardized
from pdlinear.numerics.tables import Tables


class Pairs:
    """Follows one curve per column, each pair on the rows that it has.

    Curves are given as their first six powers at the knots. `shared` counts each pair's rows.
    """

    def __init__(self, tables: Tables) -> None:
        self.tables, width = tables, len(tables.sizes)
        starts = [own.start for own in tables.slices]
        counts = np.array([tables.sums[own].sum(axis=0) for own in tables.slices]).T
        self.shared = np.maximum(np.add.reduceat(counts, starts, axis=0), 1)
        self._per_row = np.repeat(1 / self.shared, tables.sizes, axis=1)
        self._masses = counts * self._per_row.T
        self._pushed = np.zeros((3, width, len(counts)))
        self._moments = np.zeros((6, width, width))

    def prepare(self, column: int, raised: Floats) -> Floats:
        """A column's candidate curves, in the form that `set` and `against` take."""
        return raised

    def set(self, column: int, curve: Floats) -> None:
        own = self.tables.slices[column]
        self._pushed[:, column] = curve[:3] @ self.tables.sums[own] * self._per_row[column]
        self._moments[: len(curve), column] = curve @ self._masses[own]

    def against(self, column: int, candidates: Floats, others: Ints) -> tuple[Floats, Floats]:
        """The R-squared and the two-way cubic gain of each candidate with each of the others."""
        own = Cubic.of(candidates @ self._masses[self.tables.slices[column], others])
        theirs = Cubic.of(self._moments[:, others, column])
        forward, backward = self._products(column, candidates, others)
        r2, gain = own.regress(theirs, forward)
        return r2, gain + theirs.regress(own, [forward[0], *backward])[1]

    def between(self, first: int, ours: Floats, second: int, theirs: Floats) -> tuple[Floats, Floats]:
        """The R-squared and the two-way cubic gain of every candidate of one column with every one of another."""
        joint = self.tables.pair(first, second) / self.shared[first, second]
        u, v = Cubic.of((ours @ joint.sum(axis=1))[:, :, None]), Cubic.of((theirs @ joint.sum(axis=0))[:, None])
        r2, gain = u.regress(v, ours[:3] @ (joint @ theirs[0].T))
        return r2, gain + v.regress(u, (ours[0] @ joint) @ theirs[:3].transpose(0, 2, 1))[1]

    def among(self, curves: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The R-squared and the cubic gain from each column to each, for the curves that are set."""
        products = self._products_among(curves)
        return Cubic.of(self._moments).regress(Cubic.of(self._moments.transpose(0, 2, 1)), products)

    def spearman_strength(self) -> Floats:
        masses = [self.tables.mass(j) / self.shared[j, j] for j in range(len(self.shared))]
        ranks = [first_powers(standardized(np.cumsum(m) - m / 2, m), 6) for m in masses]
        for column, curve in enumerate(ranks):
            self.set(column, curve)
        return np.sqrt(self.among(ranks)[0])

    def _products(self, column: int, candidates: Floats, others: Ints) -> tuple[Floats, Floats]:
        pushed = self._pushed[:, others, self.tables.slices[column]].transpose(0, 2, 1)
        return candidates[:3] @ pushed[0], candidates[0] @ pushed[1:]

    def _products_among(self, curves: Sequence[Floats]) -> Floats:
        return np.stack([each[:3] @ self._pushed[0, :, own].T for each, own in zip(curves, self.tables.slices)], 1)


class CompletePairs(Pairs):
    """Without gaps a column has the same moments in every pair, so its powers can be made orthonormal once."""

    def prepare(self, column: int, raised: Floats) -> Floats:
        moments = raised @ self._masses[self.tables.slices[column], column, None]
        return np.array(Cubic.of(moments).whiten(raised[:3] - moments[:3]))

    def set(self, column: int, curve: Floats) -> None:
        np.matmul(curve / self.shared[0, 0], self.tables.sums[self.tables.slices[column]], out=self._pushed[:, column])

    def against(self, column: int, candidates: Floats, others: Ints) -> tuple[Floats, Floats]:
        forward, backward = self._products(column, candidates, others)
        forward *= forward
        backward *= backward
        return forward[0], forward[1] + forward[2] + backward[0] + backward[1]

    def between(self, first: int, ours: Floats, second: int, theirs: Floats) -> tuple[Floats, Floats]:
        joint = self.tables.pair(first, second) / self.shared[first, second]
        pushed, pulled = joint @ theirs[0].T, ours[0] @ joint
        gain = np.square(ours[1] @ pushed) + np.square(ours[2] @ pushed)
        gain += np.square(pulled @ theirs[1].T) + np.square(pulled @ theirs[2].T)
        return np.square(ours[0] @ pushed), gain

    def among(self, curves: Sequence[Floats]) -> tuple[Floats, Floats]:
        squares = self._products_among(curves) ** 2
        return squares[0], squares[1] + squares[2]


class Following:
    """Pairs that keep up with a search's choice among each column's candidates, given as their first six powers."""

    def __init__(self, tables: Tables, candidates: Sequence[Floats]) -> None:
        complete = CompletePairs(tables)
        self.pairs = complete if np.ptp(complete.shared) < 1e-6 * complete.shared.max() else Pairs(tables)
        self.curves = [self.pairs.prepare(j, raised) for j, raised in enumerate(candidates)]
        self._applied = np.full(len(candidates), -1)
        self._measured: dict[tuple[int, ...], tuple[Floats, Floats]] = {}

    def against(self, column: int, choices: Ints, others: Ints) -> tuple[Floats, Floats]:
        self._apply(choices)
        return self.pairs.against(column, self.curves[column], others)

    def among(self, choices: Ints) -> tuple[Floats, Floats]:
        if (key := tuple(choices.tolist())) not in self._measured:
            self._apply(choices)
            self._measured[key] = self.pairs.among([curves[:, choice] for curves, choice in zip(self.curves, key)])
        return self._measured[key]

    def _apply(self, choices: Ints) -> None:
        for k in (choices != self._applied).nonzero()[0].tolist():
            self.pairs.set(k, self.curves[k][:, choices[k]])
            self._applied[k] = choices[k]
