"""Writing a states file, a block of sentences at a time."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from probekit.models.encoder import EncoderInfo, Matrix
from probekit.models.identity import EncoderRecord
from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import atomic_file
from probekit.runtime.versions import versions
from probekit.states.encoding import EncodedBlock
from probekit.states.file import FORMAT, FORMAT_VERSION, NO_HEAD
from probekit.states.hdf5 import create
from probekit.states.provenance import CorpusFile, CorpusRecord, Provenance
from probekit.text.corpus import Corpus
from probekit.text.sentence import COLUMNS, Sentence
from probekit.text.trees.given import InputTree, TreeTally

_CHUNK_BYTES = 2**17
_TEXT = h5py.string_dtype()


@dataclass(frozen=True)
class Origin:
    """What a file's provenance says that its blocks do not show."""

    encoder: EncoderRecord
    files: Sequence[CorpusFile]
    sample: int | None
    seed: int | None
    source: str | None
    computed: Mapping[str, str] = field(default_factory=dict)  # what made a column, by its name

    @classmethod
    def of(
        cls, info: EncoderInfo, corpus: Corpus, seed: int | None = None, source: str | None = None
    ) -> "Origin":
        files = [CorpusFile.from_json(file) for file in corpus.describe_files()]
        return cls(EncoderRecord.of(info), files, corpus.settings.words, seed, source)


def write_states(
    path: Path,
    blocks: Iterable[EncodedBlock],
    *,
    origin: Origin,
    dtype: str,
    scratch: Path | None = None,
) -> None:
    """Write a states file, which appears only once it is whole. Until then it is in ``scratch``."""
    with atomic_file(path, scratch) as partial, create(partial) as file:
        writer = _Writer(file, dtype)
        for block in blocks:
            writer.append(block)
            del block  # or two would be held while the next is encoded
        writer.finish(origin)


class _Writer:
    """Appends blocks to an open file, and tallies what its provenance will say of them."""

    def __init__(self, file: h5py.File, dtype: str) -> None:
        self._file = file
        self._dtype = dtype
        self._words = 0
        self._sentences = 0
        self._unknown_words = 0
        self._digest = hashlib.sha256()
        self._label_digest = hashlib.sha256()
        self._sources: dict[str, set[str]] = {}  # of each column's labels
        self._sentence_columns: set[str] = set()
        self._constituents = 0
        self._trees = TreeTally()
        self._heads_agree = Counter[bool]()
        file.create_group("layers", track_order=True)
        self._put("sentences/offsets", 0, np.zeros(1, dtype=np.int64))

    def append(self, block: EncodedBlock) -> None:
        sentences = block.sentences
        encoding = block.encoding
        lengths = [len(sentence) for sentence in sentences]
        for name, states in encoding.layers.items():
            stored = self._cast(states, f"layer {name!r}", sentences, lengths)
            self._put(f"layers/{name}", self._words, stored)
        if encoding.sentences.size:
            ones = [1] * len(sentences)
            vectors = self._cast(encoding.sentences, "the sentence vector", sentences, ones)
            self._put("sentences/vector", self._sentences, vectors)
        self._put("sentences/id", self._sentences, np.array([s.id for s in sentences], _TEXT))
        self._put("sentences/offsets", self._sentences + 1, self._words + np.cumsum(lengths))
        self._append_sentence_columns(sentences)
        self._append_words(sentences)
        self._append_constituents(sentences)
        self._append_trees(sentences, block.trees)
        self._words += sum(lengths)
        self._sentences += len(sentences)
        self._unknown_words += encoding.unknown_words

    def finish(self, origin: Origin) -> None:
        """Add the provenance and, last of all, the attributes that mark a whole states file."""
        corpus = CorpusRecord(
            files=list(origin.files),
            hash=self._digest.hexdigest(),
            labels_hash=self._label_digest.hexdigest(),
            sentences=self._sentences,
            words=self._words,
        )
        if origin.sample is not None:
            corpus = corpus.replace(sample=origin.sample)
        trees = self._trees.summary()
        if trees is not None:
            agree = self._heads_agree
            trees = trees.replace(head_agreement=agree[True] / agree.total() if agree else None)
        self._sources |= {name: {source} for name, source in origin.computed.items()}
        provenance = Provenance(
            encoder=origin.encoder,
            corpus=corpus,
            seed=origin.seed,
            versions=versions(),
            dtype=self._dtype,
            labels={name: sorted(sources) for name, sources in self._sources.items()},
            trees=trees,
            unknown_word_rate=self._unknown_words / self._words,
        )
        if origin.source is not None:
            provenance = provenance.replace(source=origin.source)
        self._file.attrs["provenance"] = json.dumps(provenance.to_json())
        self._file.attrs["format_version"] = FORMAT_VERSION
        self._file.attrs["format"] = FORMAT

    def _append_sentence_columns(self, sentences: Sequence[Sentence]) -> None:
        given = [_labels_of(sentence) for sentence in sentences]
        self._sentence_columns.update(*given)
        for name in sorted(self._sentence_columns):
            column = np.array([labels.get(name) or "" for labels in given], _TEXT)
            self._put_late(f"sentences/{name}", self._sentences, column, "")

    def _append_constituents(self, sentences: Sequence[Sentence]) -> None:
        spans = []
        labels = []
        first_row = self._words
        for sentence in sentences:
            for start, stop, label in sentence.constituents or ():
                spans.append((first_row + start, first_row + stop))
                labels.append(label)
            first_row += len(sentence)
        if spans:
            self._put("constituents/span", self._constituents, np.array(spans, np.int64))
            self._put("constituents/label", self._constituents, np.array(labels, _TEXT))
            self._constituents += len(spans)

    def _append_words(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            self._digest.update(json.dumps(sentence.words).encode())
            self._label_digest.update(json.dumps(_annotations_of(sentence)).encode())
            for name in *sentence.columns, *sentence.word_columns:
                source = sentence.tagger if name in sentence.tagged else None
                self._sources.setdefault(name, set()).add(source or "input")
        forms = [word for sentence in sentences for word in sentence.words]
        self._put("words/form", self._words, np.array(forms, _TEXT))
        for name in self._sources:
            self._append_column(name, sentences)

    def _append_column(self, name: str, sentences: Sequence[Sentence]) -> None:
        missing = NO_HEAD if name == "head" else ""
        values: list[object] = []
        for sentence in sentences:
            given = getattr(sentence, name) if name in COLUMNS else sentence.word_columns.get(name)
            given = given or [None] * len(sentence)
            values += [missing if value is None else value for value in given]
        column = np.array(values, np.int32 if name == "head" else _TEXT)
        self._put_late(f"words/{name}", self._words, column, missing)

    def _append_trees(self, sentences: Sequence[Sentence], trees: Sequence[InputTree]) -> None:
        self._trees.add(trees)
        heads: list[int] = []
        for sentence, tree in zip(sentences, trees, strict=False):
            heads += tree.heads or [NO_HEAD] * len(sentence)
            both = zip(tree.parse or (), sentence.head or (), strict=False)
            self._heads_agree.update(given == label for given, label in both if label is not None)
        given_heads = np.array(heads, dtype=np.int32)
        self._put_late("words/input_head", self._words, given_heads, NO_HEAD)

    def _cast(
        self, states: Matrix, what: str, sentences: Sequence[Sentence], rows: Sequence[int]
    ) -> Matrix:
        """Convert to the stored type, refusing values that are, or would become, non-finite."""
        with np.errstate(over="ignore"):
            stored = states.astype(self._dtype, copy=False)
        finite = np.isfinite(stored).all(1)
        if finite.all():
            return stored
        row = int(finite.argmin())
        sentence = sentences[int(np.searchsorted(np.cumsum(rows), row, side="right"))]
        place = f"Sentence {sentence.id} ({sentence.text[:50]!r})"
        if self._dtype == "float16" and np.isfinite(states[row]).all():
            raise InputError(
                f"{place}: {what} is too large for float16. Use {argument('dtype', 'float32')}."
            )
        raise InputError(f"{place}: {what} holds NaN or infinity. Check the encoder's weights.")

    def _put_late(self, name: str, start: int, values: NDArray[Any], missing: object) -> None:
        """Write a column that comes to exist with its first known value."""
        if name not in self._file and (values != missing).any():
            self._put(name, 0, np.full(start, missing, values.dtype))
        if name in self._file:
            self._put(name, start, values)

    def _put(self, name: str, start: int, values: NDArray[Any]) -> None:
        row = values.shape[1:]
        if name not in self._file:
            rows = max(1, _CHUNK_BYTES // (values.itemsize * int(np.prod(row))))
            chunks = (min(rows, 2048), *row)
            self._file.create_dataset(
                name,
                (0, *row),
                values.dtype,
                maxshape=(None, *row),
                chunks=chunks,
                fletcher32=values.dtype != _TEXT,  # a checksum, which HDF5 cannot give to text
            )
        dataset = self._file[name]
        dataset.resize(start + len(values), axis=0)
        dataset[start:] = values


def _labels_of(sentence: Sentence) -> Mapping[str, str | None]:
    return {"label": sentence.label, "split": sentence.split, **sentence.sentence_columns}


def _annotations_of(sentence: Sentence) -> list[object]:
    """List what the labels' hash covers. A treebank's hash is that of its own columns alone."""
    standard = [getattr(sentence, name) for name in COLUMNS]
    others = [
        sorted(sentence.word_columns.items()),
        sorted(sentence.sentence_columns.items()),
        sentence.constituents,
    ]
    return [*standard, *others] if any(others) else standard
