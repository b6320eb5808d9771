"""The one result of solving a design, whatever its target."""

from collections.abc import Sequence
from dataclasses import dataclass

from pdlinear.additive.design import Design
from pdlinear.additive.outcome import Outcome
from pdlinear.additive.solution import Solution
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.multinomial import Softmax


@dataclass(frozen=True)
class Result:
    """`solution` solves `design`, which for log odds holds the working rows; `theta` is the target's own curve.

    A numeric target has an `outcome`. Levels and two values have a `softmax`, on the scores of `solution` and of
    any `further` ones. `plain_line` says that the fit is so precise and straight as to hold far from the data.
    `proposal` names the sort of curve that a numeric target got, and `shrinkage` is that of its predictions.
    `usual` is the same sort of fit to the rows outside any episodes.
    """

    design: Design
    solution: Solution
    theta: Floats
    r2: float
    r2_adj: float
    r2_predict: float
    outcome: Outcome | None = None
    softmax: Softmax | None = None
    further: Sequence[Solution] = ()
    plain_line: bool = False
    proposal: str | None = None
    shrinkage: float = 0.0
    usual: "Result | None" = None

    @property
    def is_log_odds(self) -> bool:
        return self.solution.noise.variance is not None
