"""A first pass over a column: what it holds and how its values are spread."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pandas as pd

from pdlinear.errors import DataError
from pdlinear.frames import cells
from pdlinear.frames.checks import MOST_LEVELS
from pdlinear.frames.column import Column, Kind, Periodic
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.grid import phases
from pdlinear.numerics.marginal import Marginal

USABLE = ("numbers", "dates", "durations", "levels")


@dataclass(frozen=True)
class Census:
    """Numbers and times fill `marginal`, and levels `counts`. Past the limit, levels are only tallied."""

    column: Column
    present: float = 0.0
    missing: int = 0
    marginal: Marginal = field(default_factory=lambda: Marginal(np.empty(0)))
    counts: dict[Hashable, float] = field(default_factory=dict)
    uncounted_levels: int = 0

    @classmethod
    def of(cls, label: Hashable, series: pd.Series, kind: Kind | None, weights: Floats | None) -> "Census":
        found = cells.holds(series)
        if found not in USABLE:
            return cls(Column(label, found, "smooth"), present=len(series))
        if found == "levels" or kind == "categorical":
            if found == "numbers":
                cells.read(series, Column(label, found, "smooth"))
            return cls._of_levels(Column(label, "levels", "categorical"), series, weights)
        zone = cells.zone_name(series) if found == "dates" and series.notna().any() else None
        period = kind.length if isinstance(kind, Periodic) else None
        column = Column(label, found, "smooth", period=period, timezone=zone)
        values = cells.read(series, column)
        marginal = Marginal.of(values if period is None else phases(values, period), weights)
        return cls(column, marginal.total, len(values) - len(marginal.values), marginal)

    @classmethod
    def _of_levels(cls, column: Column, series: pd.Series, weights: Floats | None) -> "Census":
        codes, levels = cells.distinct_levels(series)
        is_gap = np.array([True, *(level is None for level in levels)])
        rows = np.bincount(codes + 1, minlength=len(is_gap))
        totals = rows if weights is None else np.bincount(codes + 1, weights, len(is_gap))
        counts: dict[Hashable, float] = {}
        for level, total in islice(zip(levels, totals[1:].tolist()), 2 * MOST_LEVELS):
            counts[level] = counts.get(level, 0) + total
        counts.pop(None, None)
        if isinstance(series.dtype, pd.CategoricalDtype):
            order = cells.distinct_levels(pd.Series(series.dtype.categories))[1]
            column = replace(column, levels=tuple(dict.fromkeys(order)))
        uncounted = max(0, len(levels) - 2 * MOST_LEVELS)
        present, missing = float(totals[~is_gap].sum()), int(rows[is_gap].sum())
        return cls(column, present, missing, counts=counts, uncounted_levels=uncounted)

    @property
    def level_count(self) -> int:
        return len(self.counts) + self.uncounted_levels

    def __add__(self, other: "Census") -> "Census":
        missing = self.missing + other.missing
        if not self.present or not other.present:
            return replace(self if self.present else other, missing=missing)
        if self.column.holds != other.column.holds:
            raise DataError(
                f"Column {self.column.label!r} holds {self.column.holds} in one partition and text or another "
                "type in the next. Convert it with to_numeric or to_datetime and errors='coerce'."
            )
        counts = self.counts | {level: self.counts.get(level, 0) + total for level, total in other.counts.items()}
        kept = dict(islice(counts.items(), 2 * MOST_LEVELS))
        uncounted = self.uncounted_levels + other.uncounted_levels + len(counts) - len(kept)
        column = replace(self.column, levels=tuple(dict.fromkeys(self.column.levels + other.column.levels)))
        return Census(column, self.present + other.present, missing, self.marginal + other.marginal, kept, uncounted)
