"""One word is one row, whatever the word and the encoder."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import probekit
from probekit import Sentence
from probekit.study.demo.grammar import generate
from support import write_conllu
from tiny_models import save_tiny

ODD = [
    *["a  b", "a\u00a0b", "\u00a0", "\u200b", "a\u200bb", "so\u00adft", "\u00ad", "\ufffd"],
    *["\U0001f469\u200d\U0001f52c", "e\u0301", "\u0301", "a/b", "/", "[SEP]", "<eos>", "</s>"],
    *["a" * 500, "собака", "狗", "كلب", "_", "#"],
]
NETWORKS = ["bow", "lstm", "bilstm-max", "spinn", "spinn-pi", "spinn-full", "depspinn"]


@pytest.fixture
def encoder(request, tmp_path, toy_nli, blank_pictures):
    name, folder = request.param, tmp_path / "model"
    if name == "vectors":
        return f"vectors:{toy_nli['vectors']}"
    if name == "skipthoughts":
        (tmp_path / "a.txt").write_text("".join(f"{s.text}\n" for s in generate(300, 0)))
        probekit.train_skipthoughts(
            tmp_path / "a.txt", folder, format="tokens", dim=4, word_dim=4, epochs=1
        )
    elif name in NETWORKS:
        probekit.train_nli(name, **toy_nli, epochs=1, output=folder)
    else:
        return save_tiny(name, folder)
    return folder


@pytest.mark.parametrize(
    "encoder",
    ["vectors", "skipthoughts", *NETWORKS, "bert", "roberta", "gpt2", "t5"],
    indirect=True,
)
def test_odd_words_keep_their_rows_and_their_neighbours_keep_theirs(encoder, tmp_path, caplog):
    words = [("the", odd, "dog") for odd in ["the", *ODD, *ODD]]
    corpus = write_conllu(tmp_path / "a.conllu", [Sentence(w, pos="XXX", dep="xxx") for w in words])
    states = probekit.extract(encoder, corpus, tmp_path / "s.h5", batch_size=5)
    assert states.column("form").tolist() == [word for three in words for word in three]
    assert_array_equal(np.diff(states.offsets), 3)
    table = states.layer("word").reshape(len(words), 3, -1)
    assert not np.allclose(table[0, 0], table[0, 2])
    assert (table[:, [0, 2]] == table[0, [0, 2]]).all()
    for name in states.layers:
        first, repeated = np.split(states.layer(name)[3:], 2)
        assert_allclose(first, repeated, atol=1e-5)
    assert ("are unknown to" in caplog.text) == (states.provenance["unknown_word_rate"] > 0.1)


def test_raw_and_tokenised_text_lose_no_sign(tmp_path, toy_nli):
    line, vectors = f"the  {' '.join(ODD)}   dog", f"vectors:{toy_nli['vectors']}"
    (tmp_path / "a").write_text(f"{line}\n{line}\n", encoding="utf-8")
    for format in "lines", "tokens", "prose":
        forms = probekit.extract(vectors, tmp_path / "a", tmp_path / format, format=format).column(
            "form"
        )
        assert "".join("".join(forms).split()) == 2 * "".join(line.split())


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("Der Hund war also in dem Garten, und die Katze schlief an der Tür.", True),
        ("El perro no come en la casa de mi abuela cuando llueve mucho.", True),
        ("Кошка сидела около двери и ждала.", True),
        ("A young woman wearing a red jacket rides a bicycle.", False),
    ],
)
def test_an_english_tagger_notices_another_language(tmp_path, caplog, text, warned):
    (tmp_path / "a.txt").write_text(f"{text}\n" * 9, encoding="utf-8")
    probekit.annotate(tmp_path / "a.txt", tmp_path / "a.conllu")
    assert ("in another language" in caplog.text) == warned
