"""The exceptions and warnings that pdlinear raises."""

import sys
import warnings
from pathlib import Path
from types import FrameType


class LinearizeError(Exception):
    """Base of every refusal by pdlinear."""


class DataError(LinearizeError, ValueError):
    """The table cannot be used as it is."""


class OptionError(LinearizeError, ValueError):
    """A label, kind or option has a value that is not allowed."""


class ModelError(LinearizeError, ValueError):
    """The model is absent, damaged, too new, or cannot do what was asked."""


class NoModelError(ModelError, AttributeError):
    """The frame is not a fit. Being an `AttributeError` too keeps `hasattr` and `inspect` working."""


class InputTypeError(LinearizeError, TypeError):
    """An argument or a column has a type that pdlinear cannot use."""


class LinearizeWarning(UserWarning):
    """Base of every warning by pdlinear."""


class DataWarning(LinearizeWarning):
    """Most rows were unusable, or new rows hold levels that the fit never saw."""


class ExtrapolationWarning(LinearizeWarning):
    """New values lie far outside the training range."""


class ConvergenceWarning(LinearizeWarning):
    """A solver stopped before it settled."""


def warn(message: str, category: type[LinearizeWarning]) -> None:
    """Warn at the first caller outside this package."""
    package = Path(__file__).parent
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and package in Path(frame.f_code.co_filename).parents:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
