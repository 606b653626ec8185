"""How a sentence was written: its spacing, and the tokens that stand for several words."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

NO_SPACE = "SpaceAfter=No"  # in CoNLL-U's MISC

Span = tuple[int, int]

_LINE_BREAKS = re.compile(r"[\r\n]+")


class Token(NamedTuple):
    """A run of written characters. It holds one word or, as German "zum" does, several."""

    form: str
    words: tuple[str, ...]
    space_after: str


class Writing(NamedTuple):
    """A sentence's tokens. The last one has no space after it."""

    tokens: tuple[Token, ...]

    @classmethod
    def of(cls, tokens: Sequence[Token]) -> "Writing":
        return cls((*tokens[:-1], tokens[-1]._replace(space_after="")))

    @classmethod
    def spaced(cls, words: Sequence[str]) -> "Writing":
        """Join the words by single spaces, for input that has no spacing of its own."""
        return cls.of([Token(word, (word,), " ") for word in words])

    @classmethod
    def from_misc(cls, words: Sequence[str], misc: Sequence[str | None]) -> "Writing":
        spaces = map(space_after, misc)
        return cls.of([Token(w, (w,), space) for w, space in zip(words, spaces, strict=True)])

    @classmethod
    def from_lists(cls, lists: Sequence[Any]) -> "Writing":
        if isinstance(lists, cls):
            return lists
        return cls(tuple(Token(form, tuple(words), space) for form, words, space in lists[0]))

    @classmethod
    def in_text(cls, words: Sequence[str], text: str) -> "Writing | None":
        """Take the spacing from a text. Return None if the words do not spell it."""
        spaces = spaces_after(words, text)
        if spaces is None:
            return None
        return cls.of([Token(w, (w,), space) for w, space in zip(words, spaces, strict=True)])

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for token in self.tokens for word in token.words)

    @property
    def text(self) -> str:
        return "".join(token.form + token.space_after for token in self.tokens)

    @property
    def is_spaced(self) -> bool:
        """Whether it is no more than its words, joined by single spaces."""
        if any(token.space_after != " " for token in self.tokens[:-1]):
            return False
        return all(token.words == (token.form,) for token in self.tokens)

    @property
    def spans(self) -> tuple[Span, ...]:
        """Each word's characters in the text.

        The words of a token divide its characters if they spell it, and otherwise share them all.
        """
        spans: list[Span] = []
        start = 0
        for token in self.tokens:
            stop = start + len(token.form)
            if "".join(token.words) == token.form:
                spans += pairwise(accumulate(map(len, token.words), initial=start))
            else:
                spans += [(start, stop)] * len(token.words)
            start = stop + len(token.space_after)
        return tuple(spans)


def space_after(misc: str | None) -> str:
    """Return the space that a MISC field puts after its token."""
    return "" if misc and NO_SPACE in misc.split("|") else " "


def spaces_after(forms: Sequence[str], text: str) -> list[str] | None:
    """Return the white space after each form in the text, or None if the forms do not spell it.

    A line break counts as a space, so that a sentence always fits on one line.
    """
    gaps = []
    position = 0
    for form in forms:
        start = text.find(form, position)
        if start < 0:
            return None
        gaps.append(text[position:start])
        position = start + len(form)
    gaps.append(text[position:])
    if "".join(gaps).strip():
        return None
    return [gap if gap in ("", " ") else _LINE_BREAKS.sub(" ", gap) for gap in gaps[1:]]
