"""Which label does this sentence have in its SentEval file?"""

import numpy as np

from probekit.analysis.task import Examples
from probekit.runtime.errors import InputError
from probekit.states.file import States


class SentEval:
    name = "senteval"

    def examples(self, states: States) -> Examples:
        if "label" not in states.sentence_columns:
            raise InputError(
                f"{states.path} has no labels for its sentences. Extract from a SentEval file."
            )
        labels = states.sentence_column("label")
        rows = np.flatnonzero(labels != "")
        return Examples(unit="sentence", rows=rows, labels=labels[rows].tolist())
