"""Which role does this argument have for that predicate? After Tenney et al. (2019)."""

import re

import numpy as np

from probekit.analysis.task import Examples
from probekit.runtime.errors import InputError
from probekit.states.file import States
from probekit.tasks.annotation import place_of_word, sentence_numbers

_COLUMN = "roles"
_ROLE = re.compile(r"([0-9]{1,9}):(.+)")  # the predicate's word number, and this word's role
_PREDICATE_ITSELF = ("V", "C-V")  # the second is its particle


class Srl:
    """A pair is a predicate and an argument, which the corpus marks on its head word alone."""

    name = "srl"

    def examples(self, states: States) -> Examples:
        if _COLUMN not in states.columns:
            raise InputError(
                f"{states.path} has no semantic roles. Extract from a corpus that has a column for "
                "each predicate, as Universal Propositions and CoNLL-2009 do."
            )
        cells = states.column(_COLUMN)
        sentences = sentence_numbers(states)
        found = []
        for word in np.flatnonzero(cells != "").tolist():
            start, stop = states.offsets[sentences[word] : sentences[word] + 2].tolist()
            for item in cells[word].split("|"):
                match = _ROLE.fullmatch(item)
                if not match or not 1 <= int(match[1]) <= stop - start:
                    raise InputError(
                        f"{place_of_word(states, word)} has the role {item!r}. Write the number "
                        "of the predicate's word in the sentence and then the role, as in 4:ARG0."
                    )
                if match[2] not in _PREDICATE_ITSELF:
                    found.append((start + int(match[1]) - 1, word, match[2]))
        found.sort()
        rows = [[(predicate, predicate + 1), (word, word + 1)] for predicate, word, _ in found]
        labels = [role for _, _, role in found]
        return Examples(unit="span pair", rows=np.array(rows), labels=labels, column=_COLUMN)
