"""Tetrad's Linearizer. It works on rows, since the lambdas must be Tetrad's even in near ties."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask, chunks
from pdlinear.numerics.moments import PairSums
from pdlinear.numerics.yeojohnson import yeojohnson
from pdlinear.solvers.search import descend

_SWEEPS = 3
_ROWS_AT_ONCE = 2_048


def lambda_grid(low: float, high: float, step: float = 0.25) -> Floats:
    """Even steps through 1, within the range."""
    return 1 + step * np.arange(np.ceil((low - 1) / step - 1e-9), np.floor((high - 1) / step + 1e-9) + 1)


def spearman_strength(columns: Sequence[Floats]) -> Floats:
    """|Spearman| of every pair, on the rows that it has."""
    ranks = [_centred_ranks(values) for values in columns]
    return np.sqrt(PairSums.among([np.asarray] * len(ranks), ranks).regressions()[0])


def search(standard: Sequence[Floats], marked: Mask, lambdas: Floats) -> tuple[Floats, int, bool]:
    """The lambda of each standardised column, the sweeps made, and whether the search came to rest."""
    current, applied = np.array(standard), np.ones(len(standard))

    def objective(j: int, choices: Ints) -> Floats:
        for k in np.flatnonzero(lambdas[choices] != applied).tolist():
            applied[k] = lambdas[choices[k]]
            current[k] = yeojohnson(standard[k], applied[k])
        pieces = [
            _both_ways(yeojohnson(standard[j][rows], lambdas[:, None]), current[marked[j], rows])
            for rows in chunks(current.shape[1], _ROWS_AT_ONCE)
        ]
        forward, backward = (reduce(add, sums) for sums in zip(*pieces))
        return (forward.regressions(backward)[1] + backward.regressions(forward)[1].T).sum(axis=1)

    start = np.full(len(standard), np.abs(lambdas - 1).argmin())
    choices, sweeps, rested = descend(objective, start, range(len(standard)), marked, _SWEEPS)
    return lambdas[choices], sweeps, rested


def _both_ways(u: Floats, v: Floats) -> tuple[PairSums, PairSums]:
    return PairSums.between(u, v), PairSums.between(v, u)


def _centred_ranks(values: Floats) -> Floats:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values) - 0.5)[inverse] + 0 * values
