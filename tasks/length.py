"""How long is this sentence? After Adi et al. (2017)."""

import numpy as np

from probekit.analysis.task import Examples
from probekit.states.file import States

_SHORTEST = (1, 5, 9, 13, 17, 21, 26, 30, 34)  # of each bin


class Length:
    name = "length"

    def examples(self, states: States) -> Examples:
        ends = [*(f"-{start - 1:02}" for start in _SHORTEST[1:]), "+"]
        bins = np.digitize(np.diff(states.offsets), _SHORTEST) - 1
        labels = [f"{_SHORTEST[n]:02}{ends[n]} words" for n in bins]
        return Examples(unit="sentence", rows=np.arange(len(bins)), labels=labels)
