"""Each row's score from a fit that did not see it, without fitting again.

For independent rows that is the leave-one-out identity: a residual grows by 1 / (1 - leverage). With groups, each
fold's tables are subtracted from the whole, and the same penalised equations solved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pdlinear.additive.design import Design, folds_of, scores_of
from pdlinear.additive.leverage import Leverage
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.located import Located
from pdlinear.numerics.memory import LastResult

# A row that nearly sets its own fit has a residual close to rounding error, so only its first digits can be trusted.
_ODDS_THAT_MAGNIFY_ROUNDING = 1e3


@dataclass(frozen=True)
class HeldOut:
    """A function of rows. `fits` holds the curves and the intercept: of all the rows, or without each fold."""

    theta: Floats
    fits: Sequence[tuple[Sequence[Floats], float]]
    surfaces: Sequence[SurfaceBasis]
    group_ranks: Ints | None
    leverage: Leverage | None
    optimism: float
    _last: LastResult[tuple[Floats, Floats]] = field(default_factory=LastResult)

    @classmethod
    def of(cls, design: Design, solution: Solution) -> "HeldOut":
        # Choosing the smoothness spends freedom too, which the leverages do not show. Averaging over the choices
        # spends about half of what taking the best one would.
        optimism = 1 + solution.search_df / solution.edf / 2
        if design.group_ranks is None:
            solutions, leverage = [solution], Leverage.of(solution, design.has_own_leverages)
        else:
            solutions, leverage = [solution.on(design.tables - fold) for fold in design.fold_tables], None
        fits = [(each.curves, float(each.coefficients[0])) for each in solutions]
        return cls(solution.theta, fits, design.surfaces, design.group_ranks, leverage, optimism)

    def __call__(self, rows: Located) -> tuple[Floats, Floats]:
        """The target's curve at each row, and the held-out score."""
        return self._last.of(rows, lambda: self._scores(rows))

    def _scores(self, rows: Located) -> tuple[Floats, Floats]:
        observed = rows.curve(0, self.theta)
        if self.leverage is None:
            assert self.group_ranks is not None
            scores, folds = np.empty(len(rows)), folds_of(rows, self.group_ranks)
            for fold, fit in enumerate(self.fits):
                members = np.flatnonzero(folds == fold)
                scores[members] = scores_of(rows.keep(members), self.surfaces, *fit)
            return observed, scores
        residuals = observed - scores_of(rows, self.surfaces, *self.fits[0])
        odds = self.leverage.odds(rows, self.surfaces)
        residuals *= 1 + odds * self.optimism
        return observed, observed - np.where(odds > _ODDS_THAT_MAGNIFY_ROUNDING, residuals.round(2), residuals)
