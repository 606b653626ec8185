"""Running text, as documents of tokenised sentences. Nothing is tagged."""

import logging
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from probekit.runtime.archives import plain_name
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.textfiles import read_lines
from probekit.text.readers.formats import doubt_running_text
from probekit.text.readers.plain import read_prose, split_tokens
from probekit.text.settings import RUNNING_TEXT
from probekit.text.spacy_models import load_spacy

if TYPE_CHECKING:
    from spacy.language import Language

_log = logging.getLogger(__name__)


def check_text_format(format: str) -> None:
    """Refuse a format that is not one of running text."""
    check_choice("format of running text", format, RUNNING_TEXT)


class Documents:
    """A file is a document. In the formats of one sentence a line, a blank line ends one too."""

    def __init__(self, inputs: PathLike | Sequence[PathLike], format: str, spacy: str) -> None:
        check_text_format(format)
        given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        self.files = [file for path in given for file in text_files(as_path(path))]
        self.format = format
        self.spacy = None if format == "tokens" else spacy
        if not self.files:
            raise InputError("No input was given. Name at least one file or folder.")
        if doubts := [doubt for file in self.files if (doubt := doubt_running_text(file, format))]:
            others = f" Other files in doubt: {len(doubts) - 1:,}." if doubts[1:] else ""
            _log.warning(f"{doubts[0]}{others} The format decides where documents end.")

    def __iter__(self) -> Iterator[list[str]]:
        """Yield each sentence's words, and an empty list where a document ends."""
        for file in self.files:
            yield from self._prose(file) if self.format == "prose" else self._lines(file)
            yield []

    def _lines(self, file: Path) -> Iterator[list[str]]:
        for _, line in read_lines(file):
            if self.format == "tokens" or not line.strip():
                yield split_tokens(line) if line.strip() else []
            else:
                yield [token.text for token in self._nlp.tokenizer(" ".join(line.split()))]

    def _prose(self, file: Path) -> Iterator[list[str]]:
        from probekit.text.tagger import make_doc  # imports spaCy

        docs = (make_doc(self._nlp, paragraph) for paragraph in read_prose(file))
        for doc in self._nlp.pipe(docs, batch_size=64):
            yield from ([token.text for token in sentence] for sentence in doc.sents)

    @cached_property
    def _nlp(self) -> "Language":
        """Keep only what splits sentences: the ``senter``, which is far faster than the parser."""
        nlp = load_spacy(str(self.spacy), exclude=["ner", "parser"])
        if "senter" in nlp.component_names:
            nlp.enable_pipe("senter")
            nlp.select_pipes(enable=["senter"])
        else:
            nlp.select_pipes(disable=nlp.pipe_names)
            nlp.add_pipe("sentencizer", name="by punctuation")
        return nlp


def text_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (file for file in sorted(path.rglob("*")) if file.is_file())
    found = [f for f in inside if not any(p.startswith(".") for p in f.relative_to(path).parts)]
    texts = [file for file in found if plain_name(file).endswith(".txt")]
    if not texts:
        raise InputError(f"{path} holds no .txt file. Name the files themselves.")
    if others := sorted(set(found) - set(texts)):
        _log.warning(
            f"{path}: only .txt files are read, which leaves out {len(others):,}, such "
            f"as {others[0].name}. To read another file, name it."
        )
    return texts
