"""Does this word come before that one in the sentence? After Adi et al. (2017)."""

from itertools import pairwise

import numpy as np

from probekit.analysis.classification import QuestionTask
from probekit.analysis.task import Questions, word_types
from probekit.states.file import States


class Order(QuestionTask):
    """Each sentence is asked about two words that it has just once, both ways round."""

    name = "order"

    def examples(self, states: States) -> Questions:
        forms = word_types(states)
        random = np.random.default_rng(0)
        found = []
        for sentence, (start, stop) in enumerate(pairwise(states.offsets)):
            _, places, counts = np.unique(forms[start:stop], return_index=True, return_counts=True)
            single = start + places[counts == 1]
            if len(single) > 1:
                a, b = random.choice(single, 2, replace=False)
                found += [(sentence, a, b), (sentence, b, a)]
        rows = np.array(found, dtype=np.intp).reshape(-1, 3)
        labels = np.where(rows[:, 1] < rows[:, 2], "before", "after").tolist()
        return Questions(unit="sentence", rows=rows[:, 0], labels=labels, asked=rows[:, 1:])
