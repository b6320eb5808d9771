"""The one criterion that chooses how smooth every term is: the marginal likelihood (REML).

The model is θ = Σ b[i] u[i] + ε, where the u[i] are the terms' uncorrelated curves and ε has variance σ². Each b[i]
is normal with mean 0 and variance v[i], which is a ridge penalty of σ² / v[i]. The variances of a block of
coefficients follow one *spectrum* from a small family: an amplitude, and a rate of decay with roughness.

Given all the other coefficients, the data estimate b[i] as z[i] / √s[i], with precision s[i]. So a spectrum has

    -2 log likelihood = Σ log(κ + v[i] s[i]) + z[i]² / (κ + v[i] s[i])

where κ is 1 for independent rows. Clustered or autocorrelated noise raises z² in rough and smooth curves alike, so
the family also holds spectra with κ above 1. Rather than take the likeliest spectrum, a coefficient is shrunk by the
posterior mean of its gain, v s / (κ + v s). Blocks of one family pool their evidence for the prior.

References: Wood (2011) for REML smoothing; Tipping and Faul (2003) for the one-coefficient form of the likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints

_STEPS_DOWN = np.linspace(1, 0, 12)  # the amplitudes, from the least to the largest
# The prior chance that a block is all zero: a slope or a set of levels, and a curve around its trend.
_NO_SLOPE, _NO_BEND = 0.1, 0.6
# Real effects are more often large than barely there, so the largest amplitude is this much likelier than the least.
_LARGE_OVER_SMALL = 4.5
_DEPENDENT_NOISE = 0.3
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


# Curves of about the same roughness are judged together, in bands that start at these ranks.
_BAND_STARTS = np.array([1, 2, 3, 4, 5, 7, 9, 12, 16, 21, 27, 34, 42])
_BAND_RANKS = np.append((_BAND_STARTS[:-1] + _BAND_STARTS[1:] - 1) / 2, 45)
BANDS = len(_BAND_STARTS)
# Power laws suit steps, kinks and smooth curves. Plateaus suit waves, and a peak suits a dozen cycles, which a
# plateau that wide could not tell from clustered noise.
_POWER_LAWS = [np.maximum(_BAND_RANKS / 2, 1) ** -power for power in (4.0, 2.0, 7.0)]
_PLATEAUS = [1 / (1 + (_BAND_RANKS / edge) ** 12) for edge in (6, 12, 24)]
_PEAKS = [0.05 + np.exp(-20 * np.log(_BAND_RANKS / centre) ** 2) for centre in (26, 34)]
_PRIOR_OF_DECAYS = np.array([0.35, 0.2, 0.25, 0.1, 0.05, 0.04, 0.005, 0.005])
# Clusters raise κ in all bands alike. Autocorrelation raises it less in the rough ones.
_CLUSTERED = [np.full(BANDS, 2.5**step) for step in range(1, 6)]
_AUTOCORRELATED = [1 + size / (1 + (_BAND_RANKS / edge) ** 2) for size, edge in ((12, 30), (25, 12), (75, 12))]
_DEPENDENT = len(_CLUSTERED) + len(_AUTOCORRELATED)
_DECAYS = np.array([*_POWER_LAWS, *_PLATEAUS, *_PEAKS, *[_POWER_LAWS[0]] * _DEPENDENT])
_KAPPAS = np.array([*[np.ones(BANDS)] * (len(_DECAYS) - _DEPENDENT), *_CLUSTERED, *_AUTOCORRELATED])


@dataclass(frozen=True)
class Block:
    """Coefficients that share a spectrum. `scales` multiplies their variances."""

    family: Family
    bands: Ints
    scales: Floats

    @classmethod
    def by_roughness(cls, family: Family, count: int) -> "Block":
        return cls(family, np.searchsorted(_BAND_STARTS, np.arange(1, count + 1), "right") - 1, np.ones(count))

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
        self._flat = np.flatnonzero(self.families <= Family.SPOT)
        self._curved = np.flatnonzero((self.families >= Family.CURVE) & (self.families < Family.FIXED))

    def choose(self, precisions: Floats, squares: Floats, amplitudes: Floats) -> Choice:
        """From each coefficient's s and z², and the amplitudes to try."""
        precision = self._by_band(precisions * self.scales) / np.maximum(self._counts, 1) + 1e-300
        square = self._by_band(squares)
        variances, figures = np.zeros(precision.shape), np.zeros((3, len(precision)))
        figures[1] = 1
        for blocks, curved in (self._flat, False), (self._curved, True):
            if len(blocks):
                bands = slice(np.flatnonzero(self._counts[blocks].any(axis=0))[-1] + 1)
                sums = np.array([each[blocks, bands] for each in (self._counts, precision, square)])
                variances[blocks, bands], figures[:, blocks] = _posterior(
                    sums, self.families[blocks], amplitudes, curved
                )
        return Choice(variances.ravel()[self._cells] * self.scales, *figures)

    def _by_band(self, values: Floats | None) -> Floats:
        return np.bincount(self._cells, values, len(self.families) * BANDS).reshape(-1, BANDS).astype(float)


def amplitudes_between(resolution: float, largest: float) -> Floats:
    """Zero, then even steps in the log from just under what the data can resolve to the largest variance."""
    smallest = min(resolution / 3, largest / 100)
    return np.append(0.0, largest * (smallest / largest) ** _STEPS_DOWN)


def trend_likelihoods(trends: Floats, signal: Floats, resolution: float, amplitudes: Floats) -> Floats:
    """The log likelihood of each trend, with a free slope and a smooth curve around it.

    `trends` has shape (curves, trends) and `signal` (curves,), as coordinates. `resolution` is their noise variance.
    """
    decay = np.maximum(np.arange(1, len(signal) + 1) / 2, 1) ** -4.0
    weights = 1 / (resolution + amplitudes[:, None] * decay)
    overlaps, norms = (weights * signal) @ trends, weights @ (trends * trends) + 1e-300
    misfit = (weights @ (signal * signal) - np.log(weights).sum(axis=1))[:, None] - overlaps**2 / norms + np.log(norms)
    misfit[1:] += 2 * np.log(len(amplitudes) - 1)
    return np.log(np.exp((misfit.min() - misfit) / 2).sum(axis=0) + 1e-300)


def _posterior(sums: Floats, families: Ints, amplitudes: Floats, curved: bool) -> tuple[Floats, Floats]:
    """The variances by band, and the other fields of `Choice`.

    `sums` has shape (3, blocks, bands): the number of coefficients, their mean precision and their summed squares.
    """
    counts, precision, square = sums
    rows = slice(None) if curved else slice(1)
    decays = _DECAYS[:, : counts.shape[1]] if curved else np.ones((1, counts.shape[1]))
    spectra = (decays[:, None] * amplitudes[:, None]).reshape(-1, counts.shape[1])
    kappas = _KAPPAS[rows, : counts.shape[1]].repeat(len(amplitudes), axis=0)
    spread = kappas + spectra * precision[:, None]
    inverse = 1 / spread
    misfit = (np.log(spread) @ counts[:, :, None] + inverse @ square[:, :, None])[:, :, 0]
    likelihood = np.exp((misfit.min(axis=1, keepdims=True) - misfit) / 2)

    # Effects of single values cannot add up to more than one curve may explain, however little the rows can tell.
    is_signal = (families > Family.CURVE)[:, None]
    total = (counts / precision) @ (kappas - 1).T
    likelihood *= np.where(is_signal & (total > amplitudes[-1] / 4), 1e-30, 1)
    prior = _prior(len(amplitudes), curved)
    weights = _normalized(likelihood * prior)
    peers = (families[:, None] == families) & ~np.eye(len(families), dtype=bool)
    weights = _normalized(likelihood * (_PRIOR_BLOCKS * prior + peers @ weights))

    # Where each value may have its own effect, what κ stands for is signal too.
    is_noise = families == Family.CURVE
    shrinkage = inverse * np.where(is_noise[:, None, None], kappas, 1.0)
    mean = (weights[:, None] @ shrinkage)[:, 0]
    variance = (weights[:, None] @ (shrinkage * shrinkage))[:, 0] - mean * mean
    kappa = np.where(is_noise, weights @ kappas[:, 0], 1.0)
    nothing = (spectra[:, 0] == 0) & (is_noise[:, None] | (kappas[:, 0] == 1))
    odds = [
        (likelihood * prior * mask).sum(axis=1) / (prior * mask).sum(axis=1) + 1e-300 for mask in (~nothing, nothing)
    ]
    figures = np.array([(square * variance).sum(axis=1) / kappa, kappa, np.log(odds[0] / odds[1])])
    return np.maximum(1 / mean - 1, 0) / precision, figures


@cache
def _prior(amplitudes: int, curved: bool) -> Floats:
    null = _NO_BEND if curved else _NO_SLOPE
    rest = np.geomspace(1, _LARGE_OVER_SMALL, amplitudes - 1)
    by_amplitude = np.append(null, rest * (1 - null) / rest.sum())
    if not curved:
        return by_amplitude
    by_decay = np.append(_PRIOR_OF_DECAYS * (1 - _DEPENDENT_NOISE), np.full(_DEPENDENT, _DEPENDENT_NOISE / _DEPENDENT))
    return np.outer(by_decay, by_amplitude).ravel()


def _normalized(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
