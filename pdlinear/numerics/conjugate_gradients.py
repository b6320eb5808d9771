"""Preconditioned conjugate gradients (Hestenes and Stiefel 1952), for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np

from pdlinear.numerics.arrays import Floats

Operator = Callable[[Floats], Floats]

_MOST_STEPS = 200


def conjugate_gradients(
    times: Operator, precondition: Operator, sums: Floats, guess: Floats | None, enough: Callable[[float], float]
) -> tuple[Floats, Floats]:
    """Solves times(x) = sums, a column at a time. Returns x, and what it leaves of the sums.

    The solution explains x'sums. From the part of that which is found so far, `enough` says how much may be left.
    """
    found, residual = (np.zeros(sums.shape), sums.copy()) if guess is None else (guess.copy(), sums - times(guess))
    explained = 0.0 if guess is None else float(np.vdot(found, sums + residual))
    direction, misfit = np.zeros(sums.shape), np.ones(1)
    for _ in range(_MOST_STEPS):
        improved = precondition(residual)
        misfit, before = np.einsum("kc,kc->c", residual, improved) + 1e-300, misfit
        if misfit.sum() <= enough(explained) + 1e-200:
            break
        direction *= misfit / before
        direction += improved
        pushed = times(direction)
        step = misfit / (np.einsum("kc,kc->c", direction, pushed) + 1e-300)
        found += np.multiply(step, direction, out=improved)
        residual -= np.multiply(step, pushed, out=pushed)
        explained += step @ misfit
    return found, residual
