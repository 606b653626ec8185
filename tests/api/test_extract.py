from dataclasses import replace

import numpy as np
import pytest

import probekit
from probekit import InputError
from probekit.states import encoding
from probekit.text.readers.conllu import read_conllu
from support import PlantedEncoder, sentence, vector, write_conllu


class Faulty(PlantedEncoder):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def encode(self, sentences):
        sound = super().encode(sentences)
        if all(s.id != "synthetic-140" for s in sentences):
            return sound
        return replace(sound, layers={**sound.layers, "noise": self.fault(sound.layers["noise"])})


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(encoding, "_BLOCK_WORDS", 300)


@pytest.mark.parametrize("batch_size", [1, 7, 128])
def test_rows_keep_the_inputs_order_whatever_the_batches(tmp_path, treebank, batch_size):
    states = probekit.extract(PlantedEncoder(), treebank, tmp_path / "s.h5", batch_size=batch_size)
    sentences = list(read_conllu(treebank))
    noise = [vector(f"{s.id} {i}") for s in sentences for i in range(len(s))]
    np.testing.assert_array_equal(states.layer("noise"), noise)
    assert states.column("form").tolist() == [word for s in sentences for word in s.words]
    assert states.column("head").tolist() == [head for s in sentences for head in s.head]
    assert states.sentence_vectors()[:, 0].tolist() == list(map(len, sentences))
    assert np.diff(states.offsets).tolist() == list(map(len, sentences))


def test_a_column_that_starts_in_a_later_file_stays_aligned(tmp_path, treebank):
    extra = sentence("naïve", pos=["ADJ"], dep=["root"], lemma=["naïve"])
    inputs = [treebank, write_conllu(tmp_path / "b.conllu", [extra])]
    states = probekit.extract(PlantedEncoder(), inputs, tmp_path / "s.h5")
    assert states.column("lemma").tolist() == [""] * (states.offsets[-1] - 1) + ["naïve"]
    assert (states.column("tag")[-1], states.column("head")[-1]) == ("", -1)


def test_chosen_layers_in_half_precision(tmp_path, treebank, planted):
    states = probekit.extract(
        PlantedEncoder(), treebank, tmp_path / "s.h5", layers=["noise"], dtype="float16"
    )
    assert list(states.layers) == ["word", "noise"]
    np.testing.assert_array_equal(states.layer("noise"), planted.layer("noise").astype(np.float16))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x * np.nan, "synthetic-140 .*layer 'noise' holds NaN"),
        (lambda x: x * 1e6, "synthetic-140 .*dtype='float32'"),
        (lambda x: x[1:], "layer 'noise'.*one row for each word"),
        (lambda x: x[:, 1:], r"layer 'noise', where \(\d+, 24\) was due"),
    ],
)
def test_bad_states_are_refused_and_the_old_file_survives(tmp_path, treebank, fault, message):
    (output := tmp_path / "s.h5").write_text("an earlier run")
    with pytest.raises(InputError, match=message):
        probekit.extract(Faulty(fault), treebank, output, dtype="float16", batch_size=1, force=True)
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_text() == "an earlier run"


def test_an_interrupted_run_leaves_nothing(tmp_path, treebank):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        probekit.extract(Faulty(interrupt), treebank, tmp_path / "s.h5")
    assert not list(tmp_path.iterdir())


def test_only_force_replaces_an_output_and_nothing_replaces_an_input(tmp_path, treebank):
    (output := tmp_path / "s.h5").write_text("an earlier run")
    with pytest.raises(InputError, match="force=True"):
        probekit.extract(PlantedEncoder(), treebank, output)
    assert probekit.extract(PlantedEncoder(), treebank, output, force=True).layers
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.extract(PlantedEncoder(), treebank, treebank, force=True)


@pytest.mark.parametrize("layers", [["oracle"], ["word", "prev"], ["word", "a+b"]])
def test_unusable_layer_names_are_refused(tmp_path, treebank, layers):
    with pytest.raises(InputError, match="must include 'word'"):
        probekit.extract(PlantedEncoder(layers=layers), treebank, tmp_path / "s.h5")


def test_many_unknown_words_get_a_warning(tmp_path, treebank, caplog):
    (tmp_path / "v.txt").write_text("the 1 2\n")
    states = probekit.extract(f"vectors:{tmp_path}/v.txt", treebank, tmp_path / "s.h5")
    assert states.provenance["unknown_word_rate"] == np.mean(states.column("form") != "the")
    assert "of the words are unknown" in caplog.text


def test_the_hashes_tell_other_words_from_other_labels(tmp_path):
    corpora = []
    for number, (text, pos) in enumerate([("Go", "VERB"), ("Go", "NOUN"), ("Run", "VERB")]):
        path = write_conllu(
            tmp_path / f"{number}.conllu", [sentence(text, pos=[pos], dep=["root"])]
        )
        corpora.append(probekit.extract(PlantedEncoder(), path, f"{path}.h5").provenance["corpus"])
    first, relabelled, reworded = corpora
    assert reworded["hash"] != first["hash"] == relabelled["hash"]
    assert reworded["labels_hash"] == first["labels_hash"] != relabelled["labels_hash"]


def test_a_data_name_and_a_sample_of_words(tmp_path, treebank, monkeypatch):
    monkeypatch.setenv("PROBEKIT_DATA", str(treebank.parent))
    states = probekit.extract(PlantedEncoder(), "data:toy.conllu", tmp_path / "s.h5", words=200)
    corpus = states.provenance["corpus"]
    assert corpus["sample"] == 200
    assert 200 <= corpus["words"] < 230


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"output": None}, "A path is needed"),
        ({"encoder": PlantedEncoder}, "PlantedEncoder"),
        ({"encoder": 3}, "int"),
        ({"inputs": 3}, "int"),
        ({"layers": [1.5]}, "names or whole numbers"),
        ({"batch_size": "8"}, "a whole number"),
        ({"words": "many"}, "a whole number"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(tmp_path, treebank, wrong, message):
    right = {"encoder": PlantedEncoder(), "inputs": treebank, "output": tmp_path / "s.h5"}
    with pytest.raises(InputError, match=message):
        probekit.extract(**{**right, **wrong})
