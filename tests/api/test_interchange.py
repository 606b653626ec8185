import json

import h5py
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import probekit
from probekit import InputError
from support import sentence, vector, write_conllu

TEXTS = ["a dog", "the cat sat", "a dog"]
SENTENCES = [sentence(t, pos=t.split(), dep=t.split()) for t in TEXTS]
WORDS = [np.array([vector(word, 3) for word in s.words]) for s in SENTENCES]
STATES = [words + 1 + number for number, words in enumerate(WORDS)]


@pytest.fixture
def corpus(tmp_path):
    return write_conllu(tmp_path / "corpus.conllu", SENTENCES)


def foreign(path, arrays, index=None):
    with h5py.File(path, "w") as file:
        for number, array in enumerate(arrays):
            file[str(number)] = array
        if index:
            file.create_dataset("sentence_to_index", (1,), h5py.string_dtype())[0] = json.dumps(
                index
            )
    return path


def test_arrays_are_stored_and_exported_as_neurox_reads_them(tmp_path):
    layers = {"word": WORDS, "top": map(torch.from_numpy, STATES)}
    states = probekit.store_states(SENTENCES, layers, tmp_path / "s.h5", name="mine")
    assert_array_equal(states.layer("top"), np.vstack(STATES))
    with h5py.File(probekit.export_states(states, tmp_path / "x.hdf5")) as file:
        index = json.loads(file["sentence_to_index"][0])
        assert index == {"a dog": "0", "the cat sat": "1", "a dog (Occurrence 2)": "2"}
        for number, expected in enumerate(STATES):
            assert_array_equal(file[str(number)], expected[None])
    with h5py.File(probekit.export_states(states, tmp_path / "y.hdf5", index=False)) as file:
        assert set(file) == {"0", "1", "2"}  # structural-probes fails on any other key


def test_a_round_trip_changes_nothing(run, planted, treebank):
    assert run("export", planted.path, "-o", "x.hdf5", "--layers", "word,oracle,noise")[0] == 0
    assert run("import", "x.hdf5", treebank, "-o", "s.h5", "--name", "x", "--word", "word")[0] == 0
    again = probekit.States("s.h5")
    for name in planted.layers:
        assert_array_equal(again.layer(name), planted.layer(name))
    assert_array_equal(again.column("dep"), planted.column("dep"))


def test_the_index_finds_sentences_in_another_order(tmp_path, corpus):
    arrays = [np.stack([WORDS[n], STATES[n]]) for n in (1, 0)]
    file = foreign(tmp_path / "elmo.hdf5", arrays, {"the cat sat": "0", "a dog": "1"})
    states = probekit.import_states(file, corpus, tmp_path / "s.h5", name="elmo", word=0)
    assert_array_equal(states.layer("1"), np.vstack([STATES[0], STATES[1], STATES[0]]))
    assert_array_equal(states.layer("word"), np.vstack(WORDS))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([WORDS[1], WORDS[0], WORDS[2]], "dataset 0 has 3 rows, but sentence .* has 2 words"),
        (WORDS[:2], "has no dataset for sentence"),
        ([*WORDS, WORDS[0]], "1 of its datasets have no sentence"),
        ([WORDS[0], np.stack([WORDS[1]] * 2), WORDS[2]], "dataset 1 has 2 layers"),
        ([WORDS[0], WORDS[1] * np.nan, WORDS[2]], "NaN"),
    ],
)
def test_a_file_that_does_not_fit_its_corpus_is_refused(tmp_path, corpus, arrays, message):
    file = foreign(tmp_path / "x.hdf5", arrays)
    with pytest.raises(InputError, match=message):
        probekit.import_states(file, corpus, tmp_path / "s.h5", name="x", word=0)
    assert not (tmp_path / "s.h5").exists()


@pytest.mark.parametrize(
    ("top", "message"),
    [
        (STATES[:2], "only 2 arrays"),
        (STATES * 2, "over 3 arrays"),
        (STATES[1:] * 2, "3 arrays|rows?"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(tmp_path, top, message):
    with pytest.raises(InputError, match=message):
        probekit.store_states(SENTENCES, {"word": WORDS, "top": top}, tmp_path / "s.h5", name="x")


def test_a_word_layer_with_context_gets_a_warning(tmp_path, caplog):
    probekit.store_states(SENTENCES, {"word": STATES}, tmp_path / "s.h5", name="x")
    assert "equal words differ" in caplog.text


def test_words_without_a_vector_are_counted(tmp_path, corpus, caplog):
    (tmp_path / "v").write_text("a 1 2\n")
    file, word = foreign(tmp_path / "x.hdf5", STATES), f"vectors:{tmp_path / 'v'}"
    states = probekit.import_states(file, corpus, tmp_path / "s.h5", name="x", word=word)
    assert states.layer("word")[:2].tolist() == [[1, 2], [0, 0]]
    assert "71% of the words are unknown" in caplog.text
