"""Which columns of a frame are a fit's output, so that a model is never given data in other units than its own.

A transformed column has a *mark*, which names the method and fingerprints the curve. A fit's own marks follow from
the model in its `attrs`. Those that it inherits from an earlier fit are kept beside the model, under "units".
"""

import json
import zlib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from pdlinear.errors import DataError, ModelError
from pdlinear.frames.checks import listing
from pdlinear.frames.labels import positions
from pdlinear.frames.output import KEY
from pdlinear.frames.partitions import AnyFrame, header_of, is_dask
from pdlinear.power.record import PowerRecord, PowerTerm
from pdlinear.storage.labels import decode_label, encode_label
from pdlinear.storage.schema import AnyRecord, AnyTerm
from pdlinear.storage.text import from_json

Marks = dict[Hashable, str]
SomeRecord = TypeVar("SomeRecord", bound=AnyRecord)


def transformed_terms(record: AnyRecord) -> list[AnyTerm]:
    """The terms whose values the model changes."""
    if isinstance(record, PowerRecord) and not record.standardize:
        return [term for term in record.terms if not term.curve.is_straight]
    return list(record.terms)


def marks_by(record: AnyRecord, method: str | None = None) -> Marks:
    """The marks of the columns that the model transforms."""
    method = method or ("yeojohnson_fit" if isinstance(record, PowerRecord) else record.method)
    return {term.column.label: f"{method}:{_fingerprint(term):08x}" for term in transformed_terms(record)}


def marks_of(data: AnyFrame) -> Marks:
    header = header_of(data)
    stored = header.attrs.get(KEY)
    if not isinstance(stored, dict):
        return {}
    try:
        marks = {decode_label(label): str(mark) for label, mark in json.loads(stored.get("units", "[]"))}
        marks |= marks_by(from_json(stored["model"])) if "model" in stored else {}
    except (ValueError, TypeError, LookupError) as error:
        raise ModelError(
            f"The frame's attrs are damaged ({error}). Remove them with del df.attrs['linearize']."
        ) from error
    where = positions(header)
    return {label: mark for label, mark in marks.items() if label in where}


def written(marks: Mapping[Hashable, str]) -> dict[str, str]:
    """The entry for `attrs`, if one is needed."""
    return {"units": json.dumps([[encode_label(label), mark] for label, mark in marks.items()])} if marks else {}


def with_sources(record: SomeRecord, data: AnyFrame) -> SomeRecord:
    """The record, remembering which of its columns were already a fit's output in `data`."""
    marks = marks_of(data)
    return replace(record, sources=tuple((label, marks[label]) for label in record.order if label in marks))


def require_original_units(record: AnyRecord, data: AnyFrame, labels: Iterable[Hashable]) -> None:
    """Refuse `data` unless these columns are in the units in which the model was fitted."""
    if isinstance(data, pd.DataFrame) and not len(data):
        return
    found, expected, where = marks_of(data), dict(record.sources or ()), positions(header_of(data))
    wrong = [label for label in labels if label in where and found.get(label) != expected.get(label)]
    own = marks_by(record) if wrong else {}
    if again := [label for label in wrong if label in found and found[label] == own.get(label)]:
        raise DataError(
            f"data is this model's own output, so {listing(again)} are already transformed. Pass the original table. "
            f"{_UNMARK}"
        )
    # Format 1 did not record its sources, and Dask drops attrs too easily for their absence to tell anything.
    if not wrong or record.sources is None or (is_dask(data) and not found):
        return
    label = wrong[0]
    problem = (
        f"The model was fitted on {_units(expected.get(label))} of {listing(wrong)}, but data holds "
        f"{'those of another fit' if label in found and label in expected else _units(found.get(label))}."
    )
    if label not in expected:
        raise DataError(f"{problem} Pass the original table. {_UNMARK}")
    raise DataError(
        f"{problem} Take it through the same step first, with first_fit.linearize.transform(data). If it has been, "
        "and a merge or a file dropped its attrs, restore them with data.attrs = first_fit.attrs."
    )


def require_own_output(record: AnyRecord, data: AnyFrame) -> None:
    """Refuse to invert columns that are known to be another fit's output."""
    found = marks_of(data)
    if wrong := [label for label, mark in marks_by(record).items() if found.get(label, mark) != mark]:
        raise DataError(
            f"{listing(wrong)} hold {_units(found[wrong[0]])}, not this model's. Invert with the fit that made them. "
            "If they are this model's, remove the mark with del data.attrs['linearize']."
        )


_UNMARK = "If it does hold original values, remove the mark with del data.attrs['linearize']."


def _units(mark: str | None) -> str:
    return "the original values" if mark is None else f"the output of {mark.partition(':')[0]}()"


def _fingerprint(term: AnyTerm) -> int:
    if isinstance(term, PowerTerm):
        curve = term.curve
        return zlib.crc32(
            repr([float(each) for each in (curve.shift, curve.scale, curve.right, curve.mean, curve.sd)]).encode()
        )
    return zlib.crc32(term.curve.values.astype("<f8").tobytes())
