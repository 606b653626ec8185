"""Input files as one stream of annotated sentences, or a random sample of it."""

import heapq
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import TypeVar

from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.limits import check_words
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.text.readers.formats import READERS, choose_format
from probekit.text.readers.plain import RawText
from probekit.text.readers.snli import read_snli
from probekit.text.sentence import COLUMNS, Sentence

_ROUGH_WORD = re.compile(r"\w+|\S")

T = TypeVar("T")


@dataclass(frozen=True)
class InputFile:
    path: Path
    format: str
    doubt: str | None  # about the format
    items: int  # sentences or, for prose, paragraphs
    words: int  # for raw text, an estimate
    to_tag: frozenset[str]  # the columns left to spaCy


class Corpus:
    """Making one reads the files through, so that a malformed row is found before any long work.

    With ``trees``, the sentences of an SNLI file come with their trees and those trees' words.
    """

    def __init__(
        self,
        inputs: PathLike | Sequence[PathLike],
        format: str | None,
        spacy: str,
        *,
        trees: bool = False,
    ) -> None:
        paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        if not paths:
            raise InputError("No input was given. Name at least one file.")
        if format is not None:
            check_choice("format", format, READERS)
        self._trees = trees
        self.files = [_survey(as_path(path), format, trees) for path in paths]
        self._tagger = None
        if any(file.to_tag for file in self.files):
            from probekit.text.tagger import Tagger  # imports spaCy

            self._tagger = Tagger(spacy)

    @property
    def size(self) -> int | None:
        """The number of sentences, unless only splitting prose will tell."""
        if any(file.format == "prose" for file in self.files):
            return None
        return sum(file.items for file in self.files)

    @property
    def words(self) -> int:
        return sum(file.words for file in self.files)

    def describe_files(self) -> list[dict[str, str | None]]:
        return [{"name": f.path.name, "format": f.format, "doubt": f.doubt} for f in self.files]

    def __iter__(self) -> Iterator[Sentence]:
        for file in self.files:
            yield from self._tag(_read(file.path, file.format, self._trees), file)

    def sample(self, words: int) -> list[Sentence]:
        """Draw sentences with so many words in all. Only what may be drawn is tagged."""
        items = ((f, item) for f in self.files for item in _read(f.path, f.format, self._trees))
        drawn = draw(items, words, lambda pair: len(pair[1].text.split()))
        tagged = (
            sentence
            for file, pairs in groupby(drawn, itemgetter(0))
            for sentence in self._tag(map(itemgetter(1), pairs), file)
        )
        return draw(tagged, words, len)

    def _tag(self, items: Iterable[Sentence | RawText], file: InputFile) -> Iterator[Sentence]:
        if self._tagger and file.to_tag:
            return self._tagger.tag(items, file.to_tag)
        return (item for item in items if isinstance(item, Sentence))


def tag_sentences(given: Sequence[Sentence | Sequence[str]], spacy: str) -> Iterable[Sentence]:
    """Treat sentences, or lists of words, as a file's are."""
    if not len(given):
        raise InputError("No sentence was given. Give at least one.")
    made = (s if isinstance(s, Sentence) else Sentence(s) for s in given)  # type: ignore[arg-type]
    sentences = [replace(s, id=s.id or str(number)) for number, s in enumerate(made)]
    to_tag = _to_tag({name for sentence in sentences for name in sentence.columns})
    if not to_tag:
        return sentences
    from probekit.text.tagger import Tagger  # imports spaCy

    return Tagger(spacy).tag(sentences, to_tag)


def _read(path: Path, format: str, trees: bool) -> Iterator[Sentence | RawText]:
    return read_snli(path, trees=trees) if format == "snli" else READERS[format](path)


def _survey(path: Path, format: str | None, trees: bool) -> InputFile:
    format, doubt = choose_format(path, format)
    items = 0
    words = 0
    known = set[str]()
    with progress_bar(f"Reading {path.name}", unit="items") as bar:
        for item in _read(path, format, trees):
            items = items + 1
            words = words + _count_words(item)
            known.update(item.columns if isinstance(item, Sentence) else ())
            bar.update()
    if not items:
        raise InputError(f"{path} holds no sentences. Check the step that made it.")
    return InputFile(path, format, doubt, items, words, _to_tag(known))


def _count_words(item: Sentence | RawText) -> int:
    if isinstance(item, Sentence):
        return len(item)
    if not item.prose:
        check_words(len(item.text.split()), item.id)
    return len(_ROUGH_WORD.findall(item.text))


def _to_tag(known: set[str]) -> frozenset[str]:
    # spaCy's labels are not a treebank's, so it fills whole columns of a file and never gaps in
    # one. Heads and relations make sense only from the same parse.
    if known & {"head", "dep"}:
        known |= {"head", "dep"}
    return frozenset() if known >= {"pos", "dep"} else frozenset(COLUMNS) - known


def draw(items: Iterable[T], total: int, size: Callable[[T], int]) -> list[T]:
    """Draw items until their sizes reach ``total``, and keep their order. The draw never varies."""
    random = Random(0)
    held = 0
    drawn: list[tuple[float, int, T]] = []
    for place, item in enumerate(items):
        heapq.heappush(drawn, (random.random(), place, item))
        held += size(item)
        while held - size(drawn[0][2]) >= total:
            held -= size(heapq.heappop(drawn)[2])
    return [item for _, _, item in sorted(drawn, key=itemgetter(1))]
