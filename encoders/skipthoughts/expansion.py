"""Vocabulary expansion: a linear map takes a large set of word vectors into the trained tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.encoders.skipthoughts.model import END, UNKNOWN, SkipThoughtsModel, WordTable
from probekit.models.word_vectors import WordVectors
from probekit.runtime.errors import InputError

LinearMap = NDArray[np.float64]  # (outside dimensions + 1, table's dimensions); last, the bias

_BLOCK = 16_384  # rows


class Expansion:
    """Making one checks that the words are enough to fit the map. It needs no trained table.

    Attributes
    ----------
    added : (added rows, outside dimensions)
        The outside vectors of the words that the model lacks.
    """

    def __init__(
        self, source: str, vectors: WordVectors, vocabulary: Mapping[str, int], *, lowercase: bool
    ) -> None:
        self._source = source
        vectors = vectors.lowercased() if lowercase else vectors
        found = {w: vectors.row(w) for w in vocabulary if w not in (END, UNKNOWN)}
        shared = np.array([(vocabulary[w], r) for w, r in found.items() if r is not None])
        dim = vectors.table.shape[1]
        if len(shared) <= 2 * dim:
            raise InputError(
                f"{source} shares {len(shared):,} words with the model, but a map from {dim} "
                f"dimensions needs over {2 * dim:,}. Use vectors that cover the training text."
            )
        self._shared_rows = shared[:, 0]
        self._shared_vectors = vectors.table[shared[:, 1]].astype(np.float64)
        new = {word: row for word, row in vectors.rows.items() if word not in vocabulary}
        used, numbers = np.unique(np.array(list(new.values()), dtype=np.intp), return_inverse=True)
        self.added = vectors.table[used]
        self._added_words = dict(zip(new, numbers.tolist(), strict=True))

    def fit(self, model: SkipThoughtsModel) -> dict[str, LinearMap]:
        """Return each part's least-squares map, from the words that both sides have."""
        centre = self._shared_vectors.mean(0)
        maps = {}
        for name, table in model.tables.items():
            trained = table[self._shared_rows].astype(np.float64)
            mean = trained.mean(0)
            weights = np.linalg.lstsq(self._shared_vectors - centre, trained - mean)[0]
            maps[name] = np.vstack([weights, mean - centre @ weights])
        return maps

    def vocabulary(self, model: SkipThoughtsModel) -> dict[str, int]:
        """Return each word's row in the larger tables."""
        start = len(next(iter(model.tables.values())))
        return {**model.vocabulary, **{w: start + n for w, n in self._added_words.items()}}

    def describe(self, model: SkipThoughtsModel, maps: Mapping[str, LinearMap]) -> dict[str, Any]:
        """Return what metrics.json says of the expansion."""
        explained = {}
        for name, table in model.tables.items():
            mapped = self._shared_vectors @ maps[name][:-1]
            trained = table[self._shared_rows].astype(np.float64)
            explained[name] = float(mapped.var(0).sum() / trained.var(0).sum())
        return {
            "vectors": self._source,
            "shared_words": len(self._shared_rows),
            "added_words": len(self._added_words),
            "explained_variance": explained,
        }

    def apply(self, model: SkipThoughtsModel) -> tuple[SkipThoughtsModel, dict[str, Any]]:
        """Return the larger model, in which trained words keep their vectors, and a record."""
        maps = self.fit(model)
        expanded = SkipThoughtsModel(
            vocabulary=self.vocabulary(model),
            tables={name: expand(t, self.added, maps[name]) for name, t in model.tables.items()},
            parts=model.parts,
            lowercase=model.lowercase,
            syntax_weight=model.syntax_weight,
        )
        return expanded, self.describe(model, maps)


def expand(table: WordTable, added: WordTable, linear_map: LinearMap) -> WordTable:
    """Return a trained table with the ``added`` vectors mapped into further rows."""
    larger = np.empty((len(table) + len(added), table.shape[1]), np.float32)
    larger[: len(table)] = table
    for first in range(0, len(added), _BLOCK):
        block = added[first : first + _BLOCK]
        larger[len(table) + first :][: len(block)] = block @ linear_map[:-1] + linear_map[-1]
    return larger
