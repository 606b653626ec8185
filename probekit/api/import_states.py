"""``import_states``: from one dataset for each sentence to a states file."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from probekit.api.store_states import Arrays, write_arrays
from probekit.encoders import vectors
from probekit.models.encoder import EncoderInfo
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.runtime.textfiles import require_file
from probekit.states.encoding import check_layer_names
from probekit.states.file import States
from probekit.states.hdf5 import open_to_read
from probekit.states.interchange import INDEX, LAYER_NAMES, IndexKeys
from probekit.states.writer import DTYPES
from probekit.text.corpus import Corpus
from probekit.text.sentence import Sentence
from probekit.text.spacy_models import DEFAULT_MODEL

_log = logging.getLogger(__name__)
_REMEDY = "Give the corpus that the file was made from; if it is already split, as --format tokens."


def import_states(
    file: PathLike,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    name: str,
    word: str | int,
    dtype: str = "float32",
    format: str | None = None,
    spacy: str = DEFAULT_MODEL,
    force: bool = False,
) -> States:
    """Turn a file of NeuroX, ELMo or structural-probes into a states file, and return it.

    ``inputs`` is its corpus. ``word`` says what the baselines see: a layer that has no context,
    or "vectors:V". Files count as one encoder's if they have the same ``name`` and ``word``.
    """
    check_choice("dtype", dtype, DTYPES)
    source, path, word = as_path(file), as_path(output), str(word)
    corpus = Corpus(inputs, format, spacy)
    read = [source, as_path(spacy), *(text.path for text in corpus.files)]
    if word.startswith("vectors:"):
        read.append(as_path(word.removeprefix("vectors:").removeprefix("spacy:")))
    check_output(path, force=force, inputs=read)
    require_file(source)
    try:
        foreign = open_to_read(source)
    except OSError as error:
        raise InputError(f"{source} is not a whole HDF5 file ({error}). Make it again.") from error
    with foreign, progress_bar("Importing", unit="sentences", total=corpus.size) as bar:
        reader = _Reader(source, foreign)
        table = vectors.load(word.partition(":")[2]) if word.startswith("vectors:") else None
        if table is None:
            check_choice("layer for --word", word, [*reader.layers, "vectors:V"], place=str(source))
        layers = list(dict.fromkeys(["word", *reader.layers]))
        baseline = f"vectors {str(table.info.weights_hash)[:16]}" if table else f"layer {word}"
        check_layer_names(
            info := EncoderInfo(name=name, layers=layers, settings={"word": baseline})
        )

        def pairs() -> Iterator[tuple[Sentence, Arrays]]:
            for sentence, array in reader.read(corpus):
                arrays = dict(zip(reader.layers, array, strict=True))
                yield sentence, arrays if table else {**arrays, "word": arrays[word]}
                bar.update()

        return write_arrays(pairs(), info, corpus.describe_files(), path, dtype, table)


class _Reader:
    """Finds each sentence by its text, if the file has an index, and otherwise by its number."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        self._path, self._file = path, file
        self._names = {name for name in file if name.isdecimal()}
        if not self._names:
            raise InputError(f"{path} has no datasets named 0, 1 and so on. Check what made it.")
        count = len(self._array(min(self._names)))
        try:
            self._index = dict(json.loads(np.ravel(file[INDEX][()])[0])) if INDEX in file else None
            named = json.loads(file.attrs.get(LAYER_NAMES, "[]"))
        except (LookupError, OSError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: {INDEX} is damaged ({error}). Make the file again."
            ) from error
        self.layers: list[str] = named if len(named) == count else list(map(str, range(count)))

    def read(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, NDArray[Any]]]:
        keys, unused = IndexKeys(), set(self._names)
        for number, sentence in enumerate(sentences):
            name = str(number)
            if self._index is not None:  # ELMo keeps one entry for a repeated sentence
                name = str(
                    self._index.get(keys.next(sentence.text), self._index.get(sentence.text))
                )
            place = f"sentence {sentence.id} ({sentence.text[:50]!r})"
            if name not in self._names:
                raise InputError(f"{self._path} has no dataset for {place}. {_REMEDY}")
            if len(array := self._array(name)) != len(self.layers):
                raise InputError(
                    f"{self._path}: dataset {name} has {len(array)} layers, and others have "
                    f"{len(self.layers)}. Make the file again."
                )
            if array.shape[1] != len(sentence):
                raise InputError(
                    f"{self._path}: dataset {name} has {array.shape[1]} rows, but {place} has "
                    f"{len(sentence)} words. {_REMEDY} Word pieces must first be pooled into words."
                )
            unused.discard(name)
            yield sentence, array
        if unused:
            left = f"{self._path}: {len(unused):,} of its datasets have no sentence in the corpus."
            if self._index is None:
                raise InputError(f"{left} {_REMEDY}")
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
