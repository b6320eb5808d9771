"""Limits, and the wording of refusals that many places share."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import wraps
from numbers import Integral, Real
from typing import ParamSpec, TypeAlias, TypeVar

import numpy as np

from pdlinear.errors import InputTypeError, OptionError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"

FEWEST_ROWS = 10
FEWEST_GROUPS = 3
MOST_COLUMNS = 1_000
MOST_LEVELS = 2_000
MOST_LEVELS_IN_ALL = 10_000
MOST_PAIR_TERMS = 100


def listing(items: Iterable[object], most: int = 8) -> str:
    shown = [_shortened(repr(item)) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def did_you_mean(given: object, valid: Iterable[object]) -> str:
    by_text = {str(name).strip().lower(): name for name in valid}
    near = get_close_matches(str(given).strip().lower(), by_text)
    return f" Did you mean {' or '.join(repr(by_text[text]) for text in near)}?" if near else ""


def check_choice(name: str, value: object, allowed: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise OptionError(f"{name} must be one of {listing(allowed)}, not {value!r}.{did_you_mean(value, allowed)}")


def check_count(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise OptionError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise OptionError(f"{name} must be True or False, not {value!r}.")


def check_share(name: str, value: object, *, zero: bool = False, one: bool = False) -> None:
    """Check for a number between 0 and 1. The flags allow either end."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (0 < number < 1 or (zero and number == 0) or (one and number == 1)):
        interval = f"{'[' if zero else '('}0, 1{']' if one else ')'}"
        raise OptionError(f"{name} must be a number in {interval}, not {value!r}.")


def checked_keywords(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Answer a mistyped option with the nearest valid names."""
    allowed = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        for name in options:
            if name not in allowed:
                hint = did_you_mean(name, allowed)
                raise InputTypeError(f"There is no option {name!r}.{hint} The options are {listing(allowed[1:], 16)}.")
        return function(*arguments, **options)

    return checked


def generator(random_state: RandomState) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**32, dtype=np.uint32))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise OptionError(
            "random_state must be None, a whole number from 0 up, or a NumPy Generator or RandomState, "
            f"not {random_state!r}."
        ) from None


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else text[:77] + "..."
