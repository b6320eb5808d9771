"""The largest eigenvalues of many matrices at once, from a few products with each (Lanczos 1950)."""

from collections.abc import Callable

import numpy as np

from pdlinear.numerics.arrays import Floats


def largest_eigenvalues(times: Callable[[Floats], Floats], starts: Floats, steps: int) -> Floats:
    """Lower bounds, which are close if an eigenvalue stands apart from the rest.

    `times` multiplies each row of an array of shape (matrices, size) by its own symmetric matrix.
    """
    tridiagonal = np.zeros((len(starts), steps + 1, steps))
    vectors, before = starts / np.linalg.norm(starts, axis=1, keepdims=True), 0 * starts
    lengths = np.zeros((len(starts), 1))
    for step in range(steps):
        pushed = times(vectors) - lengths * before
        along = np.einsum("mk,mk->m", pushed, vectors)[:, None]
        pushed -= along * vectors
        lengths = np.sqrt(np.einsum("mk,mk->m", pushed, pushed))[:, None]
        tridiagonal[:, step, step], tridiagonal[:, step + 1, step] = along[:, 0], lengths[:, 0]
        vectors, before = pushed / (lengths + 1e-30), vectors
    return np.linalg.eigvalsh(tridiagonal[:, :-1])[:, -1]
