import json
import subprocess
import sys

import pytest

import probekit
from probekit.study.demo import sample
from support import row, write_vectors


@pytest.fixture
def files(tmp_path, planted, treebank):
    write_vectors(tmp_path / "v.txt", planted.column("form"))
    (tmp_path / "toy.conllu").write_bytes(treebank.read_bytes())
    (tmp_path / "toy.h5").write_bytes(planted.path.read_bytes())
    (tmp_path / "bad.conllu").write_text(row(1, "a") + "2\tb\n")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "a.txt").write_text("Dogs bark.\n")
    return set(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["probe", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "probekit", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "probekit" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "spacy", "sklearn", "matplotlib", "numpy"}


def test_from_a_treebank_to_a_table(run, files, tmp_path):
    code, summary, _ = run("extract", "vectors:v.txt", "toy.conllu", "-o", "new/v.h5")
    assert code == 0
    assert "150 sentences" in summary
    assert run("info", "new/v.h5")[1] == summary
    code, table, messages = run("probe", "new/v.h5", "--task", "pos,tag", "--min-support", 5)
    assert code == 0
    assert "PRP$" in table
    assert "v-results" in messages
    assert run("info", "v-results")[1] == table
    assert run("probe", "new/v.h5")[0] == 2


@pytest.mark.usefixtures("blank_tag_figures")
def test_the_sklearn_solver_gives_the_same_accuracies(run, files, tmp_path):
    accuracies = []
    for solver in "batched", "sklearn":
        run(*f"probe toy.h5 --task pos --features oracle --solver {solver} -o {solver}".split())
        data = json.loads((tmp_path / solver / "results.json").read_text())
        assert data["settings"]["solver"] == solver
        accuracies.append([probe["accuracy"] for probe in data["probes"]])
    assert accuracies[0] == pytest.approx(accuracies[1], abs=0.003)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("extract vectors:v.txt none.txt -o o", "none.txt: no such file"),
        ("extract vectors:v.txt empty.txt -o o", "empty.txt is empty"),
        ("extract vectors:v.txt toy.conllu bad.conllu -o o", "bad.conllu:2: a CoNLL-U row has 10"),
        ("extract vectors:none toy.conllu -o o", "none: no such file"),
        ("extract vector:v.txt toy.conllu -o o", "Did you mean 'vectors'?"),
        ("extract hf: toy.conllu -o o", "Write hf:SOURCE"),
        ("extract skipthoughts:. toy.conllu -o o", "lacks dictionary.txt"),
        ("extract vectors:v.txt toy.conllu -o o --layers 3", "unknown layer '3'"),
        ("extract vectors:v.txt toy.conllu -o o --untrained", "no option --untrained"),
        ("extract vectors:v.txt toy.conllu -o o --dtype int8", "Choose from: float32, float16"),
        ("extract vectors:v.txt toy.conllu -o o --batch-size 0", "at least 1"),
        ("extract vectors:v.txt toy.conllu -o a.txt/o", "not a writable folder"),
        ("extract vectors:v.txt toy.conllu -o v.txt --force", "both an input and the output"),
        ("extract vectors:v.txt toy.conllu a.txt -o o --format tokens", "looks like CoNLL-U"),
        ("info ~nobody-at-all/x.h5", "no such file"),
        ("annotate a.txt -o o --spacy xx_none", "python -m spacy download xx_none"),
        ("annotate a.txt -o o --format csv", "unknown format 'csv'"),
        ("probe toy.h5 --task lemma", "unknown task 'lemma'"),
        ("probe toy.h5 --features word+oracel", "toy.h5: unknown layer 'oracel'. Did you mean"),
        ("probe toy.h5 --preset broere", "Did you mean 'broere2018'?"),
        ("probe toy.h5 --seed -1", "--seed must be from 0"),
        ("probe toy.h5 --test none.h5", "none.h5: no such file"),
        ("probe toy.conllu", "not an HDF5 file"),
        ("info .", "not a folder with a results.json"),
    ],
)
def test_bad_input_exits_2_with_a_message_and_writes_nothing(
    run, files, tmp_path, command, message
):
    code, output, messages = run(*command.split())
    assert (code, output) == (2, "")
    assert message in messages
    assert set(tmp_path.iterdir()) == files


@pytest.mark.usefixtures("blank_pictures")
def test_the_demo_compares_four_encoders_and_does_no_work_twice(run, tmp_path, monkeypatch):
    sizes = {"treebank": 40, "text": 200, "train": 60, "dev": 9, "test": 9}
    monkeypatch.setattr(sample, "_SIZES", sizes)
    code, table, _ = run("demo")
    assert code == 0
    assert "SYNTHETIC" in table
    rows = probekit.Report.load("demo").frame().query("task == 'dep' and not untrained")
    assert list(rows["encoder"]) == ["skip-thoughts", "LSTM", "SPINN", "DepSPINN"]
    assert rows["nli_accuracy"].count() == 4
    assert "CIRCULAR" in rows["caveats"].iloc[-1]

    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("demo/**/[!.]*.*")}
    assert tmp_path / "demo/report.html" in written
    assert run("demo")[1] == table
    assert run("demo", "--seed", 1)[0] == 2
    assert {path: path.stat().st_mtime_ns for path in written} == written
