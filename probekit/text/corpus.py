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
from probekit.text.readers.frames import is_records
from probekit.text.readers.plain import RawText
from probekit.text.readers.tables import read_frame
from probekit.text.sentence import COLUMNS, Sentence
from probekit.text.settings import InputSettings

# Files; or a data frame or other records; or sentences, each of which may be a list of words.
Inputs = PathLike | Iterable[PathLike | Mapping[str, Any] | Sentence | Sequence[str]]

_log = logging.getLogger(__name__)
_ROUGH_WORD = re.compile(r"\w+|\S")
_FILE_NAME = re.compile(r"[/\\]|\.\w+$")
_KEPT_WORDS = 100_000  # a smaller input stays in memory, and is read only once

T = TypeVar("T")


@dataclass(frozen=True)
class InputFile:
    path: Path
    format: str
    doubt: str | None  # about the format


@dataclass(frozen=True, eq=False)
class _Source:
    """A file, or what was given from Python, and what reading it through has shown."""

    read: Callable[[], Iterable[Sentence | RawText]]
    items: int  # sentences or, for prose, paragraphs
    words: int  # for raw text, an estimate
    has_raw_text: bool
    lacking: frozenset[str]  # the columns that spaCy could fill


class Corpus:
    """Making one reads the input through, so that a malformed row is found before any long work.

    It can be iterated any number of times. ``files`` is empty for input given from Python.
    """

    def __init__(self, inputs: Inputs, settings: InputSettings) -> None:
        self.settings = settings
        self.files: list[InputFile] = []
        self._sources: list[_Source] = []
        given = _listed(inputs, settings)
        if all(isinstance(each, str | os.PathLike) for each in given):
            for path in given:
                _check_not_a_sentence(path)
                self._add_file(input_path(path))
        else:
            items = _from_python(given, settings)
            self._sources.append(_survey(lambda: items, "The input", room=0))
        self._tagger = None
        if any(map(self._needs_spacy, self._sources)):
            from probekit.text.tagger import Tagger  # imports spaCy

            self._tagger = Tagger(settings.spacy)

    @property
    def size(self) -> int | None:
        """The number of sentences, unless only splitting prose will tell."""
        if self.settings.words is not None:
            return len(self._sample)
        if any(file.format == "prose" for file in self.files):
            return None
        return sum(source.items for source in self._sources)

    @property
    def words(self) -> int:
        """The number of words. For raw text, it is an estimate."""
        if self.settings.words is not None:
            return sum(map(len, self._sample))
        return sum(source.words for source in self._sources)

    def describe_files(self) -> list[dict[str, str | None]]:
        return [{"name": f.path.name, "format": f.format, "doubt": f.doubt} for f in self.files]

    def with_trees(self) -> "Corpus":
        """Return the corpus in which the sentences of SNLI files come with their trees."""
        if not any(file.format == "snli" for file in self.files):
            return self
        return Corpus([file.path for file in self.files], replace(self.settings, trees=True))

    def __iter__(self) -> Iterator[Sentence]:
        if self.settings.words is not None:
            yield from self._sample
            return
        for source in self._sources:
            yield from self._tag(source.read(), source)

    def _add_file(self, path: Path) -> None:
        format, doubt = choose_format(path, self.settings.chosen_format)
        self.files.append(InputFile(path, format, doubt))
        read = partial(read_file, path, format, self.settings)
        room = _KEPT_WORDS - sum(source.words for source in self._sources)
        self._sources.append(_survey(read, str(path), room))

    @cached_property
    def _sample(self) -> list[Sentence]:
        wanted = self.settings.words
        assert wanted is not None
        sentences = self._draw_sentences(wanted)
        found = sum(map(len, sentences))
        if found < wanted:
            names = " with ".join(file.path.name for file in self.files) or "The input"
            _log.warning(
                f"{names} has only {found:,} of the {wanted:,} words asked for. All are used."
            )
        return sentences

    def _draw_sentences(self, words: int) -> list[Sentence]:
        """Draw sentences with so many words in all. Only what may be drawn is tagged."""
        items = ((source, item) for source in self._sources for item in source.read())
        drawn = draw(items, words, lambda pair: _least_words(pair[1]))
        tagged = (
            sentence
            for source, pairs in groupby(drawn, itemgetter(0))
            for sentence in self._tag(map(itemgetter(1), pairs), source)
        )
        return draw(tagged, words, len)

    def _needs_spacy(self, source: _Source) -> bool:
        return source.has_raw_text or (self.settings.fill_columns and bool(source.lacking))

    def _tag(self, items: Iterable[Sentence | RawText], source: _Source) -> Iterator[Sentence]:
        if self._tagger and self._needs_spacy(source):
            return self._tagger.tag(items, source.lacking if self.settings.fill_columns else ())
        return (item for item in items if isinstance(item, Sentence))


def _least_words(item: Sentence | RawText) -> int:
    """A treebank's word may hold a space, and tokenising only adds to a raw text's words."""
    return len(item) if isinstance(item, Sentence) else len(item.text.split())


def _listed(inputs: Inputs, settings: InputSettings) -> list[Any]:
    """Return the paths or the sentences. Records are turned into the latter."""
    if isinstance(inputs, str | os.PathLike):
        return [inputs]
    if is_records(inputs):
        return list(read_frame(inputs, settings.text_column))
    if not isinstance(inputs, Iterable) or isinstance(inputs, bytes):
        raise _not_input(inputs)
    given = list(inputs)
    if not given:
        raise InputError("No input was given. Name at least one file, or give a sentence.")
    return _listed(given, settings) if is_records(given) else given


def _check_not_a_sentence(given: PathLike) -> None:
    """Text is taken for a file's name, though other libraries take it for a sentence."""
    is_sentence = isinstance(given, str) and " " in given and not _FILE_NAME.search(given)
    if is_sentence and not os.path.exists(given):  # noqa: PTH110 (pathlib fails on a long name)
        raise InputError(
            f"There is no file {reprlib.repr(given)}. Check the path or, if it is a sentence, put "
            "it in a file. From Python, sentences can be given as in [{'text': 'Dogs bark.'}]."
        )


def _from_python(given: list[Any], settings: InputSettings) -> list[Sentence | RawText]:
    if settings.format not in (None, "table") or settings.column_names:
        raise InputError(
            f"{argument('format')} and {argument('columns')} describe files, and the input is "
            "not one. Leave them out."
        )
    items = [_as_item(each, number) for number, each in enumerate(given)]
    doubtful = [item for item in items if isinstance(item, Sentence) and _holds_text(item)]
    if len(doubtful) > len(items) / 2:
        _log.warning(
            f"{reprlib.repr(doubtful[0].words)} is read as the words of one sentence. If it is a "
            "text and its label, give each as in {'text': 'Dogs bark.', 'label': 'present'}."
        )
    return items


def _holds_text(sentence: Sentence) -> bool:
    """A word may hold a space, as in Vietnamese, but seldom three."""
    return any(word.strip().count(" ") >= 3 for word in sentence.words)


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


def _survey(read: Callable[[], Iterable[Sentence | RawText]], name: str, room: int) -> _Source:
    """Read a source through. If it has no more words than ``room``, keep what was read."""
    kept = []
    items = 0
    words = 0
    known = set[str]()
    has_raw_text = False
    has_words = False
    with progress_bar(f"Reading {Path(name).name}", unit="items") as bar:
        for item in read():
            items += 1
            words += _count_words(item)
            if isinstance(item, RawText):
                has_raw_text = True
            else:
                known.update(item.columns)
                _check_not_withheld(item, name)
            has_words = has_words or bool(item.text.strip("_ "))
            if words <= room:
                kept.append(item)
            bar.update()
    if not items:
        raise InputError(f"{name} holds no sentences. Check the step that made it.")
    if not has_words:
        raise _withheld(name, "every word")
    return _Source(
        kept.copy if words <= room else read, items, words, has_raw_text, _lacking(known)
    )


def _check_not_withheld(sentence: Sentence, name: str) -> None:
    """A real row of underscores has one tag throughout, or two."""
    if not sentence.text.strip("_ ") and len(set(sentence.pos or sentence.tag or ())) > 2:
        raise _withheld(name, f"every word of sentence {sentence.id}")


def _withheld(name: str, what: str) -> InputError:
    return InputError(
        f"{name}: {what} is _, so this treebank's text is withheld, as some licences require. "
        "Put the words back as its README says, or remove the sentences that lack them."
    )


def _count_words(item: Sentence | RawText) -> int:
    if isinstance(item, Sentence):
        return len(item)
    if not item.prose:
        check_words(len(item.text.split()), item.id)
    return len(_ROUGH_WORD.findall(item.text))


def _lacking(known: set[str]) -> frozenset[str]:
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
