"""Why does a probe read less from a trained LSTM than from its untrained twin?

    python benchmarks/lstm_and_twin.py MODEL

MODEL is a folder from `train nli --encoder lstm`. Each row changes one thing in both networks, and
probes them anew. The words are those of studies/networks.toml.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import brentq
from torch.nn.utils.rnn import pad_sequence

import probekit
from probekit.encoders.loading import load_encoder
from probekit.models.spec import EncoderSpec
from probekit.runtime.datasets import locate
from probekit.text.corpus import Corpus
from probekit.text.settings import InputSettings

WORDS = 20_000
CONTENT = ["ADJ", "NOUN", "PROPN", "VERB"]
ROWS = {
    "hidden": "as it is",
    "projected": "the LSTM's input",
    "alone": "each word read alone",
    "hidden+before": "with the state before",
    "swapped": "forget gates as open as the other's",
}


class OpenLSTM:
    """A network's LSTM, stepped by hand so that its gates can be seen and moved."""

    def __init__(self, model, *, untrained):
        spec = EncoderSpec.parse(model, {"untrained": untrained})
        self.encoder = load_encoder(spec, device=torch.device("cpu"), seed=0)
        self.lstm = self.encoder._network.lstm
        layers = ["word", "hidden", "projected", "alone", "before", "swapped"]
        name = "twin" if untrained else "trained"
        self.info = replace(self.encoder.info, name=name, layers=layers)
        self.shift = 0

    @torch.no_grad()
    def run(self, projected, lengths, shift=0):
        """Return each word's h, the h before it, and its input and forget gates."""
        lstm = self.lstm
        inputs = pad_sequence(torch.from_numpy(projected).split(lengths))
        h = c = torch.zeros_like(inputs[0])
        steps = []
        for gates in inputs @ lstm.weight_ih_l0.T + lstm.bias_ih_l0 + lstm.bias_hh_l0:
            before = h
            i, f, u, o = (gates + h @ lstm.weight_hh_l0.T).chunk(4, dim=1)
            i, f = i.sigmoid(), (f + shift).sigmoid()
            c = f * c + i * u.tanh()
            h = o.sigmoid() * c.tanh()
            steps.append(torch.stack([h, before, i, f]))
        is_word = torch.arange(len(steps)) < torch.tensor(lengths)[:, None]
        return torch.stack(steps, dim=2)[:, is_word].numpy()

    def gates(self, sentences, shift=0):
        """Return each word's mean input gate, and its mean forget gate."""
        projected = self.encoder.encode(sentences).layers["projected"]
        return self.run(projected, list(map(len, sentences)), shift)[2:].mean(2)

    def shift_for(self, wanted, sentences):
        """Find the change of bias under which the mean forget gate is the wanted one."""

        def excess(shift):
            return self.gates(sentences, shift)[1].mean() - wanted

        return brentq(excess, -10, 10, xtol=0.01)

    def encode(self, sentences):
        encoding = self.encoder.encode(sentences)
        projected = encoding.layers["projected"]
        lengths = list(map(len, sentences))
        hidden, before, *_ = self.run(projected, lengths)
        np.testing.assert_allclose(hidden, encoding.layers["hidden"], atol=1e-4)
        layers = {
            **encoding.layers,
            "before": before,
            "alone": self.run(projected, [1] * len(projected))[0],
            "swapped": self.run(projected, lengths, self.shift)[0],
        }
        return probekit.Encoding(layers=layers, sentences=encoding.sentences)


def swap_forget_gates(networks, sentences):
    """Give each network the other's mean forget gate, for its layer `swapped`."""
    is_content = np.isin([tag for sentence in sentences for tag in sentence.pos], CONTENT)
    for own, other in networks, networks[::-1]:
        wanted = other.gates(sentences)[1].mean()
        own.shift = own.shift_for(wanted, sentences)
        inputs, forgets = own.gates(sentences)
        print(
            f"{own.info.name}: mean forget gate {forgets.mean():.2f}; mean input gate "
            f"{inputs[is_content].mean():.2f} on content words and "
            f"{inputs[~is_content].mean():.2f} on others; bias moved by {own.shift:+.2f}"
        )


def accuracies(network, train, test, features, scratch):
    files = [
        probekit.extract(network, sentences, scratch / f"{split}.h5", force=True)
        for split, sentences in {"train": train, "test": test}.items()
    ]
    frame = probekit.probe(*files, features=features).frame()
    return 100 * frame.set_index(["features", "task"])["accuracy"]


def sample(name, **settings):
    return list(Corpus(locate(name), InputSettings(**settings)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    model = parser.parse_args().model
    networks = [OpenLSTM(model, untrained=untrained) for untrained in (False, True)]
    treebank = sample("ewt/train", words=WORDS), sample("ewt/test")
    captions = sample("snli/dev", words=WORDS), sample("snli/test", words=WORDS)
    swap_forget_gates(networks, treebank[0])

    with tempfile.TemporaryDirectory() as scratch:
        on_treebank, on_captions = (
            [accuracies(network, *corpus, features, Path(scratch)) for network in networks]
            for corpus, features in [(treebank, list(ROWS)), (captions, ["hidden"])]
        )
    rows = [(title, name, on_treebank) for name, title in ROWS.items()]
    print(f"\n{'':38}   pos  twin   dep  twin")
    for title, name, found in [*rows, ("as it is, on SNLI's sentences", "hidden", on_captions)]:
        cells = (f"{own[name, task]:6.1f}" for task in ("pos", "dep") for own in found)
        print(f"{title:38}{''.join(cells)}")


if __name__ == "__main__":
    main()
