"""How far each predictor's curve may be from the truth.

Smoothing leaves out a bend that the rows do not clearly show, and the errors of the smoothed curve know nothing of it.
So limits are those of a *looser* curve, whose smoothest bends are barely penalised (undersmoothing: Hall 1992). Terms
are loosened one at a time, since a short table could not afford them all at once.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.regression import group_scores
from pdlinear.additive.smoothness import Family
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats, Ints

# As many as a cubic has, which is the least that can flatten at both ends.
_LOOSE_CURVES = 3
# A bend that smoothing has missed is a small one: its prior variance is this share of the most that a curve may have.
_LOOSE_VARIANCE = 0.02
_NEXT_TO_NO_PENALTY = 1e-3  # on a slope or a level, as a multiple of the noise variance
# A bend that was left out joins the equations with this many times its information as a penalty.
_PENALTY_THAT_MUTES = 1e3


@dataclass(frozen=True)
class CurveErrors:
    """Each has a row for every slot. `fitted` is the curve's covariance, and `loose` a factor F of a looser one's, FF'.

    `bias` is the fitted curve less the looser one. Levels have one column: the error of each against the commonest.
    """

    fitted: Floats
    loose: Floats
    bias: Floats


@dataclass(frozen=True)
class Uncertainty:
    """With groups, covariances are the sandwich of their summed scores."""

    design: Design
    solution: Solution

    def of_term(self, term: int) -> CurveErrors:
        basis, own, ridge = self.solution.bases[term], self.solution.slices[term], self._unshrunk.ridge
        if self.design.variables[term + 1].grid.levels:
            return self._of_levels(term)
        used = own.start + np.flatnonzero(ridge.penalties[own] < np.inf)
        curves, inverse = basis.chosen(used - own.start), ridge.inverse_among(used)
        lifted = ridge.penalties[used] - self._loose_penalties[used]
        # Lifting penalties from a few coefficients multiplies their estimates, and their pulls, by this matrix.
        loosening = np.linalg.inv(np.eye(len(used)) - inverse * lifted)
        fitted, loose = self._covariance(used, inverse), self._covariance(used, inverse, loosening, lifted)
        bias = self.solution.curves[term] - curves @ (loosening @ self._unshrunk.coefficients[used])
        return CurveErrors(curves @ fitted @ curves.T, curves @ _root(loose), bias)

    def _of_levels(self, term: int) -> CurveErrors:
        basis, own, ridge = self.solution.bases[term], self.solution.slices[term], self._unshrunk.ridge
        core = ridge.core[ridge.in_core(own)]
        apart = (ridge.variances * self._noise_factors)[own] * (ridge.penalties[own] < np.inf)
        apart[core - own.start] = 0
        commonest = self.design.masses[term + 1][:-1].argmax()
        curves, variances = basis.chosen(core - own.start), basis.squares(apart * self.solution.noise_variance)
        contrasts = curves - curves[commonest]
        variances += variances[commonest]
        variances += ((contrasts @ self._covariance(core, ridge.inverse_among(core))) * contrasts).sum(axis=1)
        variances[commonest] = 0
        errors = np.sqrt(variances.clip(0))[:, None]
        return CurveErrors(errors, errors, self.solution.curves[term] - basis.values(self._unshrunk.coefficients[own]))

    def _covariance(
        self, used: Ints, inverse: Floats, loosening: Floats | None = None, lifted: Floats | float = 0.0
    ) -> Floats:
        loosening = np.eye(len(used)) if loosening is None else loosening
        noise, ridge = self._noise_factors[used], self._unshrunk.ridge
        if self.design.group_ranks is None:
            return loosening @ inverse * np.sqrt(noise[:, None] * noise) * self.solution.noise_variance
        pulls = self._group_pulls[:, used]
        from_prior = (inverse * ((ridge.penalties[used] - lifted) * noise)) @ inverse * self.solution.noise_variance
        return loosening @ (pulls.T @ pulls + from_prior) @ loosening.T

    @cached_property
    def _is_bend(self) -> np.ndarray:
        spectra = self.solution.spectra
        is_curve = (spectra.family == Family.CURVE) | (spectra.family == Family.CODES)
        return is_curve & (spectra.bands < _LOOSE_CURVES) & (self.solution.gram.diagonal > 0)

    @cached_property
    def _unshrunk(self) -> Solution:
        """With slopes and levels unpenalised, so that what was shrunk to nothing keeps its error."""
        solution, diagonal = self.solution, self.solution.gram.diagonal
        slight = max(_NEXT_TO_NO_PENALTY * solution.noise_variance, solution.ridge.penalties[0])
        most = np.where((solution.spectra.family <= Family.LEVELS) & (diagonal > 0), slight, np.inf)
        most = np.where(self._is_bend, _PENALTY_THAT_MUTES * diagonal, most)
        return replace(solution, choice=None).penalized(np.minimum(solution.ridge.penalties, most))

    @cached_property
    def _loose_penalties(self) -> Floats:
        penalties = self._unshrunk.ridge.penalties
        loose = max(
            self.solution.noise_variance / (_LOOSE_VARIANCE * self.solution.noise.largest_variance), penalties[0]
        )
        return np.where(self._is_bend, np.minimum(penalties, loose), penalties)

    @cached_property
    def _noise_factors(self) -> Floats:
        solution = self.solution
        if self.design.group_ranks is not None:
            return solution.noise_factors
        # Smoothing took uneven spread only halfway. An error takes it in full.
        factors = solution.noise_factors * solution.noise.design_effects
        return np.maximum(factors, 0 if solution.choice is None else solution.choice.kappa[solution.spectra.owner])

    @cached_property
    def _group_pulls(self) -> Floats:
        """How far each group moves each coefficient: shape (groups, coefficients)."""
        return self._unshrunk.ridge.roughly_solve(group_scores(self.design, self.solution).T).T


def _root(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(variances, 0))
