"""Feature sets: names of layers joined by ``+``, put together when they are probed."""

import hashlib
from collections.abc import Sequence

import numpy as np
from sklearn.utils import gen_batches

from probekit.models.encoder import Matrix, mean_by_sentence
from probekit.probes.matrix import FeatureMatrix, Part, Rows
from probekit.results.records import HEAD_BASELINE
from probekit.runtime.errors import check_choice
from probekit.states.file import (
    DERIVED,
    NO_HEAD,
    States,
    layer_rows,
    read_provenance,
    sentence_rows,
)
from probekit.states.rows import StoredRows

BASELINES = ("word", "word+prev", "word+prev+next")
_SENTENCES_AT_ONCE = 32


def word_baselines(*files: States) -> list[str]:
    """An encoder that was given each word's head is also held against that head's vector."""
    return [*BASELINES, HEAD_BASELINE] if all(map(_has_input_heads, files)) else [*BASELINES]


def default_feature_sets(states: States, unit: str) -> list[str]:
    """Return the encoder's headline sets, as far as they are stored, or else each layer."""
    if unit == "sentence":
        return ["sentence"]
    available = _available(states, unit)
    headline = read_provenance(states).encoder.headline
    stored = [name for name in headline if set(name.split("+")) <= set(available)]
    return stored or [layer for layer in states.layers if layer != "word"] or [BASELINES[-1]]


def check_feature_sets(states: States, unit: str, feature_sets: Sequence[str]) -> None:
    for feature_set in feature_sets:
        for name in feature_set.split("+"):
            check_choice("layer", name, _available(states, unit), place=str(states.path))


def feature_matrix(
    states: States, feature_set: str, unit: str, rows: Rows, asked: Rows | None = None
) -> FeatureMatrix:
    """Return the examples' features. A pair is its two words side by side, a sentence their mean.

    The vectors of any ``asked`` words follow. The layers are checked now, and read again whenever
    rows are taken.
    """
    parts = []
    digest = hashlib.sha256(f"{feature_set} {unit}".encode())
    for name in feature_set.split("+"):
        stored, places = _locate(states, name)
        if unit == "sentence" and name != "sentence":
            parts.append(_means(stored, places, states.offsets, rows))
        else:
            parts += [_lookup(stored, places[column]) for column in rows.reshape(len(rows), -1).T]
        digest.update(stored.fingerprint.encode())
        for numbers in places, states.offsets, rows:
            digest.update(numbers.tobytes())
    if asked is not None:
        words = feature_matrix(states, "word", "pair", asked)
        parts += words.parts
        digest.update(words.fingerprint.encode())
    return FeatureMatrix(parts, len(rows), fingerprint=digest.hexdigest())


def _locate(states: States, name: str) -> tuple[StoredRows, Rows]:
    """Return where a feature is stored, and each word's (or sentence's) row there; -1 for zeros."""
    offsets = states.offsets
    if name == "sentence":
        return sentence_rows(states), np.arange(len(offsets) - 1)
    places = np.arange(offsets[-1])
    if name == "head":
        heads = states.column("input_head")
        places = np.where(heads > 0, np.repeat(offsets[:-1], np.diff(offsets)) + heads - 1, -1)
    elif name in DERIVED:
        places += -1 if name == "prev" else 1
        places[offsets[:-1] if name == "prev" else offsets[1:] - 1] = -1
    return layer_rows(states, "word" if name in DERIVED else name), places


def _lookup(stored: StoredRows, places: Rows) -> Part:
    kinds = None if stored.kinds is None else np.where(places < 0, 0, 1 + stored.kinds[places])
    return Part(stored.dim, lambda examples: stored.read(places[examples]), kinds)


def _means(stored: StoredRows, places: Rows, offsets: Rows, sentences: Rows) -> Part:
    def read(examples: Rows) -> Matrix:
        means = []
        for batch in gen_batches(len(examples), _SENTENCES_AT_ONCE):
            words = [places[offsets[s] : offsets[s + 1]] for s in sentences[examples[batch]]]
            values = stored.read(np.concatenate(words)).astype(np.float32, copy=False)
            means.append(mean_by_sentence(values, list(map(len, words))))
        return np.concatenate(means)

    return Part(stored.dim, read)


def _available(states: States, unit: str) -> list[str]:
    offered = {"head": _has_input_heads(states), "sentence": unit == "sentence"}
    return [*states.layers, *(name for name in DERIVED if offered.get(name, True))]


def _has_input_heads(states: States) -> bool:
    return "input_head" in states.columns and bool((states.column("input_head") != NO_HEAD).all())
