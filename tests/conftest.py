import logging
import os
import signal
import sys
from pathlib import Path

import pytest

import probekit
from probekit import cli
from probekit.demo.grammar import generate
from support import (
    ANIMALS,
    FILLERS,
    PlantedEncoder,
    toy_pairs,
    write_conllu,
    write_jsonl,
    write_vectors,
)

# Read when SciPy is imported. Without it, scikit-learn skips one of its estimator checks.
os.environ.setdefault("SCIPY_ARRAY_API", "1")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROBEKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in a scratch folder, and return its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logging.getLogger("probekit"), "handlers", [])

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["probekit", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, *capsys.readouterr()

    return run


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


@pytest.fixture(scope="session")
def toy_nli(tmp_path_factory, planted):
    """Arguments for ``train_nli`` on a toy task. The vectors also cover the toy treebank."""
    folder = tmp_path_factory.mktemp("nli")
    words = [*ANIMALS, *ANIMALS.values(), *FILLERS, "nice", "grow", *planted.column("form")]
    write_vectors(folder / "vectors.txt", words)
    sizes = {"train": 257, "dev": 60, "test": 50}
    files = {s: write_jsonl(folder / f"snli_{s}.jsonl", toy_pairs(n, n)) for s, n in sizes.items()}
    return {**files, "vectors": folder / "vectors.txt", "dim": 12, "hidden": 32, "batch_size": 32}


@pytest.fixture(scope="session")
def depspinn_folder(tmp_path_factory, toy_nli):
    folder = tmp_path_factory.mktemp("models") / "dep"
    probekit.train_nli("depspinn", **toy_nli, trees="file", epochs=2, output=folder)
    return folder
