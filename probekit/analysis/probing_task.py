"""The one form in which every task is probed, whatever its examples and its probe are."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from probekit.analysis import features
from probekit.analysis.splits import Sample, Split
from probekit.analysis.task import SPAN_UNITS, ExampleUnit
from probekit.probes.fitter import Fitter
from probekit.probes.linear import Linear
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.settings import FOLDS
from probekit.probes.validation import Fold
from probekit.results.error_analysis import AMBIGUITIES
from probekit.results.records import Metrics, NoParams, ProbeRecord, TagScores, TaskRecord
from probekit.results.statistics import CountBootstrap, Labels, PairedBootstrap
from probekit.results.weights import KeptProbe
from probekit.runtime.errors import InputError

Unit = ExampleUnit | Literal["question", "tree"]


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all the tasks of a run share."""

    train: Split
    test: Split
    fitter: Fitter
    seed: int
    span_pooling: str | None = None  # by default, each task's own


class Need(NamedTuple):
    """The memory that one stage of a run takes."""

    size: int  # in bytes
    purpose: str  # as a refusal names it


@dataclass(frozen=True)
class ProbeOutcome:
    """How one probe did on the test examples."""

    record: ProbeRecord
    predicted: Labels
    model: Linear | None = None  # of a logistic probe
    kept: KeptProbe | None = None  # of any probe but the shared baseline
    links: Labels | None = None  # of a tree without directions: each example's neighbours in it

    def with_details(self, **details: Any) -> "ProbeOutcome":
        """Return a copy whose record also says how the probe was fitted."""
        return replace(self, record=self.record.replace(**details))

    def with_metrics(self, metrics: Metrics) -> "ProbeOutcome":
        """Return a copy whose record also has these scores."""
        return self.with_details(metrics=self.record.metrics.replace(**metrics.to_json()))


class ProbingTask(ABC):
    """A task on a training and a test split. Making one checks that it has enough examples.

    A subclass declares the unit, the probe and the baselines, and gives its metrics in ``score``.
    """

    unit: Unit  # what one answer is about
    probe: str  # the kind of probe, as results name it
    shared_baseline: str  # the name of the baseline that needs no encoder
    metric = "accuracy"  # the headline score, or its key in ``Metrics``
    cv_metric = "accuracy"  # the score that chooses C and the best feature set

    def __init__(self, name: str, train: Sample, test: Sample, setup: Setup) -> None:
        self.name = name
        self.train = train
        self.test = test
        self.fitter = setup.fitter
        self.seed = setup.seed
        self.span_pooling = setup.span_pooling or train.span_pooling
        self.default_feature_sets = features.default_feature_sets(train.split.states, train.unit)
        self._check_size()

    @property
    def baselines(self) -> list[str]:
        """The feature sets of word vectors alone, which the encoder's are held against."""
        if self.train.unit == "sentence":
            return ["word"]  # the mean of `prev` or `next` would give away the length, and the ends
        return features.word_baselines(self.train.split.states, self.test.split.states)

    @abstractmethod
    def memory(self, feature_set: str) -> Need:
        """Count what ``fit`` needs. This also checks the feature set's layers."""

    @abstractmethod
    def fit(self, feature_set: str) -> ProbeOutcome:
        """Fit the probe on the training examples, and score it."""

    @abstractmethod
    def fit_shared_baseline(self) -> ProbeOutcome:
        """Answer without any encoder, and score that."""

    @abstractmethod
    def score(self, feature_set: str, probe: str, output: Any) -> ProbeOutcome:
        """Measure a probe's output for the test examples by the task's metrics."""

    @abstractmethod
    def score_kept(self, feature_set: str, kept: KeptProbe) -> ProbeOutcome:
        """Score a probe that is already fitted, on the test examples."""

    @property
    def tags(self) -> Labels:
        """What the test examples' errors are counted under."""
        return self.test.labels

    @cached_property
    def folds(self) -> list[Fold]:
        return self.train.folds(FOLDS, self.seed)

    def features(self, feature_set: str) -> tuple[FeatureMatrix, FeatureMatrix]:
        """Return the training and the test features."""
        return self._features_of(self.train, feature_set), self._features_of(self.test, feature_set)

    def bootstrap(self, predicted: Mapping[str, Labels]) -> CountBootstrap:
        """Resample the errors of each feature set's guesses, so that they can be compared."""
        mistakes = {name: guesses != self.test.labels for name, guesses in predicted.items()}
        return PairedBootstrap(self.tags, mistakes, self.test.groups, self.seed)

    def probe_record(
        self,
        feature_set: str,
        probe: str,
        accuracy: float | None,
        metrics: Metrics,
        per_tag: dict[str, TagScores],
    ) -> ProbeRecord:
        """Record a probe's scores. How it was fitted is added with ``replace``."""
        return ProbeRecord(
            task=self.name,
            features=feature_set,
            probe=probe,
            control=None,
            seed=self.seed,
            accuracy=accuracy,
            cv_mean=None,
            cv_std=None,
            best_params=NoParams(),
            converged=True,
            metrics=metrics,
            per_tag=per_tag,
        )

    def record(self, baselines: list[str], headline: str) -> TaskRecord:
        unseen = self.test.labels[~np.isin(self.test.labels, self.train.labels)]
        return TaskRecord(
            task=self.name,
            unit=self.unit,
            span_pooling=self.span_pooling if self.unit in SPAN_UNITS else None,
            sameness=self.train.sameness,
            metric=self.metric,
            cv_metric=self.cv_metric,
            column=self.train.column,
            baselines=baselines,
            shared_baseline=self.shared_baseline,
            headline=headline,
            train=self.train.record(),
            test=self.test.record(),
            unseen_tags={} if self.train.numeric else dict(Counter(sorted(unseen.tolist()))),
        )

    def prediction_rows(self, predicted: dict[str, Labels]) -> Iterator[dict[str, object]]:
        """Yield each test example's row of predictions.csv, given each feature set's guesses."""
        test = self.test
        states = test.split.states
        ids = states.sentence_ids()
        seen = set(zip(self.train.texts, self.train.labels, strict=True))
        tag_counts = Counter(text for text, _ in seen)
        spans = test.spans - states.offsets[test.sentences, None, None]
        lengths = np.diff(states.offsets)
        for index, (sentence, text) in enumerate(zip(test.sentences, test.texts, strict=True)):
            # A question may be about a word of another sentence, which has no position in this one.
            own = [range(a + 1, b + 1) for a, b in spans[index] if 0 <= a < lengths[sentence]]
            row: dict[str, object] = {
                "task": self.name,
                "sentence": sentence,
                "sentence_id": ids[sentence],
                "position": " ".join(str(position) for span in own for position in span),
                "form": text,
                "ambiguity": AMBIGUITIES[max(0, 2 - tag_counts[text])],
                "gold": test.labels[index],
                **{f"predicted:{name}": tags[index] for name, tags in predicted.items()},
            }
            if self.unit in SPAN_UNITS:
                row["spans"] = " ".join(f"{span[0]}-{span[-1]}" for span in own)
            yield row

    def _features_of(self, sample: Sample, feature_set: str) -> FeatureMatrix:
        return features.feature_matrix(
            sample.split.states,
            feature_set,
            sample.unit,
            sample.rows,
            sample.asked,
            span_pooling=self.span_pooling,
            sameness=sample.sameness,
        )

    def _check_size(self) -> None:
        sentences = len(np.unique(self.train.groups))
        if sentences < FOLDS:
            raise InputError(
                f"{self.train.split.states.path}: task {self.name!r} has {sentences} distinct "
                f"training sentences, but needs at least {FOLDS}. Extract a larger corpus."
            )
        if not len(self.test.labels):
            raise InputError(
                f"{self.test.split.states.path}: task {self.name!r} has no test examples. "
                "Extract a larger corpus, or one with more annotated sentences."
            )


@runtime_checkable
class HasOwnProbe(Protocol):
    """A ``Task`` for which a linear classifier of its examples will not do."""

    def as_probing_task(self, setup: Setup) -> ProbingTask: ...
