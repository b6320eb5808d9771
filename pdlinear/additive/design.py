"""An additive regression made ready to solve: its variables, its rows and their tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np

from pdlinear.additive.calendar import Calendar
from pdlinear.additive.layout import Layout
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.additive.target import Target
from pdlinear.additive.terms import Basis, Variable, levels_basis, numeric_basis
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.located import Located
from pdlinear.numerics.partitions import Partitions
from pdlinear.numerics.tables import PairTables

FOLDS = 10
# In longer tables every leverage is taken as the mean, which is generalised cross-validation.
_ROWS_WITH_OWN_LEVERAGES = 5_000
# With none at all, a knot could be left without rows, and the target without variance.
_WEIGHT_IN_EPISODE = 1e-7


@dataclass(frozen=True)
class Design:
    """The target is the first variable, and the first column of the rows. Terms are the others, then the surfaces.

    With groups, `group_ranks` numbers the group codes that occur. Terms in `dropped` are held at zero.
    `known_bases` are the predictors', if they have been found already. `episodes` mark unusual stretches of time.
    """

    variables: Sequence[Variable]
    rows: Partitions[Located]
    layout: Layout
    group_ranks: Ints | None = None
    surfaces: Sequence[SurfaceBasis] = ()
    dropped: frozenset[int] = frozenset()
    max_iter: int = 50
    known_bases: Sequence[Basis] = ()
    episodes: Sequence[Calendar] = ()

    @cached_property
    def fold_tables(self) -> tuple[PairTables, ...]:
        """The tables of each fold of whole groups, or of all the rows if there are no groups."""
        return self.rows.sum(
            partial(_tabulate_folds, layout=self.layout, surfaces=self.surfaces, group_ranks=self.group_ranks)
        )

    @cached_property
    def tables(self) -> PairTables:
        return reduce(add, self.fold_tables)

    @cached_property
    def size(self) -> float:
        return float(self.tables.pair(0, 0).sum())

    @cached_property
    def masses(self) -> list[Floats]:
        """For each variable, the share of the rows in each slot."""
        return [np.maximum(self.tables.mass(j), 0) / self.size for j in range(len(self.variables))]

    @cached_property
    def target(self) -> Target:
        return Target(self.variables[0], self.tables.pair(0, 0)[:-1, :-1])

    @cached_property
    def bases(self) -> list[Basis]:
        singles = self.known_bases or [
            levels_basis(self.masses[j], self.tables.pair(j, 0) / self.size)
            if each.grid.levels
            else numeric_basis(each, self.tables.pair(j, j) / self.size)
            for j, each in enumerate(self.variables[1:], 1)
        ]
        bases = [*singles, *(surface.basis for surface in self.surfaces)]
        return [basis.emptied() if term in self.dropped else basis for term, basis in enumerate(bases)]

    @property
    def has_own_leverages(self) -> bool:
        return self.size <= _ROWS_WITH_OWN_LEVERAGES

    @property
    def predictor_count(self) -> int:
        return len(self.variables) - 1

    @cached_property
    def pilot(self) -> Solution:
        return Solution.pilot(self.tables, self.bases, self.target.line)

    @cached_property
    def usual(self) -> "Design":
        """On the rows outside the episodes."""
        return replace(self.with_bases_of(self), rows=self.rows.map(partial(_usual_rows, self.episodes)), episodes=())

    def with_bases_of(self, other: "Design") -> "Design":
        return replace(self, known_bases=other.bases[: self.predictor_count])

    def without(self, terms: frozenset[int]) -> "Design":
        return self._changed(["fold_tables"], dropped=self.dropped | terms)

    def with_episodes(self, episodes: Sequence[Calendar]) -> "Design":
        return self._changed(["fold_tables", "bases", "target", "pilot"], episodes=episodes)

    def _changed(self, unaffected: Sequence[str], **changes: Any) -> "Design":
        changed = replace(self, **changes)
        changed.__dict__.update({name: getattr(self, name) for name in unaffected})
        return changed


def scores_of(rows: Located, surfaces: Sequence[SurfaceBasis], curves: Sequence[Floats], intercept: float) -> Floats:
    """The sum of the terms at each row."""
    total, singles = np.full(len(rows), intercept), len(curves) - len(surfaces)
    for column, values in enumerate(curves[:singles], 1):
        total += rows.curve(column, values)
    for surface, coefficients in zip(surfaces, curves[singles:]):
        total += surface.at(rows, coefficients)
    return total


def folds_of(rows: Located, group_ranks: Ints) -> Ints:
    return group_ranks[rows.groups] % FOLDS


def _usual_rows(episodes: Sequence[Calendar], rows: Located) -> Located:
    in_episode = np.logical_or.reduce([each.in_episode[each.spells(rows)] for each in episodes])
    return rows.reweighted(np.where(in_episode, _WEIGHT_IN_EPISODE, 1))


def _tabulate_folds(
    rows: Located, layout: Layout, surfaces: Sequence[SurfaceBasis], group_ranks: Ints | None
) -> tuple[PairTables, ...]:
    if group_ranks is None:
        return (layout.tabulate(rows, surfaces),)
    folds = folds_of(rows, group_ranks)
    count = min(FOLDS, group_ranks.max() + 1)
    return tuple(layout.tabulate(rows.keep(np.flatnonzero(folds == fold)), surfaces) for fold in range(count))
