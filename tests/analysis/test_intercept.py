"""Which intercept a run's probes and controls get, and what it does on real text."""

import gzip

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import probekit
from probekit.analysis.features import feature_matrix
from probekit.analysis.splits import Sample, Split
from probekit.plugins import load_task
from probekit.probes.batched import BatchedSolver
from support import main_probes, quick_probe


@pytest.mark.parametrize(
    ("preset", "extras", "free"),
    [
        ("standard", {"controls": ["selectivity"], "erase": True, "top_k": [1]}, {True}),
        ("broere2018", {"controls": ["selectivity"], "erase": True}, {False}),
        # These two fit probes of their own, beside the preset's.
        ("broere2018", {"controls": ["conditional"]}, {False, True}),
        ("broere2018", {"top_k": [1]}, {False, True}),
    ],
)
def test_refits_have_the_presets_intercept_and_results_name_it(
    known, preset, extras, free, monkeypatch
):
    seen = set()
    start = BatchedSolver.__init__

    def start_and_note(solver, *arguments, **options):
        seen.add(options["free_intercept"])
        start(solver, *arguments, **options)

    monkeypatch.setattr(BatchedSolver, "__init__", start_and_note)
    results = quick_probe(known, tasks=["pos"], features=["noise"], preset=preset, **extras)
    assert seen == free
    assert results.data["settings"]["penalize_intercept"] is (preset == "broere2018")


def test_a_small_skewed_task_scores_as_in_a_scikit_learn_pipeline(data, tmp_path):
    """With more dimensions than rows, a penalised intercept loses many points in the folds."""
    treebank = gzip.decompress((data / "ewt/en_ewt-ud-dev.conllu.gz").read_bytes())
    corpus = tmp_path / "ewt.conllu"
    corpus.write_bytes(b"\n\n".join(treebank.split(b"\n\n")[::10]).strip() + b"\n\n")
    model = "hf:sentence-transformers/all-MiniLM-L6-v2"
    states = probekit.extract(model, corpus, tmp_path / "ewt.h5", layers=[1])
    task, features = "feats:Number", "word+prev+next"
    results = quick_probe(states, tasks=[task], features=[features], grid=None)
    ours = main_probes(results, task)[features]

    train, test = (Sample.of(load_task(task), split) for split in Split.whole(states).hold_out(0))
    x_train, x_test = (
        np.concatenate(list(feature_matrix(states, features, "word", sample.rows).blocks()))
        for sample in (train, test)
    )
    theirs = GridSearchCV(
        make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=1000))),
        {"onevsrestclassifier__estimator__C": [trial["C"] for trial in ours["grid"]]},
        cv=train.folds(3, 0),
    ).fit(x_train, train.labels)
    assert ours["cv_mean"] == pytest.approx(theirs.best_score_, abs=0.01)
    assert ours["accuracy"] == pytest.approx(theirs.score(x_test, test.labels), abs=0.01)
