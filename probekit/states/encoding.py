"""Running an encoder over a stream of sentences.

A block is a run of sentences that is held in memory until it is written. Within a block, the
encoder gets batches of similar length.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from probekit.models.encoder import (
    BatchesItself,
    Encoder,
    EncoderInfo,
    Encoding,
    Matrix,
    ResolvesLayers,
    TakesTrees,
    mean_by_sentence,
    unwrapped,
)
from probekit.runtime.batching import longest_first
from probekit.runtime.errors import InputError, check_choice
from probekit.states.file import DERIVED, States, read_provenance
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree

_log = logging.getLogger(__name__)
MANY_UNKNOWN = 0.1  # a share of unknown words that calls for a warning
_BLOCK_WORDS = 16_384
_BLOCK_BYTES = 2**29  # of float32 states
_BATCH_WORDS = 4096
_SENTENCE = "sentence"  # stands for the sentence vectors, as no layer may have this name

T = TypeVar("T")


@dataclass(frozen=True)
class EncodedBlock:
    """Sentences in the order of the input, with their states."""

    sentences: Sequence[Sentence]
    encoding: Encoding
    trees: Sequence[InputTree] = ()  # that the encoder was given: one for each sentence, or none


def choose_layers(encoder: Encoder, wanted: Sequence[str]) -> list[str]:
    """Return the layers to store, in the encoder's order. The baselines always need ``word``."""
    info = encoder.info
    check_layer_names(info)
    inner = unwrapped(encoder)
    if isinstance(inner, ResolvesLayers):
        return list(inner.resolve_layers(wanted))
    for layer in wanted:
        check_choice("layer", layer, info.layers, place=info.name)
    return [layer for layer in info.layers if not wanted or layer == "word" or layer in wanted]


def check_layer_names(info: EncoderInfo) -> None:
    """Refuse layers that a states file cannot hold, or that a feature set could not name."""
    layers = list(info.layers)
    usable = all(name not in DERIVED and re.fullmatch(r"\w[\w.-]*", name) for name in layers)
    if "word" not in layers or not usable:
        raise InputError(
            f"{info.name} lists the layers {layers}. They must include 'word', be spelt with "
            f"letters, digits, '_', '.' and '-', and not be named {' or '.join(DERIVED)}."
        )


def blocks(
    sentences: Iterable[T], length: Callable[[T], int], width: Callable[[T], int]
) -> Iterator[list[T]]:
    """Cut a stream into blocks, each of which ends at a limit of words or of bytes.

    ``length`` gives the number of words in an item, and ``width`` that of values for each word.
    """
    block: list[T] = []
    words = 0
    for sentence in sentences:
        block.append(sentence)
        words += length(sentence)
        if words >= _BLOCK_WORDS or 4 * words * width(sentence) >= _BLOCK_BYTES:
            yield block
            block = []
            words = 0
    if block:
        yield block


def encode_blocks(
    encoder: Encoder,
    sentences: Iterable[Sentence],
    layers: Sequence[str],
    batch_size: int,
    on_batch: Callable[[int], object],
) -> Iterator[EncodedBlock]:
    """Encode a stream of sentences. ``on_batch`` is told how many each batch has finished."""
    block_encoder = BlockEncoder(encoder, layers, batch_size, on_batch)
    return map(block_encoder.encode, block_encoder.blocks(sentences))


class BlockEncoder:
    """Encodes one block after another, with whatever abilities the encoder has."""

    def __init__(
        self,
        encoder: Encoder,
        layers: Sequence[str],
        batch_size: int,
        on_batch: Callable[[int], object],
    ) -> None:
        self._encoder = unwrapped(encoder)
        self._layers = layers
        self._batch_size = batch_size
        self._on_batch = on_batch
        self._last_layer = list(encoder.info.layers)[-1]
        self._widths: dict[str, int] = {}  # of each layer, which later batches must keep to

    def blocks(self, sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
        """Cut a stream into blocks, each of which must be encoded before the next is taken.

        The first is one sentence, whose states show how many words will fit in the others.
        """
        rest = iter(sentences)
        first = next(rest, None)
        if first is None:
            return
        yield [first]
        width = sum(self._widths[name] for name in self._layers)
        yield from blocks(rest, len, lambda _: width)

    def encode(self, sentences: Sequence[Sentence]) -> EncodedBlock:
        encoder = self._encoder
        if isinstance(encoder, TakesTrees) or not isinstance(encoder, BatchesItself):
            return self._in_batches(sentences)
        found = encoder.encode_in_batches(sentences, self._layers, self._batch_size, self._on_batch)
        arrays = self._checked_arrays(found, sentences)
        return EncodedBlock(sentences, _encoding_of(arrays, int(found.unknown_words)))

    def _in_batches(self, sentences: Sequence[Sentence]) -> EncodedBlock:
        lengths = [len(sentence) for sentence in sentences]
        offsets = np.cumsum([0, *lengths])
        arrays: dict[str, Matrix] = {}
        trees: dict[int, InputTree] = {}
        unknown_words = 0

        def put(name: str, rows: NDArray[np.int64], values: Matrix) -> None:
            if name not in arrays:
                total = len(sentences) if name == _SENTENCE else offsets[-1]
                arrays[name] = np.empty((total, self._widths[name]), dtype=np.float32)
            arrays[name][rows] = values

        batches = longest_first(lengths, max_tokens=_BATCH_WORDS, max_items=self._batch_size)
        for positions in batches:
            batch = [sentences[position] for position in positions]
            encoding, batch_trees = self._encode_batch(batch)
            word_rows = np.concatenate([np.arange(offsets[p], offsets[p + 1]) for p in positions])
            for name, values in self._checked_arrays(encoding, batch).items():
                put(name, np.array(positions) if name == _SENTENCE else word_rows, values)
            unknown_words += int(encoding.unknown_words)
            trees.update(zip(positions, batch_trees, strict=False))
            self._on_batch(len(batch))
        trees_in_order = [trees[position] for position in sorted(trees)]
        return EncodedBlock(sentences, _encoding_of(arrays, unknown_words), trees_in_order)

    def _encode_batch(self, batch: Sequence[Sentence]) -> tuple[Encoding, Sequence[InputTree]]:
        if isinstance(self._encoder, TakesTrees):
            trees = self._encoder.input_trees(batch)
            return self._encoder.encode_with_trees(batch, trees), trees
        return self._encoder.encode(batch), ()

    def _checked_arrays(self, found: Encoding, sentences: Sequence[Sentence]) -> dict[str, Matrix]:
        """Return the wanted layers and the sentence vectors, if they have the right shapes."""
        if not isinstance(found, Encoding):
            raise InputError(
                f"{self._encoder.info.name} returned a {type(found).__name__} from `encode`. "
                "Return probekit.Encoding(layers={NAME: states})."
            )
        lengths = [len(sentence) for sentence in sentences]
        arrays = {name: self._checked_layer(found, name, lengths) for name in self._layers}
        vectors = found.sentences
        if vectors is None or np.shape(vectors) == (0, 0):
            last = self._checked_layer(found, self._last_layer, lengths)
            vectors = mean_by_sentence(np.asarray(last, np.float32), lengths)
        self._check_shape(_SENTENCE, np.shape(vectors), len(sentences))
        return {**arrays, _SENTENCE: vectors}

    def _checked_layer(self, found: Encoding, name: str, lengths: Sequence[int]) -> Matrix:
        self._check_shape(name, np.shape(found.layers.get(name, 0)), sum(lengths))
        return found.layers[name]

    def _check_shape(self, name: str, shape: tuple[int, ...], rows: int) -> None:
        if len(shape) == 2 and (shape[1] or name == _SENTENCE):
            width = self._widths.setdefault(name, shape[1])
            if shape == (rows, width):
                return
        what = "sentence vectors" if name == _SENTENCE else f"layer {name!r}"
        unit = "sentence" if name == _SENTENCE else "word"
        found = f"the shape {shape}" if shape else "nothing"
        raise InputError(
            f"{self._encoder.info.name} gave {found} for its {what}, where ({rows}, "
            f"{self._widths.get(name, 'dim')}) was due. An encoder must give one row for each "
            f"{unit}."
        )


def _encoding_of(arrays: dict[str, Matrix], unknown_words: int) -> Encoding:
    layers = {name: np.asarray(values, np.float32) for name, values in arrays.items()}
    vectors = layers.pop(_SENTENCE)
    return Encoding(layers=layers, sentences=vectors, unknown_words=unknown_words)


def warn_of_unknown_words(states: States) -> None:
    """Warn if a new file's encoder did not know many of its words."""
    provenance = read_provenance(states)
    if provenance.unknown_word_rate > MANY_UNKNOWN:
        _log.warning(
            f"{states.path}: {provenance.unknown_word_rate:.0%} of the words are unknown to "
            f"{provenance.encoder.name}. Check that its vocabulary suits the language "
            "and the casing of the text."
        )
