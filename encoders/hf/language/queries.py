"""What a language model is given, and asked for, so that a sentence is scored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from probekit.encoders.hf.editing import UNTOUCHED, words_of_pieces
from probekit.encoders.hf.pieces import Pieces
from probekit.encoders.hf.windows import cover
from probekit.models.edits import NO_WORD


class Question(NamedTuple):
    """How probable the output at ``place`` makes ``token``. The answer is added to ``total``."""

    place: int
    token: int
    total: int


@dataclass(frozen=True)
class Query:
    """One input of the model. ``words`` has each token's word, as an ``Editor`` takes it."""

    ids: list[int]
    words: list[int]
    questions: list[Question]

    def keys(self, by_word: bool) -> tuple[object, ...]:
        """What decides each token's state. Under an edit that chooses words, its word does too."""
        return tuple(zip(self.ids, self.words, strict=True)) if by_word else tuple(self.ids)


@dataclass(frozen=True)
class Text:
    """A sentence's pieces. Words are counted through all the sentences that are being scored."""

    ids: list[int]
    words: list[int]  # the first word that each piece serves, or NO_WORD for a space marker
    owners: list[int]  # the word that each piece's log-probability counts to

    @classmethod
    def of(cls, pieces: Pieces, first_word: int) -> Self:
        words = words_of_pieces(pieces, first_word)
        owners = []
        following = first_word + len(pieces.of_word) - 1
        for word in reversed(words):
            following = following if word == NO_WORD else word
            owners.append(following)
        return cls(pieces.ids, words, owners[::-1])


@dataclass(frozen=True)
class Frame:
    """The special tokens round a text, and the most tokens that an input may have."""

    opening: Sequence[int]
    closing: Sequence[int]
    window: int

    @property
    def room(self) -> int:
        return self.window - len(self.opening) - len(self.closing)

    def around(self, text: Text, read: range) -> Query:
        """Return the input for some of a text's pieces, with no question yet."""
        ids = [*self.opening, *text.ids[read.start : read.stop], *self.closing]
        before = [UNTOUCHED] * len(self.opening)
        after = [UNTOUCHED] * len(self.closing)
        return Query(ids, [*before, *text.words[read.start : read.stop], *after], [])

    def place(self, piece: int, read: range) -> int:
        return len(self.opening) + piece - read.start


def causal_queries(text: Text, frame: Frame) -> Iterator[Query]:
    """Ask for each piece at the token before it. So the last piece need not be read."""
    for read, keep in cover(len(text.ids), frame.room, causal=True):
        query = frame.around(text, read[:-1])
        for piece in keep:
            before = frame.place(piece, read) - 1
            if before >= 0:  # without a start token, nothing predicts the first piece
                query.questions.append(Question(before, text.ids[piece], text.owners[piece]))
        if query.questions:
            yield query


def masked_queries(
    text: Text, frame: Frame, mask: int, units: Sequence[int], first_total: int
) -> Iterator[Query]:
    """Ask for each piece with it masked, and with it the later pieces of the same unit."""
    for read, keep in cover(len(text.ids), frame.room, causal=False):
        for piece in keep:
            query = frame.around(text, read)
            for later in range(piece, read.stop):
                if units[later] != units[piece]:
                    break
                query.ids[frame.place(later, read)] = mask
                query.words[frame.place(later, read)] = NO_WORD
            total = first_total + text.owners[piece]
            query.questions.append(Question(frame.place(piece, read), text.ids[piece], total))
            yield query


def merged(queries: Iterable[Query], by_word: bool) -> list[Query]:
    """Put the questions about equal inputs to one of them."""
    distinct: dict[tuple[object, ...], Query] = {}
    for query in queries:
        first = distinct.setdefault(query.keys(by_word), query)
        if first is not query:
            first.questions.extend(query.questions)
    return list(distinct.values())
