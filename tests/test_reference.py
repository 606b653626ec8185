"""The manual's lists that docs/make_reference.py writes from the code."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.main import get_command

from probekit.cli.commands import app
from probekit.encoders.architecture import NETWORKS
from probekit.study.encoders import _training_schema

DOCS = Path(__file__).parents[1] / "docs"
script = SimpleNamespace(**runpy.run_path(str(DOCS / "make_reference.py")))


def stale_pages(folder):
    pages = script.make_pages(folder)
    return [path.name for path, text in pages.items() if path.read_text("utf-8") != text]


@pytest.fixture
def copies(tmp_path):
    for path, text in script.make_pages().items():
        (tmp_path / path.name).write_text(text, "utf-8")
    return tmp_path


def test_the_pages_are_what_the_script_makes():
    assert stale_pages(DOCS) == [], "These pages differ from the code. Run `make docs`."


@pytest.mark.parametrize(
    ("name", "listed"),
    [("commands.md", "| `--dtype` |"), ("python.md", "dtype="), ("study-keys.md", "| `dtype` |")],
)
def test_a_stale_list_is_noticed(copies, name, listed):
    assert stale_pages(copies) == []
    page = copies / name
    page.write_text(page.read_text("utf-8").replace(listed, "gone"), "utf-8")
    assert stale_pages(copies) == [name]


def test_a_new_command_gets_a_section_and_notes_are_kept():
    old = "# Commands\n\n## old\n\n<!-- make docs: old -->\nstale\n<!-- end -->\n\nA note.\n"
    blocks = {"old": "Its options.", "new": "Other options."}
    assert script.fill(script.add_new_commands(old, blocks), blocks) == (
        "# Commands\n\n## new\n\n<!-- make docs: new -->\n\nOther options.\n\n<!-- end -->\n\n"
        "## old\n\n<!-- make docs: old -->\n\nIts options.\n\n<!-- end -->\n\nA note.\n"
    )


def test_the_section_of_a_removed_command_is_refused():
    with pytest.raises(ValueError, match=r"\['gone'\].*`make docs`"):
        script.fill("<!-- make docs: gone -->\n<!-- end -->", {})


def test_every_argument_and_option_has_help():
    for name, command in script.commands_of(get_command(app)).items():
        assert [p.name for p in command.params if not p.help] == [], name


@pytest.mark.parametrize("encoder", [*NETWORKS, "skipthoughts"])
def test_every_key_of_training_is_listed(encoder):
    page = (DOCS / "study-keys.md").read_text("utf-8")
    missing = [
        k for k in _training_schema(encoder) if f"`{k}`" not in page and f"`{k} =" not in page
    ]
    assert missing == []
