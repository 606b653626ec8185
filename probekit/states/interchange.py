"""The layout of NeuroX, ELMo and structural-probes: one dataset for each sentence.

A dataset is (layers, words, dim), and is named by its sentence's number. An optional index gives
that number for each sentence's text.
"""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import atomic_file
from probekit.states.encoding import blocks
from probekit.states.file import States, layer_rows
from probekit.states.hdf5 import create
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)
_INDEX = "sentence_to_index"
_LAYER_NAMES = "probekit_layers"  # an attribute, which the other tools pass over


class _IndexKeys:
    """Spells each sentence as the index does, which numbers its repeats as NeuroX expects."""

    def __init__(self) -> None:
        self._seen = Counter[str]()

    def next(self, text: str) -> str:
        self._seen[text] += 1
        return text if self._seen[text] == 1 else f"{text} (Occurrence {self._seen[text]})"


def write_by_sentence(
    path: Path,
    states: States,
    layers: Sequence[str],
    *,
    with_index: bool,
    on_block: Callable[[int], object],
) -> None:
    """Write layers of one size in this layout. ``on_block`` is told of finished sentences."""
    index = _index_of(states) if with_index else None
    stored = [layer_rows(states, name) for name in layers]
    offsets = states.offsets
    lengths = np.diff(offsets).tolist()
    width = sum(layer.dim for layer in stored)
    with atomic_file(path) as partial, create(partial) as file:
        for numbers in blocks(range(len(lengths)), lengths.__getitem__, lambda _: width):
            first_row = offsets[numbers[0]]
            rows = np.arange(first_row, offsets[numbers[-1] + 1])
            values = np.stack([layer.read(rows) for layer in stored], dtype=np.float32)
            for number in numbers:
                start = offsets[number] - first_row
                file[str(number)] = values[:, start : start + lengths[number]]
            on_block(len(numbers))
        if index is not None:
            file.create_dataset(_INDEX, data=[json.dumps(index)], dtype=h5py.string_dtype())
        file.attrs[_LAYER_NAMES] = json.dumps(list(layers))


def _index_of(states: States) -> dict[str, str]:
    forms = states.column("form")
    keys = _IndexKeys()
    index: dict[str, str] = {}
    for number, (start, stop) in enumerate(pairwise(states.offsets)):
        text = " ".join(forms[start:stop])
        key = keys.next(text)
        if len(text.split()) != stop - start or key in index:
            raise InputError(
                f"{states.path}: the index joins words with spaces, so other tools would misread "
                f"sentence {states.sentence_ids()[number]} ({text[:50]!r}). "
                f"Use {argument('index', False)}."
            )
        index[key] = str(number)
    return index


class BySentenceReader:
    """Finds each sentence by its text, if the file has an index, and otherwise by its number."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        self._path = path
        self._file = file
        self._names = {name for name in file if name.isdecimal()}
        if not self._names:
            raise InputError(f"{path} has no datasets named 0, 1 and so on. Check what made it.")
        count = len(self._array(min(self._names)))
        try:
            self._index = _read_index(file)
            named = json.loads(file.attrs.get(_LAYER_NAMES, "[]"))
        except (LookupError, OSError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: {_INDEX} is damaged ({error}). Make the file again."
            ) from error
        self.layers: list[str] = named if len(named) == count else list(map(str, range(count)))

    def read(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, NDArray[Any]]]:
        """Yield each sentence of the file's corpus with its array (layers, words, dim)."""
        remedy = (
            "Give the corpus that the file was made from; if it is already split, as "
            f"{argument('format', 'tokens')}."
        )
        keys = _IndexKeys()
        unused = set(self._names)
        for number, sentence in enumerate(sentences):
            name = str(number)
            if self._index is not None:
                first_time = self._index.get(sentence.text)  # ELMo has no entries for repeats
                name = str(self._index.get(keys.next(sentence.text), first_time))
            place = f"sentence {sentence.id} ({sentence.text[:50]!r})"
            if name not in self._names:
                raise InputError(f"{self._path} has no dataset for {place}. {remedy}")
            array = self._array(name)
            if len(array) != len(self.layers):
                raise InputError(
                    f"{self._path}: dataset {name} has {len(array)} layers, and others have "
                    f"{len(self.layers)}. Make the file again."
                )
            if array.shape[1] != len(sentence):
                raise InputError(
                    f"{self._path}: dataset {name} has {array.shape[1]} rows, but {place} has "
                    f"{len(sentence)} words. {remedy} Word pieces must first be pooled into words."
                )
            unused.discard(name)
            yield sentence, array
        if unused:
            left = f"{self._path}: {len(unused):,} of its datasets have no sentence in the corpus."
            if self._index is None:
                raise InputError(f"{left} {remedy}")
            _log.warning(f"{left} They are left out.")

    def _array(self, name: str) -> NDArray[Any]:
        try:
            array: NDArray[Any] = self._file[name][()]
            if array.ndim not in (2, 3):
                raise ValueError(f"its shape is {array.shape}")
        except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
            raise InputError(
                f"{self._path}: {name} is not a dataset (layers, words, dim) or (words, dim): "
                f"{error}. Make the file again."
            ) from error
        return array if array.ndim == 3 else array[None]


def _read_index(file: h5py.File) -> dict[str, Any] | None:
    if _INDEX not in file:
        return None
    text = np.ravel(file[_INDEX][()])[0]
    return dict(json.loads(text))
