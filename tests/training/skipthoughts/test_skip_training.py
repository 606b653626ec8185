"""Training skip-thoughts on planted text, and what its folder then does."""

import json
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

import probekit
from probekit import InputError
from probekit.encoders.loading import load_encoder
from probekit.encoders.skipthoughts.folder import read_model, write_model
from probekit.models.folder import ModelFolder
from probekit.models.spec import EncoderSpec
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText
from probekit.training.skipthoughts.objective import NeighbourObjective
from probekit.training.skipthoughts.sample import SampledDocuments
from probekit.training.skipthoughts.triples import Triples
from support import sentence

TOPICS = 8
TINY = {"format": "tokens", "dim": 32, "word_dim": 32, "batch_size": 32, "lr": 0.02, "dropout": 0}


def write_story(path, *, linked):
    """If ``linked``, a sentence's topic tells those of its neighbours."""
    random = Random(0)
    topics = (n % TOPICS if linked else random.randrange(TOPICS) for n in range(900))
    path.write_text("".join(f"The {'old ' * random.randrange(2)}t{t} ends\n" for t in topics))
    return path


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return write_story(tmp_path_factory.mktemp("text") / "story.txt", linked=True)


@pytest.fixture(scope="module")
def folder(story):
    probekit.train_skipthoughts(story, story.parent / "model", **TINY, epochs=6)
    return story.parent / "model"


def encoder_of(folder, **options):
    return load_encoder(EncoderSpec.parse(folder, options), device=torch.device("cpu"), seed=0)


def test_the_vector_helps_only_where_a_sentence_tells_of_its_neighbours(folder, tmp_path):
    linked = ModelFolder(folder).metrics
    for scores in linked, *linked["parts"].values():
        assert scores["perplexity"] == pytest.approx(2 ** (1 / 4.5), rel=0.05)  # "old" or not
        assert scores["shuffled_perplexity"] > 2 * scores["perplexity"]
    text = write_story(tmp_path / "story.txt", linked=False)
    loose = probekit.train_skipthoughts(text, tmp_path / "model", **TINY, variant="uni", epochs=3)
    assert loose["perplexity"] == pytest.approx((2 * TOPICS) ** (1 / 4.5), rel=0.05)
    assert loose["shuffled_perplexity"] == pytest.approx(loose["perplexity"], rel=0.03)
    assert loose["kept_epoch"] == min(loose["curve"], key=lambda p: p["dev_perplexity"])["epoch"]


def test_a_sample_joins_no_sentences_that_were_not_neighbours(tmp_path):
    lines = [f"w{n} ." + "\n" * (n in (199, 450)) for n in range(1000)]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    whole = list(Documents(tmp_path / "a.txt", "tokens", ""))
    assert list(SampledDocuments([tmp_path / "a.txt"], "tokens", "", 2000)) == whole
    sample = list(SampledDocuments([tmp_path / "a.txt"], "tokens", "", 900))
    assert 900 <= sum(map(len, sample)) < 1100
    for first, second in pairwise(sample):
        assert not (first and second) or whole[whole.index(first) + 1] == second


def test_a_data_name_and_a_sample_on_the_command_line(run, story, monkeypatch):
    monkeypatch.setenv("PROBEKIT_DATA", str(story.parent))
    small = ["--format=tokens", "--variant=uni", "--dim=4", "--word-dim=4", "--epochs=1"]
    assert run("train", "skipthoughts", "data:story.txt", *small, "--words=900", "-o", "m")[0] == 0
    assert 900 <= ModelFolder(Path("m")).metrics["words"] < 1300


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": 3}, "A path is needed"),
        ({"inputs": [["Dogs", "bark"]]}, "A path is needed"),
        ({"words": 0.5}, "words must be a whole number"),
        ({"vectors": {}}, "vectors must be text"),
    ],
)
def test_a_wrong_kind_of_argument_is_explained(story, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        probekit.train_skipthoughts(**{"inputs": story, "output": tmp_path / "m", **changes})


def test_no_triple_crosses_a_document_or_a_split_and_no_held_out_word_is_learnt(tmp_path):
    random, lines, documents = Random(0), [], []
    for document in range(150):
        count = random.randrange(1, 12)
        lengths = random.choices([2, 3, 6], [5, 5, 1], k=count)
        lines += [f"w{len(documents) + n} " * length for n, length in enumerate(lengths)] + [""]
        documents += [document] * count
    (tmp_path / "a.txt").write_text("\n".join(lines))
    given = Documents(tmp_path / "a.txt", "tokens", "")
    text = NumberedText(given, "", tmp_path / "store", lowercase=True)
    triples = Triples(text, vocabulary=10**6, max_words=5)

    whole = [n for n in range(1, len(text) - 1) if documents[n - 1] == documents[n + 1]]
    short = {n for n in whole if max(len(text.sentence(n + k)) for k in (-1, 0, 1)) <= 5}
    assert triples.too_long == len(whole) - len(short) > 0
    used = set(np.concatenate(list(triples.middles.values())))
    assert used <= short
    assert len(short - used) <= 8  # at the edges of the two passages
    train, dev, test = ({n + k for n in m for k in (-1, 0, 1)} for m in triples.middles.values())
    assert len(train | dev | test) == len(train) + len(dev) + len(test)
    assert all((f"w{n}" in triples.vocabulary) == (n in train) for n in train | dev | test)


def test_an_interrupted_run_ends_with_the_same_weights(story, tmp_path, monkeypatch):
    options = {**TINY, "dropout": 0.2, "epochs": 1, "eval_every": 10}
    loss = NeighbourObjective.loss
    steps = []

    def interrupted(objective, examples):
        steps.append(examples)
        if len(steps) == 15:
            raise KeyboardInterrupt
        return loss(objective, examples)

    probekit.train_skipthoughts(story, tmp_path / "whole", **options)
    monkeypatch.setattr(NeighbourObjective, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        probekit.train_skipthoughts(story, tmp_path / "cut", **options)
    with pytest.raises(InputError, match="differs in word_dim"):
        probekit.train_skipthoughts(story, tmp_path / "cut", **{**options, "word_dim": 4})
    probekit.train_skipthoughts(story, tmp_path / "cut", **options)
    np.testing.assert_array_equal(steps[15], steps[10])
    assert (
        encoder_of(tmp_path / "cut").info.weights_hash
        == encoder_of(tmp_path / "whole").info.weights_hash
    )
    assert not list((tmp_path / "cut").glob(".*")) + list((tmp_path / "cut").glob("checkpoint*"))


def test_the_folder_is_an_encoder_with_a_twin_and_halves(folder):
    batch = [sentence("THE old t3 zebra")]
    whole, twin, half = (
        encoder_of(folder, **o) for o in ({}, {"untrained": True}, {"variant": "bi"})
    )
    assert (whole.info.name, twin.info.name) == (
        "combine-skip (model)",
        "untrained combine-skip (model)",
    )
    a, b = whole.encode(batch), twin.encode(batch)
    assert a.unknown_words == 1
    np.testing.assert_array_equal(a.layers["word"], b.layers["word"])
    assert not np.allclose(a.layers["uni"], b.layers["uni"], atol=0.1)
    np.testing.assert_array_equal(half.encode(batch).layers["bi"], a.layers["bi"])


def test_expansion_recovers_a_planted_map_and_keeps_the_trained_words(folder, tmp_path):
    source, stored = tmp_path / "source", ModelFolder(folder)
    model, random = read_model(stored), np.random.default_rng(0)
    given, linear = random.normal(size=(len(model.vocabulary) + 1, 3)), random.normal(size=(3, 32))
    planted = (given @ linear + 2).astype(np.float32)
    model = replace(model, tables={**model.tables, "uni": planted[:-1]}, table_hashes={})
    metrics = json.loads((folder / "metrics.json").read_text())
    write_model(source, model, training=stored.configuration.training, metrics=metrics, figures={})
    rows = zip([*model.vocabulary, "Zebra"][2:], given[2:], strict=True)
    (tmp_path / "v.txt").write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in rows))

    metrics = probekit.convert_skipthoughts(source, tmp_path / "out", vectors=tmp_path / "v.txt")
    encoding = encoder_of(tmp_path / "out").encode([sentence("zebra t3")])
    np.testing.assert_allclose(encoding.layers["word"][0], planted[-1], atol=1e-4)
    np.testing.assert_array_equal(encoding.layers["word"][1], planted[model.vocabulary["t3"]])
    assert (encoding.unknown_words, metrics["expansion"]["added_words"]) == (0, 1)
    assert metrics["expansion"]["explained_variance"]["uni"] == pytest.approx(1)
    with pytest.raises(InputError, match="expanded already"):
        probekit.convert_skipthoughts(
            tmp_path / "out", tmp_path / "more", vectors=tmp_path / "v.txt"
        )


def test_the_commands_train_describe_and_freeze(story, run, toy_nli, treebank, tmp_path):
    words = ["the", "old", "ends", "t1", "t2", "t3", "dogs"]
    (tmp_path / "v.txt").write_text("".join(f"{w} {n} {n * n}\n" for n, w in enumerate(words)))
    sizes = "--format", "tokens", "--dim", 4, "--word-dim", 4, "--epochs", 1
    code, output, _ = run("train", "skipthoughts", story, *sizes, "--vectors", "v.txt", "-o", "m")
    metrics = json.loads((tmp_path / "m/metrics.json").read_text())
    assert (code, run("info", "m")[1]) == (0, output)
    assert f"{metrics['shuffled_perplexity']:.2f}" in output
    assert "by 1 words of v.txt" in output
    assert "no classifier" in run("evaluate", "m", toy_nli["test"])[2]

    files = [part for split in ("train", "dev", "test") for part in (f"--{split}", toy_nli[split])]
    assert (
        run(
            "train", "nli", "--encoder", "m", "--freeze", "--eos", *files, "--epochs", 1, "-o", "f"
        )[0]
        == 0
    )
    info = probekit.extract(tmp_path / "f", treebank, tmp_path / "s.h5").provenance["encoder"]
    assert (info["nli"]["mode"], info["settings"]["eos"]) == ("frozen", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 5}, "^dim must be even"),
        ({"preset": "kiros"}, "Did you mean 'kiros2015'"),
        ({"max_words": 2}, "898 left out by max_words=2"),
        ({"lr": 1e30}, "diverged"),
    ],
)
def test_bad_settings_are_named(story, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        probekit.train_skipthoughts(story, tmp_path / "m", **{**TINY, **options})
    assert not (tmp_path / "m/config.json").exists()


@pytest.mark.parametrize("name", ["bi.npy", "weights.safetensors", "vocabulary.json"])
def test_a_cut_file_of_the_folder_is_named(folder, tmp_path, name):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        encoder_of(copy)


def test_a_snapshot_shares_the_outside_vectors_and_the_last_is_the_model(story, tmp_path):
    words = ["the", "old", "ends", *(f"t{n}" for n in range(TOPICS)), "zebra"]
    rows = zip(words, np.random.default_rng(0).normal(size=(len(words), 3)), strict=True)
    (tmp_path / "v.txt").write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in rows))
    model = tmp_path / "model"
    probekit.train_skipthoughts(
        story, model, **TINY, epochs=1, snapshots=2, vectors=tmp_path / "v.txt"
    )
    first, last = (
        model / f"snapshots/step-{n}" for n in ModelFolder(model).configuration.snapshots
    )
    assert len(list(model.rglob("vectors.safetensors"))) == 1
    assert len(np.load(first / "uni.npy")) == len(np.load(model / "uni.npy")) - 1
    early, late, whole = (
        encoder_of(path).encode([sentence("the zebra ends")]) for path in (first, last, model)
    )
    assert early.unknown_words == 0
    np.testing.assert_allclose(late.layers["bi"], whole.layers["bi"], atol=1e-6)
    assert not np.allclose(early.layers["bi"], whole.layers["bi"], atol=0.01)
    assert encoder_of(first).info.name == "combine-skip (model, step 1)"
    assert ModelFolder(first).metrics["perplexity"] > 2 * ModelFolder(last).metrics["perplexity"]
