"""How much of its own fitted value each row sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdlinear.additive.smoothness import Family
from pdlinear.additive.solution import Solution
from pdlinear.additive.surfaces import SurfaceBasis
from pdlinear.numerics.arrays import Floats
from pdlinear.numerics.located import Located


@dataclass(frozen=True)
class Leverage:
    """`curves` holds each term's curves in the core, or is None where the `mean` leverage stands in for theirs.

    `apart` holds, by term, the variance at each slot from outside the core, and the share of the rows that the other
    terms leave to that term.
    """

    curves: Sequence[Floats] | None
    inverse: Floats
    mean: float
    apart: dict[int, tuple[Floats, float]]

    @classmethod
    def of(cls, solution: Solution, is_exact: bool) -> "Leverage":
        """Unless it `is_exact`, only the rare levels of a column with many are told apart from the mean."""
        ridge, terms = solution.ridge, list(zip(solution.bases, solution.slices))
        others = ridge.others if is_exact else ridge.others[solution.spectra.family[ridge.others] == Family.LEVELS]
        variances = np.zeros(len(ridge.penalties))
        variances[others] = ridge.variances[others]
        apart = {
            term: (basis.squares(variances[own]), float(ridge.unspent[own.start]))
            for term, (basis, own) in enumerate(terms if len(others) else ())
            if variances[own].any()
        }
        curves = (
            [basis.chosen(ridge.core[ridge.in_core(own)] - own.start) for basis, own in terms] if is_exact else None
        )
        return cls(curves, ridge.inverse, (solution.edf - ridge.edf[others].sum()) / solution.gram.rows, apart)

    def odds(self, rows: Located, surfaces: Sequence[SurfaceBasis]) -> Floats:
        """For each row, h / (1 - h)."""
        singles, within = len(rows.sizes) - 1, np.array(self.mean)
        if self.curves is not None:
            parts = [rows.curves(column, curves) for column, curves in enumerate(self.curves[:singles], 1)]
            parts += [surface.features(rows) @ curves for surface, curves in zip(surfaces, self.curves[singles:])]
            within = _quadratic_forms(np.hstack([np.ones((len(rows), 1)), *parts]), self.inverse) * rows.unit_weights
        odds = within / np.maximum(1 - within, 1e-5)
        for term, (variances, unspent) in self.apart.items():
            if term < singles:
                leverage = rows.curve(term + 1, variances) * rows.unit_weights
            else:
                leverage = surfaces[term - singles].features(rows) ** 2 @ variances * rows.unit_weights
            odds = odds + leverage / np.maximum(1 - unspent * leverage, 1e-5)
        return odds


def _quadratic_forms(vectors: Floats, matrix: Floats) -> Floats:
    """v'Mv for each row v. Folding M into one triangle halves the products."""
    from scipy.linalg.blas import dtrmm

    folded = matrix + matrix.T
    folded.flat[:: len(folded) + 1] /= 2
    return np.einsum("kn,kn->n", dtrmm(1.0, folded.T, vectors.T), vectors.T)
