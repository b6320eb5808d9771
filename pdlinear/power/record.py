"""The frozen contents of a Yeo-Johnson model."""

from dataclasses import dataclass

from pdlinear.numerics.arrays import Floats
from pdlinear.power.curve import PowerCurve
from pdlinear.record import Record, Term


@dataclass(frozen=True)
class PowerTerm(Term):
    """`transform` names the curve. `knots` and `mass` sketch the training values, for drawing."""

    curve: PowerCurve
    transform: str
    knots: Floats
    mass: Floats
    skew_before: float
    skew_after: float
    note: str


@dataclass(frozen=True)
class PowerRecord(Record):
    """`n_sampled` is the number of rows behind the search.

    `linear_system` says whether a structural fit's errors came out independent, where that is known.
    """

    terms: tuple[PowerTerm, ...]
    n_sampled: int
    standardize: bool
    threshold: float
    lambda_range: tuple[float, ...]
    linear_system: bool | None
