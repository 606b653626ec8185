"""One task's experiment: fit a probe on each feature set, then score and compare them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from probekit.errors import InputError
from probekit.features import baselines, check_feature_sets, default_feature_sets, feature_source
from probekit.probes.fits import winners
from probekit.probes.fitter import Fitter, linear_scores
from probekit.probes.lookup import most_frequent_tags
from probekit.probes.presets import FOLDS
from probekit.probes.source import Source
from probekit.results import AMBIGUITIES, LOOKUP
from probekit.splits import Sample, Side
from probekit.statistics import Labels, PairedBootstrap, per_tag_scores
from probekit.task import Task

Record = dict[str, Any]


class Experiment:
    """Making one checks the task and the features; ``run`` then fills in the records."""

    def __init__(
        self, task: Task, train: Side, test: Side, features: Sequence[str] | None, seed: int
    ) -> None:
        self.name, self._seed = task.name, seed
        self._train, self._test = Sample.of(task, train), Sample.of(task, test)
        self._check_size()
        unit = self._train.unit
        self._candidates = list(dict.fromkeys(features or default_feature_sets(train.states, unit)))
        self._baselines = baselines(train.states, test.states)
        self.feature_sets = list(dict.fromkeys([*self._baselines, *self._candidates]))
        for side in train, test:
            check_feature_sets(side.states, unit, self.feature_sets)
        self._folds = self._train.folds(FOLDS, seed)
        self._predicted: dict[str, Labels] = {}
        self.probes: list[Record] = []

    def least_memory(self, fitter: Fitter) -> Iterator[tuple[int, str]]:
        """Yield the bytes that each probe needs, and its name. This also checks its layers."""
        classes = len(np.unique(self._train.labels))
        for feature_set in self.feature_sets:
            train, _ = self._sources(feature_set)
            yield fitter.least_memory(train, classes, FOLDS), f"{self.name} on {feature_set}"

    def run(self, fitter: Fitter) -> Iterator[str]:
        """Fit a probe on each feature set, naming each once it is done."""
        self._fit_lookup()
        for feature_set in self.feature_sets:
            self._fit_probe(feature_set, fitter)
            yield feature_set

    def comparisons(self) -> list[Record]:
        test = self._test
        mistakes = {name: tags != test.labels for name, tags in self._predicted.items()}
        bootstrap = PairedBootstrap(test.labels, mistakes, test.groups, self._seed)
        return [
            {"task": self.name, "features": features, "baseline": baseline, **asdict(reduction)}
            for features in self._candidates
            for baseline in (*self._baselines, LOOKUP)
            if baseline != features
            for reduction in bootstrap.compare(features, baseline)
        ]

    def summary(self) -> Record:
        """Describe the examples, and name the feature set that is best in cross-validation."""
        cv_means = {probe["features"]: probe["cv_mean"] for probe in self.probes}
        beyond_baselines = [name for name in self._candidates if name not in self._baselines]
        unseen = self._test.labels[~np.isin(self._test.labels, self._train.labels)]
        return {
            "task": self.name,
            "unit": self._train.unit,
            "column": self._train.column,
            "baselines": self._baselines,
            "headline": max(beyond_baselines or self._candidates, key=cv_means.__getitem__),
            "train": _describe(self._train),
            "test": _describe(self._test),
            "unseen_tags": dict(Counter(sorted(unseen.tolist()))),
        }

    def predictions(self) -> Iterator[dict[str, str]]:
        test, states = self._test, self._test.side.states
        ids, training = states.sentence_ids(), self._train
        tags_of = Counter(
            text for text, _ in set(zip(training.texts, training.labels, strict=True))
        )
        for index, (sentence, text) in enumerate(zip(test.sentences, test.texts, strict=True)):
            positions = np.atleast_1d(test.rows[index]) - states.offsets[sentence] + 1
            yield {
                "task": self.name,
                "sentence": str(sentence),
                "sentence_id": ids[sentence],
                "position": "" if test.unit == "sentence" else " ".join(map(str, positions)),
                "form": text,
                "ambiguity": AMBIGUITIES[max(0, 2 - tags_of[text])],
                "gold": str(test.labels[index]),
                **{f"predicted:{name}": str(tags[index]) for name, tags in self._predicted.items()},
            }

    def _fit_lookup(self) -> None:
        words, tags = np.array(self._train.texts, dtype=object), self._train.labels
        scores = [
            np.mean(tags[b] == most_frequent_tags(words[a], tags[a].tolist(), words[b]))
            for a, b in self._folds
        ]
        predicted = np.array(most_frequent_tags(words, tags.tolist(), self._test.texts))
        self._record(LOOKUP, "lookup", predicted, np.mean(scores), np.std(scores))

    def _fit_probe(self, feature_set: str, fitter: Fitter) -> None:
        train, test = self._sources(feature_set)
        classes, labels = np.unique(self._train.labels, return_inverse=True)
        fitted = fitter.fit(train, labels, self._folds, f"{self.name} on {feature_set}")
        scores = linear_scores(test, fitted.coef, fitted.intercept)
        self._record(
            feature_set,
            fitter.probe,
            classes[np.concatenate(list(map(winners, scores)))],
            fitted.best.mean,
            fitted.best.std,
            best_params=asdict(fitted.best.setting),
            converged=fitted.converged,
            dim=train.dim,
            grid=[{**asdict(t.setting), "cv_mean": t.mean, "cv_std": t.std} for t in fitted.trials],
        )

    def _sources(self, feature_set: str) -> list[Source]:
        samples = self._train, self._test
        return [feature_source(s.side.states, feature_set, s.unit, s.rows) for s in samples]

    def _record(
        self, features: str, probe: str, predicted: Labels, cv_mean: Any, cv_std: Any, **more: Any
    ) -> None:
        self._predicted[features] = predicted
        per_tag = per_tag_scores(self._test.labels, predicted)
        errors = sum(scores["errors"] for scores in per_tag.values())
        macro_f1 = float(np.mean([scores["f1"] for scores in per_tag.values()]))
        self.probes.append(
            {
                "task": self.name,
                "features": features,
                "probe": probe,
                "control": None,
                "seed": self._seed,
                "accuracy": (len(predicted) - errors) / len(predicted),
                "cv_mean": float(cv_mean),
                "cv_std": float(cv_std),
                "best_params": {},
                "converged": True,
                **more,
                "metrics": {"errors": errors, "macro_f1": macro_f1},
                "per_tag": per_tag,
            }
        )

    def _check_size(self) -> None:
        train, test = self._train, self._test
        sentences, tags = len(np.unique(train.groups)), len(np.unique(train.labels))
        if sentences < FOLDS or tags < 2:
            raise InputError(
                f"{train.side.states.path}: task {self.name!r} has {sentences} distinct training "
                f"sentences and {tags} tags, but needs at least {FOLDS} and 2. "
                "Extract a larger corpus."
            )
        if not len(test.labels):
            raise InputError(
                f"{test.side.states.path}: task {self.name!r} has no test examples. "
                "Extract a larger corpus, or one with more annotated sentences."
            )


def _describe(sample: Sample) -> Record:
    from_column = sample.column is not None and sample.unit == "word"
    return {
        "examples": len(sample.labels),
        "unlabelled_words": sample.side.words - len(sample.labels) if from_column else 0,
        "label_sources": sample.side.states.provenance["labels"].get(sample.column, []),
    }
