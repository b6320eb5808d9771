"""Rows as plain numbers."""

from dataclasses import dataclass

from pdlinear.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Rows:
    """A float array for each column, with NaN for a gap.

    `weights` is how much each row counts, `frequencies` how many repeated rows it stands for, and `groups` a code
    shared by rows that are not independent.
    """

    columns: list[Floats]
    weights: Floats | None = None
    frequencies: Floats | None = None
    groups: Ints | None = None

    @property
    def size(self) -> float:
        return len(self.columns[0]) if self.weights is None else float(self.weights.sum())

    def keep(self, rows: Mask | Ints) -> "Rows":
        extras = (None if each is None else each[rows] for each in (self.weights, self.frequencies, self.groups))
        return Rows([values[rows] for values in self.columns], *extras)
