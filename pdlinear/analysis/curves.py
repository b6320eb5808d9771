"""A model's curves as a long frame."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from pdlinear.analysis.summary import summary
from pdlinear.frames import cells
from pdlinear.frames.mixed import column_of
from pdlinear.frames.output import label_index, with_summary
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.outliers import Range
from pdlinear.power.record import PowerTerm
from pdlinear.record import Column
from pdlinear.storage.schema import AnyRecord, AnyTerm

POOLED = "(other)"
SECONDS_PER_DAY = 86_400


def curves(record: AnyRecord) -> pd.DataFrame:
    figures = [
        {"value": term.curve(knots_of(term)), "slope": _slopes(term), "share": mass_of(term)} for term in record.terms
    ]
    return with_summary(long_frame(record.terms, figures), summary(record))


def knots_of(term: AnyTerm) -> Floats:
    return term.knots if isinstance(term, PowerTerm) else term.curve.grid.knots


def mass_of(term: AnyTerm) -> Floats:
    return term.mass if isinstance(term, PowerTerm) else term.curve.mass


def inlier_range(term: AnyTerm) -> Range:
    knots = knots_of(term)
    return (knots[0], knots[-1]) if term.n_outliers else (term.smallest, term.largest)


def unit_of(column: Column) -> int:
    """Slopes and formulas count time in days."""
    return SECONDS_PER_DAY if column.holds in ("dates", "durations") else 1


def in_own_units(values: Floats, column: Column) -> list[Hashable]:
    if column.has_levels:
        return [(*column.levels, POOLED)[int(code)] for code in values]
    return cells.restore(values, column).tolist()


def long_frame(terms: Sequence[AnyTerm], figures: Sequence[Mapping[str, Floats]]) -> pd.DataFrame:
    """A row for each knot of each term: `column`, `x` in the column's own units, and the figures."""
    points = [in_own_units(knots_of(term), term.column) for term in terms]
    labels = label_index([term.column.label for term in terms]).repeat([len(each) for each in points])
    stacked = {name: np.concatenate([each[name] for each in figures]) for name in figures[0]}
    return pd.DataFrame({"column": labels, "x": column_of(x for each in points for x in each), **stacked})


def _slopes(term: AnyTerm) -> Floats:
    """At each knot, the slope of the chord between its neighbours."""
    knots, unit = knots_of(term), unit_of(term.column)
    if term.column.has_levels:
        return np.full(len(knots), np.nan)
    rises, runs = np.diff(term.curve(knots)), np.diff(knots) / unit
    ends = [-1, 0] if term.column.period is not None else [0, -1]
    rises, runs = (np.concatenate([each[ends[:1]], each, each[ends[1:]]]) for each in (rises, runs))
    return (rises[1:] + rises[:-1]) / (runs[1:] + runs[:-1])
