import importlib
import logging
import os
import re
import signal
import sys
import tomllib
from itertools import islice
from pathlib import Path

import pytest

import probekit
from probekit import cli
from probekit.study.demo.grammar import generate
from support import (
    ANIMALS,
    FILLERS,
    PlantedEncoder,
    mislabelled,
    quick_probe,
    toy_pairs,
    write_conllu,
    write_jsonl,
    write_vectors,
)

# Read when SciPy is imported. Without it, scikit-learn skips one of its estimator checks.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

pytest_plugins = ["shortcuts"]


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
def noisy_treebank(tmp_path_factory):
    """The start of ``treebank``, for tests that probe with the users' settings."""
    sentences = mislabelled(islice(generate(150, seed=1), 50))
    return write_conllu(tmp_path_factory.mktemp("noisy") / "toy.conllu", sentences)


@pytest.fixture(scope="session")
def planted(tmp_path_factory, treebank):
    return probekit.extract(PlantedEncoder(), treebank, tmp_path_factory.mktemp("h5") / "toy.h5")


@pytest.fixture(scope="session")
def results(planted):
    return quick_probe(planted, tasks=["pos"], min_support=20, baselines=None)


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


@pytest.fixture
def manual_package(tmp_path, monkeypatch, noisy_treebank, planted):
    """The examples of docs/python.md, run, and installed as a package with its entry points."""
    manual = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")
    (tmp_path / "corpus.conllu").write_bytes(noisy_treebank.read_bytes())
    write_vectors(tmp_path / "glove.txt", planted.column("form"))
    code = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.S))
    (tmp_path / "my_package.py").write_text(code)
    project = tomllib.loads(re.search(r"```toml\n(.*?)```", manual, re.S)[1])["project"]
    groups = project["entry-points"]
    (metadata := tmp_path / "my_package-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "".join(f"[{g}]\n{name} = {path}\n" for g in groups for name, path in groups[g].items())
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("my_package")
    del sys.modules["my_package"]
