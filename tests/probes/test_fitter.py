"""The short cuts of a whole probe, each against the long way."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from probekit import LogisticProbeCV
from probekit.probes.fitter import Fitter
from probekit.probes.matrix import FeatureMatrix, Part
from probekit.probes.scaling import Scaling, Spread
from probekit.probes.settings import Grid
from probekit.probes.solver import stopping
from probekit.runtime.memory import MemoryLimit
from support import quick_probe

ROWS = 1500
FOLDS = list(KFold(3).split(np.arange(ROWS)))


def fitter(probe="ovr", **grid):
    how = {"solver": "batched", "device": torch.device("cpu"), "memory": MemoryLimit.of(None)}
    return Fitter(grid=Grid(**grid), probe=probe, verbose=False, **how)


def words(parts):
    """Return the vectors of a word and its neighbours, and tags that mostly follow the word."""
    random = np.random.default_rng(0)
    kinds = random.zipf(1.3, ROWS) % 150
    table = random.normal(size=(150, 20)).astype(np.float32)
    labels = (table[kinds, :4] + random.normal(size=(ROWS, 4))).argmax(1)
    shifted = [np.roll(kinds, shift) for shift in range(parts)]
    return FeatureMatrix([Part(20, table[k].__getitem__, k) for k in shifted], ROWS), labels


@pytest.mark.parametrize("probe", ["ovr", "softmax"])
@pytest.mark.parametrize("parts", [1, 3])
def test_rough_folds_on_repeated_rows_score_and_refit_as_scikit_learn_does(parts, probe):
    matrix, labels = words(parts)
    fitted = fitter(probe, Cs=[0.01, 0.1]).fit(matrix, labels, FOLDS)
    raw = matrix.take(np.arange(ROWS)).double().numpy()
    x = StandardScaler().fit_transform(raw)

    def peer(C):
        model = LogisticRegression(C=C, solver="newton-cg", tol=1e-8)
        return OneVsRestClassifier(model) if probe == "ovr" else model

    for trial in fitted.trials:
        expected = cross_val_score(peer(trial.setting.C), x, labels, cv=FOLDS).mean()
        assert trial.mean == pytest.approx(expected, abs=0.005)
    expected = peer(fitted.best.setting.C).fit(x, labels).decision_function(x)
    assert fitted.model.converged
    found = raw @ fitted.model.coef.T + fitted.model.intercept
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_a_score_of_the_callers_chooses_the_setting():
    matrix, labels = words(1)

    def error_rate(rows, guesses, _):
        return np.mean(labels[rows] != guesses)

    both = fitter(Cs=[1e-5, 0.1])
    assert both.fit(matrix, labels, FOLDS).best.setting.C == 0.1
    assert both.fit(matrix, labels, FOLDS, score=error_rate).best.setting.C == 1e-5


def test_tasks_scale_a_layer_once_and_get_what_each_gets_alone(planted, monkeypatch):
    alone = quick_probe(planted, tasks=["dep"], features=["oracle"])
    scaled = []
    fit = Scaling.fit
    monkeypatch.setattr(Scaling, "fit", lambda m, **how: scaled.append(m) or fit(m, **how))
    together = quick_probe(planted, tasks=["pos", "dep"], features=["noise", "oracle"])
    assert len(scaled) == 3  # with the word baseline
    assert all(probe in together.data["probes"] for probe in alone.data["probes"])


def test_matrices_without_a_fingerprint_share_nothing():
    matrix, _ = words(1)
    shared = fitter()
    with shared.preparations.sharing():

        def prepare(source):
            return shared.preparations.prepare(source, shared.memory, standardize=True)

        assert prepare(matrix) is not prepare(matrix)
        named = replace(matrix, fingerprint="a")
        assert prepare(named) is prepare(named)


def test_the_spread_is_that_of_scikit_learns_scaler():
    x = np.random.default_rng(0).normal(size=(5000, 40)) * np.logspace(-6, 6, 40) + 1000
    x[:, 0] = 0.1
    spread = Spread(40)
    for block in np.split(x, [1, 4000]):
        spread.add(block)
    scaler = StandardScaler().fit(x)
    np.testing.assert_allclose(spread.mean, scaler.mean_)
    np.testing.assert_allclose(spread.scale(), scaler.scale_, rtol=1e-6)


def test_l1_takes_few_passes_on_features_that_are_nearly_all_mean(monkeypatch):
    monkeypatch.setattr(stopping, "MAX_ITERATIONS", 300)
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 40))
    labels = x[:, :5].sum(1) + random.normal(size=300) > 0
    rows = np.arange(300)
    probe = LogisticProbeCV(penalties=["l1"], Cs=[1], standardize=False, cv=[(rows, rows)])
    assert probe.fit((x + 100).astype(np.float32), labels).converged_
