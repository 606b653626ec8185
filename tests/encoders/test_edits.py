"""Edits inside transformers and skip-thoughts, against plain hooks and plain loops."""

import numpy as np
import pytest
import torch

from probekit import InputError
from probekit.analysis.interventions.editing import Intervention
from probekit.analysis.interventions.word_tags import WordChoice
from probekit.analysis.linear_edit import LinearEdit
from probekit.encoders.skipthoughts.encoder import SkipThoughts, SkipThoughtsOptions
from probekit.encoders.skipthoughts.model import random_model
from support import sentence
from tiny_models import build, build_of_type, encoder_of

SENTENCES = [sentence("the cat sat"), sentence("a dog sat on the mat ."), sentence("cat")]


def random_edit(dim, rank=2):
    generator = torch.Generator().manual_seed(dim)
    shapes = [(dim,), (rank, dim), (rank, dim)]
    return LinearEdit(*(0.3 * torch.randn(shape, generator=generator) for shape in shapes))


def edits(parts, where=None):
    return Intervention(parts, where and WordChoice.parse(where)).edits_for(SENTENCES)


@pytest.fixture(scope="module")
def bert():
    tokenizer, model = build("bert")
    return model.eval(), tokenizer


@pytest.mark.parametrize("where", [None, "form=sat,cat"])
@torch.no_grad()
def test_each_piece_of_a_chosen_word_is_edited_and_no_special_token(bert, where):
    model, tokenizer = bert
    edit = random_edit(16)
    found = encoder_of(bert).encode_edited(SENTENCES, edits({"1": edit}, where), ["1", "2"])
    expected = {1: [], 2: []}
    for each in SENTENCES:
        given = tokenizer(list(each.words), is_split_into_words=True, return_tensors="pt")
        words = given.word_ids()
        chosen = [w is not None and (not where or each.words[w] in ("sat", "cat")) for w in words]
        lower = model(**given, output_hidden_states=True).hidden_states[1]
        lower[0, chosen] = edit(lower[0, chosen])
        upper = model.encoder.layer[1](lower)
        for layer, states in (1, lower), (2, upper):
            own = ([w == word for w in words] for word in range(len(each)))
            expected[layer] += [states[0, pieces].mean(0) for pieces in own]
    for layer, rows in expected.items():
        np.testing.assert_allclose(found.layers[str(layer)], torch.stack(rows), atol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "llama", "gpt_neox", "t5"])
def test_the_blocks_below_an_edit_run_once_and_the_states_are_the_same(family):
    model, tokenizer = build_of_type(family)
    encoder = encoder_of((model, tokenizer))
    runs = []
    next(encoder.sites.blocks[0].children()).register_forward_hook(lambda *_: runs.append(1))
    if family == "t5":  # whose first child is a list
        encoder.sites.blocks[0].layer[0].register_forward_hook(lambda *_: runs.append(1))
    both = random_edit(16), random_edit(16, rank=1)
    for site in "2", "2.mlp", "3":

        def encode(edit, site=site):
            return encoder.encode_edited(SENTENCES, edits({site: edit}), ["3"]).layers["3"]

        runs.clear()
        plain = [encode(edit) for edit in both]
        count = len(runs)
        with encoder.reusing_layers():
            reused = [encode(edit) for edit in both]
        assert len(runs) == 1.5 * count
        np.testing.assert_array_equal(reused, plain)
        assert not np.allclose(*plain, atol=1e-3)


def test_the_identity_edit_changes_no_bit(bert):
    encoder = encoder_of(bert)
    intact = encoder.encode(SENTENCES)
    for site in "0", "1.attention", "2":
        found = encoder.encode_edited(SENTENCES, edits({site: random_edit(16, rank=0)}), ["2"])
        np.testing.assert_array_equal(found.layers["2"], intact.layers["2"])
        np.testing.assert_array_equal(found.sentences, intact.sentences)


def test_layers_that_no_hook_reaches_are_refused():
    encoder = encoder_of(build_of_type("mamba"))
    with pytest.raises(InputError, match="Name a module by its path"):
        encoder.encode_edited(SENTENCES, edits({"1": random_edit(16)}), ["2"])


@torch.no_grad()
def carried(gru, vectors, edit):
    cell = torch.nn.GRUCell(vectors.shape[1], gru.U.shape[1])
    own = {"weight_ih": gru.W, "weight_hh": gru.U, "bias_ih": gru.b, "bias_hh": 0 * gru.b}
    cell.load_state_dict(own)
    states = [None]
    for vector in vectors:
        states.append(edit(cell(vector, states[-1])))
    return torch.stack(states[1:])


@pytest.mark.parametrize("eos", [False, True])
def test_skip_thoughts_carry_each_directions_edited_state_before_it_is_normalised(eos):
    model = random_model(
        [word for each in SENTENCES for word in each.words], 5, 6, spread=3, seed=0
    )
    encoder = SkipThoughts("tiny", model, torch.device("cpu"), 0, SkipThoughtsOptions(eos=eos))
    (parts,) = encoder.editable_layers.values()
    fitted = {part: random_edit(6 if part.startswith("uni") else 3) for part in parts}
    found = encoder.encode_edited(SENTENCES, edits(fitted), parts)
    for part, edit in fitted.items():
        name, way = part.split(".")
        expected = []
        for each in SENTENCES:
            rows = [model.vocabulary[word] for word in [*each.words, *["<eos>"] * eos]]
            turn = (lambda x: x.flip(0)) if way == "leftwards" else (lambda x: x)
            vectors = turn(torch.from_numpy(model.tables[name][rows]))
            expected.append(
                turn(carried(getattr(model.parts[name], way), vectors, edit))[: len(each)]
            )
        np.testing.assert_allclose(found.layers[part], torch.cat(expected), atol=1e-5)
    intact = encoder.encode(SENTENCES)
    assert not np.allclose(found.sentences, intact.sentences, atol=1e-2)
