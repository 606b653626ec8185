from itertools import groupby

import numpy as np
import pytest
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.metrics.sequence_labeling import get_entities
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from probekit import InputError
from probekit.analysis.splits import Sample, Split
from probekit.plugins import load_task
from probekit.probes.settings import Grid
from probekit.results.tagged_spans import tagged_spans
from support import features, main_probes, quick_probe, sentence

SCHEMES = {
    "BIO": "B-PER I-PER B-PER O B-LOC B-WORK-OF-ART",
    "IOB1": "I-PER I-PER B-PER O I-LOC I-WORK-OF-ART",
    "BIOES": "B-PER E-PER S-PER O S-LOC S-WORK-OF-ART",
}


def tagged(tags):
    tags = [None if tag == "_" else tag for tag in tags.split()]
    return sentence(" ".join("abcdef"[: len(tags)]), word_columns={"ner": tags}, id="s")


def by_sentence(tags, sentences):
    pairs = groupby(zip(sentences, tags, strict=True), lambda pair: pair[0])
    return [[str(tag) for _, tag in own] for _, own in pairs]


@pytest.fixture(scope="module")
def states(first_sentences, glove_states):
    return glove_states(first_sentences("ner/en_ewt-ud-dev.iob2.gz", 500))


@pytest.fixture(scope="module")
def results(states):
    return quick_probe(states, tasks=["entities:ner"], features=["word+prev"], grid=Grid(Cs=[1]))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_marks_the_same_spans(store, scheme):
    examples = load_task("span:ner").examples(store(tagged(SCHEMES[scheme]), tagged("I-PER _")))
    assert examples.rows.tolist() == [[0, 2], [2, 3], [4, 5], [5, 6], [6, 7]]
    assert examples.labels == ["PER", "PER", "LOC", "WORK-OF-ART", "PER"]


def test_any_sequence_of_tags_is_read_as_seqeval_reads_it():
    random = np.random.default_rng(0)
    tags = random.choice(["O", *(f"{p}-{t}" for p in "BIES" for t in "XY")], 5000)
    sentences = np.sort(random.integers(700, size=len(tags)))
    starts, stops, types = tagged_spans(tags, sentences)
    # seqeval puts an O after each sentence.
    shifts = np.unique(sentences, return_inverse=True)[1][starts]
    found = list(zip(types, starts + shifts, stops - 1 + shifts, strict=True))
    assert found == get_entities(by_sentence(tags, sentences))


def test_span_scores_equal_seqevals_for_every_probe(results):
    rows = results.predictions
    sentences = [row["sentence"] for row in rows]
    gold = by_sentence([row["gold"] for row in rows], sentences)
    probes = main_probes(results, "entities:ner")
    assert list(probes) == ["most-frequent-tag", "word", "word+prev"]
    assert results.data["tasks"][0]["metric"] == "span_f1"
    for name, probe in probes.items():
        guessed = by_sentence([row[f"predicted:{name}"] for row in rows], sentences)
        metrics = probe["metrics"]
        expected = [score(gold, guessed) for score in (precision_score, recall_score, f1_score)]
        found = [metrics[f"span_{key}"] for key in ("precision", "recall", "f1")]
        assert found == pytest.approx(expected, abs=1e-12)
        assert 0 <= metrics["span_f1_low"] < metrics["span_f1"] < metrics["span_f1_high"]


def test_cross_validation_measures_span_f1(states, results):
    train = Sample.of(load_task("entities:ner"), Split.whole(states).hold_out(0)[0])
    matrix = StandardScaler().fit_transform(features(states, "word", rows=train.rows))
    scores = []
    for fitted, held in train.folds(3, 0):
        model = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky"))
        guesses = model.fit(matrix[fitted], train.labels[fitted]).predict(matrix[held])
        sides = (by_sentence(tags, train.sentences[held]) for tags in (train.labels[held], guesses))
        scores.append(f1_score(*sides))
    found = main_probes(results, "entities:ner")["word"]["cv_mean"]
    assert found == pytest.approx(np.mean(scores), abs=0.01)


@pytest.mark.parametrize(
    ("task", "tags", "message"),
    [
        ("entities:ner", "O 3", r"sentence s, word 2: the column 'ner' has '3'.*column:ner"),
        ("span:ner", "PER O", "word 1: the column 'ner' has 'PER'"),
        ("entities:ner", "B-PER _", r"word 2 has no tag.*Write O.*span:ner"),
        ("span:ner", "O B I", r"word 2 starts a span that has no type.*entities:ner"),
        ("entities:nre", "O", "unknown column 'nre'. Did you mean 'ner'"),
    ],
)
def test_a_column_that_marks_no_spans_is_refused_with_a_task_that_takes_it(
    store, task, tags, message
):
    states = store(tagged(tags))
    with pytest.raises(InputError, match=message) as refusal:
        load_task(task).examples(states)
    if "use the task" in str(refusal.value):
        remedy = str(refusal.value).partition("use the task ")[2].split()[0].rstrip(".")
        assert load_task(remedy).examples(states).labels


def test_a_sentence_without_tags_is_left_out(store):
    examples = load_task("entities:NER").examples(store(tagged("_ _"), tagged("B-PER O")))
    assert examples.rows.tolist() == [2, 3]
