"""The options of ACE and AVAS, with their defaults and checks."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pdlinear.errors import OptionError
from pdlinear.frames.checks import check_choice, check_count, check_flag, check_share
from pdlinear.frames.periodic import Kind
from pdlinear.frames.weights import Weighting

Smoother = Literal["lowess", "poly"]
Interactions = Literal["auto"] | Iterable[tuple[Hashable, Hashable]] | None
Span = float | Mapping[Any, float] | None


@dataclass(frozen=True)
class AdditiveOptions:
    method: str
    kinds: Mapping[Any, Kind] | None = None
    weighting: Weighting = Weighting()
    interactions: Interactions = None
    select: bool = False
    smoother: Smoother = "lowess"
    span: Span = None
    degree: int | None = None
    max_iter: int = 50
    # scikit-learn's contract asks for a fit even with more features than rows.
    allow_wide: bool = False

    def __post_init__(self) -> None:
        check_choice("smoother", self.smoother, ("lowess", "poly"))
        check_count("max_iter", self.max_iter, 1, 10_000)
        check_flag("select", self.select)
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

    def span_of(self, label: Hashable) -> float | None:
        return self.span.get(label) if isinstance(self.span, Mapping) else self.span
