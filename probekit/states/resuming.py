"""Saving an extraction's finished blocks, so that a stopped one resumes, if the disk has room."""

import json
import logging
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probekit.models.encoder import Encoding
from probekit.models.identity import EncoderRecord
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Arrays, Journal, digest
from probekit.runtime.progress import report
from probekit.runtime.versions import versions
from probekit.states.encoding import BlockEncoder, EncodedBlock
from probekit.text.corpus import Corpus
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree

_log = logging.getLogger(__name__)
_SAVE_AFTER = 15.0  # seconds; saving would only slow a shorter run
_LARGE_FILE = 10**9  # bytes, from which its size is announced
_SENTENCE_WORDS = 20  # about, in prose that is not yet split
_TEXT_BYTES = 40  # for each word and annotation


class ResumingEncoder:
    """Encodes blocks of sentences, or takes them from a stopped run with the same weights.

    ``options`` is all else that the states depend on. ``path``, ``corpus`` and ``dtype`` describe
    the file to come: after the first block, one that would not fit on the disk is refused.
    """

    def __init__(
        self,
        encoder: BlockEncoder,
        identity: EncoderRecord,
        options: object,
        *,
        path: Path,
        folder: Path,
        corpus: Corpus,
        dtype: str,
        on_resumed: Callable[[int], object],
    ) -> None:
        self._encoder = encoder
        self._path = path
        self._corpus = corpus
        self._dtype = np.dtype(dtype)
        self._folder = folder / "blocks"
        self._journal = Journal(self._folder)
        self._has_saved = self._folder.exists()
        self._saves = identity.weights_hash is not None
        self._subject = digest(identity.to_json(), options, versions())
        self._on_resumed = on_resumed
        self._started: float | None = None

    def encode(self, sentences: Sequence[Sentence]) -> EncodedBlock:
        if self._started is None:
            return self._encode_first(sentences)
        key = [self._subject, sentences]
        if saved := self._has_saved and self._journal.get(key):
            self._on_resumed(len(sentences))
            return _unpack(saved, sentences)
        block = self._encoder.encode(sentences)
        if self._saves and time.monotonic() - self._started >= _SAVE_AFTER:
            self._journal.put(key, _pack(block))
        return block

    def discard(self) -> None:
        """Remove the saved blocks, once the file is whole."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _encode_first(self, sentences: Sequence[Sentence]) -> EncodedBlock:
        """The first block is never saved, since encoding it shows how wide the layers are."""
        self._started = time.monotonic()
        block = self._encoder.encode(sentences)
        self._check_room(block)
        return block

    def _check_room(self, first: EncodedBlock) -> None:
        words = self._corpus.words
        sentences = self._corpus.size or words // _SENTENCE_WORDS
        values = words * sum(states.shape[1] for states in first.encoding.layers.values())
        values += sentences * first.encoding.sentences.shape[1]
        sentence = first.sentences[0]
        text = _TEXT_BYTES * words * (1 + len(sentence.columns) + len(sentence.word_columns))
        size = values * self._dtype.itemsize + text
        free = shutil.disk_usage(self._folder.parent).free
        if size > free:
            raise InputError(
                f"{self._path} would take about {_size(size)}, but only {_size(free)} is free. "
                f"Store fewer {argument('layers')}, use {argument('dtype', 'float16')}, or choose "
                "another disk."
            )
        if size >= _LARGE_FILE:
            report(f"{self._path} will take about {_size(size)}.")
        kept = sum(file.stat().st_size for file in self._folder.rglob("*.npz"))
        if self._saves and size + 4 * values > free + kept:
            self._saves = False
            _log.warning(f"{self._path}: with no room for a second copy, this run cannot resume.")


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _pack(block: EncodedBlock) -> Arrays:
    encoding = block.encoding
    trees = [[t.kind, t.source, t.moves.hex(), t.parse, t.heads] for t in block.trees]
    rest = json.dumps([list(encoding.layers), encoding.unknown_words, trees]).encode()
    layers = {f"layer {name}": states for name, states in encoding.layers.items()}
    return {**layers, "sentences": encoding.sentences, "rest": np.frombuffer(rest, np.uint8)}


def _unpack(saved: Arrays, sentences: Sequence[Sentence]) -> EncodedBlock:
    names, unknown_words, trees = json.loads(saved["rest"].tobytes())
    encoding = Encoding(
        layers={name: saved[f"layer {name}"] for name in names},
        sentences=saved["sentences"],
        unknown_words=unknown_words,
    )
    return EncodedBlock(sentences, encoding, [_unpack_tree(*tree) for tree in trees])


def _unpack_tree(kind: str, source: str, moves: str, parse: Any, heads: Any) -> InputTree:
    if parse is None:  # brackets have no heads
        return InputTree(kind, source, bytes.fromhex(moves))
    return InputTree(kind, source, bytes.fromhex(moves), tuple(parse), tuple(heads))
