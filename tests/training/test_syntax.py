"""What is taught besides the task: the syntax loss, the labels of arcs, and parsing."""

import gzip
import json
from itertools import islice

import numpy as np
import pytest
import spacy
import torch
from sklearn.metrics import log_loss
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

import probekit
from probekit import InputError
from probekit.encoders.engine.batch import Batch
from probekit.encoders.trained import restore
from probekit.models.folder import ModelFolder
from probekit.study.demo.grammar import generate
from probekit.text.trees.dependencies import lift
from probekit.text.trees.transitions import arc_standard, attachments
from probekit.training.nli.data import Pairs
from probekit.training.syntax import SyntaxLoss, SyntaxTargets
from support import quick_probe

pytestmark = pytest.mark.usefixtures("blank_pictures")
SPACY = "en_core_web_sm"


@pytest.fixture(scope="module")
def snli(data, tmp_path_factory):
    """Arguments of ``train_nli`` for a few real pairs."""
    file = tmp_path_factory.mktemp("snli") / "pairs.jsonl"
    with gzip.open(data / "snli/snli_1.0_dev.jsonl.gz") as lines:
        file.write_bytes(b"".join(islice(lines, 60)))
    vectors = data / "vectors/glove.6B.50d.10k.txt"
    sizes = {"dim": 16, "hidden": 8, "batch_size": 16, "lr": 0.02, "keep": "last"}
    return {"train": file, "dev": file, "vectors": vectors, "preset": "short", **sizes}


def tagged(words):
    starts = [True] + [False] * (len(words) - 1)
    nlp = spacy.load(SPACY, exclude=["ner"])
    return nlp(Doc(nlp.vocab, words=list(words), sent_starts=starts))


def notes(results):
    return {(note["task"], note["kind"]) for note in results.data["notes"]}


def test_the_loss_is_scikit_learns_on_spacys_own_labels():
    sentences = [("Dogs", "chase", "cats", "."), ("She", "sleeps"), ("The", "old", "man", "left")]
    targets = SyntaxTargets(sentences, 3, SPACY)
    loss = SyntaxLoss(5, targets, weight=0.3)
    states = torch.randn(8, 5)
    tokens = [token for number in (2, 0) for token in tagged(sentences[number])]
    expected = 0
    for layer, names, gold in (
        (loss.pos, targets.pos, [token.pos_ for token in tokens]),
        (loss.dep, targets.dep, [token.dep_ for token in tokens]),
    ):
        guesses = layer(states).softmax(1).detach().numpy()
        expected += log_loss([names[g] for g in gold], guesses, labels=range(len(names)))
    assert loss(states, [2, 0]).item() == pytest.approx(0.3 * expected, rel=1e-5)


@pytest.mark.parametrize("network", ["bow", "bilstm-max", "spinn-pi", "depspinn-full"])
def test_the_loss_reaches_every_kind_of_network(toy_nli, tmp_path, network):
    trees = {"trees": "file"} if "spinn" in network else {}
    projections = []
    for weight in 0, 1:
        model = tmp_path / str(weight)
        probekit.train_nli(
            network, **toy_nli, **trees, epochs=1, syntax_weight=weight, output=model
        )
        projections.append(ModelFolder(model).weights("encoder")["projection.weight"])
    assert not torch.allclose(*projections, atol=1e-3)


def test_a_taught_network_knows_more_is_flagged_and_has_the_same_twin(snli, tmp_path):
    text = tmp_path / "text.txt"
    pairs = map(json.loads, snli["train"].read_text().splitlines())
    text.write_text("".join(f"{pair['sentence2']}\n" for pair in pairs))
    found, twins = {}, {}
    for weight in 0, 5:
        model = tmp_path / str(weight)
        probekit.train_nli("lstm", **snli, syntax_weight=weight, output=model)
        states = probekit.extract(model, text, tmp_path / f"{weight}.h5")
        found[weight] = quick_probe(states, tasks=["pos"])
        twins[weight] = probekit.extract(model, text, tmp_path / f"twin{weight}.h5", untrained=True)
    plain, taught = (results.data["probes"][-1]["accuracy"] for results in found.values())
    assert taught > plain + 0.03
    assert (None, "taught") in notes(found[5])
    assert (None, "taught") not in notes(found[0])
    assert twins[0].provenance["encoder"]["settings"] == twins[5].provenance["encoder"]["settings"]
    hashes = {twin.provenance["encoder"]["weights_hash"] for twin in twins.values()}
    assert len(hashes) == 1


def test_skip_thoughts_can_be_taught(tmp_path, noisy_treebank):
    text = tmp_path / "text.txt"
    text.write_text("".join(f"{' '.join(s.words)}\n" for s in generate(300, seed=2)))
    sizes = {"format": "tokens", "dim": 8, "word_dim": 8, "batch_size": 16, "lr": 0.02, "epochs": 2}
    accuracies = []
    for weight in 0, 5:
        model = tmp_path / str(weight)
        probekit.train_skipthoughts(text, model, **sizes, variant="bi", syntax_weight=weight)
        states = probekit.extract(model, noisy_treebank, tmp_path / f"{weight}.h5")
        results = quick_probe(states, tasks=["pos"])
        accuracies.append(results.data["probes"][-1]["accuracy"])
        assert ((None, "taught") in notes(results)) == bool(weight)
    assert accuracies[1] > accuracies[0] + 0.03


def test_arc_labels_reach_the_states_and_make_dep_circular(snli, tmp_path, noisy_treebank):
    metrics = probekit.train_nli(
        "depspinn", **snli, relations=True, epochs=1, output=tmp_path / "m"
    )
    assert metrics["encoder"] == "depspinn-1TMa+relations"
    _, preprocessor = restore(ModelFolder(tmp_path / "m"))
    sentence = probekit.Sentence(("A", "man", "holds", "a", "dog", "."))
    (item,) = preprocessor.items([sentence], preprocessor.trees([sentence]))
    labels = [preprocessor.architecture.relations[number] for number in item.relations]
    assert labels == [token.dep_ for token in tagged(sentence.words)]

    states = probekit.extract(tmp_path / "m", noisy_treebank, tmp_path / "s.h5")
    found = notes(quick_probe(states, tasks=["pos", "dep"]))
    assert ("dep", "circular") in found
    assert ("pos", "circular") not in found


def test_the_attachment_score_is_spacys(snli, tmp_path):
    metrics = probekit.train_nli("depspinn-full", **snli, output=tmp_path)
    network, preprocessor = restore(ModelFolder(tmp_path))
    pairs = Pairs.read(snli["dev"], trees=False, coding=())
    sentences = pairs.sentences(preprocessor.parser)
    items = preprocessor.items(sentences, [])  # with no tree to go by
    batch = Batch.of(items, preprocessor.vectors.table, torch.device("cpu"))
    moves = network.eval()(batch).moves()
    parses = preprocessor.parser.parse(sentences)
    assert all(attachments(arc_standard(lift(heads))) == lift(heads) for heads in parses)

    vocab = spacy.blank("en").vocab

    def doc(sentence, heads):
        places = [head - 1 if head else word for word, head in enumerate(heads)]
        return Doc(vocab, words=list(sentence.words), heads=places, deps=["dep"] * len(heads))

    examples = [
        Example(doc(sentences[n], attachments(moves[n])), doc(sentences[n], parses[n]))
        for n in np.ravel(pairs.sides)
    ]
    expected = Scorer.score_deps(examples, "dep")["dep_uas"]
    assert 0.3 < expected < 1
    assert metrics["dev_attachment_score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        ("depspinn-full", {"relations": True}, "is given no parse"),
        ("depspinn", {"relations": True, "trees": "file"}, "needs its trees too"),
        ("lstm", {"syntax_weight": -1}, "syntax_weight must be at least 0"),
        ("lstm", {"syntax_weight": 1, "spacy": "blank:en"}, "does not both tag and parse"),
        ("lstm", {"snapshots": 10**6}, "more than the run's"),
        ("lstm", {"preset": "shrt"}, "short"),
        ("vectors:v.txt", {"freeze": True, "snapshots": 2}, "does not change in training"),
    ],
)
def test_an_option_that_cannot_work_is_refused(toy_nli, tmp_path, encoder, options, message):
    with pytest.raises(InputError, match=message):
        probekit.train_nli(encoder, **toy_nli, **options, output=tmp_path / "model")
