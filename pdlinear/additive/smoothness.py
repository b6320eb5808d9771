"""The one criterion that chooses how smooth every term is: the marginal likelihood (REML).

The model is θ = Σ b[i] u[i] + ε, where the u[i] are the terms' uncorrelated curves and ε has variance σ². Each b[i]
is normal with mean 0 and variance v[i], which is a ridge penalty of σ² / v[i]. The variances of a block of
coefficients follow one *spectrum* from a small family: an amplitude, and a rate of decay with roughness.

Given all the other coefficients, the data estimate b[i] as z[i] / √s[i], with precision s[i]. So a spectrum has

    -2 log likelihood = Σ log(κ + v[i] s[i]) + z[i]² / (κ + v[i] s[i])

where κ is 1 for independent rows. The family also holds the κ of clustered and of autocorrelated noise. For those
the sum runs on over all that is too rough for the block, where v is 0, and σ² is fitted anew for each spectrum: a
curve and a run of correlated errors differ most in what they leave between the knots.

Rather than take the likeliest spectrum, a coefficient is shrunk by the posterior mean of its gain, v s / (κ + v s).
Blocks of one family pool their evidence for the prior.

References: Wood (2011) for REML smoothing; Tipping and Faul (2003) for the one-coefficient form of the likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pdlinear.additive.spectra import BAND_STARTS, BANDS, Hypotheses, hypotheses
from pdlinear.numerics.arrays import Floats, Ints

# The present estimate of σ² counts for so many rows, or a curve through every row of a short table would always win.
_ROWS_OF_PRIOR_NOISE = 30
# The prior counts for as much as this many other blocks of the same family.
_PRIOR_BLOCKS = 4.0


class Family(IntEnum):
    SLOPE = 0  # one coefficient: a trend, or the contrast of two levels
    LEVELS = 1  # exchangeable levels
    SPOT = 2  # one value apart from the curve: a gap, a large tie or the outliers on one side
    CURVE = 3  # curves in order of roughness
    CODES = 4  # the same, where each value may also have an effect of its own
    SURFACE = 5  # a pair term
    FIXED = 6  # a smoother that the user chose


@dataclass(frozen=True)
class Block:
    """Coefficients that share a spectrum. `scales` multiplies their variances."""

    family: Family
    bands: Ints
    scales: Floats

    @classmethod
    def by_roughness(cls, family: Family, count: int) -> "Block":
        return cls(family, np.searchsorted(BAND_STARTS, np.arange(1, count + 1), "right") - 1, np.ones(count))

    @classmethod
    def by_scale(cls, family: Family, scales: Floats) -> "Block":
        return cls(family, np.log2(scales.max() / scales * 1.01).clip(0, BANDS - 1).astype(np.intp), scales)


@dataclass(frozen=True)
class Choice:
    """For each coefficient its prior variance; for each block the rest.

    `search` is the degrees of freedom spent on choosing, `kappa` the noise factor, and `evidence` the log Bayes
    factor against a block of zeros.
    """

    variances: Floats
    search: Floats
    kappa: Floats
    evidence: Floats


@dataclass(frozen=True)
class Outside:
    """The number of rows; and for each block the sum of squares that its curves cannot reach, in units of σ².

    Where σ² is known, as for log odds, those say nothing of the noise and are left out.
    """

    rows: float
    squares: Floats | None = None


class Spectra:
    """The blocks of a design, end to end."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.families = np.array([block.family for block in blocks])
        self.owner = np.repeat(np.arange(len(blocks)), [len(block.bands) for block in blocks])
        self.bands = np.concatenate([block.bands for block in blocks])
        self.scales = np.concatenate([block.scales for block in blocks])
        self.family = self.families[self.owner]
        self._cells = self.owner * BANDS + self.bands
        self._counts = self._by_band(None)
        kinds = (self.families <= Family.SPOT, (self.families >= Family.CURVE) & (self.families < Family.FIXED))
        self._kinds = [_Blocks(np.flatnonzero(kind), self.families, self._counts) for kind in kinds if kind.any()]

    def choose(self, precisions: Floats, squares: Floats, amplitudes: Floats, outside: Outside | None = None) -> Choice:
        """From each coefficient's s and z², and the amplitudes to try. Without `outside`, rows are independent."""
        precision = self._by_band(precisions * self.scales) / np.maximum(self._counts, 1) + 1e-300
        square = self._by_band(squares)
        variances, figures = np.zeros(precision.shape), np.zeros((3, len(precision)))
        figures[1] = 1
        for blocks in self._kinds:
            cells = blocks.members, blocks.bands
            found = blocks.posterior(precision[cells], square[cells], amplitudes, outside)
            variances[cells], figures[:, blocks.members] = found
        return Choice(variances.ravel()[self._cells] * self.scales, *figures)

    def _by_band(self, values: Floats | None) -> Floats:
        return np.bincount(self._cells, values, len(self.families) * BANDS).reshape(-1, BANDS)


class _Blocks:
    """Blocks that choose among the same hypotheses: those in order of roughness, or all the others."""

    def __init__(self, members: Ints, families: Ints, counts: Floats) -> None:
        self.members, families = members, families[members]
        self.curved = bool(families[0] >= Family.CURVE)
        self.bands = slice(np.flatnonzero(counts[members].any(axis=0))[-1] + 1)
        self.counts = counts[members, self.bands].astype(float)
        self.memberships = (families[:, None] == np.unique(families)).astype(float)
        # Where each value may have an effect of its own, what κ stands for is signal too.
        self.has_own_effects = families > Family.CURVE

    def posterior(
        self, precision: Floats, square: Floats, amplitudes: Floats, outside: Outside | None
    ) -> tuple[Floats, list[Floats]]:
        """The variances by band, and the other fields of `Choice`. Arrays have shape (blocks, bands)."""
        rest = None if outside is None else outside.squares
        rows = round(outside.rows, 6) if outside is not None and self.curved else None
        tried = hypotheses(self.curved, rows, may_cancel=rest is not None)
        # Classes that are nearly separated leave too little in every band, which is no sign of autocorrelation.
        kappas = np.maximum(tried.kappas[:, self.bands], rest is None)
        spread = (tried.decays[:, self.bands] * amplitudes[tried.steps, None]) * precision[:, None]
        spread += kappas
        shrinkage = 1 / spread
        misfit = (np.log(spread, out=spread) @ self.counts[:, :, None])[:, :, 0]
        squares, noise_levels = (shrinkage @ square[:, :, None])[:, :, 0], np.ones(1)
        if rest is not None and self.curved:
            noise_levels = self._add_the_rest(misfit, squares, tried, rest[self.members])
        else:
            misfit += squares
        if rows is not None and self.has_own_effects.any():
            # Such effects cannot add up to more than one curve may explain, however little the rows can tell.
            too_large = (self.counts / precision) @ (kappas - 1).T > amplitudes[-1] / 4
            misfit[self.has_own_effects[:, None] & (too_large | tried.is_autocorrelated)] = np.inf
        if rows is not None:
            np.multiply(shrinkage, kappas, out=shrinkage, where=~self.has_own_effects[:, None, None])

        likelihood = _relative_likelihoods(misfit, axis=1)
        alone = _normalized(likelihood * tried.prior)
        peers = np.maximum(self.memberships @ (self.memberships.T @ alone) - alone, 0)
        weights = _normalized(likelihood * (_PRIOR_BLOCKS * tried.prior + peers))
        mean = (weights[:, None] @ shrinkage)[:, 0]
        variance = (weights[:, None] @ np.square(shrinkage, out=shrinkage))[:, 0] - mean * mean

        excess = (weights * (noise_levels * kappas[:, 0] - 1)) @ (tried.noises > 0)
        kappa = 1 + np.where(self.has_own_effects, 0, excess.clip(0))
        sides = np.log(likelihood @ tried.for_and_against)
        evidence = np.where(self.has_own_effects, sides[:, 2] - sides[:, 3], sides[:, 0] - sides[:, 1])
        return np.maximum(1 / mean - 1, 0) / precision, [(square * variance).sum(axis=1) / kappa, kappa, evidence]

    def _add_the_rest(self, misfit: Floats, squares: Floats, tried: Hypotheses, outside: Floats) -> Floats:
        """Completes the misfit over all the rows. Returns the likeliest σ² of each, as a share of the present one."""
        counts = self.counts.sum(axis=1)
        kappas, rest = tried.kappas_outside(counts), np.maximum(tried.rows - 1 - counts, 1)[:, None]
        rows = counts[:, None] + rest + _ROWS_OF_PRIOR_NOISE
        levels = (squares + outside[:, None] / kappas + _ROWS_OF_PRIOR_NOISE) / rows
        misfit += rows * np.log(levels) + rest * np.log(kappas)
        return levels


def trend_likelihoods(trends: Floats, signal: Floats, resolution: float, amplitudes: Floats) -> Floats:
    """The log likelihood of each trend, with a free slope and a smooth curve around it.

    `trends` has shape (curves, trends) and `signal` (curves,), as coordinates. `resolution` is their noise variance.
    """
    decay = np.maximum(np.arange(1, len(signal) + 1) / 2, 1) ** -4.0
    weights = 1 / (resolution + amplitudes[:, None] * decay)
    overlaps, norms = (weights * signal) @ trends, weights @ (trends * trends) + 1e-300
    misfit = (weights @ (signal * signal) - np.log(weights).sum(axis=1))[:, None] - overlaps**2 / norms + np.log(norms)
    misfit[1:] += 2 * np.log(len(amplitudes) - 1)
    return np.log(_relative_likelihoods(misfit).sum(axis=0))


def _relative_likelihoods(misfit: Floats, axis: int | None = None) -> Floats:
    """From -2 log likelihood. The floor keeps clear of denormal numbers, on which arithmetic is very slow."""
    return np.exp(np.maximum((misfit.min(axis, keepdims=True) - misfit) / 2, -300))


def _normalized(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
