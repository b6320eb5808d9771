"""statsmodels' lowess as a matrix on a column's knots.

Without robustness iterations lowess is linear in y, so its response to single impulses on a fixed
grid of equal-count rank slots describes it fully. Working on ranks also keeps it clear of ties,
tiny units and skew, where lowess on raw values goes wrong.
"""

from functools import lru_cache

import numpy as np

from pdlinear.numerics.arrays import Floats

SPANS = (1.0, 0.75, 0.53, 0.38, 0.27, 0.19, 0.13, 0.08)
_SLOTS_FOR_CHOICE, _SLOTS_FOR_ONE_SPAN = 64, 128


def knot_smoothers(mass: Floats, spans: tuple[float, ...], circular: bool) -> Floats:
    """For each span, the matrix that takes values at the knots to their lowess smooth."""
    slots = _SLOTS_FOR_CHOICE if len(spans) > 1 else _SLOTS_FOR_ONE_SPAN
    edges = np.concatenate([[0.0], np.cumsum(mass)]) * (slots / mass.sum())
    overlap = np.diff((edges - np.arange(slots)[:, None]).clip(0, 1), axis=1)
    smoothed = _slot_smoothers(slots, spans, circular).reshape(-1, slots) @ overlap
    return (overlap / overlap.sum(axis=0)).T @ smoothed.reshape(len(spans), slots, -1)


@lru_cache(maxsize=32)
def _slot_smoothers(slots: int, spans: tuple[float, ...], circular: bool) -> Floats:
    if not circular:
        return np.array([_slot_smoother(slots, span) for span in spans])
    middle_rows = _slot_smoothers(slots, spans, False)[:, slots // 2]
    return middle_rows[:, (np.arange(slots) - np.arange(slots)[:, None] + slots // 2) % slots]


def _slot_smoother(slots: int, span: float) -> Floats:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    ranks, share = np.arange(float(slots)), max(span, 4 / slots)
    left = np.column_stack(
        [
            lowess(impulse, ranks, frac=share, it=0, is_sorted=True, return_sorted=False)
            for impulse in np.eye(slots)[: slots // 2]
        ]
    )
    return np.hstack([left, left[::-1, ::-1]])
