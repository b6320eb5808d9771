"""A first pass over a column: what it holds and how its values are spread."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pdlinear.errors import DataError
from pdlinear.frames import cells
from pdlinear.frames.checks import MOST_LEVELS
from pdlinear.frames.dates import as_dates, zone_name
from pdlinear.frames.periodic import Kind, Periodic
from pdlinear.frames.weights import Part
from pdlinear.numerics.grid import phases
from pdlinear.numerics.marginal import Marginal
from pdlinear.record import Column

USABLE = ("numbers", "dates", "durations", "levels")
_MOST_COUNTED = 5 * MOST_LEVELS


@dataclass(frozen=True)
class Census:
    """Numbers and times fill `marginal`, and levels `counts`. Past a limit, the rarest levels are only tallied.

    Of the rows in use that have a value, `present` is the weight and `rows` the number. `missing` counts all gaps.
    """

    column: Column
    present: float = 0.0
    rows: float = 0.0
    missing: int = 0
    marginal: Marginal = field(default_factory=lambda: Marginal(np.empty(0)))
    counts: dict[Hashable, float] = field(default_factory=dict)
    uncounted_levels: int = 0

    @classmethod
    def of(cls, label: Hashable, series: pd.Series, kind: Kind | None, date_format: str | None, part: Part) -> "Census":
        found = cells.holds(series)
        found, date_format = ("dates", date_format) if date_format and found == "levels" else (found, None)
        if found not in USABLE:
            return cls(Column(label, found, "smooth"), present=len(series))
        if found == "levels" or kind == "categorical":
            if found == "numbers":
                cells.read(series, Column(label, found, "smooth"))
            return cls._of_levels(Column(label, "levels", "categorical"), series, part)
        zoned = found == "dates" and not date_format and series.notna().any()
        zone = zone_name(as_dates(series).dt.tz) if zoned else None
        period = kind.length if isinstance(kind, Periodic) else None
        column = Column(label, found, "smooth", period=period, timezone=zone, date_format=date_format)
        everywhere = cells.read(series, column)
        values = part.in_use(everywhere)
        marginal = Marginal.of(values if period is None else phases(values, period), part.weights)
        rows = len(marginal.values) if part.frequencies is None else float(part.frequencies @ (values == values))
        missing = len(values) - len(marginal.values) if part.used is None else int(np.isnan(everywhere).sum())
        return cls(column, marginal.total, rows, missing, marginal)

    @classmethod
    def _of_levels(cls, column: Column, series: pd.Series, part: Part) -> "Census":
        codes, levels = cells.distinct_levels(series)
        has_value = np.array([*(level is not None for level in levels), False])[codes]
        totals = np.bincount(part.in_use(codes) + 1, part.weights, len(levels) + 1)[1:]
        counts: dict[Hashable, float] = {}
        for level, total in zip(levels, totals.tolist()):
            if total and level is not None:
                counts[level] = counts.get(level, 0) + total
        if isinstance(series.dtype, pd.CategoricalDtype):
            order = cells.distinct_levels(pd.Series(series.dtype.categories))[1]
            column = replace(column, levels=tuple(dict.fromkeys(order)))
        in_use = part.in_use(has_value)
        rows = float(in_use.sum() if part.frequencies is None else part.frequencies @ in_use)
        return cls(column, float(sum(counts.values())), rows, int((~has_value).sum()), counts=counts)._bounded()

    @property
    def level_count(self) -> int:
        return len(self.counts) + self.uncounted_levels

    def is_flag(self, size: float) -> bool:
        """Whether some of the rows in use, whose weight is `size`, hold one value and the rest a gap."""
        values = self.marginal.values
        one_number = self.column.holds == "numbers" and len(values) > 0 and values[0] == values[-1]
        return bool((one_number or self.level_count == 1) and self.present < size * (1 - 1e-12))

    def as_levels(self) -> "Census":
        """A flag as a column with one level."""
        if self.column.has_levels:
            return self
        column = Column(self.column.label, "levels", "categorical")
        return replace(self, column=column, counts={float(self.marginal.values[0]): self.present})

    def commonest(self, most: int) -> dict[Hashable, float]:
        """All the levels or, if they are too many, the commonest of those with more than one row."""
        if self.level_count <= most:
            return self.counts
        # Ties go by name, so that the order of the rows cannot matter.
        ranked = sorted(self.counts.items(), key=lambda item: (-item[1], str(item[0])))
        return {level: count for level, count in ranked[:most] if count > self.present / self.rows * (1 + 1e-9)}

    def __add__(self, other: "Census") -> "Census":
        missing = self.missing + other.missing
        if not self.present or not other.present:
            return replace(self if self.present else other, missing=missing)
        if self.column.holds != other.column.holds:
            raise DataError(
                f"Column {self.column.label!r} holds {self.column.holds} in one partition and text or another "
                "type in the next. Convert it with to_numeric or to_datetime and errors='coerce'."
            )
        return Census(
            replace(self.column, levels=tuple(dict.fromkeys(self.column.levels + other.column.levels))),
            self.present + other.present,
            self.rows + other.rows,
            missing,
            self.marginal + other.marginal,
            self.counts | {level: self.counts.get(level, 0) + total for level, total in other.counts.items()},
            self.uncounted_levels + other.uncounted_levels,
        )._bounded()

    def _bounded(self) -> "Census":
        if len(self.counts) <= _MOST_COUNTED:
            return self
        kept = dict(sorted(self.counts.items(), key=lambda item: -item[1])[:_MOST_COUNTED])
        return replace(self, counts=kept, uncounted_levels=self.level_count - len(kept))
