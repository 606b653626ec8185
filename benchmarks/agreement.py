"""Hold the standard preset against a scikit-learn pipeline, on small real tasks.

    python benchmarks/agreement.py states.h5 LAYER

The states are those of an English treebank of at least 25,000 words, of which a fifth is held out.
The pipeline has the same folds and grid, but standardises within each fold. Each task is also
fitted with a penalised intercept, to show its bias. The exit code is 1 if an accuracy is more than
a point from the pipeline's.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import probekit
from probekit.analysis.features import feature_matrix
from probekit.analysis.splits import Sample, Split
from probekit.plugins import load_task
from probekit.probes.fitter import Fitter
from probekit.probes.settings import FOLDS, Grid
from probekit.runtime.memory import MemoryLimit

TARGET = 1.0  # points of accuracy
SEED = 0


class Case(NamedTuple):
    task: str
    features: str | None  # None for the chosen layer
    probe: str
    rows: int


CASES = [
    Case("feats:Degree", None, "ovr", 500),
    Case("feats:Number", "word+prev+next", "ovr", 1000),
    Case("feats:Mood", "word+prev", "ovr", 700),
    Case("feats:Definite", "word", "ovr", 500),
    Case("feats:Tense", None, "ovr", 1000),
    Case("feats:Person", None, "softmax", 1500),
    Case("feats:VerbForm", None, "ovr", 2500),
    Case("feats:Number", None, "ovr", 5000),
    Case("length", "sentence", "softmax", 1000),
    Case("dep", None, "softmax", 1000),
    Case("pos", None, "ovr", 2000),
    Case("pos", None, "softmax", 5000),
]


class Outcome(NamedTuple):
    cv: float  # in %, like the next
    test: float
    C: float


class Data:
    """A task's first training examples, and all of its held-out ones."""

    def __init__(self, case, feature_set, splits):
        task = load_task(case.task)
        train, test = (Sample.of(task, split) for split in splits)
        assert len(train.rows) >= case.rows, f"{case.task} has only {len(train.rows)} examples"
        first = {
            name: getattr(train, name)[: case.rows] for name in ("rows", "labels", "sentences")
        }
        train = replace(train, **first)
        self.classes, self.labels = np.unique(train.labels, return_inverse=True)
        self.folds = train.folds(FOLDS, SEED)
        self.train, self.test = (
            feature_matrix(s.split.states, feature_set, s.unit, s.rows) for s in (train, test)
        )
        self._gold = test.labels

    def accuracy(self, predicted):
        return 100 * np.mean(self.classes[predicted] == self._gold)


def ours(data, probe, *, penalize_intercept):
    """Return the outcome, and the values of C that were tried."""
    fitter = Fitter(
        grid=Grid(penalize_intercept=penalize_intercept),
        probe=probe,
        solver="batched",
        device=torch.device("cpu"),
        memory=MemoryLimit.of(None),
        verbose=False,
    )
    fitted = fitter.fit(data.train, data.labels, data.folds)
    assert fitted.model.converged
    test = data.accuracy(fitted.model.predict(data.test))
    outcome = Outcome(100 * fitted.best.mean, test, fitted.best.setting.C)
    return outcome, [trial.setting.C for trial in fitted.trials]


def pipeline(data, probe, Cs):
    model = LogisticRegression(max_iter=10_000)
    name = "logisticregression__C"
    if probe == "ovr":
        model = OneVsRestClassifier(model)
        name = "onevsrestclassifier__estimator__C"
    train, test = (np.concatenate(list(source.blocks())) for source in (data.train, data.test))
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {name: Cs}, cv=data.folds)
    search.fit(train, data.labels)
    accuracy = data.accuracy(search.predict(test))
    return Outcome(100 * search.best_score_, accuracy, search.best_params_[name])


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("states", type=Path)
    parser.add_argument("layer")
    arguments = parser.parse_args()
    splits = Split.whole(probekit.States(arguments.states)).hold_out(SEED)

    print("Each fit shows its cross-validation and test accuracy, and its C.")
    header = ["task", "features", "probe", "rows", "majority", "probekit", "scikit-learn"]
    print_row(*header, "penalised intercept")
    differences = []
    for case in CASES:
        feature_set = case.features or arguments.layer
        data = Data(case, feature_set, splits)
        free, Cs = ours(data, case.probe, penalize_intercept=False)
        penalised, _ = ours(data, case.probe, penalize_intercept=True)
        theirs = pipeline(data, case.probe, Cs)
        differences.append([abs(free.cv - theirs.cv), abs(free.test - theirs.test)])
        print_row(
            f"`{case.task}`",
            f"`{feature_set}`",
            case.probe,
            f"{case.rows:,}",
            f"{np.bincount(data.labels).max() / case.rows:.0%}",
            *(f"{o.cv:.1f}, {o.test:.1f} ({o.C:g})" for o in (free, theirs, penalised)),
        )
    cv, test = np.max(differences, axis=0)
    print(f"largest difference: {cv:.2f} in cross-validation, {test:.2f} on test (target {TARGET})")
    sys.exit(int(max(cv, test) > TARGET))


if __name__ == "__main__":
    main()
