import hashlib
import socket
import threading
import tomllib
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from unittest.mock import Mock

import pytest

import probekit
from probekit import InputError
from probekit.results.references import shipped
from probekit.runtime import datasets
from probekit.study.config import read_study
from probekit.study.demo.grammar import generate
from probekit.study.scan import suite
from probekit.study.scan.corpus import fetch
from probekit.study.scan.encoders import name_encoders
from probekit.study.scan.estimate import describe_duration
from support import mislabelled, write_conllu, write_vectors
from tiny_models import save_tiny

pytestmark = pytest.mark.usefixtures("cheap_study")


@pytest.fixture
def vectors(tmp_path, planted):
    write_vectors(tmp_path / "vectors.txt", planted.column("form"))
    return "vectors:vectors.txt"


@pytest.fixture
def tagged(tmp_path):
    """A treebank without morphology."""
    sentences = (replace(s, feats=None) for s in mislabelled(generate(40, seed=1)))
    return write_conllu(tmp_path / "tagged.conllu", sentences)


@pytest.fixture
def ewt_at(monkeypatch, tmp_path, noisy_treebank):
    """Leave no data at hand, and let EWT be fetched from a port of this machine."""
    monkeypatch.delenv("PROBEKIT_DATA", raising=False)
    monkeypatch.setenv("PROBEKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", Mock())  # no pause between tries
    digest = hashlib.sha256(noisy_treebank.read_bytes()).hexdigest()
    names = [remote.name for remote in datasets.REMOTES["ewt"]]
    for name in names:
        (tmp_path / name).write_bytes(noisy_treebank.read_bytes())

    def fetch_from(port):
        remotes = [datasets.Remote(f"http://127.0.0.1:{port}/{name}", digest) for name in names]
        monkeypatch.setattr(datasets, "REMOTES", {"ewt": remotes})

    return fetch_from


def test_a_scan_says_how_long_leaves_its_study_and_resumes(run, tmp_path, tagged):
    save_tiny("bert", tmp_path / "tiny")
    code, findings, messages = run("scan", "tiny", "--corpus", tagged)
    assert code == 0, messages
    assert "It should take about" in messages
    assert "too few labels for them: feats:Number, feats:VerbForm." in messages
    assert findings.startswith("What can be read.")
    assert "untrained twin" in findings
    assert "C=" not in findings
    assert "Among well-known models" not in findings
    assert "What can be read." in Path("tiny-scan/report.html").read_text()

    code, again, messages = run("scan", "tiny", "--corpus", tagged)
    assert (code, again) == (0, findings)
    assert "is done already" in messages
    code, _, messages = run("run", "tiny-scan/study.toml", "-o", "tiny-scan")
    assert code == 0
    assert "[1/" not in messages


def test_an_edited_study_is_not_replaced_unasked(vectors, tagged):
    probekit.scan(vectors, "out", corpus=tagged)
    file = Path("out/study.toml")
    file.write_text(edited := file.read_text().replace("Syntax in", "My scan of"))
    with pytest.raises(InputError, match="has been edited"):
        probekit.scan(vectors, "out", corpus=tagged)
    assert file.read_text() == edited
    probekit.scan(vectors, "out", corpus=tagged, force=True)
    assert "Syntax in" in file.read_text()


def test_the_treebank_is_fetched_on_first_use(ewt_at, tmp_path, capsys):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        ewt_at(server.server_port)
        try:
            fetch("ewt")
            fetch("ewt")
        finally:
            server.shutdown()
    assert capsys.readouterr().err.count("Fetching the English Web Treebank") == 1
    assert datasets.locate("ewt/test").is_relative_to(tmp_path / "cache")


def test_without_a_network_it_says_how_to_supply_the_data(run, ewt_at, vectors):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        ewt_at(unanswered.getsockname()[1])
        code, _, messages = run("scan", vectors, "-o", "out")
    assert code != 0
    for part in "en_ewt-ud-train.conllu", "PROBEKIT_DATA", "--corpus":
        assert part in messages
    assert not Path("out").exists()


def test_a_bare_name_is_a_folder_if_there_is_one_and_otherwise_a_model(tmp_path, depspinn_folder):
    save_tiny("bert", tmp_path / "saved")
    assert name_encoders(["org/model", "gpt2", "saved", depspinn_folder]) == {
        "model": "hf:org/model",
        "gpt2": "hf:gpt2",
        "saved": f"hf:{tmp_path / 'saved'}",
        "dep": str(depspinn_folder),
    }
    assert list(name_encoders(["a/model", "b/model"])) == ["hf:a/model", "hf:b/model"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["./missing"], "does not exist"),
        (["depspinn"], "has no weights yet"),
        (["tagged.conllu"], "give it after --corpus"),
        (["out"], "Choose another --output"),
        (["gpt2", "--corpus", "."], "Choose another --output"),
        (["gpt2", "--size", "huge"], "quick, standard"),
        (["gpt2", "--format", "prose"], "--format is for --corpus"),
        (["gpt2", "--corpus", "text.txt", "--spacy", "xx_missing"], "xx_missing"),
        (["gpt2", "--corpus", "short.conllu"], "Give a larger corpus"),
    ],
)
def test_a_mistake_is_named_before_any_work(run, tagged, arguments, message):
    write_conllu(tagged.with_name("short.conllu"), generate(3, seed=0))
    Path("text.txt").write_text("It has no labels.\n")
    code, _, messages = run("scan", *arguments, "-o", "out")
    assert code != 0
    assert message in " ".join(messages.split())
    assert not Path("out").exists()


def test_probe_sends_a_models_name_on_to_scan(run):
    assert "probekit scan" in " ".join(run("probe", "hf:gpt2")[2].split())


@pytest.mark.parametrize("size", suite.SUITES)
def test_each_suite_is_a_valid_study(size, data, monkeypatch, tmp_path):
    monkeypatch.setenv("PROBEKIT_DATA", str(data))
    chosen = suite.SUITES[size]
    edited = {"tiny": ["1"]} if chosen.edited_pairs else {}
    study = suite.study_of(chosen, {"tiny": save_tiny("gpt2", tmp_path / "tiny")}, None, edited)
    assert list(read_study(study).encoders) == ["tiny"]


def test_the_reference_scores_cover_the_quick_suite():
    quick = suite.SUITES["quick"]
    assert shipped().suite == quick.name
    encoders = {score.encoder for score in shipped().scores}
    assert len(encoders) >= 8
    assert {(score.encoder, score.task) for score in shipped().scores} == {
        (encoder, task) for encoder in encoders for task in quick.tasks
    }


def test_reference_scores_are_shown_for_the_same_suite_and_data_alone(data, monkeypatch):
    monkeypatch.setenv("PROBEKIT_DATA", str(data))
    report = probekit.scan(f"vectors:{data / 'vectors/glove.6B.50d.10k.txt'}", "out")
    table = str(report).partition("Among well-known models")[2].partition("Test accuracy")[0]
    (row,) = (line for line in table.splitlines() if line.startswith("roberta-base"))
    scores = [score.score for score in shipped().scores if score.encoder == "roberta-base"]
    assert sorted(row.split()[1:]) == sorted(f"{100 * score:.1f}" for score in scores)

    study = tomllib.loads(Path("out/study.toml").read_text()) | {"tasks": ["feats:VerbForm"]}
    fewer_words = {"corpora": {"EWT": study["corpora"]["EWT"] | {"words": 2000}}}
    for change in fewer_words, {"probe": {"probe": "softmax"}}:
        assert "roberta-base" not in str(probekit.run_study(study | change, "out"))


def test_a_duration_is_given_in_a_fitting_unit():
    described = [describe_duration(seconds) for seconds in (5, 200, 9000)]
    assert described == ["about a minute", "about 3 minutes", "about 2 hours"]
