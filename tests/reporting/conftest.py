from dataclasses import replace

import pytest

import probekit
from probekit.demo.grammar import generate
from support import HOSTILE, PlantedEncoder, write_conllu


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """The results of two encoders, on a corpus whose words and tags look like markup."""
    folder = tmp_path_factory.mktemp("report")
    sentences = [
        replace(
            s,
            words=[f"{word}{HOSTILE}" if len(word) > 3 else word for word in s.words],
            pos=[HOSTILE if tag == "VERB" else tag for tag in s.pos],
        )
        for s in generate(150, seed=1)
    ]
    corpus = write_conllu(folder / "corpus.conllu", sentences)
    for name, layer, accuracy in (HOSTILE, "oracle", 0.8), ("noisy", "noise", 0.6):
        encoder = PlantedEncoder(name=name, headline=[layer], nli_accuracy=accuracy)
        states = probekit.extract(encoder, corpus, folder / f"{layer}.h5")
        probekit.probe(states, tasks=["pos"], min_support=5, output=folder / layer)
    return [folder / "oracle", folder / "noise"]
