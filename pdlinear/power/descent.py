"""The Linearizer's search: neighbours, and coordinate descent over each column's candidates."""

from collections.abc import Callable, Sequence

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask

SMALLEST_GAIN = 1e-9


def neighbours(strength: Floats, threshold: float) -> Mask:
    """Row i marks the columns whose |Spearman| with column i reaches the threshold, or else its strongest."""
    strength = np.where(np.eye(len(strength), dtype=bool), -1, strength)
    marked = strength >= threshold
    marked[np.arange(len(marked)), strength.argmax(axis=1)] = True
    return marked


def column_nonlinearity(gains: Floats, marked: Mask) -> Floats:
    """Each column's mean cubic gain, to and from its neighbours."""
    return ((gains + gains.T) * marked).sum(axis=1) / (2 * marked.sum(axis=1))


def descend(
    objective: Callable[[int, Ints], Floats],
    start: Ints,
    order: Sequence[int],
    linked: Mask,
    sweeps: int,
    least_gain: float = SMALLEST_GAIN,
) -> tuple[Ints, int, bool]:
    """The choices reached, the sweeps made, and whether the search came to rest.

    `objective(j, choices)` scores all of column j's candidates. It depends on the columns `linked[j]` alone.
    """
    choices, stale = start.copy(), np.zeros(len(start), bool)
    stale[list(order)] = True
    for sweep in range(1, sweeps + 1):
        for j in order:
            if stale[j]:
                scores = objective(j, choices)
                best = int(np.argmax(scores <= scores.min() + SMALLEST_GAIN))
                if scores[best] < scores[choices[j]] - least_gain:
                    choices[j] = best
                    stale |= linked[:, j]
                stale[j] = False
        if not stale[list(order)].any():
            return choices, sweep, True
    return choices, sweeps, False
