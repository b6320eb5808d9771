"""The pairwise search of a wide table, in blocks of closely related columns.

The tables of all pairs of a thousand columns would take a gigabyte. A column's best transform is as plain from its
few dozen closest neighbours as from all of them.
"""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask
from pdlinear.power.candidates import Candidates
from pdlinear.power.pairwise import Found, Search
from pdlinear.power.survey import Survey

_COLUMNS_IN_A_BLOCK = 40


@dataclass(frozen=True)
class BlockSearch:
    """`searches` has one for each of the `blocks`, which hold positions of columns."""

    blocks: list[Ints]
    searches: list[Search]

    @classmethod
    def of(
        cls, survey: Survey, candidates: list[Candidates], marked: Mask, movable: Mask, penalised: bool
    ) -> "BlockSearch":
        blocks: list[Ints] = _related_columns(survey.strength) if survey.is_wide else [np.arange(len(candidates))]
        searches = [
            Search(
                survey.tables_of(block) if survey.is_wide else survey.tables,
                [candidates[j] for j in block],
                marked[np.ix_(block, block)],
                movable[block],
                penalised,
            )
            for block in blocks
        ]
        return cls(blocks, searches)

    def best(self, margin: float) -> Found:
        found = [search.best(margin) for search in self.searches]
        choices = np.concatenate([each.choices for each in found])[np.argsort(np.concatenate(self.blocks))]
        return Found(choices, max(each.sweeps for each in found), all(each.rested for each in found))


def _related_columns(strength: Floats) -> list[Ints]:
    """Blocks that keep the strongest relations together: pairs join, strongest first, while there is room."""
    first, second = np.triu_indices(len(strength), 1)
    order = np.argsort(-strength[first, second], kind="stable")
    blocks = [[j] for j in range(len(strength))]
    for j, k in zip(first[order].tolist(), second[order].tolist()):
        if len(blocks[j]) + len(blocks[k]) <= _COLUMNS_IN_A_BLOCK and blocks[j] is not blocks[k]:
            joined = blocks[j] + blocks[k]
            for member in joined:
                blocks[member] = joined
    return [np.array(block) for j, block in enumerate(blocks) if block[0] == j]
