import matplotlib
import numpy as np
import pytest
from helpers import mixed_table

import pdlinear  # noqa: F401

matplotlib.use("agg")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def table():
    return mixed_table()


@pytest.fixture
def fit(table):
    return table.linearize.ace("y")
