"""Files that version 0.1.0 wrote. Every later version must open them whole."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
from numpy.testing import assert_allclose

import probekit
from probekit import Report, Results, States

STORED = Path(__file__).with_name("format-1")
(RESULTS,) = STORED.glob("study/results/*")


def test_the_states_open_and_give_the_stored_results():
    states, stored = States(STORED / "depspinn.h5"), Results.load(RESULTS)
    assert list(states.layers) == ["word", "projected", "subtree", "parent"]
    corpus = (STORED / "corpus.conllu").read_text().splitlines()
    rows = [line.split("\t") for line in corpus if "\t" in line]
    for name, field in {"form": 1, "pos": 3, "head": 6, "input_head": 6, "dep": 7}.items():
        assert states.column(name).astype(str).tolist() == [row[field] for row in rows]
    again = probekit.probe(states, tasks=["pos"])
    assert [row["gold"] for row in again.predictions] == [row["gold"] for row in stored.predictions]
    assert again.data["probes"][0] == stored.data["probes"][0]


@pytest.mark.parametrize("name", ["depspinn", "skip", "frozen"])
def test_a_model_gives_the_states_that_it_gave(tmp_path, name):
    then = States(STORED / f"{name}.h5")
    now = probekit.extract(STORED / name, STORED / "corpus.conllu", tmp_path / "s.h5")
    assert now.provenance["encoder"]["weights_hash"] == then.provenance["encoder"]["weights_hash"]
    for layer in then.layers:
        assert_allclose(now.layer(layer), then.layer(layer), atol=1e-3, rtol=1e-3)
    assert_allclose(now.sentence_vectors(), then.sentence_vectors(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["depspinn", "frozen"])
def test_a_classifier_gives_the_score_that_it_gave(name):
    metrics = json.loads((STORED / name / "metrics.json").read_text())
    assert (
        probekit.evaluate(STORED / name, STORED / "test.jsonl")["confusion"]
        == metrics["test_confusion"]
    )


def test_results_and_a_study_open_whole(tmp_path):
    results = Results.load(RESULTS)
    assert results.data == json.loads((RESULTS / "results.json").read_text())
    assert "selectivity" in str(results)
    assert results.contrasts("pos")
    report = Report.load(STORED / "study")
    assert list(report.frame()["accuracy"]) == [results.data["probes"][5]["accuracy"]]
    assert "<h3>Erasure</h3>" in report.save(tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    "name",
    [
        "depspinn.h5",
        "skip/config.json",
        "study/study.json",
        RESULTS.relative_to(STORED) / "results.json",
    ],
    ids=str,
)
def test_a_newer_format_is_refused_by_name(run, tmp_path, name):
    path = shutil.copytree(STORED, tmp_path / "copy") / name
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file.attrs["format_version"] = 99
    else:
        path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    code, _, message = run("info", opened := path if path.suffix == ".h5" else path.parent)
    assert code == 2
    assert str(opened) in message
    assert "is in format 99" in message
