"""The spectra among which the marginal likelihood chooses: of a term's signal, and of the noise along its column."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pdlinear.numerics.arrays import Floats, Ints, Mask

# Curves of about the same roughness are judged together, in bands that start at these ranks.
BAND_STARTS = np.array([1, 2, 3, 4, 5, 7, 9, 12, 16, 21, 27, 34, 42])
BANDS = len(BAND_STARTS)
_RANKS = np.append((BAND_STARTS[:-1] + BAND_STARTS[1:] - 1) / 2, 45)

# Power laws suit steps, kinks and smooth curves. Plateaus suit waves, and a peak suits a dozen cycles, which a
# plateau that wide could not tell from clustered noise. Each comes with its share of the prior.
_SMOOTH = np.maximum(_RANKS / 2, 1) ** -4.0
_DECAYS = [
    (_SMOOTH, 0.35),
    *((np.maximum(_RANKS / 2, 1) ** -power, prior) for power, prior in ((2.0, 0.2), (7.0, 0.25))),
    *((1 / (1 + (_RANKS / edge) ** 12), prior) for edge, prior in ((6, 0.1), (12, 0.05), (24, 0.04))),
    *((0.05 + np.exp(-20 * np.log(_RANKS / centre) ** 2), 0.005) for centre in (26, 34)),
]
# Noise that all the rows at a value share multiplies the variance of every curve by one of these, or at most by
# the number of rows.
_CLUSTER_EFFECTS = 2.5 ** np.arange(1, 8)
# AR(1) noise with correlation r has the length (1 + r) / (1 - r), in rows. These run from r = 0.5 to r = 0.92.
_CORRELATION_LENGTHS = np.array([3.0, 6.0, 12.0, 24.0])[:, None]
_PRIOR_OF_CLUSTERS, _PRIOR_OF_AUTOCORRELATION = 0.2, 0.3
# The prior chance that a block is all zero: a slope or a set of levels, and a curve around its trend.
_NO_SLOPE, _NO_BEND = 0.1, 0.6
# Real effects are more often large than barely there, so the largest amplitude is this much likelier than the least.
_LARGE_OVER_SMALL = 4.5
# Where the target is the small difference of two large columns, each slope has many times the target's variance.
_CANCELLING_VARIANCE, _PRIOR_OF_CANCELLING = 1e4, 0.02
_STEPS_DOWN = np.linspace(1, 0, 12)


@dataclass(frozen=True)
class Hypotheses:
    """Each row of `decays` and of `kappas`, which have shape (hypotheses, bands), is one account of a block.

    Its signal has the variances of its decay, times the amplitude that `steps` picks. `noises` says which noise it
    has: 0 for independent rows, then the clusters, then the correlation lengths.
    """

    decays: Floats
    steps: Ints
    noises: Ints
    prior: Floats
    rows: float

    @cached_property
    def kappas(self) -> Floats:
        angles = np.minimum(_RANKS / self.rows, 1) * np.pi / 2
        autocorrelated = _CORRELATION_LENGTHS / (np.cos(angles) ** 2 + (_CORRELATION_LENGTHS * np.sin(angles)) ** 2)
        even = np.append(1, np.minimum(_CLUSTER_EFFECTS, self.rows))[:, None] * np.ones(BANDS)
        return np.concatenate([even, autocorrelated])[self.noises]

    @cached_property
    def is_autocorrelated(self) -> Mask:
        return self.noises > len(_CLUSTER_EFFECTS)

    @cached_property
    def for_and_against(self) -> Floats:
        """Columns of prior chances: given a signal, and given none; then the same if κ counts as signal."""
        nothing = [self.steps == 0, (self.steps == 0) & (self.noises == 0)]
        priors = np.array([side for each in nothing for side in (~each, each)]) * self.prior
        return priors.T / priors.sum(axis=1)

    def kappas_outside(self, counts: Floats) -> Floats:
        """The mean κ of all that is rougher than a block of so many curves: shape (blocks, hypotheses)."""
        shares = np.minimum(counts / self.rows, 0.999)
        kappas = np.ones((1 + len(_CLUSTER_EFFECTS) + len(_CORRELATION_LENGTHS), len(counts)))
        inside = np.arctan(_CORRELATION_LENGTHS * np.tan(shares * (np.pi / 2))) * (2 / np.pi)
        kappas[-len(inside) :] = (1 - inside) / (1 - shares)
        return kappas[self.noises].T


@lru_cache(maxsize=16)
def hypotheses(curved: bool, rows: float | None, may_cancel: bool) -> Hypotheses:
    """For curves in order of roughness, or else for exchangeable effects. Without `rows`, noise is independent.

    `may_cancel` allows the huge slopes of a difference, which log odds must not have.
    """
    accounts = [(decay, 0, prior) for decay, prior in _DECAYS] if curved else [(np.ones(BANDS), 0, 1.0)]
    if may_cancel and not curved:
        accounts.append((np.full(BANDS, _CANCELLING_VARIANCE), 0, _PRIOR_OF_CANCELLING))
    if curved and rows is not None:
        dependent = [_PRIOR_OF_CLUSTERS / len(_CLUSTER_EFFECTS)] * len(_CLUSTER_EFFECTS)
        dependent += [_PRIOR_OF_AUTOCORRELATION / len(_CORRELATION_LENGTHS)] * len(_CORRELATION_LENGTHS)
        accounts = [(decay, 0, prior * (1 - sum(dependent))) for decay, _, prior in accounts]
        accounts += [(_SMOOTH, noise, prior) for noise, prior in enumerate(dependent, 1)]
    null, by_amplitude = _NO_BEND if curved else _NO_SLOPE, _LARGE_OVER_SMALL**-_STEPS_DOWN
    by_amplitude = np.append(null, by_amplitude * (1 - null) / by_amplitude.sum())
    decays, noises, priors = (np.array(each) for each in zip(*accounts))
    steps = len(by_amplitude)
    return Hypotheses(
        decays.repeat(steps, axis=0),
        np.tile(np.arange(steps), len(accounts)),
        noises.repeat(steps),
        np.outer(priors, by_amplitude).ravel(),
        rows or np.inf,
    )


def amplitudes_between(resolution: float, largest: float) -> Floats:
    """Zero, then even steps in the log from just under what the data can resolve to the largest variance."""
    smallest = min(resolution / 3, largest / 100)
    return np.append(0.0, largest * (smallest / largest) ** _STEPS_DOWN)
