"""Word vectors from GloVe, word2vec or fastText files, or from a spaCy model."""

import io
import logging
import re
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from probekit.models.spec import VectorsSpec
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.textfiles import is_binary, open_bytes, read_lines
from probekit.text.spacy_models import load_spacy

_log = logging.getLogger(__name__)
_HEADER = re.compile(r"\s*([0-9]{1,12})[ \t]+([1-9][0-9]{0,5})\s*", re.ASCII)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")

_Entries = Iterator[tuple[str, NDArray[np.float32]]]


@dataclass(frozen=True)
class WordVectors:
    """A table (rows, dim), and each word's row in it."""

    rows: Mapping[str, int]
    table: NDArray[np.float32]

    def row(self, word: str) -> int | None:
        """Find the word as written, or else lowercased."""
        return self.rows.get(word, self.rows.get(word.lower()))

    def lowercased(self) -> "WordVectors":
        """Lowercase the words. One that the table has only with capitals keeps that vector."""
        rows: dict[str, int] = {}
        for word, row in self.rows.items():
            lower = word.lower()
            if lower == word or lower not in rows:
                rows[lower] = row
        used, renumbered = np.unique(list(rows.values()), return_inverse=True)
        return WordVectors(dict(zip(rows, renumbered.tolist(), strict=True)), self.table[used])


def load_vectors(source: PathLike) -> WordVectors:
    """Load ``spacy:MODEL``, or a file, whose format is told from its content."""
    spec = VectorsSpec.parse(source)
    return _from_spacy(spec.source) if spec.from_spacy else _from_file(input_path(spec.path))


def _from_file(path: Path) -> WordVectors:
    with open_bytes(path) as stream:
        start = stream.read(2**17)
    if start.startswith(_FASTTEXT_MAGIC):
        raise InputError(f"{path} is a whole fastText model. Use the .vec file that goes with it.")
    word2vec = _is_word2vec_binary(path, start)
    if not word2vec and is_binary(start):
        raise InputError(
            f"{path} is a binary file, but no table of word vectors. If it is a model of fastText "
            "or gensim, use the .vec file that goes with it, or export one with gensim's "
            "save_word2vec_format."
        )
    rows: dict[str, int] = {}
    values = array("f")
    repeats = 0
    entries = _binary_entries(path) if word2vec else _text_entries(path)
    for word, vector in entries:
        if word in rows:
            repeats += 1
        else:
            rows[word] = len(rows)
            values.frombytes(vector.tobytes())
    if not rows:
        raise InputError(f"{path} holds no vectors. Check the step that made it.")
    if repeats:
        _log.warning(f"{path}: {repeats:,} rows repeat a word; each word keeps its first vector.")
    return WordVectors(rows, np.frombuffer(values, dtype=np.float32).reshape(len(rows), -1))


def _is_word2vec_binary(path: Path, start: bytes) -> bool:
    """Whether a header is followed by something other than a row of written numbers."""
    first, _, rest = start.partition(b"\n")
    header = _HEADER.fullmatch(first.decode("latin-1"))
    if not header:
        return False
    dim = int(header[2])
    second_line = rest.decode("latin-1").lstrip(" \t\r\n").partition("\n")[0]
    fields = _fields(second_line.rstrip("\r"))
    written = len(fields) > dim and _numbers(fields[-dim:]) is not None
    return not written and (".bin" in path.suffixes or bool(_CONTROL_BYTE.search(rest)))


def _text_entries(path: Path) -> _Entries:
    promised = None
    dim = 0
    found = 0
    for number, line in read_lines(path, keep_marks=True):
        if not line.strip():
            continue
        if not dim and (header := _HEADER.fullmatch(line)):
            promised = int(header[1])
            dim = int(header[2])
            continue
        fields = _fields(line)
        dim = dim or max(1, len(fields) - 1)
        # A word may hold spaces, as in GloVe 840B; but one that ends in a number is a long row.
        words = fields[:-dim]
        vector = _numbers(fields[-dim:])
        if not words or vector is None or (len(words) > 1 and _numbers(words[-1:]) is not None):
            raise InputError(
                f"{path}:{number}: expected a word and {dim} finite numbers, separated by spaces, "
                f"but the line starts {line[:30]!r} and has {len(fields)} fields. "
                "Mend or remove the line."
            )
        found += 1
        yield " ".join(words), vector
    _check_count(path, promised, found)


def _fields(line: str) -> list[str]:
    """Split at spaces and tabs alone, since other white space can be a word."""
    return [field for field in line.replace("\t", " ").split(" ") if field]


def _numbers(fields: list[str]) -> NDArray[np.float32] | None:
    try:
        vector = np.array(fields, dtype=np.float32)
    except ValueError:
        return None
    return vector if np.isfinite(vector).all() else None


def _binary_entries(path: Path) -> _Entries:
    with open_bytes(path) as stream:
        promised, dim = map(int, stream.readline().split())
        found = 0
        while (word := _read_word(stream)) is not None:
            found += 1
            data = stream.read(4 * dim)
            vector = np.frombuffer(data, "<f4", count=len(data) // 4)
            if len(vector) < dim or not np.isfinite(vector).all():
                raise InputError(
                    f"{path}: vector {found:,} ({word[:30]!r}) is cut off or not finite. "
                    "Fetch the file again."
                )
            yield word, vector
    _check_count(path, promised, found)


def _read_word(stream: io.BufferedIOBase) -> str | None:
    """Read up to the next space, or return None at the end of the file."""
    word = bytearray()
    while (byte := stream.read(1)) not in (b" ", b""):
        word += byte
    word = word.lstrip(b"\n")
    # word2vec cuts long words at a byte, which may be in the middle of a character.
    return word.decode(errors="replace") if word or byte else None


def _check_count(path: Path, promised: int | None, found: int) -> None:
    if promised not in (None, found):
        _log.warning(
            f"{path}: the header promises {promised:,} vectors, but {found:,} follow, and those "
            "are used. If you did not cut the file yourself, fetch it again."
        )


def _from_spacy(name: str) -> WordVectors:
    vocab = load_spacy(name, exclude=["tok2vec", "tagger", "parser", "senter", "ner"]).vocab
    rows = {vocab.strings[key]: int(row) for key, row in vocab.vectors.key2row.items()}
    if not rows:
        raise InputError(
            f"The spaCy model {name!r} has no table of word vectors. "
            "Use one that has, such as en_core_web_md or en_core_web_lg."
        )
    return WordVectors(rows, np.asarray(vocab.vectors.data, dtype=np.float32))
