"""Generous counts of the bytes that a run takes outside its fits: for labels, scores and output.

The sizes were measured with ``benchmarks/probe_memory.py``.
"""

import numpy as np

from probekit.analysis.experiment import Experiment
from probekit.results.statistics import BOOTSTRAP_DRAWS
from probekit.states.file import States

_READING_WORD = 250  # its form and a label, each as bytes and as text
_TRAINING_EXAMPLE = 40  # its text, and its place in each fold
_PREDICTION_CELL = 48  # a dictionary's entry; the strings are shared
_FIXED_CELLS = 8  # of a prediction, beside the guesses
_RECORD = 3000  # a tag's scores or reduction: as a dictionary, a CSV row and JSON
_FIGURE = 60 * 10**6
_FIGURE_ROW = 700_000  # a tag's strip of pixels, and its marks and label in each panel


def to_read(states: States) -> int:
    """Reading the file's words, and a task's labels."""
    return _READING_WORD * int(states.offsets[-1])


def to_keep(experiment: Experiment) -> int:
    """What an experiment gathers as it runs, and holds until the end."""
    train = experiment.train.labels
    guesses = _probes(experiment) * len(experiment.test.labels) * train.itemsize
    return _TRAINING_EXAMPLE * len(train) + guesses


def to_compare(experiment: Experiment) -> int:
    """The bootstrap's errors, by sentence and by draw, each held twice; and a block of draws."""
    sentences = len(np.unique(experiment.test.groups))
    columns = _probes(experiment) * (1 + len(np.unique(experiment.tags)))
    return 16 * columns * (sentences + BOOTSTRAP_DRAWS) + 4000 * sentences


def to_record(experiment: Experiment) -> int:
    """The predictions, and the scores and reductions of every tag."""
    probes = _probes(experiment)
    predictions = len(experiment.test.labels) * (_FIXED_CELLS + probes) * _PREDICTION_CELL
    reductions = len(experiment.candidates) * (1 + len(experiment.baselines))
    return predictions + _RECORD * (probes + reductions) * len(np.unique(experiment.tags))


def to_draw(experiment: Experiment, min_support: int) -> int:
    """The per-tag figure."""
    supports = np.unique(experiment.tags, return_counts=True)[1]
    return _FIGURE + _FIGURE_ROW * int(np.sum(supports >= min_support))


def _probes(experiment: Experiment) -> int:
    return len(experiment.feature_sets) + 1  # with the shared baseline
