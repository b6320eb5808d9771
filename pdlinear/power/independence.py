"""Whether the errors of a structural fit came out independent, as those of a linear system do."""

import numpy as np

from pdlinear.numerics.arrays import Floats

_DEGREE, _LEVEL = 3, 0.001
# Rounding and the fit's own error leave some dependence in a true linear system, but less than this.
_LEAST_DEPENDENCE = 0.02


def dependent_columns(bent: Floats, unmixing: Floats) -> list[int]:
    """The columns whose error depends on another's. `bent` has shape (columns, rows).

    The dependence of two errors is the sum of the squared correlations between polynomials in their ranks.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.special import chdtri

    width, rows = bent.shape
    ranks = (np.argsort(np.argsort(unmixing @ bent, axis=1), axis=1) + 0.5) / rows
    polynomials = np.polynomial.legendre.legvander(2 * ranks - 1, _DEGREE)[..., 1:].transpose(0, 2, 1)
    squares = np.corrcoef(polynomials.reshape(-1, rows)) ** 2
    dependence = squares.reshape(width, _DEGREE, width, _DEGREE).sum(axis=(1, 3)) * (1 - np.eye(width))
    chance = chdtri(_DEGREE**2, _LEVEL / width**2) / rows
    # Each error belongs to the column that weighs most in it.
    owners = linear_sum_assignment(-np.log(np.abs(unmixing) + 1e-12))[1]
    return sorted(owners[dependence.max(axis=1) > chance + _LEAST_DEPENDENCE].tolist())
