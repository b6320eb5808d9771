"""Tetrad's Linearizer. It works on rows, since the lambdas must be Tetrad's even in near ties."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask, chunks
from pdlinear.numerics.cubic import PairSums
from pdlinear.numerics.grid import midranks
from pdlinear.power.descent import descend
from pdlinear.power.yeojohnson import yeojohnson

_SWEEPS = 3
_ROWS_AT_ONCE = 2_048


def lambda_grid(low: float, high: float, step: float = 0.25) -> Floats:
    """Even steps through 1, within the range."""
    return 1 + step * np.arange(np.ceil((low - 1) / step - 1e-9), np.floor((high - 1) / step + 1e-9) + 1)


def spearman_strength(columns: Sequence[Floats], weights: Floats | None) -> Floats:
    """|Spearman| of every pair, on the rows that it has."""
    ranks = [_centred_ranks(values, weights) for values in columns]
    return np.abs(PairSums.among([np.asarray] * len(ranks), ranks, weights).correlations()[0])


def search(
    standard: Sequence[Floats], weights: Floats | None, marked: Mask, lambdas: Floats
) -> tuple[Floats, int, bool]:
    """The lambda of each standardised column, the sweeps made, and whether the search came to rest."""
    current, applied = np.array(standard), np.ones(len(standard))

    def objective(j: int, choices: Ints) -> Floats:
        for k in np.flatnonzero(lambdas[choices] != applied).tolist():
            applied[k] = lambdas[choices[k]]
            current[k] = yeojohnson(standard[k], applied[k])
        pieces = [
            _both_ways(
                yeojohnson(standard[j][rows], lambdas[:, None]),
                current[marked[j], rows],
                None if weights is None else weights[rows],
            )
            for rows in chunks(current.shape[1], _ROWS_AT_ONCE)
        ]
        forward, backward = (reduce(add, sums) for sums in zip(*pieces))
        there, back = forward.correlations(backward), backward.correlations(forward)
        return (there[1] ** 2 + there[2] ** 2 + back[1].T ** 2 + back[2].T ** 2).sum(axis=1)

    start = np.full(len(standard), np.abs(lambdas - 1).argmin())
    choices, sweeps, rested = descend(objective, start, range(len(standard)), marked, _SWEEPS)
    return lambdas[choices], sweeps, rested


def _both_ways(u: Floats, v: Floats, weights: Floats | None) -> tuple[PairSums, PairSums]:
    return PairSums.between(u, v, weights), PairSums.between(v, u, weights)


def _centred_ranks(values: Floats, weights: Floats | None) -> Floats:
    inverse = np.unique(values, return_inverse=True)[1]
    return (midranks(np.bincount(inverse, weights)) - 0.5)[inverse] + 0 * values
