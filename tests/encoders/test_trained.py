"""From a model folder to states, and on to results."""

import json
import shutil

import numpy as np
import pytest

import probekit
from probekit import InputError
from probekit.models.word_vectors import WordVectors
from support import features, sentence, toy_pairs, vector, write_conllu


@pytest.fixture(scope="module")
def states(tmp_path_factory, depspinn_folder, treebank):
    return probekit.extract(depspinn_folder, treebank, tmp_path_factory.mktemp("h5") / "s.h5")


def test_the_accuracy_and_the_given_parse_reach_the_table(states, depspinn_folder):
    accuracy = json.loads((depspinn_folder / "metrics.json").read_text())["test_accuracy"]
    results = probekit.probe(states, tasks=["dep"])
    assert results.data["encoder"]["nli_accuracy"] == accuracy
    assert {c["baseline"] for c in results.data["comparisons"]} >= {"word", "word+head"}
    text = str(results)
    assert f"SNLI accuracy: {accuracy:.1%}, end-to-end, trained on 257 pairs" in text
    seen = list(toy_pairs(257, 257))
    assert f"{sum(pair in seen for pair in toy_pairs(50, 50))} of them also in training" in text
    assert next(r for r in text.splitlines() if r.startswith("subtree+parent")).endswith("%")
    assert "The encoder was given its parse" in text
    assert "CIRCULAR" in text


def test_layers_and_heads(states):
    assert states.layers == {"word": 24, "projected": 24, "subtree": 12, "parent": 12}
    assert (states.column("input_head") == states.column("head")).all()
    forms, heads = states.column("form"), features(states, "head")
    start, stop = states.offsets[3:5]
    for row, head in enumerate(states.column("head")[start:stop], start):
        assert heads[row] == pytest.approx(vector(forms[start + head - 1]) if head else 0)


def test_words_outside_training_keep_their_vectors_and_case_is_folded(tmp_path, depspinn_folder):
    text = sentence("RIVER xyzzy", head=(0, 1), pos=("X", "X"), dep=("root", "x"))
    corpus = write_conllu(tmp_path / "a.conllu", [text])
    states = probekit.extract(str(depspinn_folder), corpus, tmp_path / "s.h5")
    assert states.layer("word") == pytest.approx(np.array([vector("river"), np.zeros(24)]))
    assert states.provenance["unknown_word_rate"] == 0.5


def test_the_lowercase_vector_wins_and_a_cased_one_fills_in():
    folded = WordVectors(
        {"The": 0, "the": 1, "Rome": 2, "ROME": 3}, np.arange(4)[:, None]
    ).lowercased()
    assert {word: folded.table[row, 0] for word, row in folded.rows.items()} == {
        "the": 1,
        "rome": 2,
    }


def test_crossing_arcs_are_lifted_and_counted(tmp_path, depspinn_folder):
    text = sentence("a b c d", head=(3, 4, 0, 3), pos=("X",) * 4, dep=("x",) * 4)
    corpus = write_conllu(tmp_path / "a.conllu", [text])
    states = probekit.extract(depspinn_folder, corpus, tmp_path / "s.h5")
    assert states.column("input_head").tolist() == [3, 3, 0, 3]
    assert states.column("head").tolist() == [3, 4, 0, 3]
    assert states.provenance["trees"]["lifted"] == 1


def test_the_twin_shares_only_the_word_vectors(
    tmp_path, states, depspinn_folder, treebank, toy_nli
):
    def twin(name, corpus=treebank, **options):
        return probekit.extract(depspinn_folder, corpus, tmp_path / name, untrained=True, **options)

    a, b, c = twin("a"), twin("b", batch_size=1), twin("c", seed=1)
    assert (a.layer("word") == states.layer("word")).all()
    assert a.layer("parent") == pytest.approx(b.layer("parent"), abs=1e-5)
    assert a.provenance["encoder"]["nli_accuracy"] is None
    for other in states, c:
        assert np.abs(a.layer("parent") - other.layer("parent")).max() > 0.1
        with pytest.raises(InputError, match="different encoders"):
            probekit.probe(a, other)
    projected = twin("d", toy_nli["train"]).layer("projected")
    assert projected.mean(0) == pytest.approx(0, abs=1e-4)
    assert projected.std(0) == pytest.approx(1, abs=1e-3)


def test_spacys_trees_are_used_whatever_the_file_holds(tmp_path, toy_nli):
    probekit.train_nli("depspinn", **toy_nli, epochs=1, output=tmp_path / "m")
    text = sentence("the dog barked", head=(0, 1, 2), pos=("X",) * 3, dep=("x",) * 3)
    corpus = write_conllu(tmp_path / "a.conllu", [text])
    states = probekit.extract(tmp_path / "m", corpus, tmp_path / "s.h5")
    assert states.column("input_head").tolist() == [2, 3, 0]
    assert states.provenance["trees"]["head_agreement"] == 0


def test_brackets_give_states_but_no_heads(tmp_path, toy_nli):
    probekit.train_nli("spinn", **toy_nli, trees="file", epochs=1, output=tmp_path / "m")
    texts = [p["sentence1"].split() for p in toy_pairs(30, 0)]
    trees = [f"(S (NP {' '.join(f'(X {w})' for w in t[:-1])}) (V {t[-1]}))\n" for t in texts]
    (tmp_path / "a.mrg").write_text("".join(trees))
    states = probekit.extract(tmp_path / "m", tmp_path / "a.mrg", tmp_path / "s.h5")
    assert "input_head" not in states.columns
    assert (states.layer("parent")[states.offsets[1:] - 1] == states.sentence_vectors()).all()
    notes = " ".join(note["text"] for note in probekit.probe(states, tasks="tag").data["notes"])
    assert "30 constituency trees" in notes
    assert "trained on dependency-binarised trees, but is given constituency ones" in notes


def test_input_without_the_tree_is_refused(tmp_path, depspinn_folder):
    (tmp_path / "a.txt").write_text("Dogs bark.\n")
    with pytest.raises(InputError, match=r"a.txt:1 .* comes without dependency heads"):
        probekit.extract(depspinn_folder, tmp_path / "a.txt", tmp_path / "s.h5")
    assert not (tmp_path / "s.h5").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("weights.safetensors", "x", "weights.safetensors is missing or damaged"),
        ("vectors.safetensors", "", "vectors.safetensors is missing or damaged"),
        ("vocabulary.json", "{", "vocabulary.json is missing or damaged"),
        ("vocabulary.json", '{"a": 0}', "not what the model was trained on"),
        ("metrics.json", "{}", "metrics.json is missing or damaged"),
        ("config.json", '{"format": "probekit-model", "format_version": 1}', "config.json is miss"),
        ("config.json", '{"format": "probekit-model", "format_version": 2}', "Upgrade probekit"),
        ("config.json", '{"model_type": "bert"}', "write hf:"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, depspinn_folder, treebank, name, content, message):
    folder = shutil.copytree(depspinn_folder, tmp_path / "m")
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        probekit.extract(folder, treebank, tmp_path / "s.h5")
