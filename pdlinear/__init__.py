"""Straighten curved relations in a table. Importing pdlinear adds `df.linearize` to pandas."""

from pdlinear.accessor import Accessor
from pdlinear.errors import (
    ConvergenceWarning,
    DataError,
    DataWarning,
    ExtrapolationWarning,
    InputTypeError,
    LinearizeError,
    LinearizeWarning,
    ModelError,
    OptionError,
)
from pdlinear.fit import fit_ace, fit_avas, fit_yeojohnson
from pdlinear.frames.periodic import Periodic
from pdlinear.model import Model

__version__ = "0.5.0"

__all__ = [
    "Accessor",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "ExtrapolationWarning",
    "InputTypeError",
    "LinearizeError",
    "LinearizeWarning",
    "Model",
    "ModelError",
    "OptionError",
    "Periodic",
    "fit_ace",
    "fit_avas",
    "fit_yeojohnson",
]
