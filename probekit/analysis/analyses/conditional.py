"""Conditional probing (Hewitt et al. 2021): the bits that features add to the word's vector."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.analyses.codes import CodingProbes
from probekit.analysis.analyses.protocol import (
    Analysis,
    ControlResult,
    Evidence,
    controlled_sets,
    memory_to_refit,
)
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import Need, ProbingTask
from probekit.results.records import Metrics, with_word
from probekit.results.statistics import mean_interval
from probekit.runtime.progress import progress_bar


class Conditional(Analysis):
    def applies(self, experiment: Experiment) -> bool:
        return experiment.is_linear

    def memory(self, experiment: Experiment) -> Iterator[Need]:
        for feature_set in controlled_sets(experiment):
            yield memory_to_refit(experiment, feature_set, fitted_on=with_word(feature_set))

    def run(self, experiment: Experiment) -> Evidence:
        task = experiment.task
        word, *others = controlled_sets(experiment)
        with progress_bar("Conditional", unit="probes", total=1 + len(others)) as bar:
            word_bits, converged = _bits_on_test(task, word)
            metrics = Metrics(test_bits=float(word_bits.mean()))
            results = {word: ControlResult(metrics=metrics, converged=converged)}
            bar.update()
            for name in others:
                results[name] = _saving(task, name, word_bits)
                bar.update()
        return Evidence(controls=results)


def _saving(task: ProbingTask, feature_set: str, word_bits: NDArray[np.float64]) -> ControlResult:
    bits, converged = _bits_on_test(task, with_word(feature_set))
    saved = word_bits - bits
    low, high = mean_interval(saved, task.test.groups, task.seed)
    metrics = Metrics(
        conditional_bits=float(saved.mean()), conditional_low=low, conditional_high=high
    )
    return ControlResult(metrics=metrics, converged=converged)


def _bits_on_test(task: ProbingTask, feature_set: str) -> tuple[NDArray[np.float64], bool]:
    """Return each test label's cross-entropy, and whether the fits converged.

    C is chosen on one fold of the training rows.
    """
    probes = CodingProbes(task, feature_set)
    fitted, held = task.folds[0]
    probe = probes.fit(probes.choose(fitted, held, start=-3).step)
    classes = task.train.classes
    gold = task.test.labels
    numbers = np.where(np.isin(gold, classes), np.searchsorted(classes, gold), -1)
    return probe.bits(probes.test, numbers, len(np.union1d(classes, gold))), probes.converged
