"""statsmodels' lowess as a matrix on a column's knots.

Without robustness iterations lowess is linear in y, so its response to single impulses on a fixed
grid of equal-count rank slots describes it fully. Working on ranks also keeps it clear of ties,
tiny units and skew, where lowess on raw values goes wrong.
"""

from functools import lru_cache

import numpy as np

from pdlinear.numerics.arrays import Floats

SPANS = (1.0, 0.68, 0.45, 0.3, 0.2, 0.13, 0.08)
_SLOTS_FOR_CHOICE, _SLOTS_FOR_ONE_SPAN = 64, 128


def lowess_matrices(
    mass: Floats, spans: tuple[float, ...], circular: bool, to_knots: Floats, from_knots: Floats
) -> Floats:
    """For each column of a stack and each span, the matrix from a curve's coordinates to those of its smooth."""
    slots = _SLOTS_FOR_CHOICE if len(spans) > 1 else _SLOTS_FOR_ONE_SPAN
    ends = np.cumsum(mass, axis=1)[:, None] * (slots / mass.sum(axis=1))[:, None, None]
    overlap = np.minimum(np.maximum(ends - np.arange(slots)[:, None], 0), 1)
    overlap[..., 1:] -= overlap[..., :-1].copy()
    back = (from_knots / overlap.sum(axis=1, keepdims=True)) @ overlap.swapaxes(1, 2)
    return back[:, None] @ (_slot_smoothers(slots, spans, circular) @ (overlap @ to_knots)[:, None])


@lru_cache(maxsize=32)
def _slot_smoothers(slots: int, spans: tuple[float, ...], circular: bool) -> Floats:
    if not circular:
        return np.array([_slot_smoother(slots, span) for span in spans], order="C")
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
