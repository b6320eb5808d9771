"""Two-tailed power transforms of many columns at once, with gradients. Arrays hold a column in each row."""

from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats


@dataclass(frozen=True)
class Bend:
    """The transform of `Tails`, standardised. `log_slope` is the whole map's, averaged over rows."""

    output: Floats
    log_slope: float
    sd: Floats
    signs: Floats
    sizes: Floats
    rates: Floats
    powers: Floats
    bases: Floats
    logs: Floats
    grown: Floats
    unsigned: Floats

    @classmethod
    def of(cls, values: Floats, rates: Floats, powers: Floats) -> "Bend":
        """`rates` and `powers` hold a row for the right tails and a row for the left."""
        signs, sizes = np.copysign(1.0, values), np.abs(values)
        rates, powers = (_by_side(each, signs) for each in (rates, away_from_zero(powers, 1e-5)))
        bases = 1 + rates * sizes
        logs = np.log(bases)
        grown = np.exp(powers * logs)
        unsigned = (grown - 1) / (rates * powers)
        bent = unsigned * signs
        bent -= bent.mean(axis=1, keepdims=True)
        sd = np.sqrt(row_dots(bent, bent) / values.shape[1])
        log_slope = float((np.vdot(powers, logs) - logs.sum()) / values.shape[1] - np.log(sd).sum())
        return cls(bent / sd, log_slope, sd, signs, sizes, rates, powers, bases, logs, grown, unsigned)

    def gradients(self, by_output: Floats | None) -> tuple[Floats, Floats, Floats]:
        """Of `log_slope` plus a function of the output: by the rates, by the powers and by the values.

        `by_output` is that function's gradient. It and the gradient by the values are times the row count.
        """
        by_bent = -self.output
        if by_output is not None:
            along = row_dots(by_output, self.output) / self.output.shape[1]
            by_bent = by_output - by_output.mean(axis=1, keepdims=True) - self.output * (1 + along)
        by_unsigned = by_bent * self.signs / self.sd
        by_sizes = (by_unsigned * self.grown + (self.powers - 1) * self.rates) / self.bases
        shrink = by_unsigned * self.unsigned
        by_rates = (by_sizes * self.sizes - shrink) / self.rates
        by_powers = (by_unsigned * self.grown * self.logs / self.rates - shrink) / self.powers + self.logs
        return self._side_means(by_rates), self._side_means(by_powers), by_sizes * self.signs

    def _side_means(self, values: Floats) -> Floats:
        both, signed = values.sum(axis=1), row_dots(values, self.signs)[:, 0]
        return np.array([both + signed, both - signed]) / (2 * values.shape[1])


def row_dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)[:, None]


def away_from_zero(values: Floats, least: float) -> Floats:
    return np.where(np.abs(values) < least, np.copysign(least, values), values)


def _by_side(pair: Floats, signs: Floats) -> Floats:
    right, left = pair[:, :, None]
    return np.where(signs > 0, right, left)
