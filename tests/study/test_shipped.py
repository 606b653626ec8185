"""The files in studies/, shrunk."""

import gzip
import tomllib
from itertools import islice
from pathlib import Path

import pytest
from distributed import LocalCluster

import probekit
from probekit.study.config import read_study
from probekit.study.demo.grammar import generate
from tiny_models import save_with_head
from workers import LOOPBACK

STUDIES = Path(__file__).parents[2] / "studies"
pytestmark = pytest.mark.usefixtures("cheap_study")


@pytest.fixture
def shrunk(tmp_path, data):
    """Read a study, with small files for its data."""
    with gzip.open(data / "snli/snli_1.0_dev.jsonl.gz") as file:
        for split in "train", "dev", "test":
            (tmp_path / f"{split}.jsonl").write_bytes(b"".join(islice(file, 12)))
    (tmp_path / "text.txt").write_text("".join(f"{s.text}\n" for s in generate(150, 0)))
    vectors = tmp_path / "vectors.txt"
    with (data / "vectors/glove.6B.50d.10k.txt").open("rb") as file:
        vectors.write_bytes(b"".join(islice(file, 300)))
    small = {
        **{f"data:snli/{s}": tmp_path / f"{s}.jsonl" for s in ("train", "dev", "test")},
        **{f"data:glove/{dim}d": vectors for dim in (50, 100, 300)},
        **dict.fromkeys(["data:books", "data:bookcorpus"], tmp_path / "text.txt"),
        "spacy:en_core_web_lg": vectors,
    }

    def read(name):
        text = (STUDIES / f"{name}.toml").read_text()
        for old, new in small.items():
            text = text.replace(f'"{old}"', f"'{new}'")
        return tomllib.loads(text)

    return read


@pytest.mark.parametrize("name", sorted(path.stem for path in STUDIES.glob("*.toml")))
def test_each_is_valid(shrunk, monkeypatch, data, name):
    monkeypatch.setenv("PROBEKIT_DATA", str(data))
    study = shrunk(name)
    if "matrix" in study:
        study["matrix"]["corpora"] = ["English", "Chinese"]  # which are read, to match them
    assert list(read_study(study).encoders) == list(study["encoders"])


def test_broeres_experiment_runs(shrunk, tmp_path):
    study = shrunk("broere")
    study["tasks"] = ["dep"]
    study["corpora"]["BookCorpus"]["words"] = 200
    study["encoders"]["combine-skip"] |= {"dim": 8, "word_dim": 4}
    report = probekit.run_study(study, tmp_path / "out")
    assert not report.failures
    assert list(report.frame()["untrained"]) == [False, True]
    results = report.results("combine-skip", "dep").data
    assert len(results["probes"][-1]["grid"]) == 16
    assert results["encoder"]["settings"]["backward"] == "broere"


def test_the_agreement_study_runs_on_a_cluster(shrunk, tmp_path, data, monkeypatch):
    monkeypatch.setenv("PROBEKIT_DATA", str(data))
    study = shrunk("agreement")
    study["corpora"]["EWT"] = {"train": "data:ewt/dev", "words": 1500}
    for name, family in {"GPT-2": "gpt2", "BERT": "bert"}.items():
        model = save_with_head(family, tmp_path / name)
        study["encoders"][name] = {"load": model, "layers": [1], "twin": False}
    rows = [f"the {noun} is,the {noun} are,subject_verb_agreement" for noun in "abc"]
    (tmp_path / "pairs.csv").write_text("\n".join(["good,bad,phenomenon", *rows]))
    study["scores"]["agreement"]["pairs"] = "pairs.csv"
    for section in study["interventions"].values():
        section |= {"pairs": "pairs.csv", "layers": [1]}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        report = probekit.run_study(study, "out", scheduler=cluster.scheduler_address)
    assert not report.failures
    scored = report.frame().set_index("encoder")["pairs:agreement"]
    edits = report.frame("interventions")
    assert list(edits.edit) == ["erase", "flip", "flip"]
    assert list(edits.intact) == list(scored[edits.encoder])

    kinds = "results", "scores", "interventions"
    loose = probekit.Report([list(Path("out", kind).iterdir()) for kind in kinds])
    assert len(loose.frame().dropna(subset="pairs:pairs.csv")) == 2
    assert set(loose.frame("interventions").encoder) == set(loose.frame().encoder)


def test_segeblads_tables_run(shrunk, tmp_path):
    study = shrunk("segeblad")
    study["nli"] |= {"epochs": 1, "hidden": 8}
    for encoder in study["encoders"].values():
        encoder["dim"] //= 25
    report = probekit.run_study(study, tmp_path / "out")
    assert not report.failures
    assert report.frame("nli")["test_accuracy"].count() == 17
