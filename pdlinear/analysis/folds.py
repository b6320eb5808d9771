"""Which rows train and which test, in each fold."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pdlinear.errors import InputTypeError, OptionError
from pdlinear.frames import cells
from pdlinear.frames.checks import RandomState, check_count, generator
from pdlinear.numerics.arrays import Ints

Fold = tuple[Ints, Ints]


@runtime_checkable
class Splitter(Protocol):
    """Any of scikit-learn's cross-validation splitters."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int: ...


CV = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True)
class Folding:
    """With `one_way`, no two random folds help to fit each other.

    Otherwise the folds' chance patterns echo in each other's curves, and a regression on the
    out-of-fold columns finds noise significant even more often than one on in-sample columns.
    """

    cv: CV
    one_way: bool
    random_state: RandomState

    def folds(self, data: pd.DataFrame, target: pd.Series, groups: pd.Series | None) -> list[Fold]:
        """Positions of the training rows and the test rows."""
        if isinstance(self.cv, Splitter):
            # Splitters that have no use for groups warn if they are given them.
            by_group = {"groups": groups.to_numpy()} if groups is not None and "Group" in type(self.cv).__name__ else {}
            return _checked(self.cv.split(data, target, **by_group), len(data))
        if pd.api.types.is_list_like(self.cv):
            return _checked(self.cv, len(data))
        units = np.arange(len(data)) if groups is None else _group_numbers(groups)
        check_count("cv", self.cv, 3 if self.one_way else 2, max(int(units.max(initial=0)) + 1, 3))
        assert isinstance(self.cv, Integral)
        count = int(self.cv)
        fold_of_row = (generator(self.random_state).permutation(units.max(initial=-1) + 1) % count)[units]
        ahead = (fold_of_row - np.arange(count)[:, None]) % count
        trains = (ahead > 0) & (ahead < (count / 2 if self.one_way else count))
        return [(np.flatnonzero(train), np.flatnonzero(steps == 0)) for train, steps in zip(trains, ahead)]


def _group_numbers(groups: pd.Series) -> Ints:
    codes, levels = cells.distinct_levels(groups)
    return np.unique([*map(cells.spelling, levels), ""], return_inverse=True)[1][codes] - (not (codes < 0).any())


def _checked(pairs: Any, rows: int) -> list[Fold]:
    try:
        folds = [(np.arange(rows)[np.asarray(train)], np.arange(rows)[np.asarray(test)]) for train, test in pairs]
    except (TypeError, ValueError, IndexError) as error:
        if not pd.api.types.is_list_like(pairs) or hasattr(pairs, "send"):
            raise OptionError(f"cv could not split these {rows:,} rows into folds: {error}") from error
        raise InputTypeError(
            f"cv must be a number, a splitter, or a list of (train, test) pairs of positions below {rows:,}: {error}"
        ) from error
    if not folds or any(train.ndim != 1 or test.ndim != 1 or not len(test) for train, test in folds):
        raise OptionError("cv must give at least one fold, each with arrays of training and test positions.")
    if any(np.isin(test, train).any() for train, test in folds):
        raise OptionError(
            "A fold of cv trains on some of its own test rows, which would flatter the model. Keep them apart."
        )
    return folds
