"""Running an encoder over a stream of sentences, in batches of similar length."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from probekit.models.encoder import Encoder, EncoderInfo, Encoding, Matrix
from probekit.runtime.batching import batches_by_length
from probekit.runtime.errors import InputError, check_choice
from probekit.states.file import DERIVED, States
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree

_log = logging.getLogger(__name__)
MANY_UNKNOWN = 0.1  # a share of unknown words that calls for a warning
_BLOCK_WORDS = 16_384  # sorted by length together, and held in memory until they are written
_BATCH_WORDS = 4096

T = TypeVar("T")


def choose_layers(encoder: Encoder, wanted: Sequence[str] | None) -> list[str]:
    """Return the layers to store, in the encoder's order. The baselines always need ``word``."""
    check_layer_names(info := encoder.info)
    for layer in wanted or ():
        check_choice("layer", layer, info.layers, place=info.name)
    return [layer for layer in info.layers if not wanted or layer == "word" or layer in wanted]


def check_layer_names(info: EncoderInfo) -> None:
    name, layers = info.name, list(info.layers)
    if "word" not in layers or any(
        n in DERIVED or not re.fullmatch(r"\w[\w.-]*", n) for n in layers
    ):
        raise InputError(
            f"{name} lists the layers {layers}. They must include 'word', be spelt with letters, "
            f"digits, '_', '.' and '-', and not be named {' or '.join(DERIVED)}."
        )


def encode_blocks(
    encoder: Encoder,
    sentences: Iterable[Sentence],
    layers: Sequence[str],
    batch_size: int,
    on_batch: Callable[[int], object],
) -> Iterator[tuple[list[Sentence], Encoding]]:
    """Yield runs of sentences with their states, in the order of the input."""
    encode = block_encoder(encoder, layers, batch_size, on_batch)
    for block in blocks(sentences, len):
        yield block, encode(block)


def block_encoder(
    encoder: Encoder, layers: Sequence[str], batch_size: int, on_batch: Callable[[int], object]
) -> Callable[[Sequence[Sentence]], Encoding]:
    if isinstance(encoder, _BatchesItself):
        encode = encoder._encode_block
    else:
        encode = partial(_in_batches, encoder, {})
    return lambda block: encode(block, layers, batch_size, on_batch)


@runtime_checkable
class _BatchesItself(Protocol):
    def _encode_block(
        self,
        sentences: Sequence[Sentence],
        layers: Sequence[str],
        batch_size: int,
        on_batch: Callable[[int], object],
    ) -> Encoding: ...


def _in_batches(
    encoder: Encoder,
    widths: dict[str, int],
    sentences: Sequence[Sentence],
    layers: Sequence[str],
    batch_size: int,
    on_batch: Callable[[int], object],
) -> Encoding:
    """``widths`` learns each layer's dimension, which later blocks must keep to."""
    lengths = [len(sentence) for sentence in sentences]
    offsets = np.cumsum([0, *lengths])
    arrays: dict[str, Matrix] = {}
    trees: dict[int, InputTree] = {}
    unknown = 0
    for batch in batches_by_length(lengths, max_tokens=_BATCH_WORDS, max_items=batch_size):
        encoding = encoder.encode([sentences[index] for index in batch])
        words = np.concatenate([np.arange(offsets[i], offsets[i + 1]) for i in batch])
        parts = [(name, encoding.layers.get(name, 0), words, offsets[-1]) for name in layers]
        parts.append(("sentence", encoding.sentences, np.array(batch), len(sentences)))
        for name, values, rows, total in parts:
            _check_shape(encoder, name, np.shape(values), len(rows), widths)
            if name not in arrays:
                arrays[name] = np.empty((total, widths[name]), dtype=np.float32)
            arrays[name][rows] = values
        unknown += int(encoding.unknown_words)
        trees.update(zip(batch, encoding._trees, strict=False))
        on_batch(len(batch))
    vectors, given = arrays.pop("sentence"), [trees[index] for index in sorted(trees)]
    return Encoding(layers=arrays, sentences=vectors, unknown_words=unknown, _trees=given)


def blocks(sentences: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
    block: list[T] = []
    words = 0
    for sentence in sentences:
        block.append(sentence)
        words += length(sentence)
        if words >= _BLOCK_WORDS:
            yield block
            block, words = [], 0
    if block:
        yield block


def _check_shape(
    encoder: Encoder, name: str, shape: tuple[int, ...], rows: int, widths: dict[str, int]
) -> None:
    if len(shape) == 2 and shape[1] and shape == (rows, widths.setdefault(name, shape[1])):
        return
    what, unit = ("sentence vectors", name) if name == "sentence" else (f"layer {name!r}", "word")
    found = f"the shape {shape}" if shape else "nothing"
    raise InputError(
        f"{encoder.info.name} gave {found} for its {what}, where ({rows}, "
        f"{widths.get(name, 'dim')}) was due. An encoder must give one row for each {unit}."
    )


def warn_of_unknown_words(states: States) -> None:
    if (rate := states.provenance["unknown_word_rate"]) > MANY_UNKNOWN:
        _log.warning(
            f"{states.path}: {rate:.0%} of the words are unknown to "
            f"{states.provenance['encoder']['name']}. Check that its vocabulary suits the language "
            "and the casing of the text."
        )


def describe_info(info: EncoderInfo) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads(json.dumps(asdict(info), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The info of {info.name} cannot be stored ({error}). "
            "Keep to strings, numbers, lists and dictionaries."
        ) from error
    return description
