"""statsmodels' lowess as a matrix, and the measure of roughness that it gives.

Without robustness iterations lowess is linear in y, so its response to single impulses on an even grid describes
it fully. An even grid also keeps it clear of ties, tiny units and skew, where lowess on raw values goes wrong.
"""

from functools import cache, lru_cache

import numpy as np

from pdlinear.numerics.arrays import Floats

SLOTS = 128
_NARROWEST = 4 / SLOTS


def waves_at(positions: Floats, circular: bool = False) -> Floats:
    """Curves whose squares sum to the prior covariance of a smooth curve, at positions from 0 to 1.

    A curve's roughness is the squared length of what the narrowest lowess takes out of it. Each column of the result
    is a principal curve of that roughness, scaled to a roughness of one, the smoothest first.
    """
    waves = _waves(circular)
    place = positions * (len(waves) - 1)
    lower = np.minimum(place.astype(np.intp), len(waves) - 2)
    below = waves[lower]
    return below + (place - lower)[..., None] * (waves[lower + 1] - below)


def lowess_on_knots(mass: Floats, span: float, circular: bool) -> Floats:
    """The matrix from a curve's values at knots to those of its lowess on the ranks."""
    ends = np.cumsum(mass) * SLOTS / mass.sum()
    overlap = np.diff((ends - np.arange(SLOTS)[:, None]).clip(0, 1), axis=1, prepend=0.0)
    return (overlap / (overlap.sum(axis=0) + 1e-300)).T @ _smoother(span, circular) @ overlap


@cache
def _waves(circular: bool) -> Floats:
    removed = np.eye(SLOTS) - _smoother(_NARROWEST, circular)
    roughness, waves = np.linalg.eigh(removed.T @ removed)
    # Lowess leaves a constant alone, and on an open line a slope too.
    free = 1 if circular else 2
    waves = waves[:, free : SLOTS // 2] * np.sqrt(SLOTS * roughness[free] / roughness[free : SLOTS // 2])
    if circular:
        return np.vstack([waves, waves[0]])
    # The line comes first, by so wide a margin that it mixes with no other.
    return np.column_stack([np.linspace(-20, 20, SLOTS), waves])


@lru_cache(maxsize=32)
def _smoother(span: float, circular: bool) -> Floats:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    if circular:
        return _smoother(span, False)[SLOTS // 2, (np.arange(SLOTS) - np.arange(SLOTS)[:, None] + SLOTS // 2) % SLOTS]
    slots, share = np.arange(float(SLOTS)), max(span, _NARROWEST)
    impulses = np.eye(SLOTS)[: SLOTS // 2]
    left = np.column_stack([lowess(each, slots, share, it=0, is_sorted=True, return_sorted=False) for each in impulses])
    return np.hstack([left, left[::-1, ::-1]])
