"""A penalised regression of one curve of the target on the terms, and the steps that improve it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pdlinear.additive.gram import Gram, coefficient_slices
from pdlinear.additive.ridge import MOST_LEVELS_IN_CORE, Ridge
from pdlinear.additive.smoothness import Block, Choice, Family, Outside, Spectra
from pdlinear.additive.spectra import amplitudes_between
from pdlinear.additive.terms import Basis
from pdlinear.numerics.arrays import Floats, Mask
from pdlinear.numerics.tables import PairTables

# The first fit gives a curve about this many degrees of freedom, and leaves slopes all but free.
_PILOT_DF, _FREE = 8.0, 1e6
# It lets a level's effect have this many times the variance of the noise, so that slopes start from what happens
# within levels. From shrunk levels, the search can come to rest at the slope between them.
_PILOT_LEVELS = 16.0
# A coefficient whose gain would be smaller than this is left out, which is what keeps the equations small.
_LEAST_GAIN = 0.02
# A fit has settled when it moves by less than this share of its own sampling variance.
_TOLERANCE = 0.02
_FULL_STEPS = 3
SMALLEST_ERROR = 1e-12
# Smoothing takes no fit as more exact than this, or rounding would choose among the curves through every row.
_LEAST_NOISE = 1e-8
# As a share of the rows' weight. It keeps exact duplicates solvable.
_SMALLEST_PENALTY, _COLLINEAR_PENALTY = 1e-10, 1e-7
# With less, a row that is alone in its level would lose its held-out residual to rounding or, where
# there are so many levels that they are solved for by iteration, to its tolerance.
_SMALLEST_PENALTY_OF_LEVELS, _SMALLEST_PENALTY_OF_MANY_LEVELS = 1e-5, 2e-3


@dataclass(frozen=True)
class Noise:
    """What is known of the noise beforehand.

    `variance` is None if it is to be estimated. `design_effects` multiplies it for each coefficient, as clustered
    rows do. `largest_variance` is the most that one curve may be expected to explain. `rows` counts the rows where
    their weights are precisions, as for log odds. `measured_at` is the variance at which the groups' design effects
    were measured.
    """

    variance: float | None = None
    design_effects: Floats | float = 1.0
    largest_variance: float = 1.0
    rows: float | None = None
    measured_at: float = 0.0


@dataclass(frozen=True)
class Solution:
    """`theta` holds the target's curve at its slots. `choice` is the last choice of smoothness, if any.

    `guess` holds the coefficients of the step before, from which iteration can start.
    """

    tables: PairTables
    bases: list[Basis]
    spectra: Spectra
    ridge: Ridge
    theta: Floats
    noise: Noise = Noise()
    choice: Choice | None = None
    target_df: float = 0.0
    n_iter: int = 0
    converged: bool = False
    excluded: Mask | bool = False
    guess: Floats | None = None

    @classmethod
    def pilot(cls, tables: PairTables, bases: list[Basis], theta: Floats, noise: Noise | None = None) -> "Solution":
        """A first fit, loose enough that it favours no curve of the target over another."""
        noise = noise or Noise()
        gram = Gram.of(tables, bases, noise.rows)
        intercept = Block(Family.FIXED, np.zeros(1, np.intp), np.ones(1))
        spectra = Spectra([intercept, *(block for basis in bases for block in basis.blocks)])
        allowance = min(_PILOT_DF, gram.size / 4 / len(bases))
        ranks = np.arange(len(spectra.owner)) - np.searchsorted(spectra.owner, spectra.owner) + 1
        odds = np.select(
            [spectra.family == Family.SLOPE, spectra.family == Family.LEVELS, spectra.family == Family.SPOT],
            [
                4 * allowance**2 if allowance < 1 else _FREE,
                _PILOT_LEVELS * spectra.scales * gram.size / np.bincount(spectra.owner)[spectra.owner],
                0,
            ],
            (allowance / ranks) ** 4,
        )
        return cls(tables, bases, spectra, Ridge(gram, _penalties(gram, spectra, gram.size, odds)), theta, noise)

    @property
    def gram(self) -> Gram:
        return self.ridge.gram

    @cached_property
    def slices(self) -> list[slice]:
        return coefficient_slices(self.bases)

    @property
    def coefficients(self) -> Floats:
        return self._solved[0]

    @property
    def residual_sums(self) -> Floats:
        return self._solved[1]

    @cached_property
    def curves(self) -> list[Floats]:
        """Each term's values at its slots."""
        return [basis.values(self.coefficients[own]) for basis, own in zip(self.bases, self.slices)]

    @cached_property
    def error(self) -> float:
        """The mean squared residual."""
        explained = self.coefficients @ (self.gram.cross @ self.theta + self.residual_sums)
        return max(float(self.theta @ self.gram.target @ self.theta - explained) / self.gram.size, SMALLEST_ERROR)

    @cached_property
    def edf(self) -> float:
        return max(float(self.ridge.edf.sum()), 1.0)

    @property
    def search_df(self) -> float:
        """The degrees of freedom spent on choosing the smoothness and the trends."""
        trends = sum(
            basis.trend_search * self.ridge.edf[own.start] for basis, own in zip(self.bases, self.slices) if basis.size
        )
        return float(trends + (0 if self.choice is None else self.choice.search.sum()))

    @cached_property
    def noise_variance(self) -> float:
        """Its posterior mean, which has two degrees of freedom fewer than the unbiased estimate."""
        size = self.gram.size
        return self.noise.variance or max(self.error, _LEAST_NOISE) * size / max(size - self.edf - 2, size / 10)

    def with_target(self, theta: Floats, df: float = 0.0) -> "Solution":
        return replace(self, theta=theta, target_df=df)

    def on(self, tables: PairTables, bases: list[Basis] | None = None) -> "Solution":
        """With the same penalties, on other rows or with other curves in the same blocks."""
        bases = self.bases if bases is None else bases
        gram = Gram.of(tables, bases, self.noise.rows)
        return replace(self, tables=tables, bases=bases, ridge=Ridge(gram, self.ridge.penalties))

    def penalized(self, penalties: Floats) -> "Solution":
        return replace(self, ridge=Ridge(self.gram, penalties))

    def unpenalized(self, chosen: Mask) -> "Solution":
        smallest = _smallest_penalties(self.gram, self.spectra)
        return replace(self.penalized(np.where(chosen, smallest, self.ridge.penalties)), guess=self.coefficients)

    def without(self, terms: Sequence[int]) -> "Solution":
        """With these terms held at zero from now on."""
        return self._excluding([self.slices[term] for term in terms])

    def through_outliers(self) -> "Solution":
        """With each trend a line that goes on through the column's outliers, where it would level off."""
        return self.on(self.tables, [basis.through_outliers() for basis in self.bases])

    def straightened(self) -> "Solution":
        """With each term that has a trend held to the one that it has now, and nothing around it."""
        bends = [
            slice(own.start + 1, own.start + 1 + basis.smooth.shape[1])
            for basis, own in zip(self.bases, self.slices)
            if basis.trends is not None
        ]
        return replace(self._excluding(bends), bases=[replace(basis, trends=None) for basis in self.bases])

    def _excluding(self, stretches: Sequence[slice]) -> "Solution":
        excluded = np.zeros(len(self.spectra.owner), bool) | self.excluded
        for stretch in stretches:
            excluded[stretch] = True
        return replace(self.penalized(np.where(excluded, np.inf, self.ridge.penalties)), excluded=excluded)

    def evidence_for(self, term: int) -> tuple[float, float]:
        """The log Bayes factor of the term's likeliest block against none, given the other terms; and of them all."""
        assert self.choice is not None
        evidence = self.choice.evidence[np.unique(self.spectra.owner[self.slices[term]])]
        return evidence.max(), evidence.sum()

    def retrended(self) -> "Solution":
        """With each term's trend chosen anew, from its partial residuals."""
        if all(basis.trends is None for basis in self.bases):
            return self
        weights = np.concatenate([self.theta - self.coefficients[0], *(-curve for curve in self.curves)])
        residuals, amplitudes = self.tables.times(weights) / self.gram.size, self._amplitudes
        resolutions = self.noise_variance / self.gram.size * self.noise_factors
        bases = [
            basis.retrended(
                self.coefficients[own], residuals[slots], resolutions[min(own.start, len(resolutions) - 1)], amplitudes
            )
            for basis, own, slots in zip(self.bases, self.slices, self.tables.slices[1:])
        ]
        if all(new is old for new, old in zip(bases, self.bases)):
            return self
        return replace(self.on(self.tables, bases), guess=self.coefficients)

    def smoothed(self, rounds: int) -> "Solution":
        """Choose the smoothness of all terms at once, again and again, until the fit stops moving."""
        current = self
        for count in range(1, rounds + 1):
            # Shorter steps keep correlated terms from trading places for ever.
            current, before = current._resmoothed(min(1.0, _FULL_STEPS / count)), current
            change = current.coefficients - before.coefficients
            moved = change @ (before.residual_sums - current.residual_sums) / current.noise_variance
            if moved < _TOLERANCE * (current.edf + 1) or current.error <= SMALLEST_ERROR:
                return replace(current, n_iter=count, converged=True)._with_cache_of(current)
        return replace(current, n_iter=rounds, converged=False)._with_cache_of(current)

    def _with_cache_of(self, other: "Solution") -> "Solution":
        self.__dict__.update({key: value for key, value in other.__dict__.items() if key not in self.__dict__})
        return self

    @cached_property
    def noise_factors(self) -> Floats:
        """How much noisier each coefficient is than independent rows would make it."""
        # Curves that take up the groups' noise leave less of it in the residuals, but it is no smaller for that.
        kept_up = max(self.noise.measured_at / self.noise_variance, 1.0)
        factors = np.full(len(self.spectra.owner), kept_up) * self.noise.design_effects
        if self.choice is not None:
            # A trend shares the noise that the curve around it shows, which is the next block.
            trends = [own.start for basis, own in zip(self.bases, self.slices) if basis.trend_coordinates is not None]
            factors[trends] *= self.choice.kappa[self.spectra.owner[trends] + 1]
        return factors

    def _resmoothed(self, step: float) -> "Solution":
        gram, ridge, noise = self.gram, self.ridge, self.noise_variance
        # What the data say of each coefficient, given the priors of all the others.
        information = gram.diagonal * ridge.unspent
        used = np.where(ridge.penalties < np.inf, ridge.penalties, 0)
        score = self.residual_sums + self.coefficients * information
        variances = np.abs(ridge.variances[ridge.core]) + 1e-300
        information[ridge.core], score[ridge.core] = (
            1 / variances - used[ridge.core],
            self.coefficients[ridge.core] / variances,
        )
        information = np.maximum(information, _SMALLEST_PENALTY * gram.size)
        noises = noise * self.noise_factors
        squares = score**2 / information
        outside = self._outside(squares / self.noise_factors / (1 + information / ridge.penalties) ** 2)
        choice = self.spectra.choose(information / noises, squares / noises, self._amplitudes, outside)
        odds = choice.variances * information / noises
        if step < 1:
            odds = (1 + odds) ** step * (1 + information / ridge.penalties) ** (1 - step) - 1
        penalties = np.where(self.excluded, np.inf, _penalties(gram, self.spectra, information, odds))
        return replace(self, ridge=Ridge(gram, penalties), choice=choice, guess=self.coefficients)

    def _outside(self, left: Floats) -> Outside:
        """`left` is what each coefficient's penalty leaves in the residual sum of squares, less any excess of noise."""
        size, owner = self.gram.size, self.spectra.owner
        if self.noise.variance is not None:
            return Outside(self.gram.rows)
        unreached = np.maximum(max(self.error, _LEAST_NOISE) * size - np.bincount(owner, left), 0) / self.noise_variance
        # The other blocks have taken up about one unit of noise for each of their degrees of freedom.
        return Outside(size, unreached + self.edf - 1 - np.bincount(owner, self.ridge.edf))

    @property
    def _amplitudes(self) -> Floats:
        return amplitudes_between(self.noise_variance / self.gram.size, self.noise.largest_variance)

    @cached_property
    def _solved(self) -> tuple[Floats, Floats]:
        return self.ridge.solve(self.theta, self.guess)


def _smallest_penalties(gram: Gram, spectra: Spectra) -> Floats:
    of_levels = _SMALLEST_PENALTY_OF_MANY_LEVELS if gram.levels > MOST_LEVELS_IN_CORE else _SMALLEST_PENALTY_OF_LEVELS
    return np.where(spectra.family == Family.LEVELS, of_levels, _SMALLEST_PENALTY) * gram.size


def _penalties(gram: Gram, spectra: Spectra, information: Floats | float, odds: Floats) -> Floats:
    """The penalties that give each coefficient a gain of odds / (1 + odds). One with next to no gain is left out."""
    # A coefficient that the others nearly determine keeps some penalty even in an exact fit, or rounding would set it.
    smallest = _smallest_penalties(gram, spectra) + _COLLINEAR_PENALTY * np.maximum(gram.diagonal - information, 0)
    penalties = np.where(
        spectra.family == Family.FIXED,
        _SMALLEST_PENALTY * gram.size,
        np.maximum(information / (odds + 1e-30), smallest),
    )
    return np.where(gram.diagonal > _LEAST_GAIN * penalties, penalties, np.inf)
