"""A column of times, cut into equal spells, some of which may belong to episodes."""

from dataclasses import dataclass, field, replace

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.numerics.codes import FEWEST_TIMES
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.located import Located
from pdlinear.numerics.stretches import unusual_stretches

_SPELLS = 1_024


@dataclass(frozen=True)
class Calendar:
    """`clocks` are the columns that rise or fall with this one, itself included. Gaps are a last spell."""

    column: int
    grid: Grid
    clocks: tuple[int, ...]
    in_episode: Mask = field(default_factory=lambda: np.zeros(_SPELLS + 1, bool))

    def spells(self, rows: Located) -> Ints:
        places = np.append(self.grid.unit_knots.clip(0, 1) * (_SPELLS - 1), _SPELLS)
        # The nudge keeps evenly spaced times from hanging on rounding error.
        return (rows.curve(self.column, places) + 1e-6).astype(np.intp)

    def totals(self, rows: Located, values: Floats) -> Floats:
        """For each spell, the sum of the values and the weight of the rows."""
        spells, weights = self.spells(rows), rows.row_weights
        return np.array([np.bincount(spells, each, _SPELLS + 1) for each in (values * weights, weights)], float)

    def marked(self, totals: Floats) -> "Calendar":
        """With the episodes that these totals show."""
        seen, in_episode = np.flatnonzero(totals[1, :-1]), np.zeros(_SPELLS + 1, bool)
        if len(seen) >= FEWEST_TIMES:
            sums, weights = totals[:, seen]
            in_episode[seen] = unusual_stretches(sums / weights, weights)
        return replace(self, in_episode=in_episode)
