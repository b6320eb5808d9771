"""The frozen contents of a model. Field names are the stored format: see docs/format.md."""

from collections.abc import Hashable
from dataclasses import dataclass

from pdlinear.frames.column import Column, Skipped
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.curves import KnotCurve
from pdlinear.numerics.power_curve import PowerCurve
from pdlinear.solvers.classes import Classes
from pdlinear.solvers.outcome import Outcome


@dataclass(frozen=True)
class Term:
    """A fitted column. `smallest` and `largest` are its training range, wild values included."""

    column: Column
    smallest: float
    largest: float
    n_missing: int
    n_wild: int
    nonlinearity_before: float
    nonlinearity_after: float


@dataclass(frozen=True)
class AdditiveTerm(Term):
    """`span` is the one that the user set. `confused_with` names the predictors that can stand in for it."""

    curve: KnotCurve
    importance: float
    freedom: float
    span: float | None
    confused_with: tuple[Hashable, ...]


@dataclass(frozen=True)
class PowerTerm(Term):
    """`knots` and `mass` sketch the training values, for drawing."""

    curve: PowerCurve
    knots: Floats
    mass: Floats
    skew_before: float
    skew_after: float
    note: str


@dataclass(frozen=True)
class Record:
    """`order` lists every label that the fit considered, as the frame had them."""

    method: str
    n_obs: float
    n_iter: int
    converged: bool
    order: tuple[Hashable, ...]
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True)
class AdditiveRecord(Record):
    """An ACE or AVAS fit. The target is the last term; it has an `outcome` or, with levels, `classes`."""

    terms: tuple[AdditiveTerm, ...]
    r2: float
    r2_adj: float
    n_missing_rows: float
    n_wild_rows: float
    outcome: Outcome | None
    classes: Classes | None
    smoother: str
    degree: int | None
    max_iter: int
    weighted: bool
    weight_label: Hashable

    @property
    def target(self) -> AdditiveTerm:
        return self.terms[-1]

    @property
    def predictors(self) -> tuple[AdditiveTerm, ...]:
        return self.terms[:-1]


@dataclass(frozen=True)
class PowerRecord(Record):
    """A Yeo-Johnson fit. `n_sampled` is the number of rows behind the search."""

    terms: tuple[PowerTerm, ...]
    n_sampled: int
    threshold: float
    lambda_range: tuple[float, ...]


AnyRecord = AdditiveRecord | PowerRecord
AnyTerm = AdditiveTerm | PowerTerm
