"""The maximal correlation of two columns, from their contingency table."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import normal_scores
from pdlinear.numerics.lanczos import largest_eigenvalues

_FLEXIBILITIES = 1, 2, 4, 7, 12
# A level with few rows counts for less, since two rare levels can coincide by chance.
_PRIOR_ROWS, _RARE_ROWS = 10.0, 30
# A more flexible pair of curves must beat what noise would give it by this factor.
_CAUTION = 1.4
# Between so many levels on both sides, a test takes this many Lanczos steps in place of the exact eigenvalue.
_MANY_LEVELS, _STEPS = 60, 10


@dataclass(frozen=True)
class Side:
    """A column's curves at its bins, uncorrelated, the smoothest first. Levels have no such order.

    The curves of levels are their centred indicators times `scales`.
    """

    curves: Floats
    ordered: bool
    df: float
    scales: Floats | None = None

    @classmethod
    def of(cls, counts: Floats, levels: bool) -> "Side":
        """From the rows in each bin, none of which is empty."""
        mass = counts / counts.sum()
        if levels:
            gains = counts / (counts + _PRIOR_ROWS * np.maximum(1 - counts / _RARE_ROWS, 0))
            # The largest variance that any one curve can have is made 1, so that a perfect relation scores 1.
            roots = np.sqrt(gains * mass)
            gains /= np.linalg.eigvalsh(np.diag(gains) - np.outer(roots, roots))[-1]
            scales = np.sqrt(gains / mass)
            return cls((np.eye(len(mass)) - mass) * scales, False, max(gains @ (1 - mass), 1), scales)
        # The outermost rows score alike, so that one row that is extreme in both columns counts for little.
        ranks, scores = np.cumsum(mass) - mass / 2, normal_scores(mass, least_tail=min(5 / counts.sum(), 0.1))
        most = int(np.clip(np.sqrt(counts.sum()) / 2.5, 2, _FLEXIBILITIES[-1]))
        waves = np.cos(np.pi * np.outer(ranks, [2, 1, *range(3, most)][: most - 1]))
        design = np.column_stack([np.ones(len(mass)), scores, waves])[:, : len(mass)]
        directions, triangle = np.linalg.qr(design * np.sqrt(mass)[:, None])
        # A wave that adds little can differ from the others on a few rows only.
        kept = (np.abs(np.diag(triangle)) > 0.08) | (np.arange(len(triangle)) < 2)
        return cls((directions[:, kept] / np.sqrt(mass)[:, None])[:, 1:], True, kept.sum() - 1)

    def first(self, flexibility: int) -> tuple[slice, float]:
        """Which curves to use at this flexibility, and their degrees of df."""
        return (slice(flexibility), min(flexibility, self.df)) if self.ordered else (slice(None), self.df)


def strengths(tables: Floats, first: Side, second: Side) -> Floats:
    """For a stack of tables with the same margins, a statistic that rises with their dependence.

    A permutation test is exact for any statistic, so between very many levels a close bound serves.
    """
    if first.scales is None or second.scales is None or min(tables.shape[1:]) < _MANY_LEVELS:
        return maximal_correlations(tables.astype(float), first, second)[0]
    rows, columns = tables[0].sum(axis=1), tables[0].sum(axis=0)
    covariances = tables.astype(np.float32)
    covariances -= np.outer(rows, columns / columns.sum()).astype(np.float32)
    covariances *= np.outer(first.scales, second.scales / columns.sum()).astype(np.float32)

    def times(vectors: Floats) -> Floats:
        pushed = covariances @ vectors.astype(np.float32)[:, :, None]
        return (pushed.transpose(0, 2, 1) @ covariances)[:, 0]

    start = np.random.default_rng(0).normal(size=len(columns))
    return largest_eigenvalues(times, np.tile(start, (len(tables), 1)), _STEPS)


def maximal_correlations(tables: Floats, first: Side, second: Side) -> tuple[Floats, Floats]:
    """For a stack of tables with the same margins: the evidence of dependence, and the estimate."""
    rows = tables[0].sum()
    covariances = first.curves.T @ tables @ second.curves / rows
    cuts = {(a[1], b[1]): (a[0], b[0]) for a, b in ((first.first(k), second.first(k)) for k in _FLEXIBILITIES)}
    squares = np.array([_largest_squared_singular_values(covariances[:, a, b]) for a, b in cuts.values()])
    a, b = np.array(list(cuts), float).T[:, :, None]
    # The largest squared correlation that noise gives (Wachter 1980), and the number of rows that it implies.
    chance = np.sin(np.minimum(np.arcsin(np.sqrt(np.minimum([a, b], rows) / rows)).sum(axis=0), np.pi / 2 - 1e-9)) ** 2
    edge = (np.sqrt(a) + np.sqrt(b)) ** 2
    free_rows = edge * (1 - chance) / chance
    found = free_rows * squares / np.maximum(1 - squares, 1e-12)
    evidence = found - _CAUTION * edge
    # Noise inflates a true signal t to about (t + a)(t + b) / t, which is solved for t here.
    half = (found - a - b) / 2
    signal = np.where(half > np.sqrt(a * b), half + np.sqrt(np.maximum(half * half - a * b, 0)), 0)
    estimates = np.sqrt(signal / (signal + free_rows + 1e-300))
    best = estimates[np.where(evidence.max(axis=0) > 0, evidence.argmax(axis=0), 0), np.arange(len(tables))]
    return evidence.max(axis=0), best


def _largest_squared_singular_values(stack: Floats) -> Floats:
    tall = stack if stack.shape[1] >= stack.shape[2] else stack.transpose(0, 2, 1)
    return np.linalg.eigvalsh(tall.transpose(0, 2, 1) @ tall)[:, -1]
