"""Is this word in the sentence? After Adi et al. (2017)."""

from itertools import pairwise

import numpy as np

from probekit.analysis.classification import QuestionTask
from probekit.analysis.task import Questions, word_types
from probekit.states.file import States


class Content(QuestionTask):
    """Each sentence meets a random other one, and is asked about a word that only each one has.

    So any word is as likely to be asked with "yes" as with "no". The other sentence draws a partner
    of its own, or a word's answer in training would foretell the opposite in the test.
    """

    name = "content"

    def examples(self, states: States) -> Questions:
        forms = word_types(states)
        random = np.random.default_rng(0)
        spans = list(pairwise(states.offsets))
        found = []
        for sentence, other in enumerate(random.integers(len(spans), size=len(spans))):
            own = np.arange(*spans[sentence])
            theirs = np.arange(*spans[other])
            inside = own[~np.isin(forms[own], forms[theirs])]
            outside = theirs[~np.isin(forms[theirs], forms[own])]
            if len(inside) and len(outside):
                found += [(sentence, random.choice(rows)) for rows in (inside, outside)]
        rows = np.array(found, dtype=np.intp).reshape(-1, 2)
        labels = ["yes", "no"] * (len(rows) // 2)
        return Questions(unit="sentence", rows=rows[:, 0], labels=labels, asked=rows[:, 1:])
