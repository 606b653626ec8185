import shutil

import numpy as np
import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

import probekit
from probekit import InputError, Sentence
from probekit.encoders.hf import load
from probekit.encoders.hf.runner import Runner
from probekit.encoders.hf.windows import cover
from support import sentence, write_conllu
from tiny_models import BERT_SIZES, WINDOW, build, save_tiny

SENTENCES = [sentence(s) for s in ["the cat sat .", "dogs", "a dog sat on the cats"]]


class Saved:
    def __init__(self, family, folder):
        torch.manual_seed(0)
        self.family, self.folder = family, folder
        self.tokenizer, model = build(family)
        self.tokenizer.save_pretrained(folder)
        model.save_pretrained(folder)
        self.model = (model.encoder if family == "t5" else model.base_model).eval()

    def open(self, seed=0, **options):
        return load(str(self.folder), device=torch.device("cpu"), seed=seed, **options)

    @torch.no_grad()
    def reference(self, words, pool=lambda states: states.mean(0)):
        """Run the words as running text, and return `word` and each hidden layer."""
        ids, owners = self.pieces(" ".join(words))
        if self.family == "gpt2":
            ids, owners = [self.tokenizer.bos_token_id, *ids], np.array([-1, *owners])
        output = self.model(input_ids=torch.tensor([ids]), output_hidden_states=True)
        hidden = [
            np.array([pool(layer[0].numpy()[owners == i]) for i in range(len(words))])
            for layer in output.hidden_states
        ]
        table = self.model.get_input_embeddings().weight.numpy()
        alone = [self.pieces(f"the {word}") for word in words]
        return [np.array([pool(table[ids][owners == 1]) for ids, owners in alone]), *hidden]

    def pieces(self, text):
        """Return the ids, and the word of each. Special tokens and bare spaces have the word -1."""
        tokens = self.tokenizer(text, return_offsets_mapping=True)
        owners = [
            len(text[:end].split()) - 1 if end and piece.strip("Ġ▁") else -1
            for piece, (_, end) in zip(tokens.tokens(), tokens["offset_mapping"], strict=True)
        ]
        return tokens["input_ids"], np.array(owners)


@pytest.fixture(scope="module", params=["bert", "roberta", "gpt2", "t5"])
def saved(request, tmp_path_factory):
    return Saved(request.param, tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [("mean", lambda s: s.mean(0)), ("first", lambda s: s[0]), ("last", lambda s: s[-1])],
)
def test_a_padded_batch_equals_each_sentence_run_alone(saved, pooling, pool):
    encoder = saved.open(pooling=pooling)
    assert (encoder.info.layers, encoder.info.settings["window"]) == (["word", "0", "1", "2"], 24)
    for batch in SENTENCES, SENTENCES[::-1]:
        encoding = encoder.encode(batch)
        expected = [saved.reference(s.words, pool) for s in batch]
        for index, actual in enumerate(encoding.layers.values()):
            np.testing.assert_allclose(actual, np.vstack([e[index] for e in expected]), atol=1e-5)
        np.testing.assert_allclose(encoding.sentences, [e[-1].mean(0) for e in expected], atol=1e-5)


def test_awkward_words_get_one_vector_each_and_move_no_other(saved):
    awkward = ["\u200b", "\u00ad", "\ufffd", "\u00a0", "a b", "[SEP]", "</s>", "🙂", "x" * 500]
    encoder = saved.open()
    layers = encoder.encode([Sentence([w for word in awkward for w in (word, "cat")])]).layers
    assert all(v.shape == (2 * len(awkward), 16) and np.isfinite(v).all() for v in layers.values())
    assert np.abs(layers["word"]).sum(1).all()
    cat = saved.reference(["cat"])[0]
    np.testing.assert_allclose(layers["word"][1::2], cat.repeat(len(awkward), 0), atol=1e-6)


def test_a_word_spelt_like_a_special_token_is_not_one(saved):
    word = "[SEP]" if saved.family == "bert" else "</s>"
    special = saved.model.get_input_embeddings().weight[saved.tokenizer.convert_tokens_to_ids(word)]
    ours = saved.open(pooling="last").encode([sentence(word)]).layers["word"][0]
    assert not np.allclose(ours, special.detach())


def test_a_long_sentence_is_read_in_overlapping_windows(saved):
    words = ["the", *np.random.default_rng(0).choice(["the", "cat", "dog", "."], 99).tolist()]
    states = saved.open().encode([Sentence(words), SENTENCES[0]]).layers["2"]
    assert len(states) == 104
    opening = {"bert": [2], "roberta": [0], "gpt2": [0], "t5": []}[saved.family]
    closing = {"bert": [3], "roberta": [2], "gpt2": [], "t5": [2]}[saved.family]
    pieces = saved.tokenizer(" ".join(words), add_special_tokens=False)["input_ids"]
    assert len(pieces) == 100
    room = WINDOW - len(opening) - len(closing)
    for read, keep in cover(100, room, causal=saved.family == "gpt2"):
        ids = torch.tensor([[*opening, *pieces[read.start : read.stop], *closing]])
        expected = saved.model(input_ids=ids).last_hidden_state[0, len(opening) :].detach()
        np.testing.assert_allclose(states[keep], expected[np.array(keep) - read.start], atol=1e-5)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7, 16])
def test_windows_keep_each_piece_once_and_with_context(size, causal):
    for length in range(1, 70):
        windows = cover(length, size, causal=causal)
        assert [piece for window in windows for piece in window.keep] == list(range(length))
        for read, keep in windows:
            assert len(read) == min(size, length)
            left, right = (size // 2, 0) if causal else (size // 4, size // 4)
            assert keep.start - read.start >= (left if read.start else 0)
            assert read.stop - keep.stop >= (right if read.stop < length else 0)


def test_the_hash_is_stable_and_tells_untrained_twins_apart(saved):
    trained, twin = saved.open(), saved.open(1, untrained=True)
    assert trained.info.weights_hash == saved.open(seed=5).info.weights_hash
    assert twin.info.weights_hash == saved.open(1, untrained=True).info.weights_hash
    assert twin.info.weights_hash != saved.open(2, untrained=True).info.weights_hash
    a, b = trained.encode(SENTENCES).layers, twin.encode(SENTENCES).layers
    np.testing.assert_array_equal(a["word"], b["word"])
    np.testing.assert_array_equal(b["2"], twin.encode(SENTENCES).layers["2"])  # no dropout
    assert not np.allclose(a["2"], b["2"], atol=1e-3)


def test_the_hash_follows_the_configuration_and_not_the_folder(saved, tmp_path):
    def hash_of_copy():
        return load(str(tmp_path), device=torch.device("cpu"), seed=0).info.weights_hash

    shutil.copytree(saved.folder, tmp_path, dirs_exist_ok=True)
    assert hash_of_copy() == saved.open().info.weights_hash
    config = tf.AutoConfig.from_pretrained(tmp_path)
    config.layer_norm_eps = config.layer_norm_epsilon = 0.5
    config.save_pretrained(tmp_path)
    assert hash_of_copy() != saved.open().info.weights_hash


@pytest.mark.parametrize("family", ["FNet", "ConvBert", "Nystromformer"])
def test_padding_never_reaches_a_model_that_ignores_its_mask(family, tmp_path):
    tokenizer, _ = build("bert")
    sizes = {"vocab_size": len(tokenizer), "embedding_size": 16, "pad_token_id": 0, **BERT_SIZES}
    config = getattr(tf, f"{family}Config")(**sizes, intermediate_size=8, initializer_range=0.3)
    model = tf.AutoModel.from_config(config).eval()
    for part in tokenizer, model:
        part.save_pretrained(tmp_path)
    batch = [sentence(s) for s in ["the cat .", "dog", "the dog the cat the dog .", "cat cat ."]]
    states = load(str(tmp_path), device=torch.device("cpu"), seed=0).encode(batch).layers["2"]
    alone = [model(torch.tensor([tokenizer(s.text)["input_ids"]])) for s in batch]
    expected = torch.cat([output.last_hidden_state[0, 1:-1] for output in alone]).detach()
    np.testing.assert_allclose(states, expected, atol=1e-5)


@pytest.mark.parametrize(("choice", "token"), [("first", 0), ("last", -1)])
def test_the_sentence_vector_can_be_one_token(saved, choice, token):
    if (saved.family, choice) == ("gpt2", "first"):
        with pytest.raises(InputError, match="only looks left"):
            saved.open(sentence_vector=choice)
        return
    vectors = saved.open(sentence_vector=choice, bos=False).encode(SENTENCES).sentences
    for vector, each in zip(vectors, SENTENCES, strict=True):
        ids = torch.tensor([saved.tokenizer(each.text)["input_ids"]])
        expected = saved.model(input_ids=ids).last_hidden_state[0, token].detach()
        np.testing.assert_allclose(vector, expected, atol=1e-5)


def test_a_tokenizer_without_its_unknown_token_is_named(tmp_path):
    _, model = build("bert")
    model.save_pretrained(tmp_path)
    words = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "?"]
    tf.BertTokenizer(vocab={word: id for id, word in enumerate(words)}).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="vocabulary holds its unknown token"):
        load(str(tmp_path), device=torch.device("cpu"), seed=0).encode([sentence("the dog")])


def test_an_incomplete_folder_is_refused(saved, tmp_path):
    folder = shutil.copytree(saved.folder, tmp_path / "model")

    def refused(message):
        with pytest.raises(InputError, match=message):
            load(str(folder), device=torch.device("cpu"), seed=0)

    for file in folder.glob("tokenizer*"):
        file.unlink()
    refused("tokenizer")
    saved.tokenizer.save_pretrained(folder)
    weights = load_file(folder / "model.safetensors")
    del weights[next(key for key in weights if ".1." in key and not key.startswith("decoder"))]
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    refused("lacks 1 weights")
    (folder / "config.json").unlink()
    refused("Cannot load")
    shutil.rmtree(folder)
    refused("no such folder")


def test_a_frozen_folder_repeats_its_score_from_anywhere(saved, tmp_path, toy_nli, monkeypatch):
    files = {key: toy_nli[key] for key in ("train", "dev", "test")}
    monkeypatch.chdir(saved.folder)
    metrics = probekit.train_nli(
        "hf:.", freeze=True, pooling="last", **files, epochs=1, output=tmp_path
    )
    monkeypatch.chdir(tmp_path)
    assert probekit.evaluate(".", files["test"])["confusion"] == metrics["test_confusion"]


def test_a_frozen_folder_is_batched_by_pieces_as_its_model_is(tmp_path, toy_nli, monkeypatch):
    name = save_tiny("bert", tmp_path / "bert")
    files = {key: toy_nli[key] for key in ("train", "dev")}
    folder = tmp_path / "classifier"
    probekit.train_nli(name, freeze=True, **files, epochs=1, spacy="blank:en", output=folder)
    # Every sentence has one word, so only a count of pieces can pair the short ones.
    sentences = [sentence(word, pos=["NOUN"], dep=["root"]) for word in ["a", *["cat", "lynx"] * 2]]
    corpus = write_conllu(tmp_path / "corpus.conllu", sentences)
    batches = []
    run = Runner.run

    def record(self, inputs, *rest):
        batches.append([len(ids) for ids in inputs])
        return run(self, inputs, *rest)

    monkeypatch.setattr(Runner, "run", record)
    states = probekit.extract(folder, corpus, tmp_path / "s.h5", batch_size=2)
    assert batches[-2:] == [[3, 3], [6, 6]]
    assert states.provenance["encoder"]["nli"]["mode"] == "frozen"
