"""The whole job, on real text."""

import probekit
from support import quick_probe

MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2"


def accuracies(results):
    return {
        (probe["task"], probe["features"]): probe["accuracy"] for probe in results.data["probes"]
    }


def test_minilm_on_ewt(data, tmp_path):
    options = {"layers": [3], "sentence_vector": "none"}
    dev, test = (
        probekit.extract(MINILM, data / f"ewt/en_ewt-ud-{s}.conllu.gz", tmp_path / s, **options)
        for s in ("dev", "test")
    )
    assert (dev.layer("3").shape, test.layer("3").shape) == ((25_147, 384), (25_094, 384))
    results = quick_probe(dev, test, tasks=["pos"])
    assert accuracies(results)["pos", "3"] >= 0.94
    assert all(probe["converged"] for probe in results.data["probes"])


def test_glove_on_a_book_tagged_by_spacy(data, tmp_path):
    book, vectors = data / "books/burgess-busterbrown.txt", data / "vectors/glove.6B.50d.10k.txt"
    states = probekit.extract(f"vectors:{vectors}", book, tmp_path / "s.h5", format="prose")
    assert "".join(states.column("form")) == "".join(book.read_text().split())
    assert (states.column("head") == 0).sum() == len(states.offsets) - 1
    results = probekit.probe(states, tasks=["dep"])
    found = accuracies(results)
    assert found["dep", "word+prev+next"] > found["dep", "word"] > 0.5
    assert "The labels are automatic (spaCy en_core_web_sm" in str(results)
