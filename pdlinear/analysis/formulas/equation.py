"""A refit as text that a person can read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints
from pdlinear.numerics.multinomial import Softmax
from pdlinear.numerics.tables import slices_of

# Rounding a coefficient moves the fitted values by no more than this share of the response's spread.
_ROUNDING = 0.003
_MOST_COEFFICIENTS_SHOWN = 4


@dataclass(frozen=True)
class Piece:
    """Columns of a design, of shape (rows, columns), with a name for each. Without names, `whole` stands for all."""

    values: Floats
    names: Sequence[str]
    whole: str = ""


@dataclass(frozen=True)
class Refit:
    """`coefficients` and their standard `errors` have an array for each piece. The first piece is the constant."""

    pieces: Sequence[Piece]
    coefficients: Sequence[Floats]
    errors: Sequence[Floats]
    spread: float

    @classmethod
    def least_squares(cls, pieces: Sequence[Piece], response: Floats, weights: Floats, groups: Ints | None) -> "Refit":
        """The errors allow for uneven spread (HC3), or for groups."""
        design, back = _standardized(pieces)
        inverse = np.linalg.pinv(design.T @ (design * weights[:, None]), 1e-12, hermitian=True)
        pulls = design @ inverse * weights[:, None]
        slopes = response @ pulls
        residuals = (response - design @ slopes) / np.maximum(1 - np.einsum("nk,nk->n", pulls, design), 1e-3)
        pulls *= residuals[:, None]
        if groups is not None:
            pulls = np.array([np.bincount(groups, each) for each in pulls.T]).T
        return cls._of(pieces, back @ slopes, np.linalg.norm(pulls @ back.T, axis=0), float(response.std()))

    @classmethod
    def logistic(cls, pieces: Sequence[Piece], events: Ints, weights: Floats) -> "Refit":
        design, back = _standardized(pieces)
        fit = Softmax.fit(design[:, 1:], events, weights, np.bincount(events, weights, 2) / weights.sum())
        slopes = np.diff(np.vstack([fit.intercepts, fit.slopes]))[:, 0]
        return cls._of(pieces, back @ slopes, np.full(len(slopes), np.nan), 1.0)

    @classmethod
    def _of(cls, pieces: Sequence[Piece], coefficients: Floats, errors: Floats, spread: float) -> "Refit":
        own = slices_of([piece.values.shape[1] for piece in pieces])
        return cls(pieces, [coefficients[each] for each in own], [errors[each] for each in own], spread)

    def right_side(self) -> str:
        words = []
        for piece, coefficients in zip(self.pieces, self.coefficients):
            if not piece.names or len(piece.names) > _MOST_COEFFICIENTS_SHOWN:
                words.append(f"+ {piece.whole}")
                continue
            sizes = np.abs(piece.values).mean(axis=0) + 1e-300
            for name, value, size in zip(piece.names, coefficients, sizes):
                rounded = _roundest(value, _ROUNDING * self.spread / size)
                product = f"{abs(rounded):.12g}{name[1:]}" if name.startswith("1/") else f"{abs(rounded):.12g} {name}"
                words.append(f"{'-' if rounded < 0 else '+'} {product}".rstrip())
        text = " ".join(words)
        return text[2:] if text.startswith("+") else f"-{text[2:]}"


def _standardized(pieces: Sequence[Piece]) -> tuple[Floats, Floats]:
    """The design with all but its constant centred and scaled, and the matrix back to the true coefficients."""
    design = np.hstack([piece.values for piece in pieces])
    means = np.append(0, design[:, 1:].mean(axis=0))
    sizes = np.abs(design - means).max(axis=0)
    sizes[sizes == 0] = 1
    back = np.diag(1 / sizes)
    back[0] -= means / sizes
    return (design - means) / sizes, back


def _roundest(value: float, tolerance: float) -> float:
    """The number with the fewest digits that is within the tolerance."""
    options = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 13)))
    return next((each for each in options if abs(each - value) <= tolerance), value)
