"""A result column that holds numbers in some rows and levels or dates in others.

It behaves as an object column, but Parquet, which allows a column one type, gets it as text.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, ExtensionScalarOpsMixin, take


def column_of(values: Iterable[Any]) -> Any:
    """The values as a column of their own type if they share one, and otherwise as a `MixedArray`."""
    cells = list(values)
    types = {"number" if isinstance(cell, float) else (type(cell), getattr(cell, "tz", None)) for cell in cells}
    if len(types) > 1 or any(isinstance(cell, tuple | pd.Interval) for cell in cells[:1]):
        return MixedArray._from_sequence(cells)
    return pd.Series(cells).array


class MixedDtype(ExtensionDtype):
    name, type, kind, na_value = "mixed", object, "O", None

    @classmethod
    def construct_array_type(cls) -> Any:
        return MixedArray

    def __str__(self) -> str:
        # Arrow notes this name in the file, and any reader must be able to make sense of it.
        return "object"


class MixedArray(ExtensionScalarOpsMixin, ExtensionArray):
    dtype = MixedDtype()

    def __init__(self, cells: np.ndarray) -> None:
        self._cells = cells

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> "MixedArray":
        return cls(np.fromiter(scalars, object, len(scalars)))

    @classmethod
    def _from_factorized(cls, values: np.ndarray, original: Any) -> "MixedArray":
        return cls(values)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence["MixedArray"]) -> "MixedArray":
        return cls(np.concatenate([each._cells for each in to_concat]))

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, key: Any) -> Any:
        if pd.api.types.is_integer(key):
            return self._cells[key]
        return MixedArray(self._cells[pd.api.indexers.check_array_indexer(self, key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        self._cells[pd.api.indexers.check_array_indexer(self, key)] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._cells, dtype)

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow

        return pyarrow.array([None if gap else str(cell) for cell, gap in zip(self._cells, self.isna())], "string")

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes

    def isna(self) -> np.ndarray:
        return pd.isna(self._cells)

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> "MixedArray":
        return MixedArray(take(self._cells, indices, allow_fill=allow_fill, fill_value=fill_value))

    def copy(self) -> "MixedArray":
        return MixedArray(self._cells.copy())

    def _reduce(self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any) -> Any:
        result = getattr(pd.Series(self._cells).infer_objects(), name)(skipna=skipna, **options)
        return np.array([result]) if keepdims else result

    def _formatter(self, boxed: bool = False) -> Any:
        return lambda cell: f"{cell:.6g}" if isinstance(cell, float) else str(cell)


MixedArray._add_arithmetic_ops()
MixedArray._add_comparison_ops()
