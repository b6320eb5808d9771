"""Applying a model's curves to a frame, forwards and backwards."""

import numpy as np
import pandas as pd

from pdlinear.analysis.new_rows import Reader
from pdlinear.errors import DataError, ModelError
from pdlinear.frames import cells
from pdlinear.frames.checks import listing
from pdlinear.frames.column import Column
from pdlinear.frames.labels import contents, positions
from pdlinear.frames.output import with_columns
from pdlinear.frames.partitions import Partitions
from pdlinear.frames.table import series_of
from pdlinear.numerics.located import Located
from pdlinear.records.record import AdditiveRecord, AnyRecord, AnyTerm


def transform(record: AnyRecord, data: pd.DataFrame, reader: Reader) -> pd.DataFrame:
    terms: list[AnyTerm] = list(record.terms)
    where = positions(data)
    if isinstance(record, AdditiveRecord) and record.target.column.label not in where:
        terms.pop()
    terms.sort(key=lambda term: where.get(term.column.label, -1))
    block = np.empty((len(terms), len(data)))
    for row, term, values in zip(block, terms, reader.read(data, terms)):
        term.curve(values, out=row)
    return with_columns(data, [term.column.label for term in terms], block.T)


def transform_training_rows(record: AdditiveRecord, data: pd.DataFrame, used: Partitions[Located]) -> pd.DataFrame:
    """`transform`, which is quicker if the fit used every row and so has placed them all among the knots."""
    rows = used.sum(lambda part: part)
    if len(rows) < len(data):
        return transform(record, data, Reader(quiet=True))
    where = positions(data)
    order = sorted(enumerate(record.terms), key=lambda pair: where[pair[1].column.label])
    block = np.empty((len(order), len(data)))
    for row, (j, term) in zip(block, order):
        rows.curve(j, term.curve.values, out=row)
    return with_columns(data, [term.column.label for _, term in order], block.T)


def inverse_transform(record: AnyRecord, data: pd.DataFrame) -> pd.DataFrame:
    where = positions(data)
    terms = [term for term in record.terms if term.column.label in where]
    labels = [term.column.label for term in terms]
    if not terms:
        fitted = listing(term.column.label for term in record.terms)
        raise DataError(f"The table has none of the model's columns, {fitted}. {contents(data)}")
    if folded := [term.column.label for term in terms if not term.curve.invertible]:
        raise ModelError(
            f"There is no inverse for {listing(folded)}: the curve is not monotone, so it gives one value to several "
            "inputs. Drop such columns first, declare them 'monotone' in kinds=, or use predict() for the target."
        )
    restored = {}
    for j, (term, series) in enumerate(zip(terms, series_of(data, labels))):
        values = cells.read(series, Column(term.column.label, "numbers", "smooth"))
        restored[j] = cells.restore(term.curve.inverse(values), term.column)
    return with_columns(data, labels, pd.DataFrame(restored))
