"""Tasks in which each example gets a number."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.metrics import regression_metrics
from probekit.analysis.probing_task import Need, ProbeOutcome, ProbingTask, Setup
from probekit.analysis.splits import Sample
from probekit.probes.linear import linear_scores
from probekit.probes.ridge import RIDGE_CS, fit_ridge, ridge_memory
from probekit.probes.settings import FOLDS
from probekit.results.records import MEAN_LOOKUP, GridParams, GridPoint
from probekit.results.statistics import CountBootstrap, Labels, squared_errors
from probekit.results.weights import KeptProbe
from probekit.runtime.errors import InputError


class Regression(ProbingTask):
    """The probe is a ridge regression, and the shared baseline a word's mean training value."""

    probe = "ridge"
    shared_baseline = MEAN_LOOKUP
    metric = "r2"
    cv_metric = "r2"

    def __init__(self, name: str, train: Sample, test: Sample, setup: Setup) -> None:
        super().__init__(name, train, test, setup)
        self.unit = train.unit
        for role, sample in {"training": train, "test": test}.items():
            if not np.ptp(sample.labels.astype(np.float64)):
                raise InputError(
                    f"{sample.split.states.path}: task {name!r} has only the value "
                    f"{sample.labels[0]} among its {role} examples, so there is nothing to "
                    "explain. Extract a larger corpus."
                )
        self._targets = train.labels.astype(np.float64)

    @property
    def tags(self) -> Labels:
        return np.array([], dtype=str)

    def memory(self, feature_set: str) -> Need:
        train, _ = self.features(feature_set)
        return Need(ridge_memory(train, FOLDS), f"{self.name} on {feature_set}")

    def fit(self, feature_set: str) -> ProbeOutcome:
        train, _ = self.features(feature_set)
        standardize = self.fitter.grid.standardize
        fitted = fit_ridge(train, self._targets, self.folds, standardize=standardize)
        kept = KeptProbe(self.probe, {"coef": fitted.coef, "intercept": fitted.intercept})
        grid = [
            GridPoint(**_setting(C).to_json(), cv_mean=float(r2.mean()), cv_std=float(r2.std()))
            for C, r2 in zip(RIDGE_CS, fitted.r2, strict=True)
        ]
        best = grid[fitted.best]
        return self.score_kept(feature_set, kept).with_details(
            cv_mean=best.cv_mean,
            cv_std=best.cv_std,
            best_params=_setting(best.C),
            dim=train.dim,
            grid=grid,
        )

    def fit_shared_baseline(self) -> ProbeOutcome:
        guesses = mean_by_text(self.train.texts, self._targets, self.test.texts)
        return self.score(MEAN_LOOKUP, "lookup", guesses)

    def score_kept(self, feature_set: str, kept: KeptProbe) -> ProbeOutcome:
        _, test = self.features(feature_set)
        blocks = linear_scores(test, kept.arrays["coef"], kept.arrays["intercept"])
        guesses = np.concatenate(list(blocks))[:, 0]
        return replace(self.score(feature_set, kept.kind, guesses), kept=kept)

    def score(self, feature_set: str, probe: str, output: NDArray[np.float64]) -> ProbeOutcome:
        metrics = regression_metrics(self.test, output, self.seed)
        record = self.probe_record(feature_set, probe, None, metrics, per_tag={})
        return ProbeOutcome(record, output.astype(str))

    def bootstrap(self, predicted: Mapping[str, Labels]) -> CountBootstrap:
        """What is reduced is the squared error."""
        group_of = np.unique(self.test.groups, return_inverse=True)[1]
        sums = {}
        for name, guesses in predicted.items():
            by_group = np.bincount(group_of, squared_errors(self.test.labels, guesses))
            sums[name] = [by_group.astype(np.float64)[:, None]]
        return CountBootstrap(self.tags, sums, self.seed)

    def prediction_rows(self, predicted: dict[str, Labels]) -> Iterator[dict[str, object]]:
        for row in super().prediction_rows(predicted):
            yield {**row, "ambiguity": "", "tag": ""}


def mean_by_text(
    train_texts: Iterable[str], train_values: NDArray[np.float64], texts: Iterable[str]
) -> NDArray[np.float64]:
    """Give each text the mean of its training values, and an unseen one the mean of them all."""
    numbers: dict[str, int] = {}
    text_of = [numbers.setdefault(text, len(numbers)) for text in train_texts]
    means = np.bincount(text_of, train_values) / np.bincount(text_of)
    with_default = np.append(means, train_values.mean())
    return with_default[[numbers.get(text, -1) for text in texts]]


def _setting(C: float) -> GridParams:
    return GridParams(penalty="l2", C=C, class_weight=None)
