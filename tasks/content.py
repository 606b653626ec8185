"""Is this word in the sentence? After Adi et al. (2017)."""

from itertools import pairwise

import numpy as np

from probekit.analysis.task import Examples, word_types
from probekit.states.file import States


class Content:
    """Each sentence meets a random other one, and is asked about a word that only each one has.

    So any word is as likely to be asked with "yes" as with "no". The other sentence draws a partner
    of its own, or a word's answer in training would foretell the opposite in the test.
    """

    name = "content"

    def examples(self, states: States) -> Examples:
        forms, random = word_types(states), np.random.default_rng(0)
        spans, found = list(pairwise(states.offsets)), []
        for sentence, other in enumerate(random.integers(len(spans), size=len(spans))):
            a, b = np.arange(*spans[sentence]), np.arange(*spans[other])
            inside, outside = (x[~np.isin(forms[x], forms[y])] for x, y in ((a, b), (b, a)))
            if len(inside) and len(outside):
                found += [(sentence, random.choice(rows)) for rows in (inside, outside)]
        rows = np.array(found, dtype=np.intp).reshape(-1, 2)
        labels = ["yes", "no"] * (len(rows) // 2)
        return Examples(unit="sentence", rows=rows[:, 0], labels=labels, _asked=rows[:, 1:])
