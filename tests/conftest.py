import os
from pathlib import Path

import pytest

import probekit
from probekit.demo.grammar import generate
from support import PlantedEncoder, write_conllu

# Read when SciPy is imported. Without it, scikit-learn skips one of its estimator checks.
os.environ.setdefault("SCIPY_ARRAY_API", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and vectors, as laid out in docs/development.md."""
    if not (folder := os.environ.get("PROBEKIT_DATA")):
        pytest.skip("needs real data: set PROBEKIT_DATA (see docs/development.md)")
    assert Path(folder).is_dir(), f"PROBEKIT_DATA={folder} is not a folder"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    return write_conllu(tmp_path_factory.mktemp("corpus") / "toy.conllu", generate(150, seed=1))


@pytest.fixture(scope="session")
def planted(tmp_path_factory, treebank):
    return probekit.extract(PlantedEncoder(), treebank, tmp_path_factory.mktemp("h5") / "toy.h5")


@pytest.fixture(scope="session")
def results(planted):
    return probekit.probe(planted, tasks=["pos"], min_support=20)
