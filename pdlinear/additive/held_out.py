"""Each row's score from a fit that did not see it, without fitting again.

For independent rows that is the leave-one-out identity: a residual grows by 1 / (1 - leverage). With groups, each
fold's tables are subtracted from the whole, and the same penalised equations solved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pdlinear.additive.design import Design, folds_of, scores_of
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.located import Located
from pdlinear.numerics.memory import LastResult

# A row that nearly sets its own fit has a residual close to rounding error, so only its first digits can be trusted.
_ODDS_THAT_MAGNIFY_ROUNDING = 1e3


@dataclass(frozen=True)
class Leverage:
    """`curves` holds, for each term, its curves in the core, and `apart` the variance by slot from its others.

    `unspent` is the share of the rows that the other terms leave to each.
    """

    curves: Sequence[Floats]
    apart: Sequence[Floats | None]
    inverse: Floats
    unspent: Floats

    @classmethod
    def of(cls, solution: Solution) -> "Leverage":
        ridge, curves, apart = solution.ridge, [], []
        in_core, outside = np.zeros(len(ridge.penalties), bool), np.zeros(len(ridge.penalties))
        in_core[ridge.core], outside[ridge.others] = True, ridge.variances[ridge.others]
        for basis, own in zip(solution.bases, solution.slices):
            curves.append(basis.chosen(np.flatnonzero(in_core[own])))
            apart.append(basis.squares(outside[own]) if outside[own].any() else None)
        return cls(
            curves,
            apart,
            ridge.inverse,
            ridge.unspent[[own.start - (own.start == own.stop) for own in solution.slices]],
        )

    def odds(self, rows: Located, surfaces: Sequence[SurfaceBasis]) -> Floats:
        singles, variances = len(self.curves) - len(surfaces), {}
        design: list[Floats] = [np.ones((len(rows), 1))]
        for term, (curves, apart) in enumerate(zip(self.curves, self.apart)):
            features = None if term < singles else surfaces[term - singles].features(rows)
            design.append(rows.curves(term + 1, curves) if features is None else features @ curves)
            if apart is not None:
                variances[term] = rows.curve(term + 1, apart) if features is None else features**2 @ apart
        core = np.hstack(design)
        within = np.einsum("nk,nk->n", core @ self.inverse, core) * rows.unit_weights
        odds = within / np.maximum(1 - within, 1e-5)
        for term, variance in variances.items():
            leverage = variance * rows.unit_weights
            odds += leverage / np.maximum(1 - self.unspent[term] * leverage, 0.02)
        return odds


@dataclass(frozen=True)
class HeldOut:
    """A function of rows. `fits` holds the curves and the intercept: of all the rows, or without each fold."""

    theta: Floats
    fits: Sequence[tuple[Sequence[Floats], float]]
    surfaces: Sequence[SurfaceBasis]
    group_ranks: Ints | None
    leverage: Leverage | float
    optimism: float
    _last: LastResult[tuple[Floats, Floats]] = field(default_factory=LastResult)

    @classmethod
    def of(cls, design: Design, solution: Solution) -> "HeldOut":
        solutions = [solution]
        leverage: Leverage | float = solution.edf / design.size
        # Choosing the smoothness spends freedom too, which the leverages do not show. Averaging over the choices
        # spends about half of what taking the best one would.
        optimism = 1 + solution.search_df / solution.edf / 2
        if design.group_ranks is not None:
            solutions = [solution.on(design.tables - fold) for fold in design.fold_tables]
        elif design.has_own_leverages:
            leverage = Leverage.of(solution)
        fits = [(each.curves, float(each.coefficients[0])) for each in solutions]
        return cls(solution.theta, fits, design.surfaces, design.group_ranks, leverage, optimism)

    def __call__(self, rows: Located) -> tuple[Floats, Floats]:
        """The target's curve at each row, and the held-out score."""
        return self._last.of(rows, lambda: self._scores(rows))

    def _scores(self, rows: Located) -> tuple[Floats, Floats]:
        observed = rows.curve(0, self.theta)
        if self.group_ranks is not None:
            scores, folds = np.empty(len(rows)), folds_of(rows, self.group_ranks)
            for fold, fit in enumerate(self.fits):
                members = np.flatnonzero(folds == fold)
                scores[members] = scores_of(rows.keep(members), self.surfaces, *fit)
            return observed, scores
        residuals = observed - scores_of(rows, self.surfaces, *self.fits[0])
        if isinstance(self.leverage, Leverage):
            odds = self.leverage.odds(rows, self.surfaces)
        else:
            odds = np.array(self.leverage / max(1 - self.leverage, 1e-3))
        residuals *= 1 + odds * self.optimism
        return observed, observed - np.where(odds > _ODDS_THAT_MAGNIFY_ROUNDING, residuals.round(2), residuals)
