"""Running text as numbers on disk. It is tokenised once, and then need not fit in memory."""

import hashlib
import json
import shutil
from array import array
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError
from probekit.runtime.outputs import publish, staging
from probekit.runtime.progress import progress_bar
from probekit.runtime.textfiles import open_bytes
from probekit.text.documents import Documents

_INDEX = "index.json"
_BLOCK = 2**22  # words


class NumberedText:
    """Sentence i has the ``words`` from ``offsets[i]`` up to ``offsets[i + 1]``.

    A word is a place in ``forms``, and ``starts`` has the first sentence of each document. What
    an earlier run left in the folder is used if it is of the same ``source``.
    """

    def __init__(self, documents: Documents, source: str, folder: Path, *, lowercase: bool) -> None:
        self._folder = folder
        try:
            self._open(source)
        except (KeyError, OSError, ValueError):
            _write(documents, source, folder, lowercase)
            self._open(source)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def sentence(self, number: int) -> NDArray[np.int32]:
        return self.words[self.offsets[number] : self.offsets[number + 1]]

    def counts(self) -> NDArray[np.intp]:
        """Return how often each form occurs."""
        counts = np.zeros(len(self.forms), dtype=np.intp)
        for start in range(0, len(self.words), _BLOCK):
            counts += np.bincount(self.words[start : start + _BLOCK], minlength=len(counts))
        return counts

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _open(self, source: str) -> None:
        index = json.loads((self._folder / _INDEX).read_bytes())
        self.forms: list[str] = index["forms"]
        self.words, self.offsets, self.starts = (
            np.asarray(np.memmap(self._folder / name, dtype, "r"))
            for name, dtype in (("words", np.int32), ("offsets", np.int64), ("starts", np.int64))
        )
        if (index["source"], index["words"], index["words"]) != (
            source,
            len(self.words),
            self.offsets[-1],
        ):
            raise ValueError("the folder holds another text, or a part of one")


def hash_source(documents: Documents, *, lowercase: bool) -> str:
    """Return a SHA-256 of the files' content, and of how they are read. Refuse a repeat."""
    digest = hashlib.sha256(repr((documents.format, documents.spacy, lowercase)).encode())
    seen: dict[bytes, Path] = {}
    for file in documents.files:
        with open_bytes(file) as stream:
            content = hashlib.file_digest(stream, "sha256").digest()
        if content in seen:
            raise InputError(
                f"{file} has the same text as {seen[content]}, so its held-out passages would be "
                "trained on. Leave one of them out."
            )
        seen[content] = file
        digest.update(content)
    return digest.hexdigest()


def _write(documents: Documents, source: str, folder: Path, lowercase: bool) -> None:
    numbers: dict[str, int] = {}
    count = sentences = 0
    with staging(folder) as scratch:
        with (
            (scratch / "words").open("wb") as words,
            (scratch / "offsets").open("wb") as offsets,
            (scratch / "starts").open("wb") as starts,
            progress_bar("Tokenising", unit="sentences") as bar,
        ):
            offsets.write(array("q", [0]))
            within = False  # a document
            for sentence in documents:
                if sentence:
                    starts.write(array("q", [] if within else [sentences]))
                    forms = map(str.lower, sentence) if lowercase else sentence
                    words.write(array("i", [numbers.setdefault(f, len(numbers)) for f in forms]))
                    count = count + len(sentence)
                    sentences = sentences + 1
                    offsets.write(array("q", [count]))
                    bar.update()
                within = bool(sentence)
        if not count:
            raise InputError(f"{documents.files[0]} holds no text. Check the step that made it.")
        index = {"source": source, "words": count, "forms": list(numbers)}
        (scratch / _INDEX).write_text(json.dumps(index))
        publish(scratch, folder, index=_INDEX, replacing=())
