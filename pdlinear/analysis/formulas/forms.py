"""Closed forms, and which of them matches a curve."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdlinear.numerics.arrays import Floats

# A term is a chain of these steps, each with a number where it needs one.
Step = tuple[str, float]
Chain = tuple[Step, ...]

_APPLY = {
    "add": np.add,
    "mul": np.multiply,
    "pow": np.power,
    "hinge": lambda x, _: np.maximum(x, 0),
    "log": lambda x, _: np.log(x),
    "exp": lambda x, _: np.exp(x),
    "sin": lambda x, _: np.sin(x),
    "cos": lambda x, _: np.cos(x),
}
_NAMED_EXPONENTS = {0.0: "log", 0.5: "root", -1.0: "reciprocal"}
_ROUND_EXPONENTS = 2.0, 3.0, 1 / 3, -2.0, -0.5, 1.5
_ROUND_DIGITS = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8])
_COST_OF_COMPLEXITY = 0.55
# The refit cannot tell the forms of a weak curve apart, but must not be offered one that looks nothing like it.
_LEAST_SHARE_OF_BEST = 0.6
_PLAIN = 1.35  # the line, the log and the round powers of x itself are less complex than this


@dataclass(frozen=True)
class Form:
    name: str
    complexity: float
    chains: tuple[Chain, ...]

    def values(self, points: Floats) -> Floats:
        """Shape (points, terms)."""
        return np.column_stack([evaluate(chain, points) for chain in self.chains])

    def agreement(self, knots: Floats, values: Floats, mass: Floats, ends: Floats) -> float:
        """The R² of the curve on this form, or 0 if the form is not finite from end to end."""
        with np.errstate(all="ignore"):
            terms = np.array([evaluate(chain, np.append(knots, ends)) for chain in self.chains])
            terms = terms[:, :-2] - (terms[:, :-2] @ mass)[:, None] + 0 * terms.sum()
            terms *= np.sqrt(mass) / np.abs(terms).max(axis=1, keepdims=True)
        if not np.isfinite(terms).all():
            return 0.0
        centred = (values - values @ mass) * np.sqrt(mass)
        fitted = terms.T @ np.linalg.lstsq(terms.T, centred, rcond=1e-10)[0]
        return float(min(fitted @ fitted / (centred @ centred + 1e-300), 1))


def shortlist(forms: list[Form], agreements: list[float], noise: float) -> list[tuple[Form, float]]:
    """The best form of each name, best first, then the other plain ones. Complexity must cut more than `noise`."""
    costs = [np.log(1 - fit + noise) + _COST_OF_COMPLEXITY * form.complexity for form, fit in zip(forms, agreements)]
    ranking = [
        k for k in np.argsort(costs, kind="stable").tolist() if agreements[k] > _LEAST_SHARE_OF_BEST * max(agreements)
    ]
    best = {forms[k].name: k for k in reversed(ranking)}
    plain = [k for k in ranking if forms[k].complexity < _PLAIN]
    return [(forms[k], agreements[k]) for k in dict.fromkeys([*sorted(best.values(), key=ranking.index), *plain])]


def forms_for(quantiles: Floats, ends: Floats, one_term: bool, waves: bool) -> Iterator[Form]:
    """Forms for a column with these evenly spaced quantiles. A target's form must have `one_term`."""
    width = quantiles[-1] - quantiles[0]
    yield Form("line", 0, ((),))
    yield from _powers(ends, width)
    for rate in _round_numbers(0.3 / width, 30 / width):
        for sign, origin in (1, ends[1]), (-1, ends[0]):
            centre = _rounded(origin, width) if abs(origin * rate) > 10 else 0.0
            yield Form("exponential", 2, ((*_shift(-centre), ("mul", sign * rate), ("exp", 0)),))
    if one_term:
        for vertex in {_rounded(each, width) for each in quantiles[1:-1]}:
            yield Form("quadratic", 2.5, ((*_shift(-vertex), ("pow", 2.0)),))
        return
    centre = _rounded(float(np.median(quantiles)), width) if abs(quantiles[0]) > width else 0.0
    yield Form("quadratic", 2, ((), (*_shift(-centre), ("pow", 2.0))))
    for coarseness, complexity in (10, 2.4), (1, 2.9):
        for corner in sorted({_rounded(each, coarseness * width) for each in quantiles[2:-2]}):
            yield Form("hinge", complexity, ((), (*_shift(-corner), ("hinge", 0))))
    if waves:
        yield from _harmonics(width)


def cycles(period: float) -> Iterator[Form]:
    """One, two or three harmonics of a known period."""
    for count in 1, 2, 3:
        waves = [_wave(2 * np.pi * k / period) for k in range(1, count + 1)]
        yield Form("harmonic", 2 * count, tuple(chain for wave in waves for chain in wave))


def in_handy_units(chain: Chain, knots: Floats) -> Chain:
    """The term, shifted and scaled if its values are so large, small or close together as to upset least squares."""
    values = evaluate(chain, knots)
    low, width = float(values.min()), float(np.ptp(values))
    if abs(low) > 1e6 * width > 0:
        chain = *chain, ("add", -_rounded(low, width))
    return chain if 1e-6 < width < 1e7 or not width else (*chain, ("mul", float(f"1e{-int(np.log10(width))}")))


def _powers(ends: Floats, width: float) -> Iterator[Form]:
    low = float(ends[0])
    tenths = [round(each, 1) for each in np.arange(-3, 4.05, 0.1).tolist()]
    exponents = dict.fromkeys(tenths, 2.2) | dict.fromkeys(_ROUND_EXPONENTS, 1.3) | dict.fromkeys(_NAMED_EXPONENTS, 1.0)
    for exponent, complexity in (exponents | {0.0: 0.7}).items():
        # Over a narrow range, such as that of a column of years, every power of x itself is only a line.
        if exponent != 1 and (low >= 0 or exponent == 3) and ends[1] > 1.1 * low:
            yield _power(exponent, 0.0, complexity)
    shifts = {_rounded(gap - low, gap * 5) for gap in _round_numbers(width / 5_000, width)} | (
        {1.0} if low >= 0 else set()
    )
    for shift in sorted(shifts):
        for exponent in (*_NAMED_EXPONENTS, 2.0, 3.0):
            if low + shift >= 0:
                is_long = float(f"{shift:.2g}") != shift
                yield _power(exponent, shift, (1.4 if shift == 1 else 2.3) + 0.4 * (exponent != 0) + is_long)


def _power(exponent: float, shift: float, complexity: float) -> Form:
    step = ("pow", exponent) if exponent else ("log", 0.0)
    return Form(_NAMED_EXPONENTS.get(exponent, "power"), complexity, ((*_shift(shift), step),))


def _harmonics(width: float) -> Iterator[Form]:
    slowest, fastest = 1.2 * np.pi / width, 16 * np.pi / width
    periods = [*_round_numbers(2 * np.pi / fastest, 2 * np.pi / slowest), 7.0, 12.0, 24.0, 360.0, 365.25]
    for rate in [*_round_numbers(slowest, fastest), *(2 * np.pi / period for period in periods)]:
        if slowest <= rate <= fastest:
            yield Form("harmonic", 2.4 if float(f"{rate:.2g}") == rate else 2.8, _wave(rate))
    for rate in np.linspace(slowest, fastest, 120):
        yield Form("harmonic", 3.6, _wave(float(f"{rate:.3g}")))


def _wave(rate: float) -> tuple[Chain, Chain]:
    scaled: Chain = () if rate == 1 else (("mul", float(f"{rate:.12g}")),)
    return (*scaled, ("sin", 0)), (*scaled, ("cos", 0))


def _shift(amount: float) -> Chain:
    return (("add", amount),) if amount else ()


def _round_numbers(low: float, high: float) -> list[float]:
    decades = range(int(np.floor(np.log10(low))), int(np.log10(high)) + 1)
    numbers = (float(f"{digits}e{decade}") for decade in decades for digits in _ROUND_DIGITS)
    return [number for number in numbers if low <= number <= high]


def _rounded(value: float, width: float) -> float:
    """To between a two-hundredth and a twentieth of the width."""
    return round(float(value), -int(np.floor(np.log10(width / 20))))


def evaluate(chain: Chain, values: Floats) -> Floats:
    for step, number in chain:
        values = _APPLY[step](values, number)  # type: ignore[operator]
    return values
