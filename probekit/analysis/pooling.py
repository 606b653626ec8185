"""The vectors of words and of spans of words, as parts of a feature matrix."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import embedding_bag

from probekit.probes.matrix import FeatureMatrix, Part, Rows
from probekit.states.rows import StoredRows

_VALUES_AT_ONCE = 2**22  # of the words that are read to be pooled


@dataclass(frozen=True)
class StoredVectors:
    """A vector for each word, or for each sentence, of a states file."""

    stored: StoredRows
    places: Rows  # each one's row there; -1 for zeros

    def of_rows(self, rows: Rows) -> Part:
        """Give each example the vector of one row."""
        stored = self.stored
        places = self.places[rows]
        kinds = None if stored.kinds is None else np.where(places < 0, 0, 1 + stored.kinds[places])
        return Part(stored.dim, lambda examples: stored.read(places[examples]), kinds)

    def of_spans(self, spans: Rows, pooling: str) -> list[Part]:
        """Pool the words of each span (start, stop), by "mean", "max" or "endpoints"."""
        starts, stops = spans.T
        if pooling == "endpoints":
            return [self.of_rows(starts), self.of_rows(stops - 1)]
        if (stops - starts == 1).all():
            return [self.of_rows(starts)]

        def read(examples: Rows) -> NDArray[np.float32]:
            words_so_far = np.cumsum(stops[examples] - starts[examples])
            batch_numbers = words_so_far * self.stored.dim // _VALUES_AT_ONCE
            batches = np.split(spans[examples], np.flatnonzero(np.diff(batch_numbers)) + 1)
            return np.concatenate([self._pool(batch, pooling) for batch in batches])

        return [Part(self.stored.dim, read)]

    def _pool(self, spans: Rows, pooling: str) -> NDArray[np.float32]:
        """A word is read once, however many of the spans hold it."""
        starts, stops = spans.T
        lengths = stops - starts
        offsets = np.cumsum(lengths) - lengths
        words = np.arange(lengths.sum()) + np.repeat(starts - offsets, lengths)
        distinct, members = np.unique(words, return_inverse=True)
        vectors = torch.from_numpy(self.stored.read(self.places[distinct])).float()
        bags = torch.from_numpy(members), vectors, torch.from_numpy(offsets)
        return embedding_bag(*bags, mode=pooling).numpy()


def compared(first: FeatureMatrix, second: FeatureMatrix) -> Part:
    """Put two vectors side by side, and after them their absolute difference."""

    def read(examples: Rows) -> NDArray[np.float32]:
        a = first.take(examples)
        b = second.take(examples)
        return torch.cat([a, b, (a - b).abs()], dim=1).numpy()

    return Part(3 * first.dim, read)
