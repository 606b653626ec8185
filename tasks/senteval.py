"""Which label does this sentence have in its SentEval file?"""

import numpy as np

from probekit.errors import InputError
from probekit.store.states import States
from probekit.task import Examples


class SentEval:
    name = "senteval"

    def examples(self, states: States) -> Examples:
        if (labels := states._sentence_column("label")) is None:
            raise InputError(
                f"{states.path} has no labels for its sentences. Extract from a SentEval file."
            )
        rows = np.flatnonzero(labels != "")
        return Examples(unit="sentence", rows=rows, labels=labels[rows].tolist())
