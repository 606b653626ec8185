"""What a comparison between runs needs of their predictions, and the reductions that follow."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probekit.results.folder import Findings
from probekit.results.statistics import (
    CountBootstrap,
    Counts,
    Labels,
    Reduction,
    Wrong,
    count_errors,
    count_false_alarms,
    mean_total,
)
from probekit.results.view import TaskView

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


@dataclass(frozen=True)
class Mistakes:
    """Which test examples of one task each feature set gets wrong."""

    tags: Labels
    groups: NDArray[np.intp]  # equal sentences share a number
    by_features: dict[str, Wrong]
    mistaken_for: dict[str, Labels]  # the guess for each wrong example, if those are tags
    test_set: str  # a digest of the examples, their sentences and their gold labels

    @classmethod
    def of(cls, findings: Findings, view: TaskView) -> "Mistakes":
        rows = [row for row in findings.predictions if row["task"] == view.name]
        numbers: dict[object, int] = {}
        texts = (tuple(findings.sentences.get(int(r["sentence"]), [r["sentence"]])) for r in rows)
        groups = [numbers.setdefault(text, len(numbers)) for text in texts]
        examples = [list(numbers), groups, [(row["position"], row["gold"]) for row in rows]]
        test_set = hashlib.sha256(json.dumps(examples).encode()).hexdigest()

        gold = np.array([row["gold"] for row in rows])
        by_features = {}
        mistaken_for = {}
        for features in view.probes:
            guesses = np.array([row[f"predicted:{features}"] for row in rows])
            by_features[features] = guesses != gold
            if view.guesses_tags:
                mistaken_for[features] = guesses[guesses != gold]
        tags = gold if view.guesses_tags else np.array([row["tag"] for row in rows])
        return cls(tags, np.array(groups), by_features, mistaken_for, test_set)

    def counts(self, features: str) -> ErrorCounts:
        wrong = self.by_features[features]
        misses = count_errors(self.tags, wrong, self.groups)
        if features not in self.mistaken_for:
            return ErrorCounts(misses, None)
        guesses = self.mistaken_for[features]
        return ErrorCounts(misses, count_false_alarms(self.tags, wrong, guesses, self.groups))

    def per_sentence(self, features: str) -> NDArray[np.float64]:
        """Return the number of errors in each group of equal sentences."""
        return np.bincount(self.groups, self.by_features[features]).astype(np.float64)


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
