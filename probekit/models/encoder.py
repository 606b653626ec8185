"""What an encoder has to offer, and what more it may offer.

Each further ability is a protocol of its own, which an encoder has by having its methods. Ask for
one with ``isinstance(unwrapped(encoder), BatchesItself)``.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError, argument
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree

Matrix = NDArray[np.floating[Any]]
_Factory = TypeVar("_Factory", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class EncoderInfo:
    """An encoder's account of itself, which is stored with its states.

    ``layers`` must include ``word``, the context-free input vector. ``headline`` lists the feature
    sets to probe by default; if it is empty, each layer is probed. Two states files can be used
    together only if ``weights_hash`` (or, without one, ``name``) and ``settings`` agree.
    ``nli`` says how ``nli_accuracy`` was measured, for a model from ``train_nli``.
    """

    name: str
    layers: Sequence[str]
    headline: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    weights_hash: str | None = None
    nli_accuracy: float | None = None
    nli: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """The states of a batch. Each layer is (words, dim): the sentences' words, end to end.

    ``sentences`` is (sentences, dim). If it is left out, a sentence's vector is the mean of its
    words in the encoder's last layer. With a ``dim`` of 0, no vector is stored.
    """

    layers: Mapping[str, Matrix]
    sentences: Matrix = field(default_factory=lambda: np.empty((0, 0)))
    unknown_words: int = 0


class Encoder(Protocol):
    """Anything that gives a state for each word and, if it likes, a vector for each sentence."""

    @property
    def info(self) -> EncoderInfo:
        """The encoder's name and layers, and what tells it from other encoders."""

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        """Encode sentences of similar length. No state may depend on the rest of the batch."""


@runtime_checkable
class BatchesItself(Protocol):
    """An encoder that makes its own batches, and computes only the layers that are wanted.

    It gives its own sentence vectors, since its last layer may not be among those.
    """

    def encode_in_batches(
        self,
        sentences: Sequence[Sentence],
        layers: Sequence[str],
        batch_size: int,
        on_batch: Callable[[int], object],
    ) -> Encoding:
        """Encode sentences of any lengths. After a batch, tell ``on_batch`` how many it ended."""


@runtime_checkable
class ResolvesLayers(Protocol):
    """An encoder that offers more than ``info.layers``, or has shorter ways to name them."""

    def resolve_layers(self, wanted: Sequence[str]) -> Iterable[str]:
        """Name the layers to store, ``word`` first. If none is wanted, those of ``info.layers``."""


@runtime_checkable
class TakesTrees(Protocol):
    """An encoder that follows a parse. Its trees are stored, since results must say so.

    It is given its batches, even if it could make its own.
    """

    def input_trees(self, sentences: Sequence[Sentence]) -> Sequence[InputTree]:
        """Return the tree that it needs for each sentence, or none at all."""

    def encode_with_trees(
        self, sentences: Sequence[Sentence], trees: Sequence[InputTree]
    ) -> Encoding:
        """Do as ``encode`` does, with the trees from ``input_trees``."""


@runtime_checkable
class HasTwin(Protocol):
    """An encoder object that can be asked for with ``untrained=True``."""

    def twin(self, seed: int) -> Encoder:
        """Return a new encoder with the same word vectors, whose other weights are random."""


def twin_of(encoder: Encoder, seed: int) -> Encoder:
    """Return an encoder object's untrained twin, marked so that results tell the two apart."""
    if not isinstance(encoder, HasTwin):
        raise InputError(
            f"{encoder.info.name} has no twin. Give it a method twin(seed), which returns an "
            f"untrained copy, or leave out {argument('untrained')}."
        )
    twin = encoder.twin(seed)
    check_encoder(twin)
    own_hash = encoder.info.weights_hash
    if twin is encoder or (own_hash is not None and twin.info.weights_hash == own_hash):
        raise InputError(
            f"The twin of {encoder.info.name} is the encoder itself, or has its weights_hash. "
            "Return a new encoder from twin(seed), with random weights and their own hash."
        )
    settings = {**twin.info.settings, "untrained": True}
    if twin.info.weights_hash is None:
        settings["seed"] = seed  # nothing else tells two twins apart
    return Redescribed(twin, replace(twin.info, settings=settings, nli_accuracy=None, nli=None))


def check_encoder(given: object) -> None:
    """Refuse an object that is not an ``Encoder``."""
    if isinstance(given, type):
        raise InputError(f"The encoder is the class {given.__name__}. Give an instance of it.")
    has_info = isinstance(getattr(given, "info", None), EncoderInfo)
    if not has_info or not callable(getattr(given, "encode", None)):
        raise InputError(
            f"The encoder is a {type(given).__name__}. Give a name such as 'hf:NAME', a model "
            "folder, or an object with `info`, an EncoderInfo, and a method `encode`."
        )


@dataclass(frozen=True)
class Redescribed:
    """An encoder under another ``info``. It has the abilities of the one inside."""

    inner: Encoder
    info: EncoderInfo

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        return self.inner.encode(sentences)


def unwrapped(encoder: Encoder) -> Encoder:
    """Return the object that does an encoder's work, and so has its abilities."""
    while isinstance(encoder, Redescribed):
        encoder = encoder.inner
    return encoder


def needs_file_trees(info: EncoderInfo) -> bool:
    """Tell whether an encoder's input must be read with the trees that its files hold."""
    return info.settings.get("trees") == "file"


@runtime_checkable
class DeclaresOptions(Protocol):
    """An entry point's factory whose ``**options`` are the fields of a dataclass.

    The options of any other factory are its own keyword parameters.
    """

    options_class: type[Any]


def declares_options(options_class: type[Any]) -> Callable[[_Factory], _Factory]:
    """Decorate a factory, to make it a ``DeclaresOptions``."""

    def declare(factory: _Factory) -> _Factory:
        vars(factory)["options_class"] = options_class
        return factory

    return declare


def hash_weights(arrays: Iterable[NDArray[Any]], *tables: Mapping[str, Any]) -> str:
    """Return a SHA-256 of a model's arrays and tables, such as its vocabulary, but not its name."""
    digest = hashlib.sha256(json.dumps(tables, sort_keys=True, default=str).encode())
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def mean_by_sentence(words: Matrix, lengths: Sequence[int] | NDArray[np.int64]) -> Matrix:
    """Average the rows of each sentence, from (words, dim) to (sentences, dim)."""
    counts = np.asarray(lengths)
    sums = np.add.reduceat(words, np.cumsum(counts) - counts)
    means: Matrix = sums / counts[:, None].astype(words.dtype)
    return means
