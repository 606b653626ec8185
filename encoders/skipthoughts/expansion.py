"""Vocabulary expansion: a linear map takes a large set of word vectors into the trained tables."""

from typing import Any

import numpy as np

from probekit.encoders.skipthoughts.model import END, UNKNOWN, SkipThoughtsModel
from probekit.models.word_vectors import WordVectors
from probekit.runtime.errors import InputError

_BLOCK = 16_384  # rows


class Expansion:
    """Making one checks that the words are enough to fit the map. It needs no trained table."""

    def __init__(
        self, source: str, vectors: WordVectors, vocabulary: dict[str, int], *, lowercase: bool
    ) -> None:
        self._source = source
        self._vectors = vectors.lowercased() if lowercase else vectors
        found = {w: self._vectors.row(w) for w in vocabulary if w not in (END, UNKNOWN)}
        self._shared = np.array([(vocabulary[w], r) for w, r in found.items() if r is not None])
        dim = vectors.table.shape[1]
        if len(self._shared) <= 2 * dim:
            raise InputError(
                f"{source} shares {len(self._shared):,} words with the model, but a map from {dim} "
                f"dimensions needs over {2 * dim:,}. Use vectors that cover the training text."
            )

    def apply(self, model: SkipThoughtsModel) -> tuple[SkipThoughtsModel, dict[str, Any]]:
        """Return the larger model, in which trained words keep their vectors, and a record."""
        given = self._vectors.table
        own, theirs = self._shared.T
        new = {w: row for w, row in self._vectors.rows.items() if w not in model.vocabulary}
        used, numbers = np.unique(np.array(list(new.values()), dtype=np.intp), return_inverse=True)
        start = len(next(iter(model.tables.values())))
        tables = {}
        explained = {}
        for name, table in model.tables.items():
            x = given[theirs].astype(np.float64)
            y = table[own].astype(np.float64)
            centre = x.mean(0)
            mean = y.mean(0)
            weights = np.linalg.lstsq(x - centre, y - mean)[0]
            explained[name] = float(((x - centre) @ weights).var(0).sum() / y.var(0).sum())
            larger = np.empty((start + len(used), table.shape[1]), np.float32)
            larger[:start] = table
            for first in range(0, len(used), _BLOCK):
                block = given[used[first : first + _BLOCK]]
                larger[start + first :][: len(block)] = (block - centre) @ weights + mean
            tables[name] = larger
        vocabulary = {**model.vocabulary, **dict(zip(new, (start + numbers).tolist(), strict=True))}
        record = {"vectors": self._source, "shared_words": len(own), "added_words": len(new)}
        expanded = SkipThoughtsModel(
            vocabulary=vocabulary, tables=tables, parts=model.parts, lowercase=model.lowercase
        )
        return expanded, {**record, "explained_variance": explained}
