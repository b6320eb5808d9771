"""The distribution of one column, in a form that merges across partitions."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from pdlinear.numerics.arrays import Floats

SKETCH_SIZE = 4_096


@dataclass(frozen=True)
class Marginal:
    """Sorted values with their running weight, which is None when each row counts once."""

    values: Floats
    running: Floats | None = None

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Marginal":
        """Summarise the values that are not NaN."""
        if weights is None:
            ordered = np.sort(values)
            return cls(ordered[: np.searchsorted(ordered, np.nan)])
        order = np.argsort(values)[: np.count_nonzero(values == values)]
        return cls(values[order], np.cumsum(weights[order]))

    @property
    def total(self) -> float:
        return float(self.running[-1] if self.running is not None and len(self.running) else len(self.values))

    @property
    def range(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    def at(self, ranks: ArrayLike) -> Floats:
        """The values found that much weight up from the smallest."""
        return self.values[self._rows_at(ranks)]

    def quantiles(self, shares: Floats) -> Floats:
        """Between neighbouring rows, as NumPy and pandas place them."""
        ranks = shares * max(self.total - 1, 0)
        lower = self.at(np.floor(ranks))
        return lower + ranks % 1 * (self.at(np.floor(ranks) + 1) - lower)

    def below(self, value: ArrayLike) -> Floats:
        return self._weight_of_first(np.searchsorted(self.values, value, "left"))

    def up_to(self, value: ArrayLike) -> Floats:
        return self._weight_of_first(np.searchsorted(self.values, value, "right"))

    def between(self, low: float, high: float) -> "Marginal":
        start, stop = np.searchsorted(self.values, low), np.searchsorted(self.values, high, "right")
        running = None if self.running is None else self.running[start:stop] - self._weight_of_first(start)
        return Marginal(self.values[start:stop], running)

    def distinct(self) -> tuple[Floats, Floats]:
        """Each value once, and the weight that it holds."""
        ends = np.append(np.flatnonzero(self.values[1:] != self.values[:-1]) + 1, len(self.values))
        return self.values[ends - 1], np.diff(self._weight_of_first(ends), prepend=0.0)

    def sketch(self) -> "Marginal":
        """A bounded summary that keeps the tails, the large ties and their neighbours exact."""
        if len(self.values) <= 3 * SKETCH_SIZE:
            return self
        picked = self.at(spread_ranks(self.total, SKETCH_SIZE))
        before = np.searchsorted(self.values, picked, "left") - 1
        after = np.searchsorted(self.values, picked, "right")
        kept = np.unique(np.append(picked, self.values.take([before, after], mode="clip")))
        return Marginal(kept, self.up_to(kept))

    def __add__(self, other: "Marginal") -> "Marginal":
        parts = self.sketch(), other.sketch()
        values = np.union1d(parts[0].values, parts[1].values)
        return Marginal(values, parts[0].up_to(values) + parts[1].up_to(values)).sketch()

    def _rows_at(self, ranks: ArrayLike) -> np.ndarray:
        if self.running is None:
            rows = np.asarray(ranks).astype(np.intp)
        else:
            rows = np.searchsorted(self.running, ranks, "right")
        return np.minimum(rows, len(self.values) - 1)

    def _weight_of_first(self, rows: ArrayLike) -> Floats:
        count = np.asarray(rows)
        if self.running is None or not len(self.running):
            return count.astype(float)
        return np.where(count > 0, self.running[count - 1], 0.0)


@lru_cache(maxsize=64)
def spread_ranks(total: float, count: int, tail_share: float = 0.4, end_rows: float = 0.5) -> Floats:
    """`count` ranks from 0 to `total`: evenly spaced in the middle, geometrically in the tails."""
    reach = np.log(max(total / end_rows, 4.0))
    logits = np.linspace(-1, 1, 513)
    shares = 1 / (1 + np.exp(-reach * logits))
    progress = (1 - tail_share) * shares + tail_share * logits / 2
    ranks = total * np.interp(np.linspace(progress[0], progress[-1], count), progress, shares)
    # The nudge keeps the middle rank of an even count from hanging on rounding error.
    return np.concatenate([[0.0], ranks[1:-1] + 1e-6, [total]])
