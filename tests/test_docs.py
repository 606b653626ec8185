"""The manual's examples and the notebook, run on a small corpus."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import probekit
from support import write_vectors

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/python.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch, treebank, planted):
    (tmp_path / "corpus.conllu").write_bytes(treebank.read_bytes())
    write_vectors(tmp_path / "glove.txt", planted.column("form"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_manuals_examples_run_and_work_as_plug_ins(folder, monkeypatch):
    (folder / "my_package.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.S))
    )
    groups = tomllib.loads(re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1])["project"][
        "entry-points"
    ]
    (metadata := folder / "my_package-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "".join(f"[{g}]\n{name} = {path}\n" for g in groups for name, path in groups[g].items())
    )
    monkeypatch.syspath_prepend(folder)

    states = probekit.extract("letters", "corpus.conllu", "by-name.h5")
    results = probekit.probe(states, tasks=["head-side"])
    assert results.predictions == __import__("my_package").results.predictions
    assert results.data["probes"][-1]["features"] == "word+sum"


def test_every_public_name_loads_and_is_in_the_manual():
    for name in probekit.__all__:
        assert getattr(probekit, name).__name__ == name
        assert f"`{name}" in MANUAL


def test_the_notebook_runs(folder):
    cells = json.loads((ROOT / "notebooks/first-probe.ipynb").read_text())["cells"]
    _, *steps = (cell["source"] for cell in cells if cell["cell_type"] == "code")
    names = {"CORPUS": "corpus.conllu", "ENCODER": "vectors:glove.txt"}
    for lines in steps:
        exec("".join(line for line in lines if not line.startswith("%")), names)
    assert names["won"]


def test_the_wheel_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([package, *init.parent.relative_to(ROOT / folder).parts])
        for package, folder in settings["package-dir"].items()
        for init in (ROOT / folder).rglob("__init__.py")
    }
    assert found == set(settings["packages"])
