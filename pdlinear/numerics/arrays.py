"""Array types, and the size of the pieces in which rows are processed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's own annotations give floats as integers in places, such as a weighted bincount, so the dtype is left open.
Floats = NDArray[Any]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# A few float arrays of this length stay in the processor's cache. On shorter ones, threads mostly wait for the GIL.
CHUNK = 65_536


def chunks(length: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))
