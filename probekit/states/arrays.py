"""Writing a states file from arrays that were made elsewhere, and so must be checked."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from probekit.models.encoder import Encoder, EncoderInfo, Encoding, Matrix, mean_by_sentence
from probekit.runtime.errors import InputError, argument
from probekit.states.encoding import EncodedBlock, blocks, warn_of_unknown_words
from probekit.states.file import States, layer_rows
from probekit.states.writer import Origin, write_states
from probekit.text.corpus import Corpus
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)
_COMPARED_WORDS = 5000

SentenceLayers = Mapping[str, ArrayLike]  # one sentence's layers, each (words, dim)


def write_arrays(
    path: Path,
    pairs: Iterable[tuple[Sentence, SentenceLayers]],
    info: EncoderInfo,
    corpus: Corpus,
    dtype: str,
    word_encoder: Encoder | None = None,
) -> States:
    """Write each sentence's layers to a states file, and return it.

    A sentence's vector is the mean of the last layer. A ``word_encoder`` gives the layer ``word``.
    """
    encoded = _encoded_blocks(pairs, info.layers, word_encoder)
    write_states(path, encoded, origin=Origin.of(info, corpus), dtype=dtype)
    states = States(path)
    _warn_of_context(states)
    warn_of_unknown_words(states)
    return states


def _encoded_blocks(
    pairs: Iterable[tuple[Sentence, SentenceLayers]],
    names: Sequence[str],
    word_encoder: Encoder | None,
) -> Iterator[EncodedBlock]:
    widths: dict[str, int] = {}
    checked = (
        (sentence, {name: _checked(given[name], name, sentence, widths) for name in given})
        for sentence, given in pairs
    )
    for block in blocks(checked, lambda pair: len(pair[0]), lambda _: sum(widths.values())):
        sentences = [sentence for sentence, _ in block]
        layers: dict[str, Matrix] = {}
        unknown_words = 0
        for name in names:
            if name == "word" and word_encoder is not None:
                words = word_encoder.encode(sentences)
                layers[name] = words.layers[name]
                unknown_words = words.unknown_words
            else:
                layers[name] = np.concatenate([arrays[name] for _, arrays in block])
        means = mean_by_sentence(layers[names[-1]], list(map(len, sentences)))
        encoding = Encoding(layers=layers, sentences=means, unknown_words=unknown_words)
        yield EncodedBlock(sentences, encoding)


def _checked(values: ArrayLike, name: str, sentence: Sentence, widths: dict[str, int]) -> Matrix:
    """``widths`` learns each layer's dimension, which later sentences must keep to."""
    array = np.asarray(values.float().numpy(force=True) if torch.is_tensor(values) else values)
    if array.ndim == 2 and array.dtype.kind in "fiub" and array.shape[1]:
        width = widths.setdefault(name, array.shape[1])
        if array.shape == (len(sentence), width):
            return array.astype(np.float32, copy=False)
    raise InputError(
        f"Sentence {sentence.id} ({sentence.text[:50]!r}) has {len(sentence)} words, but its layer "
        f"{name!r} is {array.dtype} {array.shape}, where numbers ({len(sentence)}, "
        f"{widths.get(name, 'dim')}) were due. Give one row for each word, with no padding, word "
        "pieces or special tokens; for text that is already split, use "
        f"{argument('format', 'tokens')}."
    )


def _warn_of_context(states: States) -> None:
    """A ``word`` that knows its context or position is no word baseline."""
    forms = states.column("form")[:_COMPARED_WORDS]
    _, first, types = np.unique(forms, return_index=True, return_inverse=True)
    rows = layer_rows(states, "word").read(np.arange(len(forms))).astype(np.float32)
    if np.abs(rows - rows[first[types]]).max() > 0.01 * np.abs(rows).max():
        _log.warning(
            f"{states.path}: equal words differ in the layer `word`, so the baselines will see "
            "context or position. Give vectors that depend on the word alone."
        )
