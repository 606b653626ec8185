"""Each variant on three words and one dimension, worked out in plain arithmetic."""

from math import exp, log, tanh

import numpy as np
import pytest
import torch

from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import Batch, Item
from probekit.text.trees.transitions import LEFT_ARC, REDUCE, RIGHT_ARC, SHIFT
from support import VARIANTS

WORDS = [0.5, -1.0, 2.0]
LEFT_BRANCHING = bytes([SHIFT, SHIFT, REDUCE, SHIFT, REDUCE])


def sigmoid(x):
    return 1 / (1 + exp(-x))


def affine(matrix, inputs, bias=None):
    products = [sum(w * x for w, x in zip(row, inputs, strict=True)) for row in matrix]
    return add(products, bias) if bias else products


def add(*vectors):
    return [sum(values) for values in zip(*vectors, strict=True)]


def tree_cell(gates, first, second):
    i, o, f_first, f_second, u = gates
    c = sigmoid(i) * tanh(u) + sigmoid(f_first) * first[1] + sigmoid(f_second) * second[1]
    return sigmoid(o) * tanh(c), c


def lstm_step(w, name, inputs, state, suffix="_l0"):
    i, f, g, o = add(
        affine(w[f"{name}.weight_ih{suffix}"], inputs, w[f"{name}.bias_ih{suffix}"]),
        affine(w[f"{name}.weight_hh{suffix}"], state[:1], w[f"{name}.bias_hh{suffix}"]),
    )
    c = sigmoid(f) * state[1] + sigmoid(i) * tanh(g)
    return sigmoid(o) * tanh(c), c


def run_lstm(w, name, words):
    states = [(0, 0)]
    for word in words:
        states.append(lstm_step(w, name, word, states[-1]))
    return [h for h, _ in states[1:]]


def encode(variant, moves=LEFT_BRANCHING, **sizes):
    """Return the output, the weights as lists, and the words after projection and batch norm."""
    torch.manual_seed(1)
    name, options = VARIANTS[variant]
    network = Architecture.choose(name, "", dim=1, **options, **sizes).build(1).double()
    w = {name: values.tolist() for name, values in network.state_dict().items()}
    raw = np.array([affine(w["projection.weight"], [x], w["projection.bias"]) for x in WORDS])
    words = (raw - raw.mean(0)) / np.sqrt(raw.var(0) + 1e-5)
    table = np.array(WORDS)[:, None]
    return network(Batch.of([Item(np.arange(3), moves)], table, torch.device("cpu"))), w, words


def check(output, sentence, **layers):
    assert output.sentences.ravel().tolist() == pytest.approx(sentence)
    found = {name: states.ravel().tolist() for name, states in output.layers().items()}
    assert found == {name: pytest.approx(values) for name, values in layers.items()}


def test_bow():
    output, _, ([a], [b], [c]) = encode("bow")
    check(output, [a + b + c], hidden=[a, a + b, a + b + c])


def test_lstm():
    output, w, words = encode("lstm")
    hidden = run_lstm(w, "lstm", words)
    check(output, hidden[-1:], hidden=hidden)


def test_bilstm_max():
    output, w, words = encode("bilstm-max")
    f, b = run_lstm(w, "forwards", words), run_lstm(w, "backwards", words[::-1])
    hidden = [f[0], b[2], f[1], b[1], f[2], b[0]]
    check(output, [max(f), max(b)], hidden=hidden, forwards=f, backwards=b[::-1])


def test_spinn():
    output, w, (a, b, c) = encode("spinn")
    ab = tree_cell(affine(w["gates.weight"], [a[0], b[0]], w["gates.bias"]), a, b)
    abc = tree_cell(affine(w["gates.weight"], [ab[0], c[0]], w["gates.bias"]), ab, c)
    check(output, [abc[0]], leaf=[a[0], b[0], c[0]], parent=[ab[0], ab[0], abc[0]])


@pytest.mark.parametrize("variant", ["spinn-pi", "spinn-full"])
def test_spinn_with_a_tracker(variant):
    output, w, (a, b, c) = encode(variant, tracker_dim=1)
    t0 = lstm_step(w, "tracker", [a[0], 0, 0], (0, 0), "")
    t1 = lstm_step(w, "tracker", [b[0], a[0], 0], t0, "")
    t2 = lstm_step(w, "tracker", [c[0], b[0], a[0]], t1, "")
    ab = tree_cell(affine(w["gates.weight"], [a[0], b[0], t2[0]], w["gates.bias"]), a, b)
    t3 = lstm_step(w, "tracker", [c[0], ab[0], 0], t2, "")
    t4 = lstm_step(w, "tracker", [0, c[0], ab[0]], t3, "")
    abc = tree_cell(affine(w["gates.weight"], [ab[0], c[0], t4[0]], w["gates.bias"]), ab, c)
    parent, tracker = [ab[0], ab[0], abc[0]], [t1[0], t2[0], t4[0]]
    check(output, [abc[0]], leaf=[a[0], b[0], c[0]], parent=parent, tracker=tracker)
    if variant == "spinn-full":  # only the third of the five moves is a choice
        shift, reduce = affine(w["transitions.weight"], [t2[0]], w["transitions.bias"])
        assert output.transition_loss.item() == pytest.approx(-log(sigmoid(reduce - shift)) / 5)


@pytest.mark.parametrize("variant", ["1TMa", "1TMa+lexical", "2TMa", "2TMa+lexical"])
def test_depspinn(variant):
    output, w, (a, b, c) = encode(variant, bytes([SHIFT, SHIFT, LEFT_ARC, SHIFT, RIGHT_ARC]))

    def attach(head, child, side):
        lexical = affine(w["lexical.weight"], [WORDS[1]]) if "lexical" in variant else [0] * 5
        own = affine(w[f"child.{side}.weight"], [child[0]], w[f"child.{side}.bias"])
        return tree_cell(add(affine(w["head.weight"], [head[0]]), own, lexical), head, child)

    ab = attach(b, a, 0)
    abc = attach(ab, c, int("2TMa" in variant))
    check(output, [abc[0]], subtree=[a[0], abc[0], c[0]], parent=[ab[0], abc[0], abc[0]])
