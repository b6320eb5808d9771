"""What an additive fit records about each of its columns."""

from collections.abc import Hashable, Sequence

import numpy as np

from pdlinear.fitting.design import Design
from pdlinear.fitting.usable import Usable
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.grid import Grid
from pdlinear.numerics.moments import table_gains
from pdlinear.numerics.tables import Tables
from pdlinear.records.record import AdditiveTerm
from pdlinear.solvers.collinearity import UNTRUSTED_OVERLAP
from pdlinear.solvers.score import Finished
from pdlinear.solvers.system import System


def additive_terms(
    usable: Usable, design: Design, tables: Tables, system: System, found: Finished
) -> tuple[AdditiveTerm, ...]:
    labels, solution = [column.label for column in design.columns], found.solution
    gains = _nonlinearities(design.grids, tables, found.curves)
    freedoms = [*(pick.smoother.freedom for pick in solution.picks), solution.target_freedom + 1]
    return tuple(
        AdditiveTerm(
            column,
            *usable.seen[column.label],
            n_missing=usable.missing[column.label],
            n_wild=usable.wild[column.label],
            nonlinearity_before=gains[j, 0],
            nonlinearity_after=gains[j, 1],
            curve=KnotCurve(variable.grid, found.curves[j], variable.basis.mass),
            importance=np.nan if variable is system.target else found.sds[j],
            freedom=freedoms[j],
            span=design.smoothings[j].span,
            confused_with=() if variable is system.target else _stand_ins(labels, found, j),
        )
        for j, (column, variable) in enumerate(zip(design.columns, [*system.predictors, system.target]))
    )


def _nonlinearities(grids: Sequence[Grid], tables: Tables, curves: Sequence[Floats]) -> Floats:
    """The cubic gain from each predictor to the target, before and after. The target gets their mean."""
    last = len(grids) - 1
    gains = np.full((len(grids), 2), np.nan)
    numeric = [] if grids[last].levels else [j for j in range(last) if not grids[j].levels]
    if numeric:
        both = {j: np.array([grids[j].unit_knots, curves[j]]) for j in (*numeric, last)}
        gains[numeric] = table_gains([tables.pair(j, last) for j in numeric], [both[j] for j in numeric], both[last])
        gains[last] = gains[numeric].mean(axis=0)
    return gains


def _stand_ins(labels: Sequence[Hashable], found: Finished, predictor: int) -> tuple[Hashable, ...]:
    if found.overlap[predictor] < UNTRUSTED_OVERLAP:
        return ()
    shares = found.partners[predictor]
    return tuple(labels[k] for k in np.flatnonzero(shares >= shares.max() / 3).tolist())
