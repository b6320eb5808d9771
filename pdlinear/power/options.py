"""The options of a Yeo-Johnson fit, with their defaults and checks."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from pdlinear.errors import OptionError
from pdlinear.frames.checks import check_choice, check_flag, check_share
from pdlinear.frames.weights import Weighting

Method = Literal["pairwise", "structural", "tetrad"]

USUAL_LAMBDAS, _WIDEST_LAMBDAS = (-2.0, 3.0), (-18.0, 20.0)


@dataclass(frozen=True)
class PowerOptions:
    method: Method = "pairwise"
    standardize: bool = True
    weighting: Weighting = Weighting()
    threshold: float = 0.15
    lambda_range: tuple[float, float] | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("pairwise", "structural", "tetrad"))
        check_flag("standardize", self.standardize)
        check_share("threshold", self.threshold, zero=True, one=True)
        ends, (lowest, highest) = self.lambda_range, _WIDEST_LAMBDAS
        pair = isinstance(ends, tuple | list) and len(ends) == 2 and all(isinstance(end, Real) for end in ends)
        if ends is not None and not (pair and lowest <= ends[0] <= 1 <= ends[1] <= highest):
            raise OptionError(
                f"lambda_range must be a pair (low, high) from {lowest:g} to {highest:g} that includes 1, the "
                f"straight line, not {ends!r}."
            )

    @property
    def lambdas(self) -> tuple[float, float]:
        if self.lambda_range is not None:
            return float(self.lambda_range[0]), float(self.lambda_range[1])
        # Undoing saturation takes tails that grow almost exponentially.
        return _WIDEST_LAMBDAS if self.method == "structural" else USUAL_LAMBDAS
