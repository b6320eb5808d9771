"""The likelihood of a linear system seen through a bend in each column, and its gradient.

The columns are bent, mixed by a matrix W into errors, and the errors bent into standard normals.

A column's tail has a *turn*, the log of its slope at the extreme value, and a *reach*, the log of
1 + rate * extent. Unlike a power and a scale, these two hardly trade off against each other, and
the reach passes smoothly from a Yeo-Johnson tail (positive) to a pole just past the data (negative).
An error's bend has a power for each tail, a log rate and a centre.
"""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats
from pdlinear.power.bends import Bend, away_from_zero, row_dots

NORMAL_ERRORS = np.array([[1.0], [1.0], [0.0], [0.0]])
BARELY_BENT = 2e-4
_PULL_TO_STRAIGHT = 1.5
# Weak normal priors, which keep the parameters finite where the data leave them open.
_COLUMN_PRECISIONS = np.array([[0.01], [0.01], [0.2], [0.2]])
_ERROR_PRECISIONS = np.array([[0.5], [0.5], [0.5], [0.1]])


@dataclass(frozen=True)
class Likelihood:
    """Negative log posteriors per row, with gradients.

    `columns` are measured from their origins, at roughly unit spread. `extents` holds how far each
    goes to the right, then to the left. Shapes hold rows of right and left turns, then reaches.
    """

    columns: Floats
    extents: Floats
    standard: Floats

    @classmethod
    def of(cls, columns: Floats, extents: Floats) -> "Likelihood":
        centred = columns - columns.mean(axis=1, keepdims=True)
        return cls(columns, extents, centred / centred.std(axis=1, keepdims=True))

    @property
    def straight(self) -> Floats:
        """No turn, and the reach of a Yeo-Johnson tail on the standardised column."""
        return np.vstack([0 * self.extents, np.log1p(self.extents)])

    def bend(self, shapes: Floats) -> Bend:
        reaches = away_from_zero(shapes[2:], 1e-4)
        return Bend.of(self.columns, np.expm1(reaches) / self.extents, 1 + shapes[:2] / reaches)

    def bentness(self, bent: Floats) -> Floats:
        return 1 - row_dots(bent, self.standard) / bent.shape[1]

    def joint_normal(self, flat: Floats) -> tuple[float, Floats]:
        """With normal errors, where W has a closed form."""
        width, rows = self.columns.shape
        seen = self.bend(shapes := flat.reshape(4, width))
        correlation = seen.output @ seen.output.T / rows + 1e-6 * np.eye(width)
        value = seen.log_slope - np.linalg.slogdet(correlation)[1] / 2
        by_shapes = self._by_shapes(seen, shapes, -np.linalg.inv(correlation) @ seen.output)
        prior, by_prior = self._prior(shapes - self.straight, _COLUMN_PRECISIONS)
        return prior - value, (by_prior - by_shapes).ravel()

    def independent(self, flat: Floats, whitening: Floats) -> tuple[float, Floats]:
        """With skewed or heavy-tailed errors. `flat` holds the shapes, the errors' bends, then W over `whitening`."""
        width, rows = self.columns.shape
        shapes, error_bends = flat[: 8 * width].reshape(2, 4, width)
        rotation = flat[8 * width :].reshape(width, width)
        unmixing, rate = rotation @ whitening, np.exp(error_bends[2])
        seen = self.bend(shapes)
        errors = Bend.of(unmixing @ seen.output - error_bends[3, :, None], np.array([rate, rate]), error_bends[:2])
        by_rates, by_powers, by_errors = errors.gradients(None)
        by_error_bends = np.vstack([by_powers, by_rates.sum(axis=0) * rate, -by_errors.mean(axis=1)])
        by_rotation = (by_errors @ seen.output.T / rows) @ whitening.T + np.linalg.inv(rotation).T
        value = seen.log_slope + errors.log_slope + np.linalg.slogdet(unmixing)[1]

        # This prior holds a nearly straight column straight, and lets go of one that is clearly bent.
        bentness, pull = self.bentness(seen.output) + BARELY_BENT, _PULL_TO_STRAIGHT / rows
        by_shapes = self._by_shapes(seen, shapes, unmixing.T @ by_errors + self.standard * (pull / bentness))
        # The length of a row of W is redundant with its error's rate, so it is held near one.
        stretch = row_dots(rotation, rotation) - 1
        on_shapes = self._prior(shapes - self.straight, _COLUMN_PRECISIONS)
        on_errors = self._prior(error_bends - NORMAL_ERRORS, _ERROR_PRECISIONS)
        penalty = on_shapes[0] + on_errors[0] + pull * np.log(bentness).sum() + 0.1 * (stretch**2).sum()
        gradient = on_shapes[1] - by_shapes, on_errors[1] - by_error_bends, 0.4 * stretch * rotation - by_rotation
        return penalty - value, np.concatenate(gradient, axis=None)

    def _by_shapes(self, seen: Bend, shapes: Floats, by_output: Floats) -> Floats:
        by_rates, by_powers, _ = seen.gradients(by_output)
        turns, reaches = shapes[:2], away_from_zero(shapes[2:], 1e-4)
        return np.vstack(
            [by_powers / reaches, by_rates * np.exp(reaches) / self.extents - by_powers * turns / reaches**2]
        )

    def _prior(self, departure: Floats, precisions: Floats) -> tuple[float, Floats]:
        slope = precisions * departure / self.columns.shape[1]
        return float(np.vdot(slope, departure) / 2), slope
