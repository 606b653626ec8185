from dataclasses import replace

import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import probekit
from layered import NAMED, LayeredEncoder, annotated, write_study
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
        quick_probe(states, tasks=["pos"], min_support=5, output=folder / layer)
    return [folder / "oracle", folder / "noise"]


@pytest.fixture(scope="session")
def scored(tmp_path_factory):
    """Unsaved results of two encoders, on tasks whose headline is not accuracy."""
    folder = tmp_path_factory.mktemp("scored")
    corpus = write_conllu(folder / "c.conllu", map(annotated, generate(160, seed=2)))
    tasks = [f"{NAMED}=entities:ner", "share=sentence:share:numeric", "coref"]
    found = []
    for seed, name in enumerate(["clear", "hazy"]):
        encoder = LayeredEncoder(name, [2.5, 1.2 + seed / 4], seed=seed)
        states = probekit.extract(encoder, corpus, folder / f"{name}.h5")
        found.append(quick_probe(states, tasks=tasks, features=[1, 2], min_support=1))
    return found


@pytest.fixture(scope="session")
def across(tmp_path_factory):
    """Unsaved results from each of two corpora, on both and on a third. No word is shared."""
    folder = tmp_path_factory.mktemp("across")
    encoder = LayeredEncoder("polyglot", [2])
    files = {}
    for seed, name in enumerate(["aa", "aa-test", "bb", "bb-test", "news"]):
        sentences = generate(30, seed=seed)
        marked = [replace(s, words=[name[0] + word for word in s.words]) for s in sentences]
        corpus = write_conllu(folder / f"{name}.conllu", marked)
        files[name] = probekit.extract(encoder, corpus, folder / f"{name}.h5")
    tests = {"aa": ["aa-test", "bb-test", "news"], "bb": ["bb-test", "aa-test"]}
    return {
        train: quick_probe(files[train], [files[name] for name in names], tasks=["pos"])
        for train, names in tests.items()
    }


@pytest.fixture(scope="session")
def trained(tmp_path_factory, study):
    """A study of three checkpoints and their twin."""
    folder = tmp_path_factory.mktemp("trained")
    listed = [
        (f"P, step {step}", False, [study / name], {"checkpoint": {"series": "P", "step": step}})
        for step, name in [(0, "twin-1"), (10, "tuned"), (3000, "base")]
    ]
    write_study(folder, [*listed, ("P, step 3000", True, [study / "twin-0"])])
    return folder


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


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
