"""Each notebook runs in a real kernel, with small inputs in place of its parameters."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import probekit
from probekit.study.demo.grammar import generate
from tiny_models import save_tiny

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_and_shows_a_table_and_a_figure(path, tmp_path, noisy_treebank, toy_nli):
    text = " ".join(f"{s.text.capitalize()}\n" for s in generate(400, 0))
    (tmp_path / "book.txt").write_text(text)
    nli = {key: str(value) if isinstance(value, Path) else value for key, value in toy_nli.items()}
    small = {
        "TEXT": "book.txt",
        "SIZES": {"dim": 16, "word_dim": 8, "epochs": 1},
        "WORDS": 400,
        "NLI": {**nli, "epochs": 1, "trees": "file"},
        "TREEBANK": {"train": str(noisy_treebank), "words": 300},
        "SEEDS": [0],
        **dict.fromkeys(["TRAIN", "TEST"], str(noisy_treebank)),
        "MODEL": save_tiny("bert", tmp_path / "bert"),
    }
    notebook = nbformat.read(path, as_version=4)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    ast.parse(cell.source)
    names = set(re.findall(r"\b[A-Z]{3,}\b", cell.source)) - {"WORK"}
    cell.source = "".join(f"{n} = {small[n]!r}\n" for n in names) + "WORK = Path('work')"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"text/html", "image/png"} <= {kind for o in outputs for kind in o.get("data", {})}
    assert "FAILED" not in str(outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_uses_only_public_names(path):
    code = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code")
    assert set(re.findall(r"probekit\.(\w+)", code)) <= set(probekit.__all__)
    assert not re.search(r"\._\w|from probekit", code)
