"""The batched networks against their definitions."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import recursive
from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import Batch, Item
from probekit.text.trees.dependencies import lift
from probekit.text.trees.transitions import arc_standard, shift_reduce
from support import VARIANTS, random_heads, random_spans

TABLE = np.random.default_rng(0).normal(size=(30, 5))
LENGTHS = [7, 1, 2, 40, 3, 7, 1, 12, *[4] * 8]
every_variant = pytest.mark.parametrize("variant", VARIANTS)


def build(variant, dim=4):
    torch.manual_seed(0)
    name, options = VARIANTS[variant]
    architecture = Architecture.choose(name, "", dim=dim, **options)
    network = architecture.replace(relations=["a", "b", "c"]).build(5).double()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.uniform_(-0.8, 0.8)
    return network


def labels(words):
    return np.arange(words) % 4 - 1  # of which -1 is one that the network does not know


def make(network, lengths):
    """Return items, and their trees as the reference takes them."""
    random, items, trees = Random(1), [], []
    for words in lengths:
        if network.tree == "arcs":
            trees.append(lift(random_heads(random, words)))
            moves = arc_standard(trees[-1])
        else:
            spans = random_spans(random, 0, words)
            trees.append(recursive.nest(spans, 0, words))
            moves = shift_reduce(spans, words)
        items.append(Item(np.array(random.choices(range(-1, 30), k=words)), moves, labels(words)))
    return items, trees


def batch_of(items):
    return Batch.of(items, TABLE, torch.device("cpu"))


def define(network, projected, vectors, tree):
    chooses = network.parses and not network.training
    if network.tree == "arcs" and network.parses:
        return recursive.parsing_depspinn(network, projected, None if chooses else tree)
    if network.tree == "arcs":
        return recursive.depspinn(network, projected, vectors, tree, labels(len(tree)))
    if hasattr(network, "tracker"):
        return recursive.tracked(network, projected, None if chooses else tree)
    if network.tree:
        return recursive.spinn(network, projected, tree)
    if hasattr(network, "lstm"):
        hidden = network.lstm(projected)[0]
        return hidden[-1], {"hidden": hidden}
    if hasattr(network, "forwards"):
        backwards = network.backwards(projected.flip(0))[0].flip(0)
        hidden = torch.cat([network.forwards(projected)[0], backwards], 1)
        return hidden.max(0).values, {"hidden": hidden}
    return projected.sum(0), {"hidden": projected.cumsum(0)}


@every_variant
@pytest.mark.parametrize("training", [True, False])
def test_values_and_gradients_equal_the_definition(variant, training):
    network = build(variant).train(training)
    items, trees = make(network, LENGTHS)
    output = network(batch_of(items))
    layers = output.layers()
    ours = {"sentence": output.sentences, **{name: layers[name] for name in network.layers}}

    rows = np.concatenate([item.rows for item in items])
    vectors = torch.tensor(np.vstack([TABLE, np.zeros(5)])[rows])
    projected = network.projection(vectors)
    if training:  # the statistics are those of the real words, with no padding among them
        mean, variance = projected.mean(0), projected.var(0, correction=0)
        assert_close(network.norm.running_mean, 0.1 * mean)
    else:
        mean, variance = 0, 1
    projected = network.norm.weight * (projected - mean) / (variance + 1e-5) ** 0.5
    parts = zip((projected + network.norm.bias).split(LENGTHS), vectors.split(LENGTHS), strict=True)
    defined = [define(network, *part, tree) for part, tree in zip(parts, trees, strict=True)]
    theirs = {"sentence": torch.stack([d[0] for d in defined])}
    theirs |= {n: torch.stack([row for d in defined for row in d[1][n]]) for n in network.layers}
    if network.parses:
        assert output.moves() == [d[2] for d in defined]
        assert (output.moves() == [item.moves for item in items]) == training
    if network.parses and training:
        ours["loss"] = output.transition_loss
        theirs["loss"] = sum(d[3] for d in defined) / sum(2 * n - 1 for n in LENGTHS)

    assert_close(ours, theirs)
    for name in ours:
        direction, weights = torch.randn_like(ours[name]), list(network.parameters())
        gradients = [
            torch.autograd.grad(side[name], weights, direction, True, materialize_grads=True)
            for side in (ours, theirs)
        ]
        assert gradients[0][0].abs().max() > 1e-4
        assert_close(*gradients)


def test_a_tracker_gives_the_same_where_its_products_are_large_and_in_float32():
    """Only such products may go to another library."""
    network = build("depspinn-full", dim=128).float()
    network.initialise()
    batch = batch_of(make(network, [5] * 600)[0])
    found = []
    for dtype in torch.float32, torch.float64:
        output = network.to(dtype)(replace(batch, vectors=batch.vectors.to(dtype)))
        loss = output.sentences.square().mean() + output.transition_loss
        found.append([output.sentences, *torch.autograd.grad(loss, list(network.parameters()))])
    assert_close(*found, check_dtype=False, atol=1e-5, rtol=1e-4)


@every_variant
def test_no_state_depends_on_the_rest_of_the_batch(variant):
    network = build(variant).eval()
    items, _ = make(network, LENGTHS)
    together, alone = network(batch_of(items)), [network(batch_of([item])) for item in items]
    assert_close(together.sentences, torch.cat([output.sentences for output in alone]))
    for name, states in together.layers().items():
        assert_close(states, torch.cat([output.layers()[name] for output in alone]))


@every_variant
@pytest.mark.parametrize("words", [1, 1000])
def test_a_chain_of_any_length_encodes_and_has_gradients(variant, words):
    network = build(variant).eval()
    arcs = network.tree == "arcs"
    moves = arc_standard(tuple(range(words))) if arcs else shift_reduce([], words)
    output = network(batch_of([Item(np.arange(words) % 30, moves, labels(words))]))
    output.sentences.sum().backward()
    assert all(len(states) == words for states in output.layers().values())
    assert network.projection.weight.grad.isfinite().all()


@every_variant
def test_the_thesiss_initialisation(variant):
    network = build(variant, dim=100)
    network.initialise()
    for name, parameter in network.named_parameters():
        if name.endswith(("weight", "ih", "hh", "l0")) and parameter.dim() == 2:
            part = name.split(".")[0]
            tracker = getattr(getattr(network, "tracker", None), "hidden_size", None)
            rows = len(parameter)
            size = {"projection": rows, "transitions": rows, "tracker": tracker}.get(part, 100)
            assert 0.95 < parameter.abs().max() * size**0.5 <= 1


def bend(states, words=None):
    return 0.5 * states.roll(1, -1) + 0.2


def carried(lstm, words):
    state, hidden = None, []
    for word in words:
        _, (h, c) = lstm(word[None], state)
        state = bend(h), c
        hidden.append(state[0])
    return torch.cat(hidden)


def define_edited(network, projected, vectors, tree):
    """``recursive.cell`` must have been patched to bend each h that it makes."""
    if hasattr(network, "lstm"):
        hidden = carried(network.lstm, projected)
        return hidden[-1], {"hidden": hidden}
    if hasattr(network, "forwards"):
        backwards = carried(network.backwards, projected.flip(0)).flip(0)
        hidden = torch.cat([carried(network.forwards, projected), backwards], 1)
        return hidden.max(0).values, {"hidden": hidden}
    h, c = projected.chunk(2, dim=1)
    return define(network, torch.cat([bend(h), c], 1), vectors, tree)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "bow"])
@torch.no_grad()
def test_an_edited_state_is_carried_to_the_next_step_or_node(variant, monkeypatch):
    network = build(variant).eval()
    items, trees = make(network, LENGTHS)
    batch = batch_of(items)
    edits = dict.fromkeys(network.editable[1], bend)
    output = network(replace(batch, edits=edits))

    cell = recursive.cell
    monkeypatch.setattr(recursive, "cell", lambda *given: (bend(cell(*given)[0]), cell(*given)[1]))
    words = network.project(batch).split(LENGTHS), batch.vectors[batch.types].split(LENGTHS)
    defined = [define_edited(network, *parts) for parts in zip(*words, trees, strict=True)]
    assert_close(output.sentences, torch.stack([d[0] for d in defined]))
    assert not torch.allclose(output.sentences, network(batch).sentences, atol=1e-2)
    for name in network.layers:
        assert_close(
            output.layers()[name], torch.stack([row for d in defined for row in d[1][name]])
        )


@pytest.mark.parametrize(
    "variant", ["lstm", "bilstm-max", "spinn", "spinn-pi", "2TMa", "depspinn-full"]
)
@torch.no_grad()
def test_an_edit_is_told_the_word_of_each_state(variant):
    network = build(variant).eval()
    batch = batch_of(make(network, LENGTHS)[0])
    for part in network.editable[1]:
        last_seen = {}

        def record(states, words, last_seen=last_seen):
            words = range(len(states)) if words is None else words.tolist()
            last_seen.update(zip(words, states.clone(), strict=True))
            return states

        layers = network(replace(batch, edits={part: record})).layers()
        assert_close(layers, network(batch).layers())
        last_seen.pop(-1, None)
        assert len(last_seen) > sum(LENGTHS) / 2  # two words can share a parent
        assert_close(torch.stack(list(last_seen.values())), layers[part][list(last_seen)])
