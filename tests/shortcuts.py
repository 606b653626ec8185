"""Fixtures that spare the tests work which they do not check."""

import gc
from functools import cache

import pytest
from matplotlib.figure import Figure

from probekit.report.picture import Embedded, Picture
from probekit.text.spacy_models import DEFAULT_MODEL, load_spacy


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
            patch.setattr(f"probekit.text.{module}.load_spacy", load)
        yield


@pytest.fixture(scope="session", autouse=True)
def _blank_curves():
    """Drawing a toy model's learning curve takes longer than training it."""
    with pytest.MonkeyPatch.context() as patch:
        for module in "training.nli.run", "api.train_skipthoughts":
            patch.setattr(f"probekit.{module}.learning_curve", _blank)
        yield


@pytest.fixture
def blank_tag_figures(monkeypatch):
    monkeypatch.setattr("probekit.report.tag_figure.per_tag_figure", _blank)


@pytest.fixture
def blank_pictures(monkeypatch, blank_tag_figures):
    """Drawing a toy study's figures takes longer than running it."""
    monkeypatch.setattr(Picture, "embedded", lambda _: Embedded("data:,", 1))
    monkeypatch.setattr("probekit.training.nli.run.confusion_figure", _blank)


def _blank(*_):
    return Figure((0.1, 0.1))
