"""A record as one JSON string, with its format and its checksum."""

import json
import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from pdlinear.additive.record import AdditiveRecord
from pdlinear.errors import InputTypeError, ModelError
from pdlinear.storage import format1, format2, invariants
from pdlinear.storage.codecs import number, require
from pdlinear.storage.schema import ADDITIVE, POWER, AnyRecord

FORMAT = 3
_MIGRATIONS = format1.migrate, format2.migrate


def to_json(record: AnyRecord) -> str:
    body = _canonical((ADDITIVE if isinstance(record, AdditiveRecord) else POWER).write(record))
    return f'{{"format":{FORMAT},"checksum":{zlib.crc32(body.encode())},"model":{body}}}'


def from_json(text: str | bytes) -> AnyRecord:
    if not isinstance(text, str | bytes):
        raise InputTypeError(f"A stored model must be the text from to_json(), not a {type(text).__name__}.")
    return _parse(text)


@lru_cache(maxsize=16)
def _parse(text: str | bytes) -> AnyRecord:
    try:
        version = (stored := _load(text, number))["format"]
        if type(version) is int and version > FORMAT:
            raise ModelError(
                f"This model has format {version}, newer than the format {FORMAT} that this version of pdlinear "
                "reads. Upgrade pdlinear."
            )
        require(type(version) is int and version >= 1, "it has no format")
        model = (stored if version > 1 else _load(text, _format1_number))["model"]
        require(zlib.crc32(_canonical(model).encode()) == stored["checksum"], "its checksum does not match")
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            for migrate in _MIGRATIONS[version - 1 :]:
                model = migrate(model)
        record = (ADDITIVE if model["method"] in ("ace", "avas") else POWER).read(model)
        invariants.check(record)
    except ModelError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, OSError) as error:
        raise ModelError(
            f"This stored model is damaged, or is not a pdlinear model ({type(error).__name__}: {error}). Restore "
            "it from a copy, or fit again."
        ) from error
    return record


def _load(text: str | bytes, spell: Any) -> Any:
    """Numbers are read as doubles and spelt anew, as JavaScript and jq would leave them whatever they were."""
    return json.loads(
        text, parse_int=lambda digits: spell(float(digits)), parse_float=lambda digits: spell(float(digits))
    )


def _format1_number(value: float) -> float | int:
    return int(value) if value % 1 == 0 and abs(value) < 1e21 else value


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
