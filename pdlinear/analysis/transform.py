"""Applying a model's curves to a frame, forwards and backwards."""

import numpy as np
import pandas as pd

from pdlinear.additive.fit import Problem
from pdlinear.additive.record import AdditiveRecord, AdditiveTerm
from pdlinear.analysis.new_rows import QUIET, Reader
from pdlinear.errors import DataError, ModelError
from pdlinear.frames import cells
from pdlinear.frames.checks import listing
from pdlinear.frames.dataset import series_of
from pdlinear.frames.labels import contents, positions
from pdlinear.frames.output import with_columns
from pdlinear.numerics.threads import in_parallel
from pdlinear.record import Column
from pdlinear.storage.marking import transformed_terms
from pdlinear.storage.schema import AnyRecord


def transform(record: AnyRecord, data: pd.DataFrame, reader: Reader, fill: bool = False) -> pd.DataFrame:
    terms, where = transformed_terms(record), positions(data)
    target = record.target if isinstance(record, AdditiveRecord) else None
    if target is not None and target.column.label not in where:
        terms.pop()
    if fill and target is None:
        raise ModelError("fill=True needs a fitted value for gaps, which only ace() and avas() have. Use fillna().")
    columns = reader.read(data, terms)
    order = sorted(range(len(terms)), key=lambda j: where[terms[j].column.label])
    block = np.empty((len(terms), len(data)))

    def write(position: int) -> None:
        row, term, values = block[position], terms[order[position]], columns[order[position]]
        term.curve(values, out=row)
        if fill and isinstance(term, AdditiveTerm) and term is not target:
            row[np.isnan(values)] = term.curve.gap
        if reader.extrapolate == "nan":
            row[reader.refused([values], [term])] = np.nan

    list(in_parallel(write, range(len(terms)), block.size))
    result = with_columns(data, [terms[j].column.label for j in order], block.T)

    for pair in record.pairs if isinstance(record, AdditiveRecord) else ():
        assert isinstance(record, AdditiveRecord)
        first, second = own = [columns[j] for j in pair.positions]
        blank = reader.refused(own, [terms[j] for j in pair.positions]) | (np.isnan(first + second) & (not fill))
        if (name := record.pair_name(pair)) in where:
            raise DataError(f"A pair term's column would be named {name!r}, which the table has. Rename that column.")
        result[name] = np.where(blank, np.nan, record.pair_values(pair, columns))
    return result


def transform_training_rows(record: AdditiveRecord, data: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """`transform`, which is quicker if the fit has already placed every cell among the knots."""
    rows, dataset = problem.design.rows.whole, problem.dataset
    if rows is None or len(rows) < len(data) or record.pairs or any(term.n_missing for term in record.terms):
        return transform(record, data, QUIET)
    where, located = positions(data), {column.label: j for j, column in enumerate(dataset.columns)}
    terms = sorted(record.terms, key=lambda term: where[term.column.label])
    block = np.empty((len(terms), len(data)))

    def write(position: int) -> None:
        term = terms[position]
        j = located[term.column.label]
        values = term.curve(problem.design.variables[j].grid.knots) if term.n_outliers else term.curve.values
        rows.curve(j, values, out=block[position])

    list(in_parallel(write, range(len(terms)), block.size))
    return with_columns(data, [term.column.label for term in terms], block.T)


def inverse_transform(record: AnyRecord, data: pd.DataFrame) -> pd.DataFrame:
    where = positions(data)
    if not any(term.column.label in where for term in record.terms):
        fitted = listing(term.column.label for term in record.terms)
        raise DataError(f"The table has none of the model's columns, {fitted}. {contents(data)}")
    terms = [term for term in transformed_terms(record) if term.column.label in where]
    labels = [term.column.label for term in terms]
    if folded := [term.column.label for term in terms if not term.curve.invertible]:
        raise ModelError(
            f"There is no inverse for {listing(folded)}: the curve is not monotone, so it gives one value to several "
            "inputs. Drop such columns first, declare them 'monotone' in kinds=, or use predict() for the target."
        )
    restored = {}
    for j, (term, series) in enumerate(zip(terms, series_of(data, labels))):
        values = cells.read(series, Column(term.column.label, "numbers", "smooth"))
        restored[j] = cells.restore(term.curve.inverse(values), term.column)
    return with_columns(data, labels, pd.DataFrame(restored, index=range(len(data))))
