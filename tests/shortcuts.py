"""Fixtures that spare the tests work which they do not check."""

import gc
import sys
from functools import cache
from importlib.metadata import distributions, entry_points

import pytest
from matplotlib.figure import Figure

from probekit.report.picture import Embedded, Picture
from probekit.text.spacy_models import DEFAULT_MODEL, load_spacy


def pytest_sessionstart():
    gc.disable()  # or each collection walks through all of torch, spaCy and transformers


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _shortcuts_for_all():
    with pytest.MonkeyPatch.context() as patch:
        _search_packages_once(patch)
        _load_spacy_once(patch)
        _blank_curves(patch)
        yield


@pytest.fixture
def unhashed(monkeypatch):
    """Hashing a published model's weights takes longer than running it on a few sentences."""
    monkeypatch.setattr("probekit.encoders.hf.pretrained.hash_model", lambda *_: "unhashed")


@pytest.fixture
def blank_tag_figures(monkeypatch):
    _blank_tag_figures(monkeypatch)


@pytest.fixture
def blank_pictures(monkeypatch):
    """Drawing a toy study's figures takes longer than running it."""
    _blank_pictures(monkeypatch)


def take_shortcuts_in_child():
    """Do in a child process what the fixtures do in the tests' own."""
    gc.freeze()
    patch = pytest.MonkeyPatch()
    _search_packages_once(patch)
    _blank_curves(patch)
    _blank_pictures(patch)


def _search_packages_once(patch):
    """What is installed changes only when a test adds a folder to ``sys.path``."""

    def remembered(search):
        kept = cache(lambda _, **query: search(**query))
        return lambda **query: kept(tuple(sys.path), **query)

    entries = remembered(entry_points)
    for module in "plugins", "models.spec":
        patch.setattr(f"probekit.{module}.entry_points", entries)
    packages = remembered(lambda name: list(distributions(name=name)))
    patch.setattr("probekit.runtime.versions.distributions", packages)


def _load_spacy_once(patch):
    """The parser and the tagger leave their pipeline as it was."""
    kept = cache(load_spacy)

    def load(name, *, exclude):
        return (kept if name == DEFAULT_MODEL else load_spacy)(name, exclude=tuple(exclude))

    for module in "parser", "tagger":
        patch.setattr(f"probekit.text.{module}.load_spacy", load)


def _blank_curves(patch):
    """Drawing a toy model's learning curve takes longer than training it."""
    for module in "training.nli.run", "training.skipthoughts.run":
        patch.setattr(f"probekit.{module}.learning_curve", _blank)


def _blank_tag_figures(patch):
    patch.setattr("probekit.report.tag_figure.per_tag_figure", _blank)


def _blank_pictures(patch):
    _blank_tag_figures(patch)
    patch.setattr(Picture, "embedded", lambda _: Embedded("data:,", 1))
    patch.setattr("probekit.training.nli.run.confusion_figure", _blank)


def _blank(*_):
    return Figure((0.1, 0.1))
