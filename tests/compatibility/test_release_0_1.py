"""A frozen ``hf:`` folder and a study that version 0.1.0 trained. Neither may be trained again.

The paths in their JSON files were made relative, and the models' figures are left out.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest
import spacy
from numpy.testing import assert_allclose

import probekit
from probekit import States

STORED = Path(__file__).with_name("release-0.1")
SPACY_THEN = "3.8.21"


@pytest.fixture
def frozen_hf(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "frozen-hf", tmp_path / "copy"))
    Path("then.h5").write_bytes(gzip.decompress(Path("states.h5.gz").read_bytes()))


@pytest.mark.usefixtures("frozen_hf")
def test_a_frozen_transformer_keeps_its_score():
    metrics = json.loads(Path("classifier/metrics.json").read_text())
    assert probekit.evaluate("classifier", "test.jsonl")["confusion"] == metrics["test_confusion"]


@pytest.mark.usefixtures("frozen_hf")
def test_a_frozen_transformer_keeps_its_states():
    then = States("then.h5")
    now = probekit.extract("classifier", "spaced.conllu", "now.h5")
    for layer in then.layers:
        assert_allclose(now.layer(layer), then.layer(layer), atol=1e-5)
    assert_allclose(now.sentence_vectors(), then.sentence_vectors(), atol=1e-5)


@pytest.mark.usefixtures("frozen_hf")
def test_its_states_are_mixed_only_with_states_that_are_made_the_same_way():
    spec = json.loads(Path("classifier/config.json").read_text())["encoder"]["spec"]
    pooling = States("then.h5").provenance["encoder"]["settings"]["pooling"]
    new = probekit.extract(spec, "spaced.conllu", "new.h5", pooling=pooling)
    with pytest.raises(probekit.InputError, match="spacing"):
        probekit.probe("then.h5", new)
    old_way = {"spacing": "words", "bos": False, "sentence_vector": "mean"}
    same = probekit.extract(spec, "test.jsonl", "same.h5", pooling=pooling, **old_way)
    assert probekit.probe(same, "then.h5", tasks=["pos"], features=[1]).data["probes"]


def test_a_study_extracts_and_probes_anew_but_trains_nothing(run, tmp_path):
    if spacy.__version__ != SPACY_THEN:
        pytest.skip(f"a model's key holds the version of spaCy, which was {SPACY_THEN}")
    study = shutil.copytree(STORED / "trained-study", tmp_path / "study")
    weights = sorted(study.glob("output/models/*/weights.safetensors"))
    written = [file.stat().st_mtime_ns for file in weights]
    code, _, messages = run("run", study / "study.toml", "-o", study / "output")
    assert code == 0, messages
    assert "probe LSTM on toy" in messages
    assert sorted(study.glob("output/models/*/weights.safetensors")) == weights
    assert [file.stat().st_mtime_ns for file in weights] == written
