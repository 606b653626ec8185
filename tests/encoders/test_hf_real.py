"""Published models on real text, held to transformers and sentence-transformers."""

import gzip
import re
from functools import cache
from itertools import islice

import numpy as np
import pytest
import torch
import transformers as tf
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer

import probekit
from probekit import Sentence
from probekit.encoders.hf import load
from probekit.encoders.hf.pieces import Splitter
from probekit.text.readers.conllu import read_conllu
from support import write_conllu
from tiny_models import encoder_of, states_of

CPU = torch.device("cpu")
EWT = "ewt/en_ewt-ud-test.conllu.gz"
GERMAN = "pud/de_pud-ud-test.conllu.gz"
CHINESE = "pud/zh_pud-ud-test.conllu.gz"
GPT2 = "distilbert/distilgpt2"
T5 = "google-t5/t5-small"
XLM_R = "FacebookAI/xlm-roberta-base"
PYTHIA = "EleutherAI/pythia-70m"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

tokenizer_of = cache(tf.AutoTokenizer.from_pretrained)


def texts(path):
    return re.findall(r"^# text = (.*)$", gzip.decompress(path.read_bytes()).decode(), re.M)


@pytest.fixture(scope="module")
def treebanks(data):
    return [(list(read_conllu(data / f)), texts(data / f)) for f in (EWT, GERMAN, CHINESE)]


@pytest.mark.parametrize(
    "name", [GPT2, "FacebookAI/roberta-base", T5, XLM_R, "google-bert/bert-base-cased"]
)
def test_a_model_reads_the_pieces_of_the_written_text(treebanks, name):
    tokenizer = tokenizer_of(name)
    splitter = Splitter(name, tokenizer, "written")
    opening, closing = splitter.special_tokens()
    for sentences, written in treebanks:
        ours = [[*opening, *pieces.ids, *closing] for pieces in splitter.split(sentences)]
        assert ours == tokenizer(written)["input_ids"]


@pytest.mark.parametrize("name", [GPT2, T5, MINILM])
@torch.no_grad()
def test_states_equal_a_plain_forward_pass(treebanks, name, caplog):
    sentences, written = (column[:400:20] for column in treebanks[0])
    assert any(s.written != s.text for s in sentences)
    tokenizer = tokenizer_of(name)
    model = (tf.T5EncoderModel if name == T5 else tf.AutoModel).from_pretrained(name)
    expected = []
    for sentence, text in zip(sentences, written, strict=True):
        tokens = tokenizer(text)
        start = [tokenizer.bos_token_id] if name == GPT2 else []
        output = model(torch.tensor([start + tokens["input_ids"]]), output_hidden_states=True)
        states = output.hidden_states[3][0, len(start) :]
        offsets = tokens.encodings[0].offsets
        end = 0
        for word in sentence.words:
            begin = text.index(word, end)
            end = begin + len(word)
            own = [
                place
                for place, (left, right) in enumerate(offsets)
                if left < end and begin < right and tokens.tokens()[place] not in ("▁", "Ġ")
            ]
            expected.append(states[own].mean(0))
    ours = load(name, device=CPU, seed=0).encode(sentences).layers["3"]
    assert_allclose(ours, torch.stack(expected), atol=1e-5 * np.abs(ours).max())
    assert "sentence vector" not in caplog.text


def test_pythias_parts_add_up_and_its_commit_is_recorded(treebanks):
    encoder = encoder_of(f"hf:{PYTHIA}@main", sentence_vector="none")
    layers = states_of(encoder, treebanks[0][0][:5], ["1", "2.attention", "2.mlp", "2"]).layers
    total = layers["1"] + layers["2.attention"] + layers["2.mlp"]
    assert_allclose(total, layers["2"], atol=1e-5 * np.abs(total).max())
    assert re.fullmatch("[0-9a-f]{40}", encoder.info.settings["commit"])


@pytest.mark.usefixtures("unhashed")
def test_a_start_token_keeps_first_words_from_being_outliers(treebanks):
    sentences = treebanks[0][0][:10]
    first_words = np.cumsum([0, *map(len, sentences[:-1])])

    def excess(**options):
        encoder = encoder_of(f"hf:{GPT2}", sentence_vector="none", **options)
        states = states_of(encoder, sentences, ["3"]).layers["3"]
        norms = np.linalg.norm(states, axis=1)
        return norms[first_words].mean() / np.median(norms)

    assert excess() < 1.5
    assert excess(bos=False) > 10


def test_a_bare_space_marker_is_no_words_first_piece(treebanks):
    tokenizer = tokenizer_of(XLM_R)
    marker = tokenizer.convert_tokens_to_ids("▁")
    splitter = Splitter(XLM_R, tokenizer, "written")
    sentences = treebanks[2][0][:300]
    alone = splitter.split_alone([word for sentence in sentences for word in sentence.words])
    for found in alone.values(), splitter.split(sentences):
        assert any(marker in pieces.ids for pieces in found)
        assert all(pieces.ids[own[0]] != marker for pieces in found for own in pieces.of_word)


def test_an_erased_first_character_moves_no_words_pieces():
    tokenizer = tokenizer_of(T5)
    misc = (None, "SpaceAfter=No", None, None)
    words = [(first, "cat", ",", "dog") for first in ("A", "\x07A")]
    clean, marked = Splitter(T5, tokenizer, "written").split(
        [Sentence(w, misc=misc) for w in words]
    )
    assert marked == clean


@pytest.mark.usefixtures("unhashed")
def test_first_pieces_that_are_all_alike_get_a_warning(treebanks, caplog):
    encoder = encoder_of(f"hf:{GPT2}", pooling="first", sentence_vector="none")
    states_of(encoder, treebanks[0][0][:25], ["word"])
    assert "distinct first pieces" not in caplog.text
    words = sorted({word for sentence in treebanks[2][0] for word in sentence.words})[-400:]
    chinese = [Sentence(words[start : start + 20]) for start in range(0, 400, 20)]
    states_of(encoder, chinese, ["word"])
    assert "400 distinct words have only" in caplog.text


@pytest.mark.usefixtures("unhashed")
def test_words_that_often_share_pieces_get_a_warning(treebanks, caplog):
    """GPT-2's piece ` don` is part of both `do` and `n't`."""
    contractions = [Sentence(("I", "do", "n't", "go"), misc=(None, "SpaceAfter=No", None, None))]
    encoder = encoder_of(f"hf:{GPT2}", sentence_vector="none")
    states_of(encoder, treebanks[0][0][:60], ["1"])
    assert "share a piece" not in caplog.text
    states_of(encoder, contractions * 150, ["1"])
    assert "about 50% of the words share a piece" in caplog.text


def test_minilms_sentence_vectors_are_those_of_sentence_transformers(data, tmp_path):
    corpus = write_conllu(tmp_path / "a.conllu", islice(read_conllu(data / EWT), 100))
    states = probekit.extract(f"hf:{MINILM}", corpus, tmp_path / "a.h5", layers=[1])
    expected = SentenceTransformer(MINILM, device="cpu").encode(texts(data / EWT)[:100])
    assert_allclose(states.sentence_vectors(), expected, atol=1e-5)
