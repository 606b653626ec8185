"""Tasks on a user's own columns: of sentences, of numbers, and under other names."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from probekit import InputError, Results
from probekit.analysis.splits import Sample, Split
from probekit.plugins import load_task, split_task_name
from probekit.probes.ridge import RIDGE_CS
from probekit.probes.settings import Grid
from support import features, main_probes, quick_probe, sentence


@pytest.fixture(scope="module")
def states(first_sentences, glove_states):
    """``nouns`` is a sentence's share of nouns, less a half, and ``reach`` a word's to its head."""
    labelled = [
        replace(
            s,
            sentence_columns={"nouns": s.pos.count("NOUN") / len(s) - 0.5, "aux": "AUX" in s.pos},
            word_columns={"reach": [h - n if h else None for n, h in enumerate(s.head, 1)]},
        )
        for s in first_sentences("ewt/en_ewt-ud-dev.conllu.gz", 300)
    ]
    return glove_states(labelled)


def standardised(states, task):
    """Return the training and the test sample, and their features from ``word``."""
    train, test = (Sample.of(load_task(task), split) for split in Split.whole(states).hold_out(0))
    known, new = (features(states, "word", x.unit, x.rows).astype(float) for x in (train, test))
    scaler = StandardScaler().fit(known)
    return train, test, scaler.transform(known), scaler.transform(new)


@pytest.mark.parametrize("task", ["sentence:nouns:numeric", "column:reach:numeric"])
def test_ridge_equals_scikit_learns(states, task):
    results = quick_probe(states, tasks=[task], features=["word"], controls=True)
    train, test, known, new = standardised(states, task)
    search = GridSearchCV(Ridge(), {"alpha": [1 / C for C in RIDGE_CS]}, cv=train.folds(3, 0))
    expected = search.fit(known, train.labels.astype(float)).predict(new)
    gold = test.labels.astype(float)

    probe = main_probes(results, task)["word"]
    guesses = [float(row["predicted:word"]) for row in results.predictions]
    means = [point["cv_mean"] for point in probe["grid"]]
    assert means == pytest.approx(search.cv_results_["mean_test_score"], abs=1e-5)
    assert guesses == pytest.approx(expected, abs=1e-5)
    metrics = probe["metrics"]
    assert metrics["r2"] == pytest.approx(r2_score(gold, guesses), abs=1e-12)
    assert metrics["spearman"] == pytest.approx(spearmanr(gold, guesses).statistic)
    assert metrics["r2_low"] < metrics["r2"] < metrics["r2_high"]
    assert probe["accuracy"] is None
    assert "selectivity" in results.data["tasks"][0]["skipped"]

    (reduction,) = results.data["comparisons"]
    baseline = main_probes(results, task)["mean-value"]["metrics"]["r2"]
    assert reduction["rer"] == pytest.approx(100 * (1 - (1 - metrics["r2"]) / (1 - baseline)))


def test_numeric_results_are_saved_as_numbers_and_open_again(states, tmp_path):
    results = quick_probe(states, tasks=["share=sentence:nouns:numeric"], output=tmp_path)
    loaded = Results.load(tmp_path)
    assert loaded.data == results.data
    assert "share" in str(loaded)
    assert "'-0." not in (tmp_path / "predictions.csv").read_text()


def test_auroc_equals_scikit_learns_and_its_interval_a_plain_bootstraps(states):
    results = quick_probe(states, tasks=["sentence:aux"], features=["word"], grid=Grid(Cs=[0.1]))
    train, test, known, new = standardised(states, "sentence:aux")
    margins = LogisticRegression(C=0.1, tol=1e-8).fit(known, train.labels).decision_function(new)
    metrics = main_probes(results, "sentence:aux")["word"]["metrics"]
    assert metrics["auroc"] == pytest.approx(roc_auc_score(test.labels, margins), abs=0.002)
    draws = np.random.default_rng(1).integers(len(margins), size=(2000, len(margins)))
    positive = test.class_numbers == 1
    drawn = [np.mean(margins[d[positive[d]], None] > margins[d[~positive[d]]]) for d in draws]
    ends = np.percentile(drawn, [2.5, 97.5])
    assert [metrics["auroc_low"], metrics["auroc_high"]] == pytest.approx(ends, abs=0.015)


def test_the_lookups_auroc_ranks_words_by_their_share_of_the_tag(states):
    results = quick_probe(states, tasks=["feats:Definite"], features=["word"], grid=Grid(Cs=[0.1]))
    train, test, _, _ = standardised(states, "feats:Definite")
    words = np.array(train.texts)
    own = [train.class_numbers[words == word] for word in test.texts]
    shares = [(seen if len(seen) else train.class_numbers).mean() for seen in own]
    found = main_probes(results, "feats:Definite")["most-frequent-tag"]["metrics"]["auroc"]
    assert found == pytest.approx(roc_auc_score(test.labels, shares), abs=1e-12)


def test_zeros_and_ones_are_classes_and_every_layer_is_probed(store):
    states = store(*(sentence(f"w{n} {n % 2}", label=str(n % 2)) for n in range(30)), sentence("x"))
    results = quick_probe(states, tasks=["sentence:label"], grid=Grid(Cs=[1]))
    probes = main_probes(results, "sentence:label")
    assert set(probes) == {"most-frequent-tag", "word", "oracle", "noise", "sentence"}
    assert probes["word"]["metrics"]["auroc"] == 1
    (summary,) = results.data["tasks"]
    assert summary["train"]["unlabelled_sentences"] + summary["test"]["unlabelled_sentences"] == 1


def test_many_numbers_taken_for_classes_get_a_warning(states, caplog):
    load_task("sentence:nouns").examples(states)
    assert "write sentence:nouns:numeric" in caplog.text


@pytest.mark.parametrize("label", ["NA", "3,5", "inf", "1e200", "1_0"])
def test_a_label_that_is_no_number_is_refused(store, label):
    states = store(sentence("a", label="1"), sentence("b", label=label, id="second"))
    with pytest.raises(InputError, match=f"sentence second has the label '{label}'"):
        Sample.of(load_task("sentence:label:numeric"), Split.whole(states))


def test_numbers_that_never_vary_are_refused(store):
    states = store(*(sentence(f"w{n}", label="2") for n in range(10)))
    with pytest.raises(InputError, match="has only the value 2"):
        quick_probe(states, tasks=["sentence:label:numeric"])


def test_a_missing_column_is_named(states, planted):
    with pytest.raises(InputError, match="Did you mean 'nouns'"):
        load_task("sentence:noun").examples(states)
    with pytest.raises(InputError, match="no labels for its sentences"):
        load_task("sentence:label").examples(planted)


def test_a_name_stands_before_the_first_colon():
    assert split_task_name("word class=column:upos") == ("word class", "column:upos")
    assert split_task_name("labels:a=b.txt") == (None, "labels:a=b.txt")
    assert split_task_name("x=labels:a=b.txt") == ("x", "labels:a=b.txt")
    for spec in "=pos", "x=":
        with pytest.raises(InputError, match="write NAME=TASK"):
            load_task(spec)


def test_a_name_changes_nothing_but_the_name(planted):
    results = quick_probe(planted, tasks=["dep", "x=dep"], features=["word"], grid=Grid(Cs=[0.1]))
    plain, named = (main_probes(results, task)["word"] for task in ("dep", "x"))
    assert named["per_tag"] == plain["per_tag"]
