"""An experiment in which each example gets one of a set of labels."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from probekit.analysis.experiment import Experiment
from probekit.analysis.features import feature_source
from probekit.analysis.splits import for_stopping
from probekit.probes import footprint
from probekit.probes.linear import Classes, Linear
from probekit.probes.lookup import most_frequent_tags
from probekit.probes.mlp import HIDDEN, Perceptron
from probekit.probes.settings import FOLDS
from probekit.probes.source import Source
from probekit.probes.validation import Fold
from probekit.results.constants import LOOKUP
from probekit.results.statistics import Labels, per_tag_scores
from probekit.results.view import Record
from probekit.runtime.errors import InputError
from probekit.runtime.limits import CLASSES


class Tagging(Experiment):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.classes, self.labels = np.unique(self.train.labels, return_inverse=True)
        if len(self.classes) < 2:
            raise InputError(
                f"{self.train.side.states.path}: task {self.name!r} has only the tag "
                f"{str(self.classes[0])!r} in training, but needs 2. Extract a larger corpus."
            )
        if (count := len(np.union1d(self.classes, self.test.labels))) > CLASSES:
            raise InputError(
                f"{self.train.side.states.path}: task {self.name!r} has {count:,} tags, and the "
                f"limit is {CLASSES:,}. Merge the rare ones, or check the labels."
            )
        self.linear = self.train.asked is None
        self.models: dict[str, Linear] = {}

    @cached_property
    def folds(self) -> list[Fold]:
        return self.train.folds(FOLDS, self.seed)

    def sources(self, feature_set: str) -> list[Source]:
        """Return the training and the test features."""
        samples = self.train, self.test
        return [
            feature_source(s.side.states, feature_set, s.unit, s.rows, s.asked) for s in samples
        ]

    def least_memory(self) -> Iterator[tuple[int, str]]:
        for feature_set in self.feature_sets:
            train, _ = self.sources(feature_set)
            linear = self.fitter.least_memory(train, len(self.classes), FOLDS)
            yield (
                linear if self.linear else footprint.to_hold(train),
                f"{self.name} on {feature_set}",
            )

    def run(self) -> Iterator[str]:
        self._fit_lookup()
        for feature_set in self.feature_sets:
            if self.linear:
                self._fit_linear(feature_set)
            else:
                guesses, details = self.fit_mlp(feature_set, self.labels)
                self._keep(feature_set, "mlp", self.classes[guesses], **details)
            yield feature_set

    def fit_mlp(self, feature_set: str, labels: Classes) -> tuple[Classes, Record]:
        """Return its guesses for the test examples, and what its record says of the fit."""
        (train, test), name = self.sources(feature_set), f"{self.name}, an MLP on {feature_set}"
        held = for_stopping(self.train.groups, self.seed)
        mlp = Perceptron(
            train,
            labels,
            held,
            device=self.fitter.device,
            seed=self.seed,
            name=name,
            schedule=self.fitter.schedule,
        )
        return mlp.predict(test), {
            "cv_mean": mlp.held_out_accuracy,
            "best_params": {"hidden": HIDDEN, "epochs": mlp.stop.epochs},
            "converged": mlp.stop.converged,
            "dim": train.dim,
        }

    def scored(
        self, features: str, probe: str, gold: Labels, predicted: Labels, **more: Any
    ) -> Record:
        per_tag = per_tag_scores(gold, predicted)
        errors = sum(scores["errors"] for scores in per_tag.values())
        macro_f1 = float(np.mean([scores["f1"] for scores in per_tag.values()]))
        metrics, accuracy = (
            {"errors": errors, "macro_f1": macro_f1},
            (len(gold) - errors) / len(gold),
        )
        return self.record(features, probe, accuracy, **more, metrics=metrics, per_tag=per_tag)

    def _fit_lookup(self) -> None:
        words, tags = np.array(self.train.texts, dtype=object), self.train.labels
        scores = [
            np.mean(tags[b] == most_frequent_tags(words[a], tags[a].tolist(), words[b]))
            for a, b in self.folds
        ]
        predicted = np.array(most_frequent_tags(words, tags.tolist(), self.test.texts))
        mean, spread = float(np.mean(scores)), float(np.std(scores))
        self._keep(LOOKUP, "lookup", predicted, cv_mean=mean, cv_std=spread)

    def _fit_linear(self, feature_set: str) -> None:
        train, test = self.sources(feature_set)
        fitted = self.fitter.fit(train, self.labels, self.folds, f"{self.name} on {feature_set}")
        self.models[feature_set] = fitted.model
        self._keep(
            feature_set,
            self.fitter.probe,
            self.classes[fitted.model.predict(test)],
            cv_mean=fitted.best.mean,
            cv_std=fitted.best.std,
            best_params=asdict(fitted.best.setting),
            converged=fitted.model.converged,
            dim=train.dim,
            grid=[{**asdict(t.setting), "cv_mean": t.mean, "cv_std": t.std} for t in fitted.trials],
        )

    def _keep(self, features: str, probe: str, predicted: Labels, **more: Any) -> None:
        self._predicted[features] = predicted
        self.probes[features] = self.scored(features, probe, self.test.labels, predicted, **more)
