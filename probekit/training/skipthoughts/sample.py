"""A random sample of running text, in passages, so that a sentence keeps its neighbours."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from probekit.runtime.errors import argument
from probekit.runtime.paths import PathLike
from probekit.text.corpus import draw
from probekit.text.documents import Documents

_log = logging.getLogger(__name__)
_PASSAGE = 100  # sentences


class _Passage(NamedTuple):
    document: int
    number: int  # within the document
    sentences: list[list[str]]

    def count_words(self) -> int:
        return sum(map(len, self.sentences))


class SampledDocuments(Documents):
    """Passages with about so many ``words`` in all. A document ends where one was left out."""

    def __init__(self, inputs: Sequence[PathLike], format: str, spacy: str, words: int) -> None:
        super().__init__(inputs, format, spacy)
        self._words = words

    def __iter__(self) -> Iterator[list[str]]:
        drawn = draw(_passages(super().__iter__()), self._words, _Passage.count_words)
        found = sum(passage.count_words() for passage in drawn)
        if found < self._words:
            _log.warning(
                f"The text has only {found:,} words, fewer than "
                f"{argument('words', self._words)}. All are used."
            )
        chosen = {(passage.document, passage.number) for passage in drawn}
        for passage in drawn:
            yield from passage.sentences
            if (passage.document, passage.number + 1) not in chosen:
                yield []


def _passages(sentences: Iterable[list[str]]) -> Iterator[_Passage]:
    passage = _Passage(0, 0, [])
    for sentence in sentences:
        if sentence:
            passage.sentences.append(sentence)
        elif passage.sentences or passage.number:
            yield passage
            passage = _Passage(passage.document + 1, 0, [])
        if len(passage.sentences) == _PASSAGE:
            yield passage
            passage = _Passage(passage.document, passage.number + 1, [])
