"""Which label does this sentence have in a column of the corpus?"""

import numpy as np

from probekit.analysis.choosing import linear_task
from probekit.analysis.features import every_layer
from probekit.analysis.probing_task import ProbingTask, Setup
from probekit.analysis.task import Examples
from probekit.runtime.errors import InputError
from probekit.states.file import States
from probekit.tasks.annotation import choose_column, split_numeric, warn_if_scale


class SentenceLabel:
    """``sentence:COLUMN``, or ``sentence:COLUMN:numeric``. By default every layer is probed."""

    def __init__(self, column: str) -> None:
        self.name = f"sentence:{column}"
        self._column, self._numeric = split_numeric(column)

    def examples(self, states: States) -> Examples:
        if not states.sentence_columns:
            raise InputError(
                f"{states.path} has no labels for its sentences. Extract from a table that has "
                f"the column {self._column!r}."
            )
        column = choose_column(states, self._column, states.sentence_columns)
        values = states.sentence_column(column)
        rows = np.flatnonzero(values != "")
        labels = values[rows].tolist()
        if not self._numeric:
            warn_if_scale(states, self.name, labels)
        return Examples(unit="sentence", rows=rows, labels=labels, numeric=self._numeric)

    def as_probing_task(self, setup: Setup) -> ProbingTask:
        task = linear_task(self, setup)
        task.default_feature_sets = every_layer(setup.train.states, "sentence")
        return task
