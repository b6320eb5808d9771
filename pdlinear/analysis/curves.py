"""A model's curves as a long frame."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pdlinear.frames import cells
from pdlinear.frames.output import label_index, with_summary
from pdlinear.numerics.arrays import Floats
from pdlinear.records import storage
from pdlinear.records.record import AnyRecord, AnyTerm, PowerTerm


def curves(record: AnyRecord) -> pd.DataFrame:
    figures = [{"value": term.curve(knots_of(term)), "share": mass_of(term)} for term in record.terms]
    return with_summary(long_frame(record.terms, figures), storage.summary(record))


def knots_of(term: AnyTerm) -> Floats:
    return term.knots if isinstance(term, PowerTerm) else term.curve.grid.knots


def mass_of(term: AnyTerm) -> Floats:
    return term.mass if isinstance(term, PowerTerm) else term.curve.mass


def long_frame(terms: Sequence[AnyTerm], figures: Sequence[Mapping[str, Floats]]) -> pd.DataFrame:
    """A row for each knot of each term: `column`, `x` in the column's own units, and the figures."""
    points = [pd.Series(cells.restore(knots_of(term), term.column)) for term in terms]
    if any(term.column.holds != "numbers" for term in terms):
        points = [each.astype(object) for each in points]
    labels = label_index([term.column.label for term in terms]).repeat([len(each) for each in points])
    stacked = {name: np.concatenate([each[name] for each in figures]) for name in figures[0]}
    return pd.DataFrame({"column": labels, "x": pd.concat(points, ignore_index=True), **stacked})
