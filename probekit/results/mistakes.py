"""What a comparison between runs needs of their predictions, and the reductions that follow."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probekit.results.folder import Findings
from probekit.results.scores import Tallies, tally, tested_metric
from probekit.results.statistics import (
    CountBootstrap,
    Counts,
    Errors,
    Labels,
    Reduction,
    count_errors,
    count_false_alarms,
    mean_total,
    squared_errors,
)
from probekit.results.view import TaskView
from probekit.runtime.errors import InputError

_BASELINE = "baseline"


@dataclass(frozen=True)
class ErrorCounts:
    """One probe's errors, by sentence and tag."""

    misses: Counts
    false_alarms: Counts | None  # None if the probe guesses no tags

    @property
    def detection(self) -> Counts:
        """Misses and false alarms together. In the total, an error still counts once."""
        assert self.false_alarms is not None
        both = self.misses + self.false_alarms
        both[:, 0] = self.misses[:, 0]
        return both

    @property
    def errors(self) -> Counts:
        """The detection errors if the probe guesses tags, and otherwise the misses."""
        return self.misses if self.false_alarms is None else self.detection


@dataclass(frozen=True)
class Mistakes:
    """Which test examples of one task each feature set gets wrong."""

    tags: Labels  # all empty, if the labels are numbers
    groups: NDArray[np.intp]  # equal sentences share a number
    by_features: dict[str, Errors]
    mistaken_for: dict[str, Labels]  # the guess for each wrong example, if those are tags
    tallies: dict[str, Tallies]  # of the metric that paired tests compare
    test_set: str  # a digest of the examples, their sentences, their gold labels and the metric

    @classmethod
    def of(cls, findings: Findings, view: TaskView) -> "Mistakes":
        rows = [row for row in findings.predictions if row["task"] == view.name]
        if len(rows) != view.summary.test.examples:
            raise InputError(
                f"The results of {view.record.encoder.name} have {len(rows):,} predictions for the "
                f"{view.summary.test.examples:,} test examples of {view.name}. "
                "Load or probe them again."
            )
        sentences = np.array([int(row["sentence"]) for row in rows])
        numbers: dict[object, int] = {}
        texts = (tuple(findings.sentences.get(number, [number])) for number in sentences.tolist())
        groups = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
        places = [(row["position"], row.get("spans") or "", row["gold"]) for row in rows]
        examples = [list(numbers), groups.tolist(), places, view.summary.metric]
        test_set = hashlib.sha256(json.dumps(examples).encode()).hexdigest()

        gold = np.array([row["gold"] for row in rows])
        metric = tested_metric(view.summary)
        by_features: dict[str, Errors] = {}
        mistaken_for = {}
        tallies = {}
        for features in view.probes:
            guesses = np.array([row[f"predicted:{features}"] for row in rows])
            wrong = guesses != gold
            by_features[features] = squared_errors(gold, guesses) if view.summary.numeric else wrong
            tallies[features] = tally(metric, gold, guesses, sentences, groups)
            if view.guesses_tags:
                mistaken_for[features] = guesses[wrong]
        tags = gold if view.guesses_tags else np.array([row.get("tag", "") for row in rows])
        return cls(tags, groups, by_features, mistaken_for, tallies, test_set)

    def counts(self, features: str) -> ErrorCounts:
        errors = self.by_features[features]
        misses = count_errors(self.tags, errors, self.groups)
        if features not in self.mistaken_for:
            return ErrorCounts(misses, None)
        guesses = self.mistaken_for[features]
        return ErrorCounts(misses, count_false_alarms(self.tags, errors > 0, guesses, self.groups))

    def confusion(self, features: str, tags: Sequence[str]) -> NDArray[np.int64]:
        """Count the guesses for each of these gold tags. A last column has any other guess."""
        guesses = self.tags.astype(object)
        guesses[self.by_features[features] > 0] = self.mistaken_for[features]
        places = {tag: place for place, tag in enumerate(tags)}
        counts = np.zeros((len(tags) + 1, len(tags) + 1), np.int64)
        rows, columns = ([places.get(t, -1) for t in own.tolist()] for own in (self.tags, guesses))
        np.add.at(counts, (rows, columns), 1)
        return counts[:-1]


@dataclass(frozen=True)
class TagReductions:
    """The two error reductions of one tag, or of all. Without false alarms there is one."""

    misses: Reduction  # Broere's
    detection: Reduction | None = None
    false_alarms: float | None = None
    baseline_false_alarms: float | None = None


def reductions_by_tag(
    tags: Labels,
    encoders: Sequence[Sequence[ErrorCounts]],
    baseline: Sequence[ErrorCounts],
    seed: int,
) -> list[dict[str | None, TagReductions]]:
    """Give each encoder's reductions over the baseline. The tag None stands for all tags.

    An encoder, or the baseline, has counts for each of its seeds, and stands for their mean.
    """
    names = [str(number) for number in range(len(encoders))]
    runs = {_BASELINE: baseline, **dict(zip(names, encoders, strict=True))}

    def reduce(counts: dict[str, list[Counts]]) -> list[list[Reduction]]:
        bootstrap = CountBootstrap(tags, counts, seed)
        return [bootstrap.compare(name, _BASELINE) for name in names]

    misses = reduce({name: [run.misses for run in own] for name, own in runs.items()})
    if baseline[0].false_alarms is None:
        return [{r.tag: TagReductions(r) for r in found} for found in misses]

    detection = reduce({name: [run.detection for run in own] for name, own in runs.items()})
    baseline_alarms = _false_alarms(baseline)
    by_encoder = []
    for own, own_misses, own_detection in zip(encoders, misses, detection, strict=True):
        columns = zip(own_misses, own_detection, _false_alarms(own), baseline_alarms, strict=True)
        by_encoder.append(
            {
                missed.tag: TagReductions(missed, detected, after, before)
                for missed, detected, after, before in columns
            }
        )
    return by_encoder


def _false_alarms(runs: Sequence[ErrorCounts]) -> list[float]:
    return mean_total([run.false_alarms for run in runs if run.false_alarms is not None])
