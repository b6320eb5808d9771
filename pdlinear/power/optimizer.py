"""Maximising the structural likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.threads import one_blas_thread
from pdlinear.power.likelihood import BARELY_BENT, NORMAL_ERRORS, Likelihood

_FIRST_STEPS, _ROUNDS, _STEPS_IN_A_ROUND = 60, 30, 50
# A round that gains less log likelihood than this, per column, changes nothing that the data can tell.
_LEAST_GAIN = 0.2
MOST_STEPS = 3 * _FIRST_STEPS + _ROUNDS * _STEPS_IN_A_ROUND
_SHAPE_BOUNDS = np.array([[-10.0, 20], [-10, 20], [-12, 14], [-12, 14]])
_ERROR_BOUNDS = np.array([[-4.0, 8], [-4, 8], [-3, 2.3], [-6, 6]])


@dataclass(frozen=True)
class Optimum:
    """`flat` and `whitening` are as `Likelihood.independent` takes them."""

    flat: Floats
    whitening: Floats
    loss: float = np.inf
    steps: int = 0
    converged: bool = False

    @property
    def shapes(self) -> Floats:
        return self.flat[: 4 * len(self.whitening)].reshape(4, -1)

    @property
    def unmixing(self) -> Floats:
        """W, which takes the bent columns to their errors."""
        width = len(self.whitening)
        return self.flat[8 * width :].reshape(width, width) @ self.whitening


def solve(likelihood: Likelihood, pinned: Floats | None, tick: Callable[[], object]) -> Optimum:
    """Fit each column's shape. `pinned` shapes are the start, and keep their reaches."""
    width, rows = likelihood.columns.shape
    bounds = _SHAPE_BOUNDS.repeat(width, axis=0)
    if pinned is None:
        normal = _minimize(likelihood.joint_normal, likelihood.straight.ravel(), bounds, _FIRST_STEPS, tick)[0]
        starts = [likelihood.straight, normal.reshape(4, width)]
    else:
        starts, bounds[2 * width :] = [pinned], pinned[2:].reshape(-1, 1)
    bounds = np.vstack([bounds, _ERROR_BOUNDS.repeat(width, axis=0), np.tile([-np.inf, np.inf], (width * width, 1))])

    def improve(fit: Optimum, steps: int) -> Optimum:
        flat, loss, taken = _minimize(
            partial(likelihood.independent, whitening=fit.whitening), fit.flat, bounds, steps, tick
        )
        return Optimum(flat, fit.whitening, loss, fit.steps + taken, (fit.loss - loss) * rows < _LEAST_GAIN * width)

    best = min((improve(_unmixed(likelihood, shapes), _FIRST_STEPS) for shapes in starts), key=lambda fit: fit.loss)
    for _ in range(_ROUNDS):
        if (best := improve(best, _STEPS_IN_A_ROUND)).converged:
            break
    if pinned is None:
        barely = likelihood.bentness(likelihood.bend(best.shapes).output)[:, 0] < BARELY_BENT / 2
        best.shapes[:2, barely] = 0
    return best


def _unmixed(likelihood: Likelihood, shapes: Floats) -> Optimum:
    """A start at which the errors are uncorrelated and as skewed or heavy-tailed as a rotation can make them."""
    bent, width = likelihood.bend(shapes).output, shapes.shape[1]
    variances, axes = np.linalg.eigh(bent @ bent.T / bent.shape[1])
    whitening = axes / np.sqrt(variances + 1e-6) @ axes.T
    white, rotation = whitening @ bent, np.eye(width)
    for _ in range(30):
        errors = (rotation @ white).clip(-4, 4)
        squares = errors * errors
        skew = (squares * errors).mean(axis=1, keepdims=True)
        kurtosis = (squares * squares).mean(axis=1, keepdims=True) - 3
        contrast = skew * squares + kurtosis / 3 * errors * (squares - 3)
        left, _, right = np.linalg.svd(contrast @ white.T / bent.shape[1] + 0.05 * rotation)
        rotation = left @ right
    flat = np.concatenate([shapes, NORMAL_ERRORS.repeat(width, axis=1), np.eye(width)], axis=None)
    return Optimum(flat, rotation @ whitening)


def _minimize(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Floats,
    steps: int,
    tick: Callable[[], object],
) -> tuple[Floats, float, int]:
    from scipy.optimize import Bounds, minimize

    def finite_loss(flat: Floats) -> tuple[float, Floats]:
        with np.errstate(all="ignore"):
            value, gradient = loss(flat)
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (1e6, np.zeros(len(flat)))

    options = {"maxiter": steps, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-5}
    with one_blas_thread():
        found = minimize(
            finite_loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(*bounds.T),
            options=options,
            callback=lambda _: tick(),
        )
    return found.x, float(found.fun), int(found.nit)
