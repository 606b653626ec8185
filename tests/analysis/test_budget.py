"""``memory`` is refused before any fit if a later stage would pass it."""

import numpy as np
import pytest

import probekit
from probekit import InputError, Sentence
from probekit.probes.fitter import Fitter
from probekit.runtime import memory
from support import quick_probe


@pytest.fixture(autouse=True)
def _empty_process_without_fits(monkeypatch):
    monkeypatch.setattr(memory, "resident", lambda: 0)
    monkeypatch.setattr(Fitter, "fit", lambda *_: pytest.fail("the limit was accepted"))


def store(path, *, sentences, length, tags):
    labels = np.arange(sentences * length).reshape(sentences, length) % tags
    corpus = [
        Sentence([f"w{n}"] * length, pos=list(map(str, own)), dep=["x"] * length)
        for n, own in enumerate(labels)
    ]
    return probekit.store_states(corpus, {"word": np.ones((sentences, length, 1))}, path, name="x")


def test_the_bootstrap_of_many_tags_counts(tmp_path):
    """Its counts alone take 2 probes * 1,900 tags * 2,000 draws * 8 bytes, twice: 122 MB."""
    states = store(tmp_path / "s.h5", sentences=100, length=19, tags=1900)
    with pytest.raises(InputError, match="the bootstrap of pos needs"):
        quick_probe(states, states, tasks=["pos"], features=["word"], memory="100MB")


def test_the_validation_scores_of_many_tags_count(tmp_path):
    """A block's scores take 6,400 rows * 1,900 tags * 3 settings * 4 bytes: 146 MB."""
    states = store(tmp_path / "s.h5", sentences=240, length=100, tags=1900)
    with pytest.raises(InputError, match="pos on word needs"):
        quick_probe(states, tasks=["pos"], features=["word"], memory="200MB")


def test_a_file_with_too_many_words_is_refused_before_they_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr("probekit.analysis.budget._READING_WORD", 10**6)
    states = store(tmp_path / "s.h5", sentences=20, length=10, tags=2)
    monkeypatch.setattr(probekit.States, "column", lambda *_: pytest.fail("the words were read"))
    with pytest.raises(InputError, match="just reading the words of"):
        quick_probe(states, tasks=["pos"], memory="100MB")


def test_the_labels_and_texts_of_many_training_words_count(tmp_path):
    train = store(tmp_path / "a.h5", sentences=100, length=1000, tags=2)
    test = store(tmp_path / "b.h5", sentences=2, length=2, tags=2)
    with pytest.raises(InputError, match="is too little"):
        quick_probe(train, test, tasks=["pos"], features=["word"], memory="10MB")
