"""The layout with one dataset for each sentence, named by its number."""

from collections import Counter

INDEX = "sentence_to_index"
LAYER_NAMES = "probekit_layers"  # an attribute, which the other tools pass over


class IndexKeys:
    """Spells each sentence as the index does, which numbers its repeats as NeuroX expects."""

    def __init__(self) -> None:
        self._seen = Counter[str]()

    def next(self, text: str) -> str:
        self._seen[text] += 1
        return text if self._seen[text] == 1 else f"{text} (Occurrence {self._seen[text]})"
