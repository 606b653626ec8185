"""Attention, MLP and other modules as layers, held to plain hooks."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn.functional import layer_norm

import probekit
from probekit import InputError
from probekit.encoders.hf.sites import PART_MODULES, Sites
from probekit.encoders.hf.weights import body_of
from probekit.models.sites import Site, parse_site
from support import quick_probe, sentence
from tiny_models import build_of_type, encoder_of, states_of

SENTENCES = [sentence("the cat sat on the mat ."), sentence("a dog")]  # a piece for each word
SECOND_BLOCK = {
    "bert": ("encoder.layer.1.attention.output.dense", "encoder.layer.1.output.dense"),
    "roberta": ("encoder.layer.1.attention.output.dense", "encoder.layer.1.output.dense"),
    "distilbert": ("transformer.layer.1.attention", "transformer.layer.1.ffn.lin2"),
    "t5": ("block.1.layer.0.SelfAttention.o", "block.1.layer.1.DenseReluDense.wo"),
    "gpt2": ("h.1.attn.c_proj", "h.1.mlp.c_proj"),
    "gpt_neox": ("layers.1.attention.dense", "layers.1.mlp.dense_4h_to_h"),
    "llama": ("layers.1.self_attn.o_proj", "layers.1.mlp.down_proj"),
}
NORMALISE_AFTER = {"bert", "roberta", "xlm-roberta", "camembert", "electra", "dpr", "distilbert"}


@torch.no_grad()
def plain_hook(model, tokenizer, path):
    found = []
    handle = model.get_submodule(path).register_forward_hook(lambda *call: found.append(call[2]))
    for each in SENTENCES:
        model(torch.tensor([tokenizer(each.text)["input_ids"]]))
    handle.remove()
    return torch.cat([(out[0] if isinstance(out, tuple) else out)[0] for out in found])


@pytest.fixture(scope="module")
def llama():
    return build_of_type("llama")


@pytest.mark.parametrize("family", SECOND_BLOCK)
def test_sites_equal_plain_hooks(family):
    model, tokenizer = build_of_type(family)
    paths = SECOND_BLOCK[family]
    encoder = encoder_of((model, tokenizer), bos=False)
    layers = states_of(encoder, SENTENCES, ["2.attention", "2.mlp", *paths]).layers
    for site, path in zip(["2.attention", "2.mlp"], paths, strict=True):
        expected = plain_hook(body_of(model), tokenizer, path)
        assert_allclose(layers[site], expected, atol=1e-5 * expected.abs().max())
        assert_array_equal(layers[path], layers[site])


@pytest.mark.parametrize("model_type", PART_MODULES)
def test_the_parts_add_up_to_the_next_layer(model_type):
    encoder = encoder_of(build_of_type(model_type))
    layers = states_of(encoder, SENTENCES, ["1", "2.attention", "2.mlp", "2"]).layers
    _, below, attention, mlp, above = map(torch.from_numpy, layers.values())

    def add(stream, part):
        total = stream + part
        return layer_norm(total, [16], eps=1e-12) if model_type in NORMALISE_AFTER else total

    def matches(total):
        return torch.allclose(total, above, rtol=0, atol=1e-5 * above.abs().max())

    assert matches(add(add(below, attention), mlp))
    assert not matches(add(below, attention))
    assert not matches(add(below, mlp))


@pytest.mark.parametrize(
    ("wanted", "stored"),
    [
        (["-1", "word", "-4"], ["0", "3"]),
        (["2", "-2", "-2.mlp", "2.attention"], ["2.attention", "2.mlp", "2"]),
        (["every:2"], ["0", "2"]),
        (["every:1.mlp"], ["1.mlp", "2.mlp", "3.mlp"]),
        (["model.layers.0.mlp.act_fn", "1"], ["1", "model.layers.0.mlp.act_fn"]),
    ],
)
def test_layers_are_stored_under_their_plain_names(llama, wanted, stored):
    assert encoder_of(llama).resolve_layers(wanted) == ["word", *stored]


def test_a_sites_name_is_read_back():
    assert [parse_site(name) for name in ("3", "12.mlp")] == [Site(3), Site(12, "mlp")]
    assert not any(map(parse_site, ["word", "3+4", "-1", "3.norm", "layers.3.mlp", "٣"]))


@pytest.mark.parametrize(
    ("model_type", "layer", "message"),
    [
        ("llama", "4", "unknown layer '4'.*Choose from: word, 0, 1, 2, 3"),
        ("llama", "-5", "unknown layer '-5'"),
        ("llama", "0.mlp", "no block gives layer 0"),
        ("llama", "every:4", "only 3 blocks"),
        ("llama", "every:0", "unknown layer 'every:0'"),
        ("llama", "layers.1.mpl", "Did you mean 'layers.1.mlp'"),
        ("llama", "layers", "runs 0 times"),
        ("llama", "rotary_emb", r"gives the shape \(1, 12, 8\)"),
        ("albert", "encoder.albert_layer_groups.0", "runs 3 times"),
        ("mamba", "1.mlp", "Name one by its path, such as layers.0.norm, layers.0.mixer"),
    ],
)
def test_a_site_that_is_not_there_is_refused(model_type, layer, message):
    with pytest.raises(InputError, match=message):
        encoder_of(build_of_type(model_type)).resolve_layers([layer])


@pytest.mark.parametrize(
    ("vector", "layer", "blocks"),
    [("none", "1", 1), ("none", "2.mlp", 2), ("none", "word", 0), ("model", "1", 3)],
)
def test_blocks_run_only_as_far_as_something_needs_them(vector, layer, blocks, capsys):
    model, tokenizer = build_of_type("llama")
    ran = []
    for block in model.layers:
        block.self_attn.register_forward_hook(lambda *_: ran.append(1))
    everything = states_of(encoder_of((model, tokenizer)), SENTENCES, ["every:1", "2.mlp"])
    encoder = encoder_of((model, tokenizer), sentence_vector=vector)
    layers = encoder.resolve_layers([layer])
    ran.clear()
    some = encoder.encode_in_batches(SENTENCES, layers, 8, lambda _: None)
    assert len(ran) == blocks
    assert_array_equal(some.layers[layer], everything.layers[layer])
    assert_array_equal(some.sentences, everything.sentences[:, : 0 if vector == "none" else None])
    assert ("2 of 3 blocks run only for" in capsys.readouterr().err) == (vector == "model")


@pytest.mark.parametrize("site", ["1", "2.attention", "2.mlp", "3", "layers.0"])
@torch.no_grad()
def test_a_hook_can_replace_the_states_until_it_is_left(llama, site):
    model, _ = llama
    ids = torch.tensor([[5, 6, 7]])
    intact = model(ids).last_hidden_state
    sites = Sites("llama", model, top=3)
    with sites.hooked({site: torch.clone}):
        assert model(ids).last_hidden_state.equal(intact)
    with sites.hooked({site: torch.neg}):
        assert not torch.allclose(model(ids).last_hidden_state, intact, atol=1e-3)
    assert model(ids).last_hidden_state.equal(intact)


@pytest.mark.parametrize("model_type", ["llama", "mamba", "rwkv"])
@torch.no_grad()
def test_layer_0_has_context_only_in_mamba_and_rwkv(model_type):
    model, tokenizer = build_of_type(model_type)
    for weight in model.parameters():
        weight.normal_(0, 0.3)  # RWKV starts with blocks that add nothing
    pair = [sentence("the cat"), sentence("a cat")]
    layers = states_of(encoder_of((model, tokenizer), bos=False), pair).layers
    assert np.allclose(layers["0"][1], layers["0"][3], atol=1e-5) == (model_type == "llama")
    output = model(torch.tensor([tokenizer("the cat")["input_ids"]]), output_hidden_states=True)
    for number, expected in enumerate(output.hidden_states):
        assert_allclose(layers[str(number)][:2], expected[0], atol=1e-5)


def test_sites_are_stored_and_probed(llama, noisy_treebank, tmp_path):
    wanted = [-1, "2.mlp", "layers.0.mlp.act_fn"]
    states = probekit.extract(
        llama, noisy_treebank, tmp_path / "s.h5", layers=wanted, sentence_vector="none"
    )
    assert list(states.layers.items()) == [
        ("word", 16),
        ("2.mlp", 16),
        ("3", 16),
        ("layers.0.mlp.act_fn", 24),
    ]
    results = quick_probe(states, tasks=["pos"])
    assert {"2.mlp", "layers.0.mlp.act_fn"} <= {p["features"] for p in results.data["probes"]}
