"""What every fit records: its columns, and how it went."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    """How a column's cells become numbers.

    `holds` is "numbers", "dates", "durations" or "levels". Time counts in seconds, from 1970 for dates.
    If `pooled`, all values other than `levels` share one more level. `date_format` reads dates given as text.
    """

    label: Hashable
    holds: str
    kind: str
    levels: tuple[Hashable, ...] = ()
    pooled: bool = False
    period: float | None = None
    timezone: str | None = None
    date_format: str | None = None

    @property
    def has_levels(self) -> bool:
        return self.holds == "levels"

    @property
    def level_count(self) -> int:
        return len(self.levels) + self.pooled


@dataclass(frozen=True)
class Skipped:
    """A column that a fit passes through, and why."""

    label: Hashable
    reason: str


@dataclass(frozen=True)
class Term:
    """A fitted column. `smallest` and `largest` are its training range, outliers included."""

    column: Column
    smallest: float
    largest: float
    n_missing: int
    n_outliers: int
    nonlinearity_before: float
    nonlinearity_after: float


@dataclass(frozen=True)
class Record:
    """`order` lists every label that the fit considered, as the frame had them.

    `sources` names, for each column that was another fit's output, that fit; it is None if that is not known.
    Weights, frequencies and groups are remembered by label in `row_labels`, or only by name in `row_arrays`.
    """

    method: str
    n_obs: float
    n_iter: int
    converged: bool
    order: tuple[Hashable, ...]
    skipped: tuple[Skipped, ...]
    sources: tuple[tuple[Hashable, str], ...] | None
    row_labels: tuple[tuple[str, Hashable], ...]
    row_arrays: tuple[str, ...]
