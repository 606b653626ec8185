"""An extraction's use of the disk: whether the file will fit, and blocks kept for a rerun."""

import json
import logging
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from probekit.models.encoder import EncoderInfo, Encoding
from probekit.runtime.errors import InputError
from probekit.runtime.journal import Arrays, Journal, digest
from probekit.runtime.progress import report
from probekit.runtime.versions import versions
from probekit.states.encoding import describe_info
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree

_log = logging.getLogger(__name__)
_SAVE_AFTER = 15.0  # seconds; saving would only slow a shorter run
_TEXT_BYTES = 40  # for each word and annotation


class Blocks:
    """Encodes blocks of sentences, or takes them from a stopped run with the same weights."""

    def __init__(
        self,
        encode: Callable[[Sequence[Sentence]], Encoding],
        info: EncoderInfo,
        options: object,
        *,
        path: Path,
        folder: Path,
        words: int,
        dtype: str,
        on_resumed: Callable[[int], object],
    ) -> None:
        self._encode, self._path, self._words, self._dtype = encode, path, words, np.dtype(dtype)
        self._folder = folder / "blocks"
        self._journal, self._saves = Journal(self._folder), info.weights_hash is not None
        self._subject = digest(describe_info(info), options, versions())
        self._on_resumed = on_resumed
        self._started: float | None = None

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        first, self._started = self._started is None, self._started or time.monotonic()
        saved = self._journal.get(inputs := [self._subject, list(sentences)])
        encoding = _unpack(saved) if saved else self._encode(sentences)
        self._on_resumed(len(sentences) if saved else 0)
        if first:
            self._check_room(sentences, encoding)
        if self._saves and not saved and time.monotonic() - self._started >= _SAVE_AFTER:
            self._journal.put(inputs, _pack(encoding))
        return encoding

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _check_room(self, sentences: Sequence[Sentence], encoding: Encoding) -> None:
        """Scale the first block up to the whole corpus."""
        blocks = self._words / sum(map(len, sentences))
        values = blocks * sum(a.size for a in (*encoding.layers.values(), encoding.sentences))
        text = blocks * sum(_TEXT_BYTES * len(s) * (1 + len(s.columns)) for s in sentences)
        size, free = (
            values * self._dtype.itemsize + text,
            shutil.disk_usage(self._folder.parent).free,
        )
        if size > free:
            raise InputError(
                f"{self._path} would take about {_size(size)}, but only {_size(free)} is free. "
                "Store fewer --layers, use --dtype float16, or choose another disk."
            )
        report(f"{self._path} will take about {_size(size)}.")
        kept = sum(file.stat().st_size for file in self._folder.rglob("*.npz"))
        if self._saves and size + 4 * values > free + kept:
            self._saves = False
            _log.warning(f"{self._path}: with no room for a second copy, this run cannot resume.")


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _pack(encoding: Encoding) -> Arrays:
    trees = [[*t[:2], t[2].hex(), *t[3:]] for t in map(astuple, encoding._trees)]
    rest = json.dumps([list(encoding.layers), encoding.unknown_words, trees]).encode()
    layers = {f"layer {name}": states for name, states in encoding.layers.items()}
    return {**layers, "sentences": encoding.sentences, "rest": np.frombuffer(rest, np.uint8)}


def _unpack(saved: Arrays) -> Encoding:
    names, unknown, trees = json.loads(saved["rest"].tobytes())
    return Encoding(
        layers={name: saved[f"layer {name}"] for name in names},
        sentences=saved["sentences"],
        unknown_words=unknown,
        _trees=[
            InputTree(kind, source, bytes.fromhex(moves), *(h and tuple(h) for h in heads))
            for kind, source, moves, *heads in trees
        ],
    )
