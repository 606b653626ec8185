"""Is this word in the sentence? After Adi et al. (2017)."""

from itertools import pairwise

import numpy as np

from probekit.store.states import States
from probekit.task import Examples


class Content:
    """Each sentence is asked about a word of its own, and about another sentence's.

    Two sentences swap their words, so each word is asked as often with "yes" as with "no".
    """

    name = "content"

    def examples(self, states: States) -> Examples:
        forms, random = np.char.lower(states.column("form").astype(str)), np.random.default_rng(0)
        spans = list(pairwise(states.offsets))
        order, found = random.permutation(len(spans)).tolist(), []
        for pair in zip(order[::2], order[1::2], strict=False):
            a, b = (np.arange(*spans[sentence]) for sentence in pair)
            own = [x[~np.isin(forms[x], forms[y])] for x, y in ((a, b), (b, a))]
            if all(map(len, own)):
                words = [random.choice(rows) for rows in own]
                found += [(s, w, i == j) for i, s in enumerate(pair) for j, w in enumerate(words)]
        sentences, asked, inside = np.array(sorted(found), dtype=np.intp).reshape(-1, 3).T
        labels = np.where(inside, "yes", "no").tolist()
        return Examples(unit="sentence", rows=sentences, labels=labels, _asked=asked[:, None])
