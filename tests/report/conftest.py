from dataclasses import replace

import pytest
from matplotlib.figure import Figure

import probekit
from layered import LayeredEncoder, write_study
from probekit.study.demo.grammar import generate
from support import HOSTILE, PlantedEncoder, quick_probe, write_conllu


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
        quick_probe(states, tasks=["pos"], baselines=None, min_support=5, output=folder / layer)
    return [folder / "oracle", folder / "noise"]


@pytest.fixture(scope="session")
def study(tmp_path_factory, treebank):
    """Two encoders that are alike at their best layers, and differ at layer 2. One has a twin."""
    folder = tmp_path_factory.mktemp("layered")
    encoders = {
        "base": LayeredEncoder("base", [2, 1.5]),
        "tuned": LayeredEncoder("tuned", [1.5, 4], seed=1),
        "twin-0": LayeredEncoder("untrained base", [3, 6], seed=2, untrained=True),
        "twin-1": LayeredEncoder("untrained base", [3, 6], seed=3, untrained=True),
    }
    with pytest.MonkeyPatch.context() as patch:  # no test reads the figures
        patch.setattr("probekit.report.tag_figure.per_tag_figure", lambda *_: Figure((0.1, 0.1)))
        for name, encoder in encoders.items():
            states = probekit.extract(encoder, treebank, folder / f"{name}.h5")
            quick_probe(states, tasks=["pos"], output=folder / name)
    listed = [("base", False, ["base"]), ("base", True, ["twin-0", "twin-1"])]
    write_study(folder, [*listed, ("tuned", False, ["tuned"])])
    return folder
