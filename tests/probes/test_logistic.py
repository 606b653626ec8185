import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from probekit import InputError, LogisticProbeCV
from probekit.probes.batched import BatchedSolver
from probekit.probes.solver import stopping


@pytest.fixture(scope="module")
def problem():
    random = np.random.default_rng(0)
    labels = random.choice(4, 1200, p=[0.55, 0.3, 0.1, 0.05])
    x = random.normal(size=(1200, 12)) + 0.6 * random.normal(size=(4, 12))[labels]
    return x * np.linspace(0.5, 3, 12) + 1, np.array(list("abcd"))[labels], np.arange(1200) // 8


def one_vs_rest(**options):
    binary = LogisticRegression(solver="liblinear", tol=1e-8, random_state=0, **options)
    return OneVsRestClassifier(binary)


@parametrize_with_checks(
    [
        LogisticProbeCV(),
        LogisticProbeCV(penalties=("l1",), Cs=(1, 10)),
        LogisticProbeCV(probe="softmax", Cs=(1,)),
    ]
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def liblinears_search(problem):
    x, y, groups = problem
    grid = {
        "estimator__C": [0.002, 0.02, 1.0],
        "estimator__class_weight": [None, "balanced"],
        "estimator__l1_ratio": [1, 0],
    }
    return GridSearchCV(one_vs_rest(), grid, cv=GroupKFold(3)).fit(x, y, groups=groups)


@pytest.mark.parametrize("solver", ["batched", "sklearn"])
def test_the_grid_agrees_with_grid_search_cv(problem, liblinears_search, solver):
    x, y, groups = problem
    theirs = liblinears_search
    Cs, weights, _ = theirs.param_grid.values()
    ours = LogisticProbeCV(
        penalties=["l1", "l2"], Cs=Cs, class_weights=weights, standardize=False, solver=solver
    ).fit(x, y, groups=groups)

    assert [
        (p["C"], p["class_weight"], p["penalty"] == "l1") for p in ours.cv_results_["params"]
    ] == [tuple(p.values()) for p in theirs.cv_results_["params"]]
    for key in "mean_test_score", "std_test_score", "split1_test_score":
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1.01 / 400)
    assert ours.best_index_ == theirs.best_index_
    assert ours.cv_results_["rank_test_score"][ours.best_index_] == 1
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=0.01)


@pytest.mark.parametrize("solver", ["batched", "sklearn"])
@pytest.mark.parametrize("classes", [2, 4])
def test_softmax_agrees_with_grid_search_cv(problem, classes, solver):
    x, y, groups = problem
    y = y if classes == 4 else y == "a"
    Cs, weights = [0.002, 0.02], [None, "balanced"]
    ours = LogisticProbeCV(
        probe="softmax", Cs=Cs, class_weights=weights, standardize=False, solver=solver
    ).fit(x, y, groups=groups)
    design = np.column_stack([x, np.ones(len(x))])
    model = LogisticRegression(solver="newton-cg", fit_intercept=False, tol=1e-10)
    grid = {"C": Cs, "class_weight": weights}
    theirs = GridSearchCV(model, grid, cv=GroupKFold(3)).fit(design, y, groups=groups)
    scores = [search.cv_results_["mean_test_score"] for search in (ours, theirs)]
    np.testing.assert_allclose(*scores, atol=1.01 / 400)
    assert ours.best_index_ == theirs.best_index_
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(design), atol=0.005)


def test_a_fold_is_blind_to_the_labels_outside_it(problem, monkeypatch):
    x, y, _ = problem
    fitted, fit = [], BatchedSolver.fit
    monkeypatch.setattr(BatchedSolver, "fit", lambda *a: fitted.append(fit(*a)) or fitted[-1])
    first, second = np.arange(600), np.arange(600, 1200)
    probe = LogisticProbeCV(Cs=[0.1, 1], cv=[(second, first), (first, second)])
    for labels in y, np.concatenate([y[first], y[second][::-1]]):
        probe.fit(x, labels)
    (changed, blind), _, (changed_after, blind_after), _ = fitted
    np.testing.assert_allclose(blind.weights, blind_after.weights, atol=1e-5)  # rounding only
    assert not np.allclose(changed.weights, changed_after.weights, atol=0.01)


@pytest.mark.parametrize("kind", ["overlapping", "with repeats"])
def test_folds_need_not_be_a_partition(problem, kind):
    x, y, _ = problem
    random = np.random.default_rng(0)
    draws = [random.choice(1200, 500, replace=kind == "with repeats") for _ in range(3)]
    cv = [(rows, np.setdiff1d(np.arange(1200), rows)) for rows in draws]
    ours = LogisticProbeCV(Cs=[0.01], cv=cv, standardize=False).fit(x, y).cv_results_
    expected = cross_val_score(one_vs_rest(C=0.01), x, y, cv=cv)
    found = [ours[f"split{fold}_test_score"][0] for fold in range(3)]
    np.testing.assert_allclose(found, expected, atol=1.01 / 700)


def test_the_features_are_left_as_they_were(problem):
    x, y, _ = problem
    before = x.copy()
    LogisticProbeCV(Cs=[1]).fit(x, y).predict(x)
    np.testing.assert_array_equal(x, before)


def test_features_too_large_for_float32_are_refused(problem):
    x, y, _ = problem
    with pytest.raises(InputError, match="Standardise"):
        LogisticProbeCV(standardize=False).fit(1e25 * x.astype(np.float32), y)


@pytest.mark.parametrize("classes", [2, 4])
def test_standardised_coefficients_apply_to_the_raw_features(problem, classes):
    x, y, _ = problem
    y = y if classes == 4 else y == "a"
    ours = LogisticProbeCV(Cs=[0.1]).fit(x, y)
    scaled = StandardScaler().fit_transform(x)
    model = OneVsRestClassifier(LogisticRegression(C=0.1, tol=1e-8))
    expected = model.fit(scaled, y).decision_function(scaled)
    assert ours.coef_.shape == (1 if classes == 2 else 4, 12)
    np.testing.assert_allclose(ours.decision_function(x), expected, atol=0.01)
    np.testing.assert_allclose((x @ ours.coef_.T + ours.intercept_).squeeze(), expected, atol=0.01)


def test_groups_stay_in_one_fold():
    random = np.random.default_rng(0)
    x, y = np.tile(np.eye(60), (6, 1)), np.tile(random.integers(2, size=60), 6)
    probe = LogisticProbeCV(Cs=[10])
    assert probe.fit(x, y).best_score_ == 1  # each row has a twin in the training folds
    assert probe.fit(x, y, groups=np.tile(np.arange(60), 6)).best_score_ < 0.7


@pytest.mark.parametrize("solver", ["batched", "sklearn"])
@pytest.mark.parametrize("kind", ["ovr", "softmax"])
@pytest.mark.parametrize("seen", [1, 2, 3])
def test_a_class_missing_from_a_fold_is_never_predicted_in_it(seen, kind, solver):
    y = np.repeat(np.arange(4), 10)
    fold = np.flatnonzero(y < seen), np.arange(40)
    probe = LogisticProbeCV(
        Cs=[10], class_weights=["balanced"], cv=[fold], probe=kind, solver=solver
    )
    assert probe.fit(np.eye(4)[y], y).best_score_ == seen / 4
    assert probe.score(np.eye(4)[y], y) == 1


def test_a_fit_that_did_not_converge_says_so(problem, monkeypatch):
    monkeypatch.setattr(stopping, "MAX_ITERATIONS", 3)
    with pytest.warns(ConvergenceWarning):
        probe = LogisticProbeCV(Cs=[1]).fit(*problem)
    assert not probe.converged_
    assert not probe.cv_results_["converged"].any()


@pytest.mark.parametrize(
    "options",
    [
        {"penalties": ["l3"]},
        {"penalties": "l1"},
        {"Cs": []},
        {"Cs": [0]},
        {"Cs": 10},
        {"class_weights": ["equal"]},
        {"solver": "newton"},
        {"probe": "mlp"},
        {"device": "tpu"},
        {"cv": []},
    ],
)
def test_a_bad_option_is_named(problem, options):
    with pytest.raises(InputError, match=next(iter(options))):
        LogisticProbeCV(**options).fit(*problem)


def test_values_of_c_that_differ_only_by_rounding_give_the_same_scores(problem):
    x, y, groups = problem
    probe = LogisticProbeCV(Cs=[0.01, 0.1**2, 0.3, 0.1 * 3, 1]).fit(x, y, groups=groups)
    plain = LogisticProbeCV(Cs=[0.01, 0.3, 1]).fit(x, y, groups=groups)
    expected = plain.cv_results_["mean_test_score"][[0, 0, 1, 1, 2]]
    assert probe.converged_
    np.testing.assert_allclose(probe.cv_results_["mean_test_score"], expected, atol=2e-3)
