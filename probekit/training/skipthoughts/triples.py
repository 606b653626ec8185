"""The examples of skip-thoughts: a sentence between its two neighbours, in one document."""

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.encoders.skipthoughts.decoders import SentenceBatch
from probekit.encoders.skipthoughts.gru import Steps
from probekit.encoders.skipthoughts.model import END, UNKNOWN
from probekit.runtime.errors import InputError, argument
from probekit.text.numbered import NumberedText

SPLITS = ("train", "dev", "test")
_PASSAGE = 50  # sentences
_MOST_PASSAGES = 50  # in each held-out split
_SHARE = 50  # at most one sentence in so many goes to each, unless the text is very short

SentenceNumbers = NDArray[np.integer]


class Triples:
    """``middles`` has each split's triples, by the number of the sentence in the middle.

    Whole passages are held out, so no sentence serves in two splits. The vocabulary is of the
    training sentences alone, in order of frequency. It has no word that occurs once, so that even
    a short text teaches the model ``UNK``.
    """

    def __init__(self, text: NumberedText, *, vocabulary: int, max_words: int) -> None:
        self._text = text
        self._split = _assign_splits(len(text))
        opens = np.zeros(len(text), dtype=bool)
        opens[text.starts] = True
        in_document = ~(opens[1:-1] | opens[2:])
        short = np.diff(text.offsets) <= max_words
        usable = in_document & short[:-2] & short[1:-1] & short[2:]
        self.too_long = int(in_document.sum() - usable.sum())
        usable &= (self._split[:-2] == self._split[1:-1]) & (self._split[1:-1] == self._split[2:])
        self.middles: dict[str, SentenceNumbers] = {
            name: np.flatnonzero(usable & (self._split[1:-1] == number)) + 1
            for number, name in enumerate(SPLITS)
        }
        if min(map(len, self.middles.values())) < 2:
            found = ", ".join(f"{len(m):,} for {name}" for name, m in self.middles.items())
            raise InputError(
                f"The text has {len(text):,} sentences in {len(text.starts):,} documents, and "
                f"too few runs of three sentences: {found}, with {self.too_long:,} left out by "
                f"{argument('max_words', max_words)}. Give more text, with no blank line inside a "
                "document unless it is prose."
            )
        self._choose_vocabulary(vocabulary)

    def sentences(self, numbers: SentenceNumbers, device: torch.device) -> SentenceBatch:
        words = [self._rows[self._text.sentence(number)] for number in numbers.tolist()]
        lengths = np.array(list(map(len, words)))
        rows = np.insert(np.concatenate(words), np.cumsum(lengths), self.vocabulary[END])
        return SentenceBatch(
            torch.as_tensor(rows, device=device), Steps((lengths + 1).tolist(), device)
        )

    def lengths(self, numbers: SentenceNumbers) -> NDArray[np.int64]:
        return np.asarray(self._text.offsets[numbers + 1] - self._text.offsets[numbers])

    def _choose_vocabulary(self, size: int) -> None:
        text = self._text
        counts = text.counts()
        held_out = np.concatenate(list(map(text.sentence, np.flatnonzero(self._split).tolist())))
        counts -= np.bincount(held_out, minlength=len(counts))
        by_frequency = np.argsort(-counts, kind="stable")
        ranked = (text.forms[number] for number in by_frequency[: (counts > 1).sum()])
        words = list(dict.fromkeys([END, UNKNOWN, *ranked]))[:size]
        self.vocabulary = {word: row for row, word in enumerate(words)}
        unknown = self.vocabulary[UNKNOWN]
        self._rows = np.array([self.vocabulary.get(form, unknown) for form in text.forms])
        self.unknown_word_rate = float(np.mean(self._rows[held_out] == unknown))


def _assign_splits(sentences: int) -> NDArray[np.int8]:
    """Spread the held-out passages evenly over the text. They do not depend on the seed."""
    length = min(_PASSAGE, sentences // 10)
    count = min(_MOST_PASSAGES, max(1, sentences // (_SHARE * _PASSAGE)))
    split = np.zeros(sentences, dtype=np.int8)
    for passage in range(2 * count):
        start = (2 * passage + 1) * sentences // (4 * count)
        split[start : start + length] = 1 + passage % 2
    return split
