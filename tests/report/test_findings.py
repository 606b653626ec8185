"""The findings, on results in which it is known what there is to find."""

import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import probekit
from layered import LayeredEncoder, write_study
from probekit import Report, Sentence
from support import ONE_SETTING, PlantedEncoder, quick_probe, vector, write_conllu

pytestmark = pytest.mark.usefixtures("blank_pictures")

TAGS = ["ADJ", "ADV", "NOUN", "VERB"]
BLIND = 1000  # an amount of noise under which a layer knows nothing


class KnowsVerbs(LayeredEncoder):
    def encode(self, sentences):
        encoding = super().encode(sentences)
        is_verb = np.array([tag == "VERB" for s in sentences for tag in s.pos])
        encoding.layers["1"] = encoding.layers["1"] / BLIND + np.outer(is_verb, 3 * vector("VERB"))
        return encoding


def random_corpus(path, sentences=150):
    """A word says nothing of its tag, so the baselines can only guess."""
    random = Random(0)
    words = [f"w{number}" for number in range(30)]
    drawn = (
        Sentence(random.choices(words, k=8), pos=random.choices(TAGS, k=8))
        for _ in range(sentences)
    )
    return write_conllu(path, drawn)


@pytest.fixture
def probe(tmp_path):
    def probe(encoder, sentences=150):
        name = encoder.info.name
        corpus = random_corpus(tmp_path / "corpus.conllu", sentences)
        states = probekit.extract(encoder, corpus, tmp_path / f"{name}.h5")
        options = {"tasks": ["pos"], "grid": ONE_SETTING, "min_support": 5}
        return quick_probe(states, output=tmp_path / name, **options)

    return probe


@pytest.fixture
def against_twin(probe, tmp_path):
    def findings(noise, twins_noise):
        probe(LayeredEncoder("model", noise))
        probe(LayeredEncoder("twin", twins_noise, seed=1, untrained=True))
        write_study(tmp_path, [("model", False, ["model"]), ("model", True, ["twin"])])
        return by_topic(Report(tmp_path))

    return findings


def by_topic(report):
    return dict(paragraph.split(". ", 1) for paragraph in report.findings() if ". " in paragraph)


def test_a_peak_and_a_gain_from_training_are_found_with_their_evidence(against_twin):
    found = against_twin([BLIND, 1.5, 5], [BLIND] * 3)
    assert found["What can be read"].startswith("A probe can read parts of speech (noun, verb")
    assert "and the untrained twin (p < 0.00" in found["What can be read"]
    assert re.search(r"peaks at layer 2, with \d+\.\d% right \[\d+\.\d, \d+\.\d\]", found["Where"])
    low, high = re.search(r"adds \S+ points \[(\S+), (\S+)\]", found["What training adds"]).groups()
    assert 55 < float(low) < float(high) < 85
    assert "not that the model uses it" in found["Limits"]


def test_each_term_is_explained_once_where_it_first_stands(against_twin):
    text = " ".join(against_twin([BLIND, 1.5], [BLIND] * 2).values())
    sentences = re.split(r"(?<=\.) ", text)
    for term, meaning in ("probe", "A probe is"), ("twin", "The twin is"):
        first = next(n for n, sentence in enumerate(sentences) if term in sentence)
        assert sentences[first + 1].startswith(meaning)
        assert text.count(meaning) == 1


def test_where_there_is_nothing_to_find_nothing_is_claimed(against_twin):
    found = against_twin([BLIND] * 3, [BLIND] * 3)
    assert list(found) == ["What can be read", "What training adds", "Limits"]
    assert found["What can be read"].startswith("No probe is shown to read more")
    assert found["What training adds"] == "No effect of training is shown for parts of speech."


def test_what_the_twin_knows_too_is_not_put_down_to_training(against_twin):
    found = against_twin([2, 2], [2, 2])
    assert found["What can be read"].startswith("No probe is shown")
    assert found["Where"].endswith("No layer stands out for parts of speech.")
    assert found["What training adds"].startswith("No effect of training")


def test_a_twin_that_does_better_is_said_to(against_twin):
    found = against_twin([6], [1])
    assert found["What training adds"].startswith("The untrained twin does better, by ")


def test_layers_that_cannot_be_told_apart_share_the_peak(probe):
    found = by_topic(Report(probe(LayeredEncoder("model", [BLIND, 0.1, 0.1, 0.1, BLIND]))))
    assert found["Where"].startswith("The probes read layers 1 to 5.")
    assert "peaks at layers 2 to 4," in found["Where"]


def test_the_tag_that_the_states_know_is_named_first(probe):
    found = by_topic(Report(probe(KnowsVerbs("model", [BLIND]))))
    assert re.search(r"they remove 100% \[\d+, 100\] on VERB \(verb\)", found["Which tags"])


def test_a_gain_on_too_few_sentences_for_a_test_is_not_claimed(probe):
    results = probe(LayeredEncoder("model", [0.1]), sentences=20)
    word, layer = (each["accuracy"] for each in results.data["probes"][1:])
    assert layer > word + 0.5
    assert by_topic(Report(results))["What can be read"].startswith("No probe is shown")


def test_without_a_twin_training_gets_no_credit(probe):
    found = by_topic(Report(probe(LayeredEncoder("model", [1]))))
    assert "What training adds" not in found
    assert "twin" not in found["What can be read"]
    assert "a gain may owe nothing to training" in found["Limits"]


def test_an_encoder_leads_only_those_that_a_paired_test_tells_it_from(probe):
    first, second, blind = (
        probe(LayeredEncoder(name, [noise], seed=seed))
        for seed, (name, noise) in enumerate([("first", 2), ("second", 2), ("blind", BLIND)])
    )
    assert by_topic(Report(first, second))["Which encoder"].startswith("No encoder of the 2")
    assert "tell it from every other" in by_topic(Report(first, blind))["Which encoder"]
    among_three = by_topic(Report(first, second, blind))["Which encoder"]
    assert re.search(r"cannot tell it from (first|second)\.$", among_three)


def test_word_vectors_are_compared_too_and_alone_have_no_gain_to_claim(probe):
    vectors = probe(PlantedEncoder(name="vectors", layers=["word"], headline=["word"]))
    assert "no gain to test" in by_topic(Report(vectors))["What can be read"]
    model = probe(LayeredEncoder("model", [1]))
    assert by_topic(Report(vectors, model))["Which encoder"].startswith("Of the 2 encoders, model")


def test_a_taught_encoder_is_marked_in_the_table_under_the_findings(probe):
    text = str(Report(probe(LayeredEncoder("model", [1], syntax_weight=1))))
    assert re.search(r"\] a .* yes\n.*\n\(a\) TAUGHT", text.partition("at a glance")[2], re.S)


@pytest.mark.parametrize(
    ("accuracies", "claim"),
    [
        ([0.9, 0.8, 0.7, 0.6, 0.5], r"goes with .* is 1\.00 \(p = 0\.017\)"),
        ([0.7, 0.5, 0.9, 0.8, 0.6], r"is not shown to go with .* \[-0\.\d+, 0\.\d+\]"),
    ],
)
def test_syntax_goes_with_inference_only_if_the_ranks_do(probe, accuracies, claim):
    results = []
    for noise, accuracy in zip([1, 3, 5, 9, BLIND], accuracies, strict=True):
        encoder = LayeredEncoder(f"noise {noise}", [noise])
        encoder.info = replace(encoder.info, nli_accuracy=accuracy)
        results.append(probe(encoder))
    assert re.search(claim, by_topic(Report(results))["Syntax and inference"])


def test_a_run_prints_its_findings_first_and_the_solvers_settings_last(probe):
    text = str(probe(LayeredEncoder("model", [1])))
    assert text.index("What can be read.") < text.index("most-frequent-tag") < text.index("C=0.1")
