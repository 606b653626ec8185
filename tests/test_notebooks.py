"""Each notebook runs in a real kernel, with small inputs in place of its parameters."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import planted_model
import probekit
from probekit.study.demo.grammar import generate
from support import write_conllu
from tiny_models import save_tiny, save_with_head

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def client():
    """The notebooks share a kernel, whose imports take longer than any of them."""
    client = NotebookClient(new_notebook(), timeout=600)
    with client.setup_kernel():
        yield client


def execute(client, notebook, folder):
    """Run the cells in a folder, with none of an earlier notebook's names."""
    notebook.cells.insert(0, new_code_cell(f"%reset -f\n%cd -q '{folder}'"))
    client.nb = notebook
    for index, cell in enumerate(notebook.cells):
        client.execute_cell(cell, index)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_and_shows_a_table_and_a_figure(client, path, tmp_path, noisy_treebank, toy_nli):
    text = " ".join(f"{s.text.capitalize()}\n" for s in generate(400, 0))
    (tmp_path / "book.txt").write_text(text)
    write_conllu(tmp_path / "nouns.conllu", planted_model.treebank(80))
    nli = {key: str(value) if isinstance(value, Path) else value for key, value in toy_nli.items()}
    small = {
        "TEXT": "book.txt",
        "SIZES": {"dim": 16, "word_dim": 8, "epochs": 1},
        "WORDS": 400,
        "NLI": {**nli, "epochs": 1, "trees": "file"},
        "TREEBANK": {"train": str(noisy_treebank), "words": 300},
        "SEEDS": [0],
        **dict.fromkeys(["TRAIN", "TEST", "TAGGED"], str(noisy_treebank)),
        "MODEL": save_tiny("bert", tmp_path / "bert"),
        "DECODER": save_with_head("gpt2", tmp_path / "gpt2"),
        "CORPUS": {"train": "nouns.conllu", "spacy": "blank:en"},
        "PAIRS": {"pairs": planted_model.pairs(8)},
        "LAYERS": [1],
    }
    notebook = nbformat.read(path, as_version=4)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    ast.parse(cell.source)
    names = set(re.findall(r"\b[A-Z]{3,}\b", cell.source)) - {"WORK"}
    cell.source = "".join(f"{n} = {small[n]!r}\n" for n in names) + "WORK = Path('work')"
    execute(client, notebook, tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"text/html", "image/png"} <= {kind for o in outputs for kind in o.get("data", {})}
    assert "FAILED" not in str(outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_uses_only_public_names(path):
    code = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code")
    assert set(re.findall(r"probekit\.(\w+)", code)) <= set(probekit.__all__)
    assert not re.search(r"\._\w|from probekit", code)
