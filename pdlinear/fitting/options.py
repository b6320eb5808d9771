"""Every fitting option, with its default and its check."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pdlinear.errors import OptionError
from pdlinear.frames.checks import check_choice, check_count, check_share
from pdlinear.frames.column import Kind

USUAL_LAMBDAS, _WIDEST_LAMBDAS = (-2.0, 3.0), (-18.0, 20.0)


@dataclass(frozen=True)
class AdditiveOptions:
    method: str
    kinds: Mapping[Any, Kind] | None = None
    weights: Any = None
    smoother: Any = "lowess"
    span: float | Mapping[Any, float] | None = None
    degree: int | None = None
    max_iter: int = 50
    # scikit-learn's contract asks for a fit even with more features than rows.
    allow_wide: bool = False

    def __post_init__(self) -> None:
        check_choice("smoother", self.smoother, ("lowess", "poly"))
        check_count("max_iter", self.max_iter, 1, 10_000)
        if self.span is not None:
            for span in self.span.values() if isinstance(self.span, Mapping) else [self.span]:
                check_share("span", span, one=True)
        if self.degree is not None:
            check_count("degree", self.degree, 1, 12)
        unused = "degree" if self.smoother == "lowess" else "span"
        if getattr(self, unused) is not None:
            raise OptionError(
                f"{unused} does not apply to smoother={self.smoother!r}: 'lowess' takes span, and 'poly' takes degree."
            )


@dataclass(frozen=True)
class PowerOptions:
    method: Any = "pairwise"
    threshold: float = 0.15
    lambda_range: tuple[float, float] | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("pairwise", "structural", "tetrad"))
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
