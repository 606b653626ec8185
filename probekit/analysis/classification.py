"""Tasks in which each example gets one of a set of labels."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.metrics import Margins, auroc_metrics
from probekit.analysis.probing_task import Need, ProbeOutcome, ProbingTask, Setup
from probekit.analysis.regression import mean_by_text
from probekit.analysis.splits import Sample, Split, for_stopping
from probekit.analysis.task import Questions
from probekit.probes import footprint
from probekit.probes.fits import winners
from probekit.probes.fitter import Fitted
from probekit.probes.linear import Classes, linear_scores
from probekit.probes.lookup import most_frequent_tags
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.mlp import HIDDEN, Perceptron
from probekit.probes.settings import FOLDS
from probekit.results.records import (
    LOOKUP,
    DescentParams,
    GridParams,
    GridPoint,
    Metrics,
    ProbeRecord,
    TagScores,
)
from probekit.results.statistics import Labels, per_tag_scores
from probekit.results.weights import KeptProbe
from probekit.runtime.errors import InputError
from probekit.runtime.limits import CLASSES
from probekit.states.file import States


class Classification(ProbingTask):
    """The metrics are accuracy and F1, and the shared baseline is a word's most frequent tag."""

    shared_baseline = LOOKUP

    def __init__(self, name: str, train: Sample, test: Sample, setup: Setup) -> None:
        super().__init__(name, train, test, setup)
        place = f"{train.split.states.path}: task {name!r}"
        if len(train.classes) < 2:
            raise InputError(
                f"{place} has only the tag {str(train.classes[0])!r} in training, but needs 2. "
                "Extract a larger corpus."
            )
        count = len(np.union1d(train.classes, test.labels))
        if count > CLASSES:
            raise InputError(
                f"{place} has {count:,} tags, and the limit is {CLASSES:,}. "
                "Merge the rare ones, or check the labels."
            )

    def validation_score(self, rows: Rows, guesses: Classes, margins: Margins) -> float:
        """Measure the ``cv_metric`` of the class numbers guessed for some training rows."""
        return float(np.mean(self.train.class_numbers[rows] == guesses))

    def fit_shared_baseline(self) -> ProbeOutcome:
        classes = self.train.classes
        texts = np.array(self.train.texts, dtype=object)
        scores = []
        for fitted, held in self.folds:
            guesses, margins = self._look_up(texts[fitted], fitted, texts[held])
            scores.append(self.validation_score(held, np.searchsorted(classes, guesses), margins))
        predicted, margins = self._look_up(texts, np.arange(len(texts)), self.test.texts)
        outcome = self._with_auroc(self.score(LOOKUP, "lookup", predicted), classes, margins)
        return outcome.with_details(cv_mean=float(np.mean(scores)), cv_std=float(np.std(scores)))

    def score_kept(self, feature_set: str, kept: KeptProbe) -> ProbeOutcome:
        _, test = self.features(feature_set)
        predicted, margins = guess_labels(kept, test)
        outcome = replace(self.score(feature_set, kept.kind, predicted), kept=kept)
        return self._with_auroc(outcome, np.array(kept.classes), margins)

    def score(self, feature_set: str, probe: str, output: Labels) -> ProbeOutcome:
        return ProbeOutcome(
            score_labels(self, feature_set, probe, self.test.labels, output), output
        )

    def _look_up(
        self, known: Collection[str], rows: Rows, texts: Collection[str]
    ) -> tuple[Labels, Margins]:
        """Tag the texts by the ``known`` ones of some training rows. A margin is a tag's share."""
        tags = most_frequent_tags(known, self.train.labels[rows].tolist(), texts)
        is_second = self.train.class_numbers[rows] == 1
        return np.array(tags), mean_by_text(known, is_second.astype(np.float64), texts)

    def _with_auroc(self, outcome: ProbeOutcome, classes: Labels, margins: Margins) -> ProbeOutcome:
        return outcome.with_metrics(auroc_metrics(self.test, classes, margins, self.seed))


class LinearClassification(Classification):
    """How a plain ``Task`` is probed: by logistic regression, with a search of the grid."""

    def __init__(self, name: str, train: Sample, test: Sample, setup: Setup) -> None:
        super().__init__(name, train, test, setup)
        self.unit = train.unit
        self.probe = setup.fitter.probe

    def memory(self, feature_set: str) -> Need:
        train, _ = self.features(feature_set)
        size = self.fitter.least_memory(train, len(self.train.classes), FOLDS)
        return Need(size, f"{self.name} on {feature_set}")

    def fit(self, feature_set: str) -> ProbeOutcome:
        train, _ = self.features(feature_set)
        labels = self.train.class_numbers
        title = f"{self.name} on {feature_set}"
        fitted = self.fitter.fit(train, labels, self.folds, title, self.validation_score)
        return self.outcome(feature_set, fitted)

    def outcome(self, feature_set: str, fitted: Fitted) -> ProbeOutcome:
        """Score the probe that a search of the grid gave, and record that search."""
        model = fitted.model
        arrays = {"coef": model.coef, "intercept": model.intercept}
        kept = KeptProbe(self.probe, arrays, tuple(self.train.classes.tolist()))
        outcome = self.score_kept(feature_set, kept).with_details(
            cv_mean=fitted.best.mean,
            cv_std=fitted.best.std,
            best_params=GridParams(**asdict(fitted.best.setting)),
            converged=model.converged,
            dim=model.coef.shape[1],
            grid=[
                GridPoint(**asdict(trial.setting), cv_mean=trial.mean, cv_std=trial.std)
                for trial in fitted.trials
            ],
        )
        return replace(outcome, model=model)


class QuestionTask(ABC):
    """The base of a ``Task`` that asks a sentence about some words."""

    name: str

    @abstractmethod
    def examples(self, states: States) -> Questions: ...

    def as_probing_task(self, setup: Setup) -> ProbingTask:
        return QuestionAnswering(self, setup)


class QuestionAnswering(Classification):
    """The answer lies in how the sentence and the words interact, so the probe is an MLP."""

    unit = "question"
    probe = "mlp"

    def __init__(self, task: QuestionTask, setup: Setup) -> None:
        def sample(split: Split) -> Sample:
            questions = task.examples(split.states)
            return Sample.select(task.name, questions, split, asked=questions.asked)

        super().__init__(task.name, sample(setup.train), sample(setup.test), setup)

    def memory(self, feature_set: str) -> Need:
        train, _ = self.features(feature_set)
        return Need(footprint.to_hold(train), f"{self.name} on {feature_set}")

    def fit(self, feature_set: str) -> ProbeOutcome:
        return fit_mlp(self, feature_set)


def fit_mlp(task: ProbingTask, feature_set: str) -> ProbeOutcome:
    """Fit an MLP on the task's own labels, and score it."""
    kept, details = train_mlp(task, feature_set, task.train.classes, task.train.class_numbers)
    return task.score_kept(feature_set, kept).with_details(**details)


def train_mlp(
    task: ProbingTask, feature_set: str, classes: Labels, numbers: Classes
) -> tuple[KeptProbe, dict[str, Any]]:
    """Return an MLP of the labels ``classes[numbers]``, and what its record says of the fit."""
    train, _ = task.features(feature_set)
    mlp = Perceptron(
        train,
        numbers,
        for_stopping(task.train.groups, task.seed),
        device=task.fitter.device,
        seed=task.seed,
        name=f"{task.name}, an MLP on {feature_set}",
        schedule=task.fitter.schedule,
    )
    details = {
        "cv_mean": mlp.held_out_accuracy,
        "best_params": DescentParams(hidden=HIDDEN, epochs=mlp.stop.epochs),
        "converged": mlp.stop.converged,
        "dim": train.dim,
    }
    return KeptProbe("mlp", mlp.arrays(), tuple(classes.tolist())), details


def class_scores(kept: KeptProbe, matrix: FeatureMatrix) -> Iterator[NDArray[Any]]:
    """Yield a classifier's logits in blocks (rows, outputs)."""
    if kept.kind == "mlp":
        from probekit.probes.mlp import mlp_scores

        return mlp_scores(kept.arrays, matrix)
    return linear_scores(matrix, kept.arrays["coef"], kept.arrays["intercept"])


def guess_labels(kept: KeptProbe, matrix: FeatureMatrix) -> tuple[Labels, Margins]:
    """Return each row's label, and the margin by which the second class beats the first."""
    numbers = []
    margins = []
    for scores in class_scores(kept, matrix):
        numbers.append(winners(scores))
        margins.append(scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0])
    return np.array(kept.classes)[np.concatenate(numbers)], np.concatenate(margins)


def score_labels(
    task: ProbingTask, feature_set: str, probe: str, gold: Labels, predicted: Labels
) -> ProbeRecord:
    """Record the accuracy, the macro F1 and each tag's scores."""
    per_tag = per_tag_scores(gold, predicted)
    errors = sum(scores["errors"] for scores in per_tag.values())
    macro_f1 = float(np.mean([scores["f1"] for scores in per_tag.values()]))
    return task.probe_record(
        feature_set,
        probe,
        accuracy=(len(gold) - errors) / len(gold),
        metrics=Metrics(errors=errors, macro_f1=macro_f1),
        per_tag={tag: TagScores(**scores) for tag, scores in per_tag.items()},
    )
