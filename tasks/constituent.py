"""Which kind of phrase is this span? After Tenney et al. (2019)."""

import numpy as np

from probekit.analysis.task import Examples
from probekit.runtime.errors import InputError
from probekit.states.file import States


class Constituent:
    """Phrases with the same words are one example, whose label lists them, as in ``S+VP``."""

    name = "constituent"

    def examples(self, states: States) -> Examples:
        constituents = states.constituents()
        if constituents is None:
            raise InputError(
                f"{states.path} has no constituents. Extract from a file of labelled Penn brackets."
            )
        spans, labels = constituents
        chains: dict[tuple[int, int], list[str]] = {}
        for (start, stop), label in zip(spans.tolist(), labels, strict=True):
            chain = chains.setdefault((start, stop), [])
            if label not in chain:
                chain.append(label)
        joined = ["+".join(chain) for chain in chains.values()]
        rows = np.array(list(chains))
        # A phrase's kind depends on the order of its words, which their mean would hide.
        return Examples(unit="span", rows=rows, labels=joined, span_pooling="endpoints")
