"""The building blocks of a schema. Each writes a value as JSON's types, and reads it back or raises ValueError."""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.storage.labels import decode_label, encode_label

# Every reader of JSON holds whole numbers exactly up to here.
LARGEST_WHOLE = 2**53


@dataclass(frozen=True)
class Codec:
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def number(value: float) -> float | int:
    """One spelling for each double, which survives a reader that rewrites 1.0 as 1 or 1e18 in full."""
    return int(value) if value % 1 == 0 and abs(value) < LARGEST_WHOLE else float(value)


def of_type(*types: type) -> Callable[[Any], Any]:
    def read(stored: Any) -> Any:
        require(type(stored) in types, f"{stored!r:.40} is no {types[0].__name__}")
        return stored

    return read


def one_of(*allowed: str) -> Codec:
    def read(stored: Any) -> str:
        require(stored in allowed, f"{stored!r:.40} is not one of {allowed}")
        return stored

    return Codec(str, read)


def optional(codec: Codec, absent: Any = None) -> Codec:
    """`null` stands for `absent`, which may be None, NaN or an infinity."""
    return Codec(
        lambda value: (
            None if value is None or (isinstance(value, float) and not math.isfinite(value)) else codec.write(value)
        ),
        lambda stored: absent if stored is None else codec.read(stored),
    )


def list_of(codec: Codec) -> Codec:
    return Codec(lambda items: [*map(codec.write, items)], lambda stored: tuple(map(codec.read, of_type(list)(stored))))


def pair_of(first: Codec, second: Codec) -> Codec:
    def read(stored: Any) -> tuple[Any, Any]:
        one, other = of_type(list)(stored)
        return first.read(one), second.read(other)

    return Codec(lambda pair: [first.write(pair[0]), second.write(pair[1])], read)


def record_of(build: Callable[..., Any], **keys: Codec | tuple[str, Codec]) -> Codec:
    """An object with these keys. A key names its attribute too, unless the attribute is given beside the codec."""
    parts = [(key, *(each if isinstance(each, tuple) else (key, each))) for key, each in keys.items()]
    getters = [(key, attrgetter(attribute), codec.write) for key, attribute, codec in parts]

    def read(stored: Any) -> Any:
        return build(**{attribute.rpartition(".")[2]: codec.read(stored[key]) for key, attribute, codec in parts})

    return Codec(lambda value: {key: write(get(value)) for key, get, write in getters}, read)


def _read_number(stored: Any) -> float:
    require(math.isfinite(of_type(float, int)(stored)), "a number is not finite")
    return float(stored)


def _read_count(stored: Any) -> int:
    require(0 <= of_type(int)(stored) < LARGEST_WHOLE, "a count is out of range")
    return stored


def _write_array(values: Floats) -> str:
    return b64encode(np.asarray(values, "<f8").tobytes()).decode()


def _read_array(stored: Any) -> Floats:
    values = np.frombuffer(b64decode(of_type(str)(stored), validate=True), "<f8")
    require(np.isfinite(values).all(), "an array is not finite")
    return values


def _read_matrix(stored: Any) -> Floats:
    return _read_array(stored["values"]).reshape(_read_count(stored["rows"]), _read_count(stored["columns"]))


TEXT = Codec(str, of_type(str))
FLAG = Codec(bool, of_type(bool))
COUNT = Codec(int, _read_count)
NUMBER = Codec(number, _read_number)
FIGURE = optional(NUMBER, math.nan)
LABEL = Codec(encode_label, decode_label)
ARRAY = Codec(_write_array, _read_array)
MATRIX = Codec(lambda m: {"rows": m.shape[0], "columns": m.shape[1], "values": _write_array(m)}, _read_matrix)
