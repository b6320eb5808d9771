"""The smoothers among which a column chooses, as matrices on its `Basis`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pdlinear.numerics.arrays import Floats

_SMALLEST_GAIN = 0.004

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

    @classmethod
    def onto(cls, curves: Floats) -> "Smoother":
        """Least squares on these curves, given as rows."""
        factor = np.linalg.qr(curves.T)[0]
        return cls(factor, factor, factor.shape[1])

    def __call__(self, signal: Floats) -> Floats:
        return self.back @ (self.into.T @ signal)

    def within(self, projection: Floats) -> "Smoother":
        into, back = projection @ self.into, projection @ self.back
        return Smoother(into, back, self.freedom + np.vdot(into, back) - np.vdot(self.into, self.back))


class Menu(Protocol):
    """A column's candidate smoothers, indexed by a `Choice`."""

    def opening(self, freedom: float) -> Choice:
        """A neutral first choice that spends no more than about `freedom`."""

    def risks(self, signal: Floats, noise: float, current: Choice | None) -> Floats:
        """Each choice's estimated error in smoothing `signal`, in units of `noise`. `current` is sure to be scored."""

    def smoother(self, choice: Choice) -> Smoother: ...


@dataclass(frozen=True)
class FixedMenu:
    """No choice to make."""

    only: Smoother

    def opening(self, freedom: float) -> Choice:
        return 0, 0

    def risks(self, signal: Floats, noise: float, current: Choice | None) -> Floats:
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

    def risks(self, signal: Floats, noise: float, current: Choice | None) -> Floats:
        return ((1 - self.gains) ** 2 @ signal**2 / noise + 2 * self.gains.sum(axis=1))[:, None]

    def smoother(self, choice: Choice) -> Smoother:
        root = np.sqrt(self.gains[choice[0]])
        factor = np.diag(root) - np.outer(self.root_mass, self.root_mass * root)
        return Smoother(factor, factor, float(np.vdot(factor, factor)))
