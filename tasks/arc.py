"""Which relation holds between this word and that one, its head?"""

import numpy as np

from probekit.analysis.task import Examples
from probekit.states.file import States


class Arc:
    """A root has no head word, and so no arc."""

    name = "arc"

    def examples(self, states: States) -> Examples:
        heads = states.column("head")
        relations = states.column("dep")
        starts = np.repeat(states.offsets[:-1], np.diff(states.offsets))
        words = np.flatnonzero((heads > 0) & (relations != ""))
        rows = np.column_stack([words, starts[words] + heads[words] - 1])
        labels = [relation.partition(":")[0] for relation in relations[words]]
        return Examples(unit="pair", rows=rows, labels=labels, column="dep")
