"""Input as one stream of annotated sentences, or a random sample of it."""

import heapq
import logging
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from probekit.runtime.errors import InputError, argument
from probekit.runtime.limits import check_words
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.progress import progress_bar
from probekit.text.readers.formats import choose_format, read_file
from probekit.text.readers.plain import RawText
from probekit.text.sentence import COLUMNS, Sentence
from probekit.text.settings import InputSettings

# Files; or a data frame or other records; or sentences, each of which may be a list of words.
Inputs = PathLike | Iterable[PathLike | Mapping[str, Any] | Sentence | Sequence[str]]

_log = logging.getLogger(__name__)
_ROUGH_WORD = re.compile(r"\w+|\S")

T = TypeVar("T")


@dataclass(frozen=True)
class InputFile:
    path: Path
    format: str
    doubt: str | None  # about the format


@dataclass(frozen=True)
class _Source:
    """A file, or what was given from Python, and what reading it through has shown."""

    read: Callable[[], Iterable[Sentence | RawText]]
    items: int  # sentences or, for prose, paragraphs
    words: int  # for raw text, an estimate
    to_tag: frozenset[str]  # the columns left to spaCy


class Corpus:
    """Making one reads the input through, so that a malformed row is found before any long work.

    It can be iterated any number of times. ``files`` is empty for input given from Python.
    """

    def __init__(
        self,
        inputs: Inputs,
        settings: InputSettings | str | None = None,
        spacy: str | None = None,
        *,
        trees: bool = False,
        format: str | None = None,
    ) -> None:
        if not isinstance(settings, InputSettings):
            settings = InputSettings(format=settings or format, spacy=str(spacy), trees=trees)
        self._settings = settings
        self._sources: list[_Source] = []
        self.files: list[InputFile] = []
        given = _listed(inputs, settings)
        if all(isinstance(each, str | os.PathLike) for each in given):
            for path in given:
                self._add_file(input_path(path))
        else:
            items = _from_python(given, settings)
            self._sources.append(_survey(lambda: items, "the input"))
        self._tagger = None
        if any(source.to_tag for source in self._sources):
            from probekit.text.tagger import Tagger  # imports spaCy

            self._tagger = Tagger(settings.spacy)

    @property
    def size(self) -> int | None:
        """The number of sentences, unless only splitting prose will tell."""
        if self._settings.words is not None:
            return len(self._sample)
        if any(file.format == "prose" for file in self.files):
            return None
        return sum(source.items for source in self._sources)

    @property
    def words(self) -> int:
        """The number of words. For raw text, it is an estimate."""
        if self._settings.words is not None:
            return sum(map(len, self._sample))
        return sum(source.words for source in self._sources)

    def describe_files(self) -> list[dict[str, str | None]]:
        return [{"name": f.path.name, "format": f.format, "doubt": f.doubt} for f in self.files]

    def __iter__(self) -> Iterator[Sentence]:
        if self._settings.words is not None:
            yield from self._sample
            return
        for source in self._sources:
            yield from self._tag(source.read(), source)

    def _add_file(self, path: Path) -> None:
        format, doubt = choose_format(path, self._settings.chosen_format)
        self.files.append(InputFile(path, format, doubt))
        self._sources.append(_survey(partial(read_file, path, format, self._settings), str(path)))

    @cached_property
    def _sample(self) -> list[Sentence]:
        wanted = self._settings.words
        assert wanted is not None
        sentences = self.sample(wanted)
        found = sum(map(len, sentences))
        if found < wanted:
            names = ", ".join(file.path.name for file in self.files) or "The input"
            _log.warning(
                f"{names} has only {found:,} of the {wanted:,} words asked for. All are used."
            )
        return sentences

    def sample(self, words: int) -> list[Sentence]:
        """Draw sentences with so many words in all. Only what may be drawn is tagged."""
        items = ((source, item) for source in self._sources for item in source.read())
        drawn = draw(items, words, lambda pair: len(pair[1].text.split()))
        tagged = (
            sentence
            for source, pairs in groupby(drawn, itemgetter(0))
            for sentence in self._tag(map(itemgetter(1), pairs), source)
        )
        return draw(tagged, words, len)

    def _tag(self, items: Iterable[Sentence | RawText], source: _Source) -> Iterator[Sentence]:
        if self._tagger and source.to_tag:
            return self._tagger.tag(items, source.to_tag)
        return (item for item in items if isinstance(item, Sentence))


def tag_sentences(given: Sequence[Sentence | Sequence[str]], spacy: str) -> Iterable[Sentence]:
    return Corpus(given, InputSettings(spacy=spacy))


def _listed(inputs: Inputs, settings: InputSettings) -> list[Any]:
    """Return the paths or the sentences. Records are turned into the latter."""
    if isinstance(inputs, str | os.PathLike):
        return [inputs]
    if not isinstance(inputs, Iterable) or isinstance(inputs, bytes | Mapping):
        raise _not_input(inputs)
    given = list(inputs)
    if not given:
        raise InputError("No input was given. Name at least one file, or give a sentence.")
    return given


def _from_python(given: list[Any], settings: InputSettings) -> list[Sentence | RawText]:
    if settings.format not in (None, "table") or settings.column_names:
        raise InputError(
            f"{argument('format')} and {argument('columns')} describe files, and the input is "
            "not one. Leave them out."
        )
    return [_as_item(each, number) for number, each in enumerate(given)]


def _as_item(given: Any, number: int) -> Sentence | RawText:
    if isinstance(given, Sentence | RawText):
        return replace(given, id=given.id or str(number))
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        words = tuple(given)
        if all(isinstance(word, str) for word in words):
            return Sentence(words, id=str(number))
    raise _not_input(given)


def _not_input(given: object) -> InputError:
    return InputError(
        f"The input cannot be or hold a {type(given).__name__}: {reprlib.repr(given)}. Give only "
        "paths, or a data frame, or dictionaries, or Sentence objects, or lists of words."
    )


def _survey(read: Callable[[], Iterable[Sentence | RawText]], name: str) -> _Source:
    items = 0
    words = 0
    known = set[str]()
    with progress_bar(f"Reading {Path(name).name}", unit="items") as bar:
        for item in read():
            items = items + 1
            words = words + _count_words(item)
            known.update(item.columns if isinstance(item, Sentence) else ())
            bar.update()
    if not items:
        raise InputError(f"{name} holds no sentences. Check the step that made it.")
    return _Source(read, items, words, _to_tag(known))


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
