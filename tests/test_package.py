import ast
import doctest
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from manual import with_fresh_output

import pdlinear
import pdlinear.sklearn

ROOT = Path(__file__).parent.parent
LAYERS = ["errors", "progress", "record", "numerics", "frames", "dependence", "power", "additive", "storage"]
LAYERS += ["analysis", "plotting"]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout


def test_the_tour_shows_the_three_methods():
    output = python("-m", "pdlinear")
    assert all(word in output for word in ["curved_against", "transform", "importance", "predicted"])


def test_import_loads_no_heavy_library():
    loaded = set(python("-c", "import sys, pdlinear; print(*sys.modules)").split())
    assert not loaded & {"dask", "matplotlib", "scipy", "sklearn", "statsmodels", "tqdm"}


@pytest.mark.parametrize("layer", LAYERS[3:])
def test_imports_run_one_way(layer):
    allowed = {f"pdlinear.{name}" for name in LAYERS[: LAYERS.index(layer) + 1]}
    for path in (ROOT / "pdlinear" / layer).rglob("*.py"):
        nodes = [
            node
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        names = {getattr(node, "module", None) or node.names[0].name for node in nodes}
        assert {".".join(name.split(".")[:2]) for name in names if name.startswith("pdlinear")} <= allowed, path
        assert layer != "numerics" or "pandas" not in names, path


def test_a_plain_frames_accessor_can_be_inspected():
    assert not hasattr(pd.DataFrame().linearize, "model")


def test_the_accessor_shows_its_options_to_help():
    accessor = pd.DataFrame().linearize
    assert list(inspect.signature(accessor.ace).parameters) == list(inspect.signature(pdlinear.fit_ace).parameters)[1:]
    assert "lambda_range" in accessor.yeojohnson_fit.__doc__


@pytest.mark.parametrize("module", ["accessor", "fit", "model", "sklearn", "frames.periodic"])
def test_examples_in_docstrings_are_true(module):
    names = {"np": np, "pd": pd, "pdlinear": pdlinear}
    outcome = doctest.testmod(importlib.import_module(f"pdlinear.{module}"), extraglobs=names)
    plt.close("all")
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_in_the_manual_give_the_output_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    assert with_fresh_output(text).split() == text.split()
    plt.close("all")


def test_every_public_method_has_parameters_returns_and_examples():
    estimators = [getattr(pdlinear.sklearn, name) for name in pdlinear.sklearn.__all__]
    owners = type(pd.DataFrame().linearize), pdlinear.Model, *estimators
    members = [member for owner in owners for member in inspect.getmembers(owner, inspect.isroutine)]
    members += inspect.getmembers(pdlinear, inspect.isfunction)
    for name, method in members:
        if not name.startswith("_") and (getattr(method, "__module__", None) or "").startswith("pdlinear"):
            takes_any = set(inspect.signature(method).parameters) - {"self"}
            sections = ["Returns", "Examples", *["Parameters"] * bool(takes_any)]
            assert all(f"{section}\n" in inspect.getdoc(method) for section in sections), name
