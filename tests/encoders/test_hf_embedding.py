"""Every kind of sentence-transformers step, on a tiny model that the library itself saves."""

import json

import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from probekit import InputError
from probekit.encoders.hf import load
from probekit.encoders.hf.embedding import load_embedding
from probekit.encoders.hf.repository import Repository
from support import sentence
from tiny_models import encoder_of, save_tiny

SENTENCES = [sentence(s) for s in ["the cat sat .", "dogs", "A dog sat on the cat"]]
POOLINGS = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]


def save(tmp_path, family, *steps, **settings):
    save_tiny(family, tmp_path / "base")
    transformer = modules.Transformer(str(tmp_path / "base"))
    if family == "gpt2":
        transformer.tokenizer.pad_token = "<pad>"
    model = SentenceTransformer(modules=[transformer, *steps], device="cpu", **settings)
    model.save(str(tmp_path / "model"), create_model_card=False)
    return model


def open_model(tmp_path, **options):
    return load(str(tmp_path / "model"), device=torch.device("cpu"), seed=0, **options)


def assert_same_vectors(tmp_path, model, sentences=SENTENCES):
    expected = model.encode([s.text for s in sentences], batch_size=1)
    assert_allclose(open_model(tmp_path).encode(sentences).sentences, expected, atol=1e-5)


@pytest.mark.parametrize("pooling", [*POOLINGS, ("mean", "cls")])
def test_each_pooling(tmp_path, pooling):
    assert_same_vectors(tmp_path, save(tmp_path, "bert", modules.Pooling(16, pooling)))


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_dense_and_normalising_steps_after_a_prompt(tmp_path, family):
    steps = [modules.Dense(16, 5), modules.LayerNorm(5), modules.Dropout(), modules.Normalize()]
    prompt = {"prompts": {"query": "the mat "}, "default_prompt_name": "query"}
    assert_same_vectors(tmp_path, save(tmp_path, family, modules.Pooling(16), *steps, **prompt))


def test_a_loaded_sentence_transformer_is_the_one_that_it_saves(tmp_path):
    steps = [modules.Pooling(16, "cls"), modules.Dense(16, 5), modules.Normalize()]
    prompt = {"prompts": {"query": "the mat "}, "default_prompt_name": "query"}
    model = save(tmp_path, "bert", *steps, truncate_dim=3, **prompt)
    encoder = encoder_of(model.train())
    vectors = encoder.encode(SENTENCES).sentences
    assert all(module.training for module in model.modules())
    assert_allclose(vectors, model.encode([s.text for s in SENTENCES]), atol=1e-5)
    assert_same_vectors(tmp_path, model)
    assert encoder.info.weights_hash == open_model(tmp_path).info.weights_hash


def test_a_long_sentence_is_cut_as_the_library_cuts_it_and_this_is_said(tmp_path, caplog):
    model = save(tmp_path, "bert", modules.Pooling(16))
    assert_same_vectors(tmp_path, model, [sentence(" ".join(["the cat ."] * 20), id="long")])
    assert "Sentence long has over 24 tokens" in caplog.text


def test_mean_is_the_mean_of_the_words_whatever_the_model_defines(tmp_path):
    save(tmp_path, "bert", modules.Pooling(16, "cls"), modules.Normalize())
    encoding = open_model(tmp_path, sentence_vector="mean").encode(SENTENCES[:1])
    assert_allclose(encoding.sentences[0], encoding.layers["2"].mean(0), atol=1e-6)


def test_a_step_that_is_not_followed_is_named(tmp_path, caplog):
    save(tmp_path, "bert", modules.Pooling(16))
    listing = tmp_path / "model/modules.json"
    own_step = {"path": "2_Whiten", "type": "my_package.Whiten"}
    listing.write_text(json.dumps([*json.loads(listing.read_text()), own_step]))
    assert open_model(tmp_path).info.settings["sentence_vector"] == "mean"
    assert "cannot follow the steps Transformer, Pooling, Whiten" in caplog.text


def test_missing_weights_of_a_step_are_refused(tmp_path):
    save(tmp_path, "bert", modules.Pooling(16), modules.Dense(16, 5))
    (tmp_path / "model/2_Dense/model.safetensors").unlink()
    with pytest.raises(InputError, match="sentence-transformers files are missing or damaged"):
        open_model(tmp_path)


def test_offline_a_model_that_is_known_to_have_steps_is_never_averaged(monkeypatch, caplog):
    def not_cached(name):
        return Repository(f"hf:{name}", name, commit=40 * "a")

    def offline(*_, **__):
        raise LocalEntryNotFoundError("offline")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match=r"modules\.json is not in the cache"):
        load_embedding(not_cached("sentence-transformers/not-cached"), untrained=False)
    assert load_embedding(not_cached("someone/not-cached"), untrained=False) is None
    assert "the sentence vector is the mean of the words" in caplog.text
