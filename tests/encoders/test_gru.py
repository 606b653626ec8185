"""The GRU and the decoders of skip-thoughts, against torch's own GRU."""

import pytest
import torch
from torch import nn

from probekit.encoders.skipthoughts.decoders import Learner, SentenceBatch
from probekit.encoders.skipthoughts.gru import Steps
from probekit.encoders.skipthoughts.model import Skip

CPU = torch.device("cpu")


def run_torchs(W, U, b, inputs):
    weights = {"weight_ih_l0": W, "weight_hh_l0": U, "bias_ih_l0": b, "bias_hh_l0": 0 * b}
    gru = nn.GRU(W.shape[1], U.shape[1]).double()
    return torch.func.functional_call(gru, weights, inputs)[0]


def scrambled(module):
    torch.manual_seed(0)
    for parameter in module.double().parameters():
        nn.init.normal_(parameter, std=0.5)
    return module


def assert_same_with_gradients(actual, expected, inputs):
    torch.testing.assert_close(actual, expected)
    weights = torch.randn_like(actual)
    ours, theirs = (torch.autograd.grad(y, inputs, weights) for y in (actual, expected))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("lengths", [[3, 1, 5, 3], [1, 1], [4]])
def test_both_directions_and_their_gradients(lengths):
    skip = scrambled(Skip("bi", 4, 6))
    vectors, types = torch.randn(5, 4).double().requires_grad_(), torch.randint(5, (sum(lengths),))
    states, _ = skip(vectors, types, Steps(lengths, CPU))
    right, left = ((gru.W, gru.U, gru.b) for gru in skip.grus)
    expected = [
        torch.cat([run_torchs(*right, x), run_torchs(*left, x.flip(0)).flip(0)], dim=1)
        for x in vectors[types].split(lengths)
    ]
    inputs = [vectors, *skip.parameters()]
    assert_same_with_gradients(torch.cat(states, dim=1), torch.cat(expected), inputs)


def test_the_decoders_get_the_vector_at_every_step_and_never_the_word_to_predict():
    learner = scrambled(Learner("uni", 300, 4, 8, dropout=0))
    vectors = torch.randn(2, 8).double().requires_grad_()
    texts = [[5, 290, 0], [7, 0]], [[9, 0], [280, 3, 3, 0]]
    neighbours = [
        SentenceBatch(torch.tensor([*a, *b]), Steps([len(a), len(b)], CPU)) for a, b in texts
    ]
    expected = 0
    for decoder, sentences in zip((learner.previous, learner.next), texts, strict=True):
        weights = torch.cat([decoder.gru.W, decoder.C.T], dim=1), decoder.gru.U, decoder.gru.b
        for vector, rows in zip(vectors, sentences, strict=True):
            inputs = torch.cat([learner.table[[0, *rows[:-1]]], vector.expand(len(rows), -1)], 1)
            log_probabilities = learner.output.log_prob(run_torchs(*weights, inputs))
            assert log_probabilities.exp().sum(1).tolist() == pytest.approx([1] * len(rows))
            expected -= log_probabilities[range(len(rows)), rows].sum()
    inputs = [vectors, learner.table, *learner.previous.parameters(), *learner.next.parameters()]
    assert_same_with_gradients(learner.surprise(vectors, *neighbours).sum(), expected, inputs)
