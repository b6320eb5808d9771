"""Preconditioned conjugate gradients (Hestenes and Stiefel 1952), for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np

from pdlinear.numerics.arrays import Floats

Operator = Callable[[Floats], Floats]

_MOST_STEPS = 200


def conjugate_gradients(
    times: Operator, precondition: Operator, sums: Floats, guess: Floats | None, tolerance: float
) -> Floats:
    """Solves times(x) = sums, a column at a time, until about the share `tolerance` of x'sums is left to find."""
    enough = tolerance * np.vdot(sums, precondition(sums))
    found, residual = (np.zeros(sums.shape), sums.copy()) if guess is None else (guess.copy(), sums - times(guess))
    direction, misfit = np.zeros(sums.shape), np.ones(1)
    for _ in range(_MOST_STEPS):
        improved = precondition(residual)
        misfit, before = np.einsum("kc,kc->c", residual, improved) + 1e-300, misfit
        if misfit.sum() <= enough + 1e-200:
            break
        direction = improved + misfit / before * direction
        pushed = times(direction)
        step = misfit / (np.einsum("kc,kc->c", direction, pushed) + 1e-300)
        found += step * direction
        residual -= step * pushed
    return found
