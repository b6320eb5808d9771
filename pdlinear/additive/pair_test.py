"""A score test of each pair's surface against the residuals of a fit."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.pair_search import Pair, Residuals, surface_moments, surface_spectra, surfaces_for
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats, chunks

_PAIRS_IN_A_PASS = 50
# One test looks for a smooth joint effect, and another for one of any shape.
_DECAYS = 2.0, 0.0


def score_pairs(design: Design, solutions: Sequence[Solution], pairs: Sequence[Pair]) -> tuple[Floats, Floats]:
    """For each pair, the share of the held-out error that it would remove, and its p-value.

    There are several solutions if the target has several levels. A pair may then show in any of them.
    """
    shares, pvalues = np.zeros((len(solutions), len(pairs))), np.ones((len(solutions), len(pairs)))
    for batch in chunks(len(pairs), _PAIRS_IN_A_PASS):
        found = enumerate(surfaces_for(design, pairs[batch]), batch.start)
        surfaces = {position: surface for position, surface in found if surface.mix.size}
        for k, solution in enumerate(solutions if surfaces else ()):
            moments = partial(surface_moments, surfaces=[*surfaces.values()], ranks=design.group_ranks)
            sums = design.rows.sum(partial(moments, residuals=Residuals.of(design, solution)))
            # Residuals are smaller than the errors, by the freedom that the fit has spent.
            inflation = solution.noise_variance / solution.error if solution.noise.variance is None else 1.0
            for position, (total, by_row, by_group) in zip(surfaces, sums):
                covariance = inflation * (by_row if design.group_ranks is None else by_group.T @ by_group)
                pvalues[k, position] = _pvalue(total, covariance)
                shares[k, position] = _share_removed(design, solution, total, covariance.diagonal())
    return shares.mean(axis=0), np.minimum(len(solutions) * pvalues.min(axis=0), 1)


def _pvalue(sums: Floats, covariance: Floats) -> float:
    """Of weighted sums of squares, each matched to a chi-square in its first three cumulants (Pearson 1959)."""
    from scipy.special import chdtrc

    pvalues = []
    for decay in _DECAYS:
        weights = np.arange(1.0, len(sums) + 1) ** -decay
        matrix = covariance * weights / (covariance.diagonal() @ weights + 1e-300)
        second, third = (matrix * matrix.T).sum(), ((matrix @ matrix) * matrix.T).sum()
        df = second**3 / (third**2 + 1e-300)
        excess = sums**2 @ weights / (covariance.diagonal() @ weights + 1e-300) - 1
        pvalues.append(chdtrc(df, max(df + excess * np.sqrt(df / second), 0)) if second > 0 else 1.0)
    return float(len(pvalues) * min(pvalues))


def _share_removed(design: Design, solution: Solution, sums: Floats, variances: Floats) -> float:
    """By Stein's unbiased estimate of the risk, for the shrinkage that a fit would choose."""
    choice, variances = surface_spectra(design, solution, [len(sums)], sums, variances)
    gains = 1 - 1 / (1 + choice.variances * design.size**2 / variances)
    removed = (2 * gains - gains**2) @ sums**2 - 2 * gains @ variances - 2 * choice.search[0] * variances.mean()
    return float(np.clip(removed / design.size**2 / solution.error, 0, 1))
