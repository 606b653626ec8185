"""Revisions, precision, adapters, loaded models and unusual folders."""

import json
import shutil
import weakref
from pathlib import Path

import accelerate
import numpy as np
import peft
import pytest
import torch
import transformers as tf
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.torch import load_file, save_file

import probekit
from probekit import InputError
from probekit.encoders.hf.pieces import Splitter
from probekit.encoders.hf.repository import adapter_base, commit_of
from probekit.encoders.hf.tokenizer import usable_tokenizer
from probekit.encoders.hf.weights import spread
from probekit.models.identity import EncoderRecord
from probekit.models.spec import EncoderSpec
from support import sentence
from tiny_models import build, build_of_type, encoder_of, states_of

SENTENCES = [sentence("the cat sat on the mat ."), sentence("a dog")]  # a piece for each word
EARLY = "a" * 40
LATE = "b" * 40


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return f"hf:{folder}"


def top_layer(given, **options):
    return encoder_of(given, bos=False, **options).encode(SENTENCES).layers["3"]


@torch.no_grad()
def plain_top_layer(model, tokenizer):
    inputs = (torch.tensor([tokenizer(each.text)["input_ids"]]) for each in SENTENCES)
    outputs = (model(input_ids=ids, output_hidden_states=True) for ids in inputs)
    return torch.cat([output.hidden_states[-1][0] for output in outputs]).float().numpy()


def differences(first, second):
    return EncoderRecord.of(first.info).differences(EncoderRecord.of(second.info))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An offline cache, in which org/model has two commits. Returns the model's folder there."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    folder = tmp_path / "hub/models--org--model"
    for commit, spread_of_weights in (EARLY, 0.02), (LATE, 0.2):
        parts = build_of_type("gpt_neox", initializer_range=spread_of_weights)
        save(folder / "snapshots" / commit, *parts)
    (folder / "refs").mkdir()
    (folder / "refs/step1").write_text(EARLY)
    (folder / "refs/main").write_text(LATE)
    return folder


@pytest.mark.parametrize(
    ("suffix", "commit"), [("", LATE), ("@step1", EARLY), (f"@{EARLY}", EARLY)]
)
def test_a_revision_loads_its_commit_and_says_so(hub, suffix, commit):
    name = f"hf:org/model{suffix}"
    assert commit_of(EncoderSpec.parse(name)) == commit
    encoder = encoder_of(name)
    assert (encoder.info.name, encoder.info.settings["commit"]) == (name, commit)
    other = LATE if commit == EARLY else EARLY
    assert differences(encoder, encoder_of(f"hf:{hub}/snapshots/{commit}")) == []
    assert differences(encoder, encoder_of(f"hf:org/model@{other}")) == ["weights"]


def test_a_revision_that_is_not_there_is_refused(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(hub / "snapshots" / EARLY, "run@1")
    Path("run").mkdir()
    assert commit_of(EncoderSpec.parse("hf:run@1")) is None
    assert "commit" not in encoder_of("hf:run@1").info.settings
    for name, message in [
        ("hf:org/model@step2", "Check the name and the revision"),
        ("hf:org/model@", "names no revision"),
        ("hf:run@2", "run is a folder"),
        ("hf:./run@2", "no such folder"),
    ]:
        with pytest.raises(InputError, match=message):
            encoder_of(name)


def test_a_frozen_folder_keeps_its_commit_and_precision_when_the_branch_moves(
    hub, toy_nli, tmp_path
):
    files = {key: toy_nli[key] for key in ("train", "dev", "test")}
    options = {"freeze": True, "precision": "bfloat16", "epochs": 1, "spacy": "blank:en"}
    metrics = probekit.train_nli("hf:org/model", **options, **files, output=tmp_path / "nli")
    (hub / "refs/main").write_text(EARLY)
    scores = probekit.evaluate(tmp_path / "nli", files["test"])
    assert scores["confusion"] == metrics["test_confusion"]
    for untrained in False, True:
        info = encoder_of(tmp_path / "nli", untrained=untrained).info
        assert info.name == "hf:org/model"
        assert (info.settings["commit"], info.settings["precision"]) == (LATE, "bfloat16")


@pytest.mark.parametrize(("model_type", "precision"), [("llama", "bfloat16"), ("bert", "float16")])
def test_half_precision_is_the_models_own_and_is_not_mixed(model_type, precision, tmp_path):
    model, tokenizer = build_of_type(model_type)
    name = save(tmp_path, model, tokenizer)
    half = tf.AutoModel.from_pretrained(tmp_path, dtype=precision)
    ours = top_layer(name, precision=precision)
    assert ours.dtype == np.float32
    rounding = torch.finfo(half.dtype).eps * np.abs(ours).max()
    assert_allclose(ours, plain_top_layer(half, tokenizer), atol=2 * rounding)
    assert not np.allclose(ours, top_layer(name), atol=1e-5)

    encoder = encoder_of(name, precision=precision)
    assert differences(encoder, encoder_of(name)) == ["precision"]
    assert differences(encoder, encoder_of((half, tokenizer))) == []
    twins = [encoder_of(name, seed, precision=precision, untrained=True) for seed in (1, 1, 2)]
    assert [differences(twins[0], twin) for twin in twins[1:]] == [[], ["weights"]]
    assert differences(encoder, twins[0]) == ["untrained", "weights"]
    assert_array_equal(*(each.encode(SENTENCES).layers["word"] for each in (encoder, twins[0])))


def test_in_half_precision_a_model_is_still_known_for_what_it_is():
    def settings(model_type, **config):
        model, tokenizer = build_of_type(model_type, **config)
        encoder = encoder_of((model.bfloat16(), tokenizer))
        sizes = []
        encoder.encode_in_batches(SENTENCES, ["word"], 8, sizes.append)
        return encoder.info.settings["bos"], sizes

    assert settings("mixtral") == (True, [2])
    assert settings("bert") == (False, [2])
    assert settings("convbert") == (False, [1, 1])


def test_an_overflow_names_the_type_that_avoids_it(tmp_path):
    model, tokenizer = build_of_type("gpt2")
    model.h[0].mlp.c_proj.bias.data[0] = 6e4
    model.h[1].mlp.c_proj.bias.data[0] = 6e4
    name = save(tmp_path / "model", model, tokenizer)
    with pytest.raises(InputError, match=r"overflows in float16.*precision='bfloat16'"):
        top_layer(name, precision="float16")
    with pytest.raises(InputError, match=r"too large for float16.*dtype='float32'"):
        probekit.extract(name, SENTENCES, tmp_path / "s.h5", precision="bfloat16", dtype="float16")
    states = probekit.extract(name, SENTENCES, tmp_path / "s.h5", precision="bfloat16")
    assert states.layer("2").max() > 1e5


def test_the_trained_weights_are_let_go_before_the_twin_is_made(tmp_path, monkeypatch):
    name = save(tmp_path, *build_of_type("llama"))
    made = []
    alive = []
    make = tf.LlamaModel.__init__

    def record(self, config):
        alive.append(sum(earlier() is not None for earlier in made))
        make(self, config)
        made.append(weakref.ref(self.layers))

    monkeypatch.setattr(tf.LlamaModel, "__init__", record)
    encoder_of(name, untrained=True)
    assert alive == [0, 0]


def test_a_batch_follows_the_batch_size():
    encoder = encoder_of(build_of_type("llama"), bos=False)
    sentences = [sentence("the" + 15 * " cat")] * 128
    for batch_size, expected in (40, [40, 40, 40, 8]), (128, [64, 64]), (256, [128]):
        sizes = []
        encoder.encode_in_batches(sentences, ["0"], batch_size, sizes.append)
        assert sizes == expected


def test_a_loaded_model_is_left_as_it_was_and_is_the_one_that_was_saved(tmp_path):
    model, tokenizer = build_of_type("llama", tf.AutoModelForCausalLM)
    name = save(tmp_path, model.train(), tokenizer)
    model.model.layers[0].eval()
    tokenizer.backend_tokenizer.enable_truncation(3)

    def condition():
        modules = [
            (m.training, {**m._forward_hooks, **m._forward_pre_hooks}) for m in model.modules()
        ]
        weights = [(w.data_ptr(), w.requires_grad, w.sum().item()) for w in model.parameters()]
        return modules, weights, model.config.to_dict(), tokenizer.backend_tokenizer.to_str()

    before = condition()
    encoder = encoder_of((model, tokenizer))
    states = states_of(encoder, SENTENCES, ["2.mlp"])
    twin = encoder_of((model, tokenizer), untrained=True)
    assert condition() == before
    assert differences(encoder, encoder_of(name)) == []
    assert differences(twin, encoder_of(name, untrained=True)) == []
    saved = states_of(encoder_of(name), SENTENCES, ["2.mlp"])
    assert_array_equal(states.layers["2.mlp"], saved.layers["2.mlp"])
    ours = encoder.sites.blocks[0].mlp.up_proj.weight
    assert ours.data_ptr() == model.model.layers[0].mlp.up_proj.weight.data_ptr()


def test_neither_a_callers_autocast_nor_a_model_that_returns_tuples_changes_the_states():
    model, tokenizer = build_of_type("llama")
    expected = top_layer((model, tokenizer))
    with torch.autocast("cpu", torch.bfloat16):
        assert_array_equal(top_layer((model, tokenizer)), expected)
    model.config.return_dict = False
    assert_array_equal(top_layer((model, tokenizer)), expected)
    assert not model.config.return_dict


def test_a_loaded_model_that_cannot_be_used_as_given_is_refused():
    model, tokenizer = build_of_type("llama")
    prompted = peft.get_peft_model(
        build_of_type("llama")[0],
        peft.PromptTuningConfig(task_type="FEATURE_EXTRACTION", num_virtual_tokens=2),
    )
    for given, options, message in [
        (model, {}, r"without its tokenizer. Give a pair \(model, tokenizer\)"),
        ((tokenizer, model), {}, r"Give a pair \(model, tokenizer\)"),
        ((model, tokenizer), {"precision": "bfloat16"}, "is in float32"),
        ((model, tokenizer), {"poling": "last"}, "Did you mean 'pooling'"),
        ((prompted, tokenizer), {}, "PROMPT_TUNING adapter"),
    ]:
        with pytest.raises(InputError, match=message):
            encoder_of(given, **options)


def test_a_model_that_accelerate_has_spread_gives_the_same_states(tmp_path):
    model, tokenizer = build_of_type("llama")
    whole = encoder_of((model, tokenizer), sentence_vector="none")
    expected = states_of(whole, SENTENCES, ["1", "2.mlp"])
    devices = dict.fromkeys(("layers.0", "layers.2", "norm", "rotary_emb"), "cpu")
    devices |= {"embed_tokens": "disk", "layers.1": "disk"}
    accelerate.dispatch_model(model, devices, offload_dir=tmp_path)
    encoder = encoder_of((model, tokenizer), sentence_vector="none")
    assert differences(encoder, whole) == []
    for name, layer in states_of(encoder, SENTENCES, ["1", "2.mlp"]).layers.items():
        assert_array_equal(layer, expected.layers[name])
    assert model.layers[1].mlp.up_proj.weight.is_meta


def test_a_model_that_fits_one_device_is_not_spread():
    assert spread(build_of_type("llama")[0], {"cpu": 10**6}) == ["cpu"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_that_is_too_large_for_the_gpu_is_spread(tmp_path, monkeypatch, capsys):
    model, tokenizer = build_of_type("llama", num_hidden_layers=12)
    name = save(tmp_path / "model", model, tokenizer)
    layers = ["every:1", "every:1.mlp"]
    cpu = probekit.extract(name, SENTENCES, tmp_path / "cpu.h5", layers=layers, device="cpu")
    room = model.get_memory_footprint() // 2
    monkeypatch.setattr("probekit.encoders.hf.weights._room", lambda gpu: 0 if gpu else room)
    cuda = probekit.extract(name, SENTENCES, tmp_path / "cuda.h5", layers=layers, device="cuda")
    assert "spread over cuda:0, cpu" in capsys.readouterr().err
    assert cuda.provenance["encoder"] == cpu.provenance["encoder"]
    for layer in cpu.layers:
        assert_allclose(cuda.layer(layer), cpu.layer(layer), atol=1e-5)


def adapted(tmp_path, model_type, auto, **settings):
    """Save a model in base/ and an adapter for it in adapter/, and return them as peft has them."""
    model, tokenizer = build_of_type(model_type, auto)
    save(tmp_path / "base", model, tokenizer)
    config = peft.LoraConfig(r=2, init_lora_weights=False, **settings)
    model = peft.get_peft_model(auto.from_pretrained(tmp_path / "base"), config).eval()
    model.save_pretrained(tmp_path / "adapter")
    return model, tokenizer


@pytest.mark.parametrize(
    ("model_type", "auto", "settings"),
    [
        ("llama", tf.AutoModelForCausalLM, {"task_type": "CAUSAL_LM"}),
        ("llama", tf.AutoModelForCausalLM, {"target_modules": r"model\.layers\.1\..*_proj"}),
        ("llama", tf.AutoModel, {"use_dora": True, "modules_to_save": ["norm"]}),
        ("bert", tf.AutoModelForSequenceClassification, {"task_type": "SEQ_CLS"}),
        ("bert", tf.AutoModelForMaskedLM, {"target_modules": ["dense"]}),
        ("t5", tf.AutoModelForSeq2SeqLM, {"task_type": "SEQ_2_SEQ_LM"}),
    ],
)
def test_an_adapter_gives_the_states_that_peft_gives(tmp_path, model_type, auto, settings):
    model, tokenizer = adapted(tmp_path, model_type, auto, **settings)
    expected = plain_top_layer(model.encoder if model_type == "t5" else model, tokenizer)
    assert not np.allclose(top_layer(f"hf:{tmp_path}/base"), expected, atol=1e-3)
    assert_allclose(top_layer(f"hf:{tmp_path}/adapter"), expected, atol=1e-5)
    assert_allclose(top_layer((model, tokenizer)), expected, atol=1e-5)


def test_an_adapter_is_told_from_others_and_must_fit(tmp_path):
    adapted(tmp_path, "llama", tf.AutoModelForCausalLM)
    name = f"hf:{tmp_path}/adapter"
    base = f"hf:{tmp_path}/base"
    assert str(adapter_base(EncoderSpec.parse(name))) == base
    assert adapter_base(EncoderSpec.parse(base)) is None
    assert differences(encoder_of(name, untrained=True), encoder_of(base, untrained=True)) == []
    first = encoder_of(name)
    assert first.info.settings["base"] == base
    file = tmp_path / "adapter/adapter_config.json"
    config = json.loads(file.read_text())

    def changed(**changes):
        file.write_text(json.dumps({**config, **changes}))
        return encoder_of(name)

    assert differences(first, changed(lora_alpha=1)) == ["weights"]
    for changes, message in [
        ({"target_modules": ["q_proj"]}, "does not fit"),
        ({"target_modules": ["q_proj", "v_proj", "k_proj"]}, "does not fit"),
        ({"r": 3}, "Cannot apply"),
        ({"peft_type": "IA3"}, "only LoRA"),
        ({"base_model_name_or_path": "./moved"}, "needs the model beneath it"),
        ({"base_model_name_or_path": None}, "does not name the model"),
    ]:
        with pytest.raises(InputError, match=message):
            changed(**changes)


@pytest.mark.parametrize("says_encoder_decoder", [False, True])
@pytest.mark.parametrize("table", ["shared.weight", "encoder.embed_tokens.weight"])
def test_a_t5_without_its_decoder_is_complete(tmp_path, table, says_encoder_decoder):
    model, tokenizer = build_of_type("t5", tf.AutoModelForTextEncoding)
    model.config.is_encoder_decoder = says_encoder_decoder
    name = save(tmp_path, model, tokenizer)
    weights = load_file(tmp_path / "model.safetensors")
    weights[table] = weights.pop("shared.weight")
    save_file(weights, tmp_path / "model.safetensors", metadata={"format": "pt"})
    assert_allclose(top_layer(name), plain_top_layer(model, tokenizer), atol=1e-5)
    assert encoder_of(name, untrained=True).info.layers == ["word", "0", "1", "2", "3"]


@pytest.mark.parametrize("kind", ["DPRQuestionEncoder", "DPRContextEncoder", "DPRReader"])
def test_each_kind_of_dpr_is_complete(tmp_path, kind):
    question_encoder, tokenizer = build_of_type("dpr")
    model = getattr(tf, kind)(question_encoder.config).eval()
    name = save(tmp_path, model, tokenizer)
    assert_allclose(top_layer(name), plain_top_layer(model, tokenizer), atol=1e-5)
    assert not np.allclose(top_layer(name, untrained=True), top_layer(name), atol=1e-3)


def test_byt5_reads_the_bytes_that_its_own_tokenizer_gives(tmp_path):
    slow = tf.ByT5Tokenizer()
    words = ["Ġurnal", "naïve", "猫", "🙂", "</s>"]
    text = " ".join(words)
    splitter = Splitter("byt5", usable_tokenizer("byt5", slow), "written")
    (pieces,) = splitter.split([sentence(text)])
    assert pieces.ids == slow(text, split_special_tokens=True)["input_ids"][:-1]
    spelt = [bytes(pieces.ids[place] - 3 for place in own).decode() for own in pieces.of_word]
    assert spelt == words

    model, _ = build_of_type("t5", vocab_size=384)
    ours = encoder_of(save(tmp_path, model, slow)).encode([sentence("a naïve")]).layers["3"]
    states = model.encoder(**slow("a naïve", return_tensors="pt")).last_hidden_state[0].detach()
    assert_allclose(ours, np.stack([states[0], states[2:8].mean(0)]), atol=1e-5)


def test_another_slow_tokenizer_gets_a_way_out():
    with pytest.raises(InputError, match=r"PerceiverTokenizer.*store_states"):
        encoder_of((build("bert")[1], tf.PerceiverTokenizer()))
