"""Fixtures that spare the tests work which they do not check."""

import gc
from functools import cache

import pytest
from matplotlib.figure import Figure

from probekit.probes import descent, grid
from probekit.spacy_models import DEFAULT_MODEL, load_spacy


def pytest_collection_finish():
    gc.freeze()  # or each collection walks through all of torch, spaCy and transformers


@pytest.fixture(scope="session", autouse=True)
def _one_pipeline():
    """The parser and the tagger leave their pipeline as it was, so it is loaded once."""
    kept = cache(load_spacy)

    def load(name, *, exclude):
        return (kept if name == DEFAULT_MODEL else load_spacy)(name, exclude=tuple(exclude))

    with pytest.MonkeyPatch.context() as patch:
        for module in "parser", "tagger":
            patch.setattr(f"probekit.corpus.{module}.load_spacy", load)
        yield


@pytest.fixture(scope="session", autouse=True)
def _blank_curves():
    """Drawing a toy model's learning curve takes longer than training it."""
    with pytest.MonkeyPatch.context() as patch:
        for module in "nli.run", "skipthoughts.training":
            patch.setattr(f"probekit.{module}.learning_curve", _blank)
        yield


@pytest.fixture
def blank_tag_figures(monkeypatch):
    monkeypatch.setattr("probekit.results.folder.per_tag_figure", _blank)


def _blank(*_):
    return Figure((0.1, 0.1))


@pytest.fixture(scope="session", autouse=True)
def _quick_descent():
    """Toy data has few batches, so the default rate would take hundreds of epochs."""
    with pytest.MonkeyPatch.context() as patch:
        schedule = {"_RATE": descent._RATE, "_PATIENCE": descent._PATIENCE}
        patch.setattr(descent, "_RATE", 1e-2)
        patch.setattr(descent, "_PATIENCE", 100)
        yield schedule


@pytest.fixture
def whole_descent(_quick_descent, monkeypatch):
    """Descend as users' runs do."""
    for name, value in _quick_descent.items():
        monkeypatch.setattr(descent, name, value)


@pytest.fixture(scope="session", autouse=True)
def _narrow_grid():
    """Toy data is separable, so the default grid would climb to C = 1000, where fits are slow."""
    with pytest.MonkeyPatch.context() as patch:
        widenings = grid._WIDENINGS
        patch.setattr(grid, "_WIDENINGS", 1)
        yield widenings


@pytest.fixture
def whole_grid(_narrow_grid, monkeypatch):
    """Widen the grid as far as users' runs, and other processes, do."""
    monkeypatch.setattr(grid, "_WIDENINGS", _narrow_grid)


@pytest.fixture
def one_baseline(monkeypatch):
    monkeypatch.setattr("probekit.experiments.experiment.baselines", lambda *_: ["word"])
