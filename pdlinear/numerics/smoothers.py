"""The smoothers among which a column chooses, as matrices on its `Basis`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pdlinear.numerics.arrays import Floats

# AIC charges 2 for a degree of freedom, and is known to undersmooth at that.
_PRICE_OF_FREEDOM = 2.8
_SMALLEST_GAIN = 0.004
_TREND_RIDGE = 1e-9

Choice = tuple[int, int]


@dataclass(frozen=True)
class Smoother:
    """The matrix `back @ into.T`, kept as thin factors, and the degrees of freedom that it spends."""

    into: Floats
    back: Floats
    freedom: float

    @classmethod
    def symmetric(cls, matrix: Floats, extra_freedom: float = 0.0) -> "Smoother":
        gains, directions = np.linalg.eigh(matrix)
        kept = gains > _SMALLEST_GAIN
        gains = np.minimum(gains[kept], 1)
        factor = directions[:, kept] * np.sqrt(gains)
        return cls(factor, factor, gains.sum() + extra_freedom)

    def __call__(self, signal: Floats) -> Floats:
        return self.back @ (self.into.T @ signal)

    def including(self, direction: Floats) -> "Smoother":
        """This symmetric smoother, but leaving one unit curve whole."""
        factor = np.column_stack([direction, self.into - np.outer(direction, direction @ self.into)])
        return Smoother(factor, factor, float(np.vdot(factor, factor)))

    def within(self, projection: Floats) -> "Smoother":
        into, back = projection @ self.into, projection @ self.back
        return Smoother(into, back, self.freedom + np.vdot(into, back) - np.vdot(self.into, self.back))


class Menu(Protocol):
    """A column's candidate smoothers, indexed by a `Choice`."""

    def opening(self, freedom: float) -> Choice:
        """A neutral first choice that spends no more than about `freedom`."""

    def risks(self, signal: Floats, noise: float) -> Floats:
        """Each choice's estimated error in smoothing `signal`, in units of `noise`."""

    def smoother(self, choice: Choice) -> Smoother: ...


@dataclass(frozen=True)
class FixedMenu:
    """No choice to make."""

    only: Smoother

    def opening(self, freedom: float) -> Choice:
        return 0, 0

    def risks(self, signal: Floats, noise: float) -> Floats:
        return np.zeros((1, 1))

    def smoother(self, choice: Choice) -> Smoother:
        return self.only


@dataclass(frozen=True)
class ShrinkageMenu:
    """Level means. Each row of `gains` pulls the rare levels toward zero, the first row hardest."""

    gains: Floats
    root_mass: Floats

    def opening(self, freedom: float) -> Choice:
        halfway = len(self.gains) // 2
        return max(0, min(halfway, int((self.gains.sum(axis=1) <= freedom).sum()) - 1)), 0

    def risks(self, signal: Floats, noise: float) -> Floats:
        return ((1 - self.gains) ** 2 @ signal**2 / noise + 2 * self.gains.sum(axis=1))[:, None]

    def smoother(self, choice: Choice) -> Smoother:
        root = np.sqrt(self.gains[choice[0]])
        factor = np.diag(root) - np.outer(self.root_mass, self.root_mass * root)
        return Smoother(factor, factor, float(np.vdot(factor, factor)))


@dataclass(frozen=True)
class TrendMenu:
    """A trend fitted without smoothing, and a smoother for the rest: a choice is (smoother, trend).

    `leftovers` holds the identity minus each smoother, the stiffest first. `trends` holds unit
    rows, the straight line first. A row of length below one is a trend fitted with that much gain.
    `entry_fee` is charged for any smoother but the first, and again for a trend that spends freedom.
    """

    leftovers: Floats
    trends: Floats
    trend_freedom: Floats
    entry_fee: float
    neutral_trend: int = 0

    def opening(self, freedom: float) -> Choice:
        affordable = int((self._smoother_freedom + 1 <= freedom).sum())
        return max(0, affordable - 1), self.neutral_trend

    def risks(self, signal: Floats, noise: float) -> Floats:
        left = self.leftovers @ signal
        slopes = (left @ self.trends.T) / self._trend_weights
        overlap = (self.leftovers @ left[:, :, None])[:, :, 0] @ self.trends.T
        misfit = (left**2).sum(axis=1)[:, None] + slopes * (slopes * self._trend_norms - 2 * overlap)
        return misfit / noise + self.prices

    def smoother(self, choice: Choice) -> Smoother:
        index, trend = choice
        if index == 0 and self._smoother_freedom[0] == 0:
            factor = self.trends[trend, :, None] / np.sqrt(self._trend_weights[0, trend])
            return Smoother(factor, factor, float(np.vdot(factor, factor) + self.trend_freedom[trend]))
        return Smoother.symmetric(self.matrices(trend, slice(index, index + 1))[0], self.trend_freedom[trend])

    def matrices(self, trend: int, which: slice = slice(None)) -> Floats:
        """The smoothers, around one trend."""
        left = self.leftovers[which] @ self.trends[trend]
        fitted = left[:, :, None] * (left / self._trend_weights[which, trend, None])[:, None]
        return np.eye(left.shape[1]) - self.leftovers[which] + fitted

    @cached_property
    def prices(self) -> Floats:
        freedom = self._smoother_freedom[:, None] + self._trend_norms / self._trend_weights + self.trend_freedom
        fees = np.sign(np.arange(len(freedom)))[:, None] + np.sign(self.trend_freedom)
        return _PRICE_OF_FREEDOM * freedom + self.entry_fee * fees

    @cached_property
    def _smoother_freedom(self) -> Floats:
        return self.leftovers.shape[1] - np.trace(self.leftovers, axis1=1, axis2=2)

    @cached_property
    def _trend_sizes(self) -> tuple[Floats, Floats]:
        """For each smoother and trend: the squared length of what is left of the trend, and its overlap with it."""
        count, size = self.leftovers.shape[:2]
        left = (self.leftovers.reshape(-1, size) @ self.trends.T).reshape(count, size, -1)
        restraint = np.abs(1 - (self.trends**2).sum(axis=1)) + _TREND_RIDGE
        return np.einsum("skt,skt->st", left, left), np.einsum("skt,kt->st", left, self.trends.T.copy()) + restraint

    @property
    def _trend_norms(self) -> Floats:
        return self._trend_sizes[0]

    @property
    def _trend_weights(self) -> Floats:
        return self._trend_sizes[1]
