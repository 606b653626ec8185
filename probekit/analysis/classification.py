"""Tasks in which each example gets one of a set of labels."""

from abc import ABC, abstractmethod
from dataclasses import asdict, replace

import numpy as np

from probekit.analysis.probing_task import Need, ProbeOutcome, ProbingTask, Setup
from probekit.analysis.splits import Sample, Split, for_stopping
from probekit.analysis.task import Questions, Task
from probekit.probes import footprint
from probekit.probes.linear import Classes
from probekit.probes.lookup import most_frequent_tags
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

    def fit_shared_baseline(self) -> ProbeOutcome:
        words = np.array(self.train.texts, dtype=object)
        tags = self.train.labels
        scores = []
        for fitted, held in self.folds:
            guesses = most_frequent_tags(words[fitted], tags[fitted].tolist(), words[held])
            scores.append(np.mean(tags[held] == guesses))
        predicted = np.array(most_frequent_tags(words, tags.tolist(), self.test.texts))
        outcome = self.score(LOOKUP, "lookup", predicted)
        return outcome.with_details(cv_mean=float(np.mean(scores)), cv_std=float(np.std(scores)))

    def score(self, feature_set: str, probe: str, output: Labels) -> ProbeOutcome:
        return ProbeOutcome(
            score_labels(self, feature_set, probe, self.test.labels, output), output
        )


class LinearClassification(Classification):
    """How a plain ``Task`` is probed: by logistic regression, with a search of the grid."""

    def __init__(self, task: Task, setup: Setup) -> None:
        train = Sample.of(task, setup.train)
        test = Sample.of(task, setup.test)
        super().__init__(task.name, train, test, setup)
        self.unit = train.unit
        self.probe = setup.fitter.probe

    def memory(self, feature_set: str) -> Need:
        train, _ = self.features(feature_set)
        size = self.fitter.least_memory(train, len(self.train.classes), FOLDS)
        return Need(size, f"{self.name} on {feature_set}")

    def fit(self, feature_set: str) -> ProbeOutcome:
        train, test = self.features(feature_set)
        title = f"{self.name} on {feature_set}"
        fitted = self.fitter.fit(train, self.train.class_numbers, self.folds, title)
        predicted = self.train.classes[fitted.model.predict(test)]
        outcome = self.score(feature_set, self.probe, predicted).with_details(
            cv_mean=fitted.best.mean,
            cv_std=fitted.best.std,
            best_params=GridParams(**asdict(fitted.best.setting)),
            converged=fitted.model.converged,
            dim=train.dim,
            grid=[
                GridPoint(**asdict(trial.setting), cv_mean=trial.mean, cv_std=trial.std)
                for trial in fitted.trials
            ],
        )
        return replace(outcome, model=fitted.model)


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
        train = self.train
        return fit_mlp(self, feature_set, train.classes, train.class_numbers, self.test.labels)


def fit_mlp(
    task: ProbingTask, feature_set: str, classes: Labels, numbers: Classes, gold: Labels
) -> ProbeOutcome:
    """Fit an MLP on the training labels ``classes[numbers]``, and score it against ``gold``."""
    train, test = task.features(feature_set)
    mlp = Perceptron(
        train,
        numbers,
        for_stopping(task.train.groups, task.seed),
        device=task.fitter.device,
        seed=task.seed,
        name=f"{task.name}, an MLP on {feature_set}",
        schedule=task.fitter.schedule,
    )
    predicted = classes[mlp.predict(test)]
    record = score_labels(task, feature_set, "mlp", gold, predicted).replace(
        cv_mean=mlp.held_out_accuracy,
        best_params=DescentParams(hidden=HIDDEN, epochs=mlp.stop.epochs),
        converged=mlp.stop.converged,
        dim=train.dim,
    )
    return ProbeOutcome(record, predicted)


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
