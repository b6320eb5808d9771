"""Tetrad's Linearizer. It decides on rows, since the lambdas must be Tetrad's even in near ties."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import add

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask, chunks
from pdlinear.numerics.cubic import PairSums, first_powers, standardized
from pdlinear.numerics.grid import midranks
from pdlinear.numerics.tables import Tables
from pdlinear.numerics.threads import in_parallel
from pdlinear.power.descent import descend
from pdlinear.power.pairs import Following
from pdlinear.power.yeojohnson import yeojohnson

_SWEEPS = 3
_VALUES_AT_ONCE = 65_536
# Pair tables put the best lambda within 0.2% of their own best on every table tried, so this margin is a wide one.
_SHARE_IN_DOUBT, _GAIN_IN_DOUBT = 0.1, 2e-5


def lambda_grid(low: float, high: float, step: float = 0.25) -> Floats:
    """Even steps through 1, within the range."""
    return 1 + step * np.arange(np.ceil((low - 1) / step - 1e-9), np.floor((high - 1) / step + 1e-9) + 1)


def spearman_strength(columns: Sequence[Floats], weights: Floats | None) -> Floats:
    """|Spearman| of every pair, on the rows that it has."""
    ranks = list(in_parallel(partial(_centred_ranks, weights=weights), columns, len(columns) * len(columns[0])))
    return np.abs(PairSums.among([np.asarray] * len(ranks), ranks, weights).correlations()[0])


class Screen:
    """Rules out the lambdas that pair tables show to be clearly worse than the best, to spare a long table's rows."""

    def __init__(self, tables: Tables, standard_knots: Sequence[Floats], lambdas: Floats) -> None:
        curves = (
            standardized(yeojohnson(knots, lambdas[:, None]), tables.mass(j) / tables.mass(j).sum())
            for j, knots in enumerate(standard_knots)
        )
        self.following = Following(tables, [first_powers(each, 6) for each in curves])

    def in_doubt(self, column: int, choices: Ints, others: Mask) -> Ints:
        scores = self.following.against(column, choices, np.flatnonzero(others))[1].sum(axis=1)
        return np.flatnonzero(scores <= scores.min() * (1 + _SHARE_IN_DOUBT) + _GAIN_IN_DOUBT)


def search(
    standard: Sequence[Floats], weights: Floats | None, marked: Mask, lambdas: Floats, screen: Screen | None
) -> tuple[Floats, int, bool]:
    """The lambda of each standardised column, the sweeps made, and whether the search came to rest."""
    current, applied = np.array(standard), np.ones(len(standard))

    def on_rows(j: int, choices: Ints, tried: Ints) -> Floats:
        for k in np.flatnonzero((lambdas[choices] != applied) & marked[j]).tolist():
            applied[k] = lambdas[choices[k]]
            current[k] = yeojohnson(standard[k], applied[k])

        def both_ways(rows: slice) -> tuple[PairSums, PairSums]:
            u, v = yeojohnson(standard[j][rows], lambdas[tried, None]), current[marked[j], rows]
            own = None if weights is None else weights[rows]
            return PairSums.between(u, v, own), PairSums.between(v, u, own)

        width = len(tried) + marked[j].sum()
        pieces = in_parallel(
            both_ways, list(chunks(len(standard[j]), _VALUES_AT_ONCE // width)), width * len(standard[j])
        )
        forward, backward = (reduce(add, sums) for sums in zip(*pieces))
        there, back = forward.correlations(backward), backward.correlations(forward)
        return (there[1] ** 2 + there[2] ** 2 + back[1].T ** 2 + back[2].T ** 2).sum(axis=1)

    def objective(j: int, choices: Ints) -> Floats:
        tried = np.arange(len(lambdas)) if screen is None else screen.in_doubt(j, choices, marked[j])
        scores = np.full(len(lambdas), np.inf)
        scores[tried] = on_rows(j, choices, tried) if len(tried) > 1 else 0
        return scores

    start = np.full(len(standard), np.abs(lambdas - 1).argmin())
    choices, sweeps, rested = descend(objective, start, range(len(standard)), marked, _SWEEPS)
    return lambdas[choices], sweeps, rested


def _centred_ranks(values: Floats, weights: Floats | None) -> Floats:
    inverse = np.unique(values, return_inverse=True)[1]
    return (midranks(np.bincount(inverse, weights)) - 0.5)[inverse] + 0 * values
