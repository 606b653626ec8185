"""What all experiments do: predict from each feature set, then score and compare them."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from probekit.analysis import features as _features
from probekit.analysis.features import check_feature_sets, default_feature_sets
from probekit.analysis.splits import Sample, Side
from probekit.analysis.task import Task
from probekit.probes.fitter import Fitter
from probekit.probes.settings import FOLDS
from probekit.results.constants import AMBIGUITIES, LOOKUP, MIN_SUPPORT
from probekit.results.statistics import Labels, PairedBootstrap
from probekit.results.view import Record
from probekit.runtime.errors import InputError
from probekit.runtime.journal import digest

_LEAST_SUPPORT = 10  # a recall from fewer examples says next to nothing


def baselines(*files):  # type: ignore
    return _features.word_baselines(*files)


class Experiment(ABC):
    """Making one checks the task and the features; ``run`` then fills in the records."""

    shared_baseline = LOOKUP  # which needs no encoder

    def __init__(
        self,
        task: Task,
        train: Side,
        test: Side,
        features: Sequence[str],
        fitter: Fitter,
        seed: int,
        given: Sequence[str] | None,
    ) -> None:
        self.name, self.fitter, self.seed = task.name, fitter, seed
        self.train, self.test = Sample.of(task, train), Sample.of(task, test)
        self._check_size()
        unit = self.train.unit
        self.candidates = list(dict.fromkeys(features or default_feature_sets(train.states, unit)))
        # A sentence's mean of `prev` or `next` would give away its length, and its ends.
        self.baselines = ["word"] if unit == "sentence" else baselines(train.states, test.states)
        self.baselines = list(given or self.baselines)
        self.feature_sets = list(dict.fromkeys([*self.baselines, *self.candidates]))
        for side in train, test:
            check_feature_sets(side.states, unit, self.feature_sets)
        self.probes: dict[str, Record] = {}
        self._predicted: dict[str, Labels] = {}

    @abstractmethod
    def least_memory(self) -> Iterator[tuple[int, str]]:
        """Yield the bytes that each probe needs, and its name. This also checks its layers."""

    @abstractmethod
    def run(self) -> Iterator[str]:
        """Fit a probe on each feature set, naming each once it is done."""

    @property
    def tags(self) -> Labels:
        """What the test examples' errors are counted under."""
        return self.test.labels

    @property
    def headline(self) -> str:
        """The feature set that is best in cross-validation."""
        beyond_baselines = [name for name in self.candidates if name not in self.baselines]
        return max(beyond_baselines or self.candidates, key=lambda s: self.probes[s]["cv_mean"])

    @property
    def default_min_support(self) -> int:
        """A table shows the tags with a hundredth of the test examples, within bounds."""
        return min(MIN_SUPPORT, max(_LEAST_SUPPORT, len(self.test.labels) // 100))

    def comparisons(self) -> list[Record]:
        mistakes = {name: tags != self.test.labels for name, tags in self._predicted.items()}
        bootstrap = PairedBootstrap(self.tags, mistakes, self.test.groups, self.seed)
        return [
            {"task": self.name, "features": features, "baseline": baseline, **asdict(reduction)}
            for features in self.candidates
            for baseline in (*self.baselines, self.shared_baseline)
            if baseline != features
            for reduction in bootstrap.compare(features, baseline)
        ]

    def summary(self) -> Record:
        unseen = self.test.labels[~np.isin(self.test.labels, self.train.labels)]
        return {
            "task": self.name,
            "unit": self.train.unit if self.train.asked is None else "question",
            "column": self.train.column,
            "baselines": self.baselines,
            "shared_baseline": self.shared_baseline,
            "headline": self.headline,
            "train": _describe(self.train),
            "test": _describe(self.test),
            "unseen_tags": dict(Counter(sorted(unseen.tolist()))),
        }

    def predictions(self) -> Iterator[dict[str, str]]:
        """Yield a row for each test example. Equal values share a string, to save memory."""
        test = self.test
        states = test.side.states
        ids = states.sentence_ids()
        seen = set(zip(self.train.texts, self.train.labels, strict=True))
        tags_of = Counter(text for text, _ in seen)
        places = test.words - states.offsets[test.sentences, None] + 1
        inside = (places > 0) & (places <= np.diff(states.offsets)[test.sentences, None])
        for index, (sentence, text) in enumerate(zip(test.sentences, test.texts, strict=True)):
            row = {
                "task": self.name,
                "sentence": sentence,
                "sentence_id": ids[sentence],
                "position": " ".join(map(str, places[index, inside[index]])),
                "form": text,
                "ambiguity": AMBIGUITIES[max(0, 2 - tags_of[text])],
                "gold": test.labels[index],
                **{f"predicted:{name}": tags[index] for name, tags in self._predicted.items()},
            }
            yield {sys.intern(key): sys.intern(str(value)) for key, value in row.items()}

    def record(self, features: str, probe: str, accuracy: float, **more: object) -> Record:
        return {
            "task": self.name,
            "features": features,
            "probe": probe,
            "control": None,
            "seed": self.seed,
            "accuracy": accuracy,
            "cv_mean": None,
            "cv_std": None,
            "best_params": {},
            "converged": True,
            "metrics": {},
            "per_tag": {},
            **more,
        }

    def _check_size(self) -> None:
        train, test = self.train, self.test
        if (sentences := len(np.unique(train.groups))) < FOLDS:
            raise InputError(
                f"{train.side.states.path}: task {self.name!r} has {sentences} distinct training "
                f"sentences, but needs at least {FOLDS}. Extract a larger corpus."
            )
        if not len(test.labels):
            raise InputError(
                f"{test.side.states.path}: task {self.name!r} has no test examples. "
                "Extract a larger corpus, or one with more annotated sentences."
            )


def _describe(sample: Sample) -> Record:
    left_out = sample.side.words - len(np.unique(sample.rows)) if sample.unit == "word" else 0
    return {
        "examples": len(sample.labels),
        "labels_hash": digest(sample.labels.tolist()),
        "unlabelled_words": left_out,
        "label_sources": sample.side.states.provenance["labels"].get(sample.column, []),
    }
