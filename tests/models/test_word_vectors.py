import gzip

import numpy as np
import pytest
import spacy

from probekit import InputError
from probekit.models.word_vectors import load_vectors

VECTORS = {"the": [1, 2, 3], "Café": [0.5, -1, 0], "2010": [4, 5, 6]}
GLOVE = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in VECTORS.items()).encode()
RECORDS = [word.encode() + b" " + np.array(v, "<f4").tobytes() for word, v in VECTORS.items()]


def load(tmp_path, content):
    (tmp_path / "v").write_bytes(content)
    return load_vectors(str(tmp_path / "v"))


def as_dict(vectors):
    return {word: vectors.table[row].tolist() for word, row in vectors.rows.items()}


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        gzip.compress(GLOVE),
        b"3 3\n" + GLOVE.replace(b"\n", b" \r\n"),
        b"3 3\n" + b"\n".join(RECORDS) + b"\n",
        b"3 3\n" + b"".join(RECORDS),
    ],
    ids=["glove", "gzip", "fasttext", "word2vec binary", "binary without newlines"],
)
def test_the_formats_read_alike(tmp_path, content, caplog):
    assert as_dict(load(tmp_path, content)) == VECTORS
    assert not caplog.text


def test_a_spacy_model(tmp_path):
    nlp = spacy.blank("en")
    for word, vector in VECTORS.items():
        nlp.vocab.set_vector(word, np.array(vector, np.float32))
    nlp.to_disk(tmp_path)
    assert as_dict(load_vectors(f"spacy:{tmp_path}")) == VECTORS
    with pytest.raises(InputError, match="no table of word vectors"):
        load_vectors("spacy:en_core_web_sm")


def test_a_word_may_hold_spaces(tmp_path):
    assert as_dict(load(tmp_path, GLOVE + b". . . 7 8 9\n"))[". . ."] == [7, 8, 9]


def test_only_the_files_first_byte_order_mark_is_no_part_of_a_word(tmp_path):
    content = "\ufeffthe 1 2\n\ufeffcat 3 4\ncat 5 6\n".encode()
    assert as_dict(load(tmp_path, content)) == {"the": [1, 2], "\ufeffcat": [3, 4], "cat": [5, 6]}


def test_repeats_and_a_wrong_header_are_reported(tmp_path, caplog):
    assert as_dict(load(tmp_path, b"9 3\n" + GLOVE + b"the 0 0 0\n")) == VECTORS
    assert "promises 9 vectors, but 4 follow" in caplog.text
    assert "1 rows repeat a word" in caplog.text


@pytest.mark.parametrize("line", [b"cat 1 2", b"cat 1 2 3 4", b"cat 1 x 3", b"cat 1 nan 3"])
def test_a_malformed_row_is_named(tmp_path, line):
    with pytest.raises(InputError, match="v:4: expected a word and 3 finite numbers"):
        load(tmp_path, GLOVE + line)


def test_a_cut_binary_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"vector 3 \('2010'\) is cut off"):
        load(tmp_path, b"3 3\n" + b"".join(RECORDS)[:-2])


@pytest.mark.parametrize(
    ("name", "shape", "word", "first"),
    [
        ("glove.6B.50d.10k.txt", (10_000, 50), "the", 0.418),
        ("glove.840B.300d_top256.txt", (256, 300), ",", -0.082752),
        ("wiki.en.vec", (99, 300), ",", -0.023167),
        ("word2vec-41x100.bin", (41, 100), "Berlin", 1.4724287),
    ],
)
def test_real_files(data, name, shape, word, first):
    vectors = load_vectors(str(data / "vectors" / name))
    assert vectors.table.shape == shape
    assert vectors.table[vectors.rows[word], 0] == pytest.approx(first)
