"""A target with three or more levels, by flexible discriminant analysis (Hastie, Tibshirani and Buja 1994).

ACE scores the levels along one direction. Several levels rarely lie along one line, so further directions are
fitted in the same way. A multinomial regression on their held-out scores then gives the chances.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pdlinear.additive.design import Design
from pdlinear.additive.held_out import HeldOut
from pdlinear.additive.regression import regress, roughly
from pdlinear.additive.result import Result
from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.located import Located
from pdlinear.numerics.multinomial import Softmax

_MOST_DIRECTIONS = 8
_MOST_CELLS = 2_000_000


def fit_classes(design: Design) -> Result:
    target = design.target
    pilot = design.pilot
    residuals = pilot.ridge.residual_table
    if design.variables[0].is_monotone:
        theta, df = target.eigencurve(residuals, rising=True)
        thetas = theta[:, None]
    else:
        thetas, df = target.eigencurves(residuals)
    first = regress(design, roughly(pilot.with_target(thetas[:, 0], df)))
    first = first.with_target(target.eigencurve(first.ridge.residual_table, design.variables[0].is_monotone)[0], df)
    solutions = [first, *(regress(design, roughly(pilot.with_target(each))) for each in thetas.T[1:_MOST_DIRECTIONS])]

    stride = int(np.ceil(design.size * len(target.mass) / _MOST_CELLS))
    pieces = design.rows.sum(partial(_sample, held_out=[HeldOut.of(design, each) for each in solutions], stride=stride))
    scores, levels, weights = (np.concatenate(each) for each in zip(*pieces))
    softmax = Softmax.fit(scores, levels, weights, target.mass)
    # The curves leave out their intercepts.
    intercepts = softmax.intercepts + np.array([each.coefficients[0] for each in solutions]) @ softmax.slopes

    misses = softmax(scores)
    misses[np.arange(len(levels)), levels] -= 1
    spent = softmax.slopes.size / len(target.mass) / design.size
    brier = np.average(np.square(misses).sum(axis=1), weights=weights) / (1 - target.mass @ target.mass)
    r2 = max(1 - first.error, 0.0)
    error = np.average((first.theta[levels] - scores[:, 0]) ** 2, weights=weights) / max(1 - df / design.size, 0.1) ** 2
    figures = r2, float(np.clip(1 - error, 0, r2)), max(1 - float(brier) * (1 + 2 * spent), 0.0)
    return Result(
        design, first, first.theta, *figures, softmax=Softmax(softmax.slopes, intercepts), further=solutions[1:]
    )


def _sample(rows: Located, held_out: Sequence[HeldOut], stride: int) -> list[tuple[Floats, Ints, Floats]]:
    if not len(rows := rows.keep(slice(None, None, stride))):
        return []
    return [(np.column_stack([each(rows)[1] for each in held_out]), rows.segments[0].astype(np.intp), rows.row_weights)]
