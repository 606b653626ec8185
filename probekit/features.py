"""Feature sets: names of layers joined by ``+``, put together when they are probed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from probekit.encoder import Matrix, mean_by_sentence
from probekit.errors import check_choice
from probekit.store import NO_HEAD
from probekit.store.states import States

BASELINES = ("word", "word+prev", "word+prev+next")
HEAD_BASELINE = "word+head"  # for an encoder that was given each word's head
DERIVED = ("prev", "next", "head", "sentence")  # features that are not stored as layers


def baselines(*files: States) -> list[str]:
    return [*BASELINES, HEAD_BASELINE] if all(map(_has_input_heads, files)) else [*BASELINES]


def default_feature_sets(states: States, unit: str) -> list[str]:
    """Return the encoder's headline sets, as far as they are stored, or else each layer."""
    if unit == "sentence":
        return ["sentence"]
    available = _available(states, unit)
    headline = states.provenance["encoder"]["headline"]
    stored = [name for name in headline if set(name.split("+")) <= set(available)]
    return stored or [layer for layer in states.layers if layer != "word"] or [BASELINES[-1]]


def check_feature_sets(states: States, unit: str, feature_sets: Sequence[str]) -> None:
    for feature_set in feature_sets:
        for name in feature_set.split("+"):
            check_choice("layer", name, _available(states, unit), place=str(states.path))


def build_features(states: States, feature_set: str, unit: str, rows: NDArray[np.intp]) -> Matrix:
    """Return (examples, dim). A pair is its two words side by side, and a sentence their mean."""
    parts = []
    for name in feature_set.split("+"):
        values = read_feature(states, name)
        if unit == "sentence" and name != "sentence":
            values = mean_by_sentence(values, np.diff(states.offsets))
        parts.append(values[rows].reshape(len(rows), -1))
    return np.hstack(parts) if len(parts) > 1 else parts[0]


def read_feature(states: States, name: str) -> Matrix:
    if name == "sentence":
        return states.sentence_vectors()
    if name not in DERIVED:
        return states.layer(name)
    if name == "head":
        heads, starts = states.column("input_head"), states.offsets[:-1]
        rows: NDArray[np.int64] = np.repeat(starts, np.diff(states.offsets)) + heads - 1
        vectors = states.layer("word")[rows]
        vectors[heads == 0] = 0
        return vectors
    shifted = np.roll(states.layer("word"), 1 if name == "prev" else -1, axis=0)
    shifted[states.offsets[:-1] if name == "prev" else states.offsets[1:] - 1] = 0
    return shifted


def _available(states: States, unit: str) -> list[str]:
    offered = {"head": _has_input_heads(states), "sentence": unit == "sentence"}
    return [*states.layers, *(name for name in DERIVED if offered.get(name, True))]


def _has_input_heads(states: States) -> bool:
    return "input_head" in states.columns and bool((states.column("input_head") != NO_HEAD).all())
