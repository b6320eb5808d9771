"""Choosing a trend and a smoother together."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.smoothers import Choice, Smoother

# AIC charges 2 for a degree of freedom, and is known to undersmooth at that.
_PRICE_OF_FREEDOM = 2.8
_TREND_RIDGE = 1e-9
_SHORTLIST = 3


@dataclass(frozen=True)
class TrendMenu:
    """A trend fitted without smoothing, and a smoother for the rest: a choice is (smoother, trend).

    `leftovers` holds the identity minus each smoother, the stiffest first. `trends` holds unit
    rows, the straight line first. A row of length below one is a trend fitted with that much gain.
    """

    leftovers: Floats
    trends: Floats
    trend_freedom: Floats
    rows: float
    neutral_trend: int = 0
    _shortlists: dict[tuple[int, ...], tuple["_TrendFits", Floats]] = field(default_factory=dict)

    def opening(self, freedom: float) -> Choice:
        affordable = int((self._smoother_freedom + 1 <= freedom).sum())
        return max(0, affordable - 1), self.neutral_trend

    def risks(self, signal: Floats, noise: float, current: Choice | None) -> Floats:
        """Every trend is tried alone, and the likeliest few with every smoother. The rest get infinity."""
        risks = np.full((len(self.leftovers), len(self.trends)), np.inf)
        left = self.leftovers @ signal
        risks[0] = self._alone.misfits(left[:1], signal)[0] / noise + self.prices_alone
        shortlist = sorted(
            {0, self.neutral_trend, current[1] if current else 0, *risks[0].argsort()[:_SHORTLIST].tolist()}
        )
        if (key := tuple(shortlist)) not in self._shortlists:
            fits = self._fits(slice(None), shortlist)
            self._shortlists[key] = fits, self._prices(fits, slice(None), shortlist)
        fits, prices = self._shortlists[key]
        risks[:, shortlist] = fits.misfits(left, signal) / noise + prices
        return risks

    def smoother(self, choice: Choice) -> Smoother:
        index, trend = choice
        if index == 0 and self._smoother_freedom[0] == 0:
            factor = self.trends[trend, :, None] / np.sqrt(self._alone.weights[0, trend])
            return Smoother(factor, factor, float(np.vdot(factor, factor) + self.trend_freedom[trend]))
        return Smoother.symmetric(self.around(trend, slice(index, index + 1))[0][0], self.trend_freedom[trend])

    def around(self, trend: int, which: slice = slice(None)) -> tuple[Floats, Floats]:
        """The smoothers around one trend, as matrices, and their prices."""
        fits = self._fits(which, [trend])
        fitted = fits.left.transpose(0, 2, 1) * (fits.left / fits.weights[:, :, None])
        return np.eye(fitted.shape[1]) - self.leftovers[which] + fitted, self._prices(fits, which, [trend])[:, 0]

    @cached_property
    def prices_alone(self) -> Floats:
        """The price of each trend with the stiffest smoother."""
        return self._prices(self._alone, slice(1), slice(None))[0]

    def _fits(self, smoothers: slice, trends: list[int] | slice) -> "_TrendFits":
        chosen = self.trends[trends]
        left = chosen @ self.leftovers[smoothers]
        weights = np.einsum("stk,tk->st", left, chosen) + self._restraints[trends]
        return _TrendFits(left, np.einsum("stk,stk->st", left, left), weights)

    def _prices(self, fits: "_TrendFits", smoothers: slice, trends: list[int] | slice) -> Floats:
        by_smoother, by_trend = self._fixed_prices
        return _PRICE_OF_FREEDOM * fits.norms / fits.weights + by_smoother[smoothers, None] + by_trend[trends]

    @cached_property
    def _alone(self) -> "_TrendFits":
        return self._fits(slice(1), slice(None))

    @cached_property
    def _smoother_freedom(self) -> Floats:
        return self.leftovers.shape[1] - np.einsum("skk->s", self.leftovers)

    @cached_property
    def _restraints(self) -> Floats:
        return np.abs(1 - np.einsum("tk,tk->t", self.trends, self.trends)) + _TREND_RIDGE

    @cached_property
    def _fixed_prices(self) -> tuple[Floats, Floats]:
        # As in AICc, freedom gets dearer as it nears the number of rows.
        by_smoother = _PRICE_OF_FREEDOM * self._smoother_freedom * (1 + 3 * self._smoother_freedom / self.rows)
        # A fee that grows with the table lets a straight relation come out straight, not just nearly so.
        entry_fee = np.log(self.rows) / 2
        by_smoother[1:] += entry_fee
        return by_smoother, _PRICE_OF_FREEDOM * self.trend_freedom + entry_fee * (self.trend_freedom > 0)


class _TrendFits(NamedTuple):
    """For each smoother and trend: what is left of the trend, its squared length, and its overlap with the trend."""

    left: Floats
    norms: Floats
    weights: Floats

    def misfits(self, left_of_signal: Floats, signal: Floats) -> Floats:
        """The squared length of what neither the trend nor the smoother takes up."""
        slopes = self.left @ signal / self.weights
        overlaps = (self.left @ left_of_signal[:, :, None])[:, :, 0]
        return np.einsum("sk,sk->s", left_of_signal, left_of_signal)[:, None] + slopes * (
            slopes * self.norms - 2 * overlaps
        )
