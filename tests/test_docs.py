"""The manual's examples, run on a small corpus."""

import tomllib
from pathlib import Path

import probekit

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/python.md").read_text(encoding="utf-8")


def test_the_manuals_examples_run_and_work_as_plug_ins(manual_package):
    states = probekit.extract("letters", "corpus.conllu", "by-name.h5")
    results = probekit.probe(states, tasks=["head-side"])
    assert results.predictions == manual_package.results.predictions
    assert results.data["probes"][-1]["features"] == "word+sum"


def test_every_public_name_loads_and_is_in_the_manual():
    for name in probekit.__all__:
        assert getattr(probekit, name).__name__ == name
        assert f"`{name}" in MANUAL


def test_the_wheel_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([package, *init.parent.relative_to(ROOT / folder).parts])
        for package, folder in settings["package-dir"].items()
        for init in (ROOT / folder).rglob("__init__.py")
    }
    assert found == set(settings["packages"])
