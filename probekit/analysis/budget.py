"""Refusing, before any fit, a memory limit that some stage of a run would pass.

Tasks and analyses count what their fits need. The generous counts here are of all else: labels,
scores and output. The sizes were measured with ``benchmarks/probe_memory.py``.
"""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from probekit.analysis.analyses.chosen import ChosenAnalyses
from probekit.analysis.experiment import Experiment
from probekit.analysis.keeping import memory_to_keep
from probekit.analysis.probing_task import Need
from probekit.analysis.task import SPAN_UNITS
from probekit.results.statistics import BOOTSTRAP_DRAWS
from probekit.runtime.memory import MemoryLimit
from probekit.states.file import States

_SMALL_READ = 10**8  # a small file is read first, so that a refusal can name the whole need
_READING_WORD = 250  # its form and a label, each as bytes and as text
_TRAINING_EXAMPLE = 40  # its text, and its place in each fold
_SPAN_COPIES = 2  # its text, and its positions in a prediction
_PREDICTION_CELL = 48  # a dictionary's entry; the strings are shared
_FIXED_CELLS = 8  # of a prediction, beside the guesses
_RECORD = 5000  # a tag's scores or reduction: as a record, two dictionaries, a CSV row and JSON
_FIGURE = 60 * 10**6
_FIGURE_ROW = 700_000  # a tag's strip of pixels, and its marks and label in each panel


def check_reading(memory: MemoryLimit, states: States) -> None:
    """Refuse a limit that reading the file's words, and a task's labels, would pass."""
    needed = _READING_WORD * int(states.offsets[-1])
    if needed > _SMALL_READ:
        memory.require(needed, f"just reading the words of {states.path}, before any probe,")


def check_run(
    memory: MemoryLimit, experiments: Sequence[Experiment], analyses: ChosenAnalyses, *, drawn: bool
) -> None:
    """Refuse a limit that any stage would pass. ``drawn`` says whether figures will be made."""
    largest = max(_stages(experiments, analyses, drawn=drawn))
    memory.require(sum(map(_to_keep, experiments)) + largest.size, largest.purpose)


def _stages(
    experiments: Sequence[Experiment], analyses: ChosenAnalyses, *, drawn: bool
) -> Iterator[Need]:
    recorded = sum(map(_to_record, experiments))
    for experiment in experiments:
        yield from map(experiment.task.memory, experiment.feature_sets)
        yield from map(experiment.task.memory, experiment.possible_with_word)
        for analysis in analyses.applying_to(experiment):
            yield from analysis.memory(experiment)
        yield Need(_to_compare(experiment), f"the bootstrap of {experiment.task.name}")
        figure = _to_draw(experiment) if drawn else 0
        yield Need(recorded + figure, "keeping the predictions and each tag's results")


def _to_keep(experiment: Experiment) -> int:
    """What an experiment gathers as it runs, and holds until the end."""
    train = experiment.task.train.labels
    guesses = _probes(experiment) * len(experiment.task.test.labels) * train.itemsize
    return (
        _TRAINING_EXAMPLE * len(train)
        + guesses
        + _to_spell(experiment)
        + memory_to_keep(experiment)
    )


def _to_spell(experiment: Experiment) -> int:
    """The texts of spans, which cannot share their strings as words do."""
    task = experiment.task
    if task.unit not in SPAN_UNITS:
        return 0
    texts = [*task.train.texts, *task.test.texts]
    return _SPAN_COPIES * sum(map(sys.getsizeof, texts))


def _to_compare(experiment: Experiment) -> int:
    """The bootstrap's errors, by sentence and by draw, each held twice; and a block of draws."""
    sentences = len(np.unique(experiment.task.test.groups))
    columns = _probes(experiment) * (1 + len(np.unique(experiment.task.tags)))
    return 16 * columns * (sentences + BOOTSTRAP_DRAWS) + 4000 * sentences


def _to_record(experiment: Experiment) -> int:
    """The predictions, and the scores and reductions of every tag."""
    probes = _probes(experiment)
    predictions = len(experiment.task.test.labels) * (_FIXED_CELLS + probes) * _PREDICTION_CELL
    reductions = len(experiment.candidates) * (1 + len(experiment.baselines))
    return predictions + _RECORD * (probes + reductions) * len(np.unique(experiment.task.tags))


def _to_draw(experiment: Experiment) -> int:
    """The per-tag figure."""
    supports = np.unique(experiment.task.tags, return_counts=True)[1]
    return _FIGURE + _FIGURE_ROW * int(np.sum(supports >= experiment.min_support))


def _probes(experiment: Experiment) -> int:
    further = 2 if experiment.possible_with_word else 1  # one is the shared baseline
    return len(experiment.feature_sets) + further
