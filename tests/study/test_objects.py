"""A study that is given as a dictionary, with Python objects in it."""

from pathlib import Path

import numpy as np
import pytest

import probekit
from probekit import EncoderInfo, Encoding, InputError
from probekit.plugins import load_task
from probekit.study.cluster import run_on_cluster
from probekit.study.config import read_study
from probekit.study.plan import Plan
from support import vector
from tiny_models import build

pytestmark = pytest.mark.usefixtures("cheap_study")


class Salted:
    """The salt stands for the weights."""

    def __init__(self, salt, weights_hash):
        self.salt = salt
        self.info = EncoderInfo(name="salted", layers=["word", "top"], weights_hash=weights_hash)

    def encode(self, sentences):
        words = [word for s in sentences for word in s.words]
        tags = [pos for s in sentences for pos in s.pos]
        top = [vector(self.salt + tag, 4) for tag in tags]
        return Encoding(
            layers={"word": np.array([vector(w, 4) for w in words]), "top": np.array(top)}
        )


class WithTwin(Salted):
    twin_salt = "twin"

    def twin(self, seed):
        return Salted(f"{self.twin_salt}{seed}", f"twin{seed}")


class OnlyItsCorpus(Salted):
    def encode(self, sentences):
        assert all(len(s.words) != 10 for s in sentences)
        return super().encode(sentences)


@pytest.fixture
def study(noisy_treebank):
    def make(encoder, **more):
        corpora = {"toy": {"train": noisy_treebank, "words": np.int64(150)}}
        return {"tasks": ("pos",), "corpora": corpora, "encoders": {"mine": encoder}, **more}

    return make


def states_folders(study):
    steps = Plan(read_study(study), Path("out"), "cpu").steps
    return [step.folder for step in steps if step.kind == "states"]


def test_an_encoder_stands_beside_its_twin_and_is_extracted_again_once_it_changes(study):
    encoder = WithTwin("a", "hash")
    report = probekit.run_study(study(encoder), "out")
    assert list(report.frame()["untrained"]) == [False, True]
    assert Plan(read_study(study(WithTwin("a", "hash"))), Path("out"), "cpu").due() == []

    encoder.salt = "b"  # as when it is trained in place, and keeps its old hash
    assert not probekit.run_study(study(encoder), "out").failures
    states = probekit.States(states_folders(study(encoder))[0] / "toy-train.h5")
    assert np.array_equal(states.layer("top")[0], vector("b" + states.column("pos")[0], 4))
    assert len(list(Path("out/results").iterdir())) == 3


def test_a_new_hash_and_a_new_twin_each_have_their_own_states(study):
    own, twin = states_folders(study(WithTwin("a", "hash")))
    assert states_folders(study(WithTwin("a", "another")))[0] != own
    mended = WithTwin("a", "hash")
    mended.twin_salt = "mended"
    own_now, twin_now = states_folders(study(mended))
    assert own_now == own
    assert twin_now != twin


@pytest.mark.parametrize("weights_hash", ["hash", None])
def test_a_twin_that_resets_the_encoders_own_weights_is_refused(study, weights_hash):
    class ResetsItself(Salted):
        def twin(self, seed):
            self.salt = "random"
            return Salted(self.salt, "twin")

    with pytest.raises(InputError, match="its twin give the same states"):
        states_folders(study(ResetsItself("a", weights_hash)))


@pytest.mark.parametrize("encoder", [Salted("a", None), OnlyItsCorpus("a", "hash")])
def test_nothing_is_reused_for_an_encoder_whose_weights_cannot_be_checked(study, encoder, caplog):
    (first,) = states_folders(study(encoder, seeds=range(2)))
    assert states_folders(study(encoder)) != [first]
    assert "extracts its states anew" in caplog.text


def test_a_loaded_model_is_known_by_all_its_weights(study):
    tokenizer, model = build("bert")
    given = study({"load": (model, tokenizer), "pooling": "first", "twin": False})
    before = states_folders(given)
    assert states_folders(given) == before
    model.get_input_embeddings().weight.data[tokenizer.mask_token_id] += 1  # in no sentence
    assert states_folders(given) != before


def test_a_task_object_runs_and_a_classifier_is_trained_over_an_object(study, toy_study):
    class Untagged(Salted):
        def encode(self, sentences):
            words = np.array([vector(word, 4) for s in sentences for word in s.words])
            return Encoding(layers={"word": words, "top": -words})

    encoder = {"load": Untagged("a", "hash"), "frozen": True}
    given = study(encoder, tasks=[load_task("pos")], nli=toy_study({})["nli"])
    (row,) = probekit.run_study(given, "out").frame().to_dict("records")
    assert row["task"] == "pos"
    assert 0 < row["nli_accuracy"] <= 1


@pytest.mark.parametrize(
    ("encoder", "more", "message"),
    [
        (Salted, {}, "the class Salted. Give an instance"),
        (3, {}, r"\[encoders.mine\]: The encoder .* int"),
        ("hf:gpt2", {}, 'Write load = "hf:gpt2"'),
        ({"load": ["hf:a", "hf:b"]}, {}, "under `checkpoints`"),
        ({"load": Salted("a", "1"), "twin": True}, {}, "no untrained twin"),
        ({"load": Salted("a", "1"), "pooling": "mean"}, {}, "unknown key 'pooling'"),
        ({"load": Salted("a", "1"), "batch_size": 0}, {}, "batch_size must be at least 1"),
        (Salted("a", "1"), {"tasks": [3]}, "task"),
        (Salted("a", "1"), {"encoders": [Salted("a", "1")]}, "encoders = .* has the wrong type"),
        (Salted("a", "1"), {"probe": {1: 2}}, "the key 1 is not text"),
    ],
)
def test_a_wrong_kind_of_value_is_named(study, encoder, more, message):
    with pytest.raises(InputError, match=message):
        probekit.run_study(study(encoder, **more), "out")
    assert not Path("out").exists()


def test_a_wrong_kind_of_argument_is_named(study):
    given = study(Salted("a", "1"))
    with pytest.raises(InputError, match="The study is a list"):
        probekit.run_study([given], "out")
    with pytest.raises(InputError, match="A path is needed"):
        probekit.run_study(given, None)
    with pytest.raises(InputError, match="Give its address as text"):
        probekit.run_study(given, "out", scheduler=object())
    with pytest.raises(InputError, match="needs a Python object, which no worker has"):
        next(run_on_cluster(Plan(read_study(given), Path("out"), "cpu").steps, address=""))
