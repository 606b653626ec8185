"""The manual's examples and links, and the wheel."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from typer.main import get_command

import probekit
from probekit.cli.commands import app
from probekit.study import config
from probekit.study.demo import sample
from probekit.study.demo.grammar import generate
from tiny_models import save_tiny

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def commands(text):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).replace("\\\n", "")
    return [
        shlex.split(line, comments=True) for line in re.findall(r"^ *probekit (.*)", blocks, re.M)
    ]


def test_the_manuals_examples_run_and_work_as_plug_ins(manual_package):
    states = probekit.extract("letters", "corpus.conllu", "by-name.h5")
    results = probekit.probe(states, tasks=["head-side"])
    assert results.predictions == manual_package.results.predictions
    assert results.data["probes"][-1]["features"] == "word+sum"


@pytest.mark.usefixtures("blank_pictures")
def test_the_tutorial_runs(run, tmp_path, monkeypatch):
    monkeypatch.setattr(
        sample, "_SIZES", {"treebank": 60, "text": 30, "train": 99, "dev": 9, "test": 9}
    )
    for name, text in sample.sample_files().items():
        (tmp_path / name).write_text(text)
    for command in commands(PAGES[ROOT / "docs/tutorial.md"]):
        code, _, messages = run(*command)
        assert code == 0, messages
    assert "untrained" in (tmp_path / "report.html").read_text()
    assert "B-NP" in (tmp_path / "tagged.csv").read_text()


@pytest.mark.usefixtures("blank_pictures")
def test_the_readmes_steps_run_in_one_folder(run, tmp_path, capsys):
    text = re.search(r"## Your own questions.*?\n## ", PAGES[ROOT / "README.md"], re.S)[0]
    text = re.sub(r"hf:[\w/-]+", save_tiny("bert", tmp_path / "bert"), text)
    text = re.sub(r"(layers[ =]\[?)3", r"\g<1>1", text)
    (tmp_path / "book.txt").write_text(" ".join(s.text.capitalize() for s in generate(30, seed=0)))
    for command in commands(text):
        code, _, messages = run(*command)
        assert code == 0, messages
    exec(re.search(r"```python\n(.*?)```", text, re.S)[1], {})
    assert "layer 1 *" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for words in commands(PAGES[page]):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("probekit", words).params
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        titles = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.M)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles),
        ]


def test_the_example_study_is_valid(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("a")
    monkeypatch.setattr("probekit.study.inputs.locate", lambda _: tmp_path / "file")
    example = re.search(r"```toml\n(.*?)```", PAGES[ROOT / "docs/studies.md"], re.S)[1]
    assert list(config.read_study(tomllib.loads(example)).encoders) == ["DepSPINN", "BERT"]


def test_every_public_name_loads_and_is_in_the_manual():
    for name in probekit.__all__:
        assert getattr(probekit, name).__name__ == name
        assert f"`{name}" in PAGES[ROOT / "docs/python.md"]


def test_the_wheel_holds_every_source_file_under_probekit(tmp_path):
    source, clutter = tmp_path / "source", shutil.ignore_patterns("__pycache__", ".*")
    for name in "probekit", "encoders", "tasks":
        shutil.copytree(ROOT / name, source / name, ignore=clutter)
    expected = {
        f"probekit/{path.relative_to(source).as_posix().removeprefix('probekit/')}"
        for path in source.rglob("*.*")
    }
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if "dist-info" not in name} == expected
