from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def toy_study(toy_nli, noisy_treebank):
    """Make the content of a study on the toy files."""
    nli = {key: str(value) if isinstance(value, Path) else value for key, value in toy_nli.items()}

    def make(encoders, **more):
        return {
            "tasks": ["pos"],
            "nli": {**nli, "epochs": 1, "trees": "file", "spacy": "blank:en"},
            "corpora": {"toy": {"train": str(noisy_treebank), "words": 150}},
            "encoders": encoders,
            **more,
        }

    return make


@pytest.fixture
def cheap_study(tmp_path, monkeypatch, blank_pictures):
    """Work in a scratch folder, and spare the figures that no test of a study reads."""
    monkeypatch.chdir(tmp_path)
