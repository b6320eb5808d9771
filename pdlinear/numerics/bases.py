"""Bases in which a curve's variance is the plain squared length of its coordinates (Demmler and Reinsch 1975)."""

import numpy as np

from pdlinear.numerics.arrays import Floats

_TIE_BREAK = 1e-9


def principal_curves(gram: Floats, shapes: Floats) -> tuple[Floats, Floats]:
    """The uncorrelated curves that some shapes span, the one to which they give most variance first.

    Parameters
    ----------
    gram : (slots, slots)
        The mean product of the rows' shares in every two slots.
    shapes : (slots, shapes)
        Curves whose sum, with independent standard normal coefficients, is the prior.

    Returns
    -------
    curves : (slots, curves)
        Each has variance one over the rows.
    variances : (curves,)
        The prior variance of each.
    """
    variances, axes = np.linalg.eigh(shapes.T @ gram @ shapes)
    kept = np.flatnonzero(variances > 1e-11 * variances[-1])[::-1]
    return shapes @ (axes[:, kept] / np.sqrt(variances[kept])), variances[kept]


def complete_curves(gram: Floats, shapes: Floats) -> Floats:
    """Like `principal_curves`, but followed by every other centred curve that the knots can hold."""
    from scipy.linalg.lapack import dtrtrs

    mass = gram.sum(axis=1)
    # The ridge is for a knot whose rows have next to no weight.
    root = np.linalg.cholesky(gram + np.diag(np.full(len(gram), 1e-13)))
    whitened, constant = root.T @ centred(shapes, mass), root.sum(axis=0)
    prior = whitened @ whitened.T
    total = prior.trace()
    prior += constant[:, None] * (constant * (2 * total / mass.sum()))
    # The curves that the shapes do not reach would all have no variance, and rounding would choose among them.
    prior.flat[:: len(prior) + 1] += np.arange(len(prior)) * (_TIE_BREAK * total / len(prior))
    return dtrtrs(root.T, np.linalg.eigh(prior)[1][:, -2::-1])[0]


def centred(curves: Floats, mass: Floats) -> Floats:
    """Curves, one in each column or a single one, less their means."""
    return curves - mass @ curves / mass.sum()


def standardized_curves(curves: Floats, gram: Floats) -> Floats:
    """Curves, one in each column or a single one, with mean 0 and variance 1."""
    curves = centred(curves, gram.sum(axis=1))
    return curves / np.sqrt((curves * (gram @ curves)).sum(axis=0) + 1e-300)


def inverse_of_positive(matrix: Floats) -> Floats:
    """Of a symmetric, positive definite matrix, in half the time that `inv` takes."""
    from scipy.linalg.lapack import dpotrf, dpotri

    root, failed = dpotrf(matrix.T, lower=True)
    # Rounding can leave a nearly singular matrix without a root.
    if failed:
        return np.linalg.inv(matrix)
    lower = dpotri(root, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse
