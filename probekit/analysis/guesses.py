"""What a kept probe guesses of sentences that need have no labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_expit, softmax

from probekit.analysis.choosing import NamedTask
from probekit.analysis.classification import class_scores
from probekit.analysis.features import check_feature_sets, feature_matrix
from probekit.analysis.splits import Sample, Split
from probekit.analysis.task import Examples, ExampleUnit, Questions, Task
from probekit.analysis.trees.fitting import kept_outputs
from probekit.analysis.trees.task import TreeTask
from probekit.probes.fits import winners
from probekit.probes.linear import linear_scores
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.results.records import TaskRecord
from probekit.results.weights import KeptProbe
from probekit.runtime.errors import InputError

_UNKNOWN = "?"  # stands for a label, which guessing never reads


@dataclass(frozen=True, kw_only=True)
class ChosenProbe:
    """One of a run's probes, with all that is needed to apply it."""

    summary: TaskRecord
    kind: str | None  # the entry point of its task, such as "feats"; None for a Python object
    argument: str  # of that task, such as "Number"
    task: Task | None  # only if ``needs_task``
    built_in: bool  # whether that task is one of probekit's own
    features: str
    dim: int
    kept: KeptProbe


@dataclass(frozen=True)
class Guesses:
    """One probe's guess for each of the examples in ``sample``."""

    probe: ChosenProbe
    sample: Sample
    predicted: NDArray[Any]  # labels or numbers
    probability: NDArray[Any] | None = None  # of each guess
    by_class: NDArray[Any] | None = None  # probabilities (examples, classes)
    relations: NDArray[Any] | None = None  # to the heads, if those are the guesses


def needs_task(summary: TaskRecord) -> bool:
    """Tell whether only the task can say what to ask. Else every word, or sentence, is asked."""
    return summary.on_trees or summary.unit not in ("word", "sentence")


def guess(probe: ChosenProbe, split: Split, device: torch.device) -> Guesses:
    """Apply a probe to the split's sentences."""
    sample = _sample(probe, split)
    matrix = _features(probe, sample)
    if probe.summary.on_trees:
        return _on_trees(probe, sample, matrix, device)
    arrays = probe.kept.arrays
    if probe.summary.numeric:
        values = np.concatenate(list(linear_scores(matrix, arrays["coef"], arrays["intercept"])))
        return Guesses(probe, sample, values[:, 0])
    numbers = []
    probabilities = []
    for scores in class_scores(probe.kept, matrix):
        numbers.append(winners(scores))
        probabilities.append(_probabilities(scores, probe.kept.kind).astype(np.float32))
    by_class = np.concatenate(probabilities)
    labels = np.array(probe.kept.classes, dtype=object)[np.concatenate(numbers)]
    return Guesses(probe, sample, labels, by_class.max(1), by_class)


def _sample(probe: ChosenProbe, split: Split) -> Sample:
    states = split.states
    summary = probe.summary
    if summary.unit == "word":
        examples = _unlabelled("word", np.arange(states.offsets[-1]))
    elif summary.unit == "sentence":
        examples = _unlabelled("sentence", np.arange(len(split.texts)))
    elif probe.kind == "arc":  # whose own examples are only the words that have a relation
        heads = states.column("head")
        starts = np.repeat(states.offsets[:-1], np.diff(states.offsets))
        pairs = np.column_stack([np.arange(len(heads)), starts + heads - 1])
        examples = _unlabelled("pair", pairs[heads > 0])
    else:
        assert probe.task is not None
        examples = probe.task.examples(states)
    asked = examples.asked if isinstance(examples, Questions) else None
    sample = Sample.select(summary.task, examples, split, asked=asked)
    if not len(sample.rows):
        raise InputError(
            f"{states.path} has no {summary.unit} for {summary.task} to label. Give input that "
            "marks them, as the training corpus did, or leave out that task."
        )
    return sample


def _unlabelled(unit: ExampleUnit, rows: Rows) -> Examples:
    return Examples(unit=unit, rows=rows, labels=[_UNKNOWN] * len(rows))


def _features(probe: ChosenProbe, sample: Sample) -> FeatureMatrix:
    states = sample.split.states
    check_feature_sets(states, sample.unit, [probe.features])
    matrix = feature_matrix(
        states,
        probe.features,
        sample.unit,
        sample.rows,
        sample.asked,
        span_pooling=probe.summary.span_pooling or "mean",
        sameness=probe.summary.sameness,
    )
    if matrix.dim != probe.dim:
        raise InputError(
            f"{states.path} gives {matrix.dim:,} dimensions for {probe.features}, but the probe of "
            f"{probe.summary.task} reads {probe.dim:,}. Use an encoder of the same width."
        )
    return matrix


def _probabilities(scores: NDArray[Any], kind: str) -> NDArray[Any]:
    """One-vs-rest classifiers each give a probability, and those are divided by their sum."""
    if scores.shape[1] == 1:  # of two classes, the first has the score 0
        scores = np.pad(scores, [(0, 0), (1, 0)])
    elif kind == "ovr":
        scores = log_expit(scores)
    return np.asarray(softmax(scores, axis=1))


def _on_trees(
    probe: ChosenProbe, words: Sample, matrix: FeatureMatrix, device: torch.device
) -> Guesses:
    """Give each word its head or its depth, or each two words of a sentence their distance."""
    task = probe.task.task if isinstance(probe.task, NamedTask) else probe.task
    assert isinstance(task, TreeTask)
    split = words.split
    lengths = np.diff(split.states.offsets)[split.chosen].tolist()
    outputs = kept_outputs(task, probe.kept, matrix, lengths, device)
    if probe.kept.kind == "bilinear":
        heads, relations, probability = np.concatenate(outputs, axis=1)
        return Guesses(
            probe, words, heads.astype(str), probability.astype(np.float32), relations=relations
        )
    if outputs[0].ndim == 1:
        return Guesses(probe, words, np.concatenate(outputs))
    pairs = []
    distances = []
    for start, output in zip(split.states.offsets[:-1][split.chosen], outputs, strict=True):
        earlier, later = np.triu_indices(len(output), 1)
        pairs.append(start + np.column_stack([earlier, later]))
        distances.append(output[earlier, later])
    sample = Sample.select(probe.summary.task, _unlabelled("pair", np.concatenate(pairs)), split)
    if not len(sample.rows):
        raise InputError(f"{split.states.path} has no sentence of two words. Give a longer one.")
    return Guesses(probe, sample, np.concatenate(distances))
