"""Feature sets: names of layers joined by ``+``, put together when they are probed."""

import hashlib
from collections.abc import Sequence
from itertools import chain

import numpy as np

from probekit.analysis.pooling import StoredVectors, compared
from probekit.analysis.task import SPAN_UNITS
from probekit.probes.matrix import FeatureMatrix, Part, Rows
from probekit.results.records import HEAD_BASELINE
from probekit.runtime.errors import check_choice
from probekit.states.file import (
    DERIVED,
    NO_HEAD,
    States,
    has_sentence_vectors,
    layer_rows,
    read_provenance,
    sentence_rows,
)

BASELINES = ("word", "word+prev", "word+prev+next")


def word_baselines(*files: States) -> list[str]:
    """An encoder that was given each word's head is also held against that head's vector."""
    return [*BASELINES, HEAD_BASELINE] if all(map(_has_input_heads, files)) else [*BASELINES]


def default_feature_sets(states: States, unit: str) -> list[str]:
    """Return the encoder's headline sets, as far as they are stored, or else each layer."""
    available = _available(states, unit)
    if "sentence" in available:
        return ["sentence"]
    headline = read_provenance(states).encoder.headline
    stored = [name for name in headline if set(name.split("+")) <= set(available)]
    return stored or every_layer(states, unit)


def every_layer(states: States, unit: str) -> list[str]:
    """Return all that the encoder computed from context or, if that is nothing, a word baseline."""
    layers = [layer for layer in states.layers if layer != "word"]
    if "sentence" in _available(states, unit):
        layers.append("sentence")
    return layers or ["word" if unit == "sentence" else BASELINES[-1]]


def check_feature_sets(states: States, unit: str, feature_sets: Sequence[str]) -> None:
    for feature_set in feature_sets:
        for name in feature_set.split("+"):
            check_choice("layer", name, _available(states, unit), place=str(states.path))


def feature_matrix(
    states: States,
    feature_set: str,
    unit: str,
    rows: Rows,
    asked: Rows | None = None,
    *,
    span_pooling: str = "mean",
    sameness: bool = False,
) -> FeatureMatrix:
    """Return the examples' features, layer by layer. The other arguments are as in ``Examples``.

    A pair is its two members side by side, and a sentence the mean of its words. The vectors of any
    ``asked`` words follow. The layers are checked now, and read again whenever rows are taken.
    """
    parts = []
    pooling = span_pooling if unit in SPAN_UNITS else None
    digest = hashlib.sha256(f"{feature_set} {unit} {pooling} {sameness}".encode())
    members = rows.swapaxes(0, 1) if unit in ("pair", "span pair") else [rows]
    for name in feature_set.split("+"):
        vectors = _locate(states, name)
        if unit in SPAN_UNITS:
            by_member = [_span_parts(vectors, name, spans, span_pooling) for spans in members]
        elif unit == "sentence" and name != "sentence":
            whole_sentences = np.column_stack([states.offsets[rows], states.offsets[rows + 1]])
            by_member = [vectors.of_spans(whole_sentences, "mean")]
        else:
            by_member = [[vectors.of_rows(member)] for member in members]
        if sameness and name not in ("prev", "next"):
            parts.append(compared(*(FeatureMatrix(own, len(rows)) for own in by_member)))
        else:
            parts += chain.from_iterable(by_member)
        digest.update(vectors.stored.fingerprint.encode())
        for numbers in vectors.places, states.offsets, rows:
            digest.update(numbers.tobytes())
    if asked is not None:
        for member in asked.T:
            words = feature_matrix(states, "word", "word", member)
            parts += words.parts
            digest.update(words.fingerprint.encode())
    return FeatureMatrix(parts, len(rows), fingerprint=digest.hexdigest())


def _span_parts(vectors: StoredVectors, name: str, spans: Rows, pooling: str) -> list[Part]:
    """A span's ``prev`` is the word before it, and its ``next`` the word after it."""
    if name == "prev":
        return [vectors.of_rows(spans[:, 0])]
    if name == "next":
        return [vectors.of_rows(spans[:, 1] - 1)]
    return vectors.of_spans(spans, pooling)


def _locate(states: States, name: str) -> StoredVectors:
    offsets = states.offsets
    if name == "sentence":
        return StoredVectors(sentence_rows(states), np.arange(len(offsets) - 1))
    places = np.arange(offsets[-1])
    if name == "head":
        heads = states.column("input_head")
        places = np.where(heads > 0, np.repeat(offsets[:-1], np.diff(offsets)) + heads - 1, -1)
    elif name in DERIVED:
        places += -1 if name == "prev" else 1
        places[offsets[:-1] if name == "prev" else offsets[1:] - 1] = -1
    return StoredVectors(layer_rows(states, "word" if name in DERIVED else name), places)


def _available(states: States, unit: str) -> list[str]:
    offered = {
        "head": _has_input_heads(states),
        "sentence": unit == "sentence" and has_sentence_vectors(states),
    }
    return [*states.layers, *(name for name in DERIVED if offered.get(name, True))]


def _has_input_heads(states: States) -> bool:
    return "input_head" in states.columns and bool((states.column("input_head") != NO_HEAD).all())
