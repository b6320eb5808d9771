"""A record as one JSON string, and as the `attrs` of a fit."""

import json
import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from functools import lru_cache
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from pdlinear.errors import InputTypeError, ModelError
from pdlinear.frames.output import plain_label
from pdlinear.numerics.arrays import Floats
from pdlinear.records.labels import decode_label, encode_label
from pdlinear.records.record import AdditiveRecord, AnyRecord, PowerRecord

FORMAT = 1

_Codec = tuple[Callable[[Any], Any], Callable[[Any], Any]]


def to_json(record: AnyRecord) -> str:
    body = _canonical(_CODECS[type(record)][0](record))
    return f'{{"format":{FORMAT},"checksum":{zlib.crc32(body.encode())},"model":{body}}}'


def from_json(text: str | bytes) -> AnyRecord:
    if not isinstance(text, str | bytes):
        raise InputTypeError(f"A stored model must be the text from to_json(), not a {type(text).__name__}.")
    return _parse(text)


def summary(record: AnyRecord) -> dict[str, Any]:
    """The plain values that people read in `attrs["linearize"]`."""
    values = {name: getattr(record, name) for name in ("method", "converged", "n_iter")}
    values["n_obs"] = round(record.n_obs)
    if isinstance(record, PowerRecord):
        lambdas = {str(term.column.label): term.curve.right for term in record.terms}
        return values | {"n_sampled": record.n_sampled, "lambdas": lambdas}
    return values | {
        "n_missing_rows": round(record.n_missing_rows),
        "n_wild_rows": round(record.n_wild_rows),
        "target": plain_label(record.target.column.label),
        "r2": record.r2,
        "r2_adj": record.r2_adj,
    }


@lru_cache(maxsize=16)
def _parse(text: str | bytes) -> AnyRecord:
    try:
        stored = json.loads(text)
        version = stored["format"]
        if type(version) is int and version > FORMAT:
            raise ModelError(
                f"This model has format {version}, newer than the format {FORMAT} that this version of pdlinear "
                "reads. Upgrade pdlinear."
            )
        if version != FORMAT or zlib.crc32(_canonical(stored["model"]).encode()) != stored["checksum"]:
            raise ValueError("its format or checksum does not match")
        kind = AdditiveRecord if stored["model"]["method"] in ("ace", "avas") else PowerRecord
        return _CODECS[kind][1](stored["model"])
    except ModelError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise ModelError(
            f"This stored model is damaged, or is not a pdlinear model ({type(error).__name__}: {error}). Restore "
            "it from a copy, or fit again."
        ) from error


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def _codec(kind: Any) -> _Codec:
    """The encoder and decoder for a field's annotation. Stored text never chooses a class."""
    if kind in _SIMPLE:
        return _SIMPLE[kind]
    if is_dataclass(kind) and isinstance(kind, type):
        parts = {field.name: _codec(field.type) for field in fields(kind)}
        return (
            lambda value: {name: part[0](getattr(value, name)) for name, part in parts.items()},
            lambda stored: kind(**{name: part[1](stored[name]) for name, part in parts.items()}),
        )
    encode, decode = _codec(get_args(kind)[0])
    if get_origin(kind) is UnionType:
        return (
            lambda value: None if value is None else encode(value),
            lambda stored: None if stored is None else decode(stored),
        )
    return lambda items: [*map(encode, items)], lambda stored: tuple(map(decode, stored))


def _encode_float(value: float) -> float | int | None:
    # Other languages rewrite 1.0 as 1, which would upset the checksum.
    return None if math.isnan(value) else int(value) if value % 1 == 0 and abs(value) < 1e21 else float(value)


_SIMPLE: dict[Any, _Codec] = {
    **{kind: (kind, kind) for kind in (str, int, bool)},
    float: (_encode_float, lambda stored: math.nan if stored is None else float(stored)),
    Hashable: (encode_label, decode_label),
    Floats: (
        lambda values: b64encode(values.astype("<f8").tobytes()).decode(),
        lambda stored: np.frombuffer(b64decode(stored), "<f8"),
    ),
}
_CODECS = {kind: _codec(kind) for kind in (AdditiveRecord, PowerRecord)}
