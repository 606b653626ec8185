"""What is measured while a model is edited: a number for each pair, or for each word."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.interventions.editing import NO_EDIT, Intervention
from probekit.analysis.interventions.word_tags import word_tags
from probekit.models.edits import ReusesLayers, ScoresText
from probekit.models.encoder import Encoder, unwrapped
from probekit.models.language import sum_by_sentence
from probekit.results.effects import Items, Outcomes
from probekit.results.interventions import MeasureRecord
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import digest
from probekit.runtime.progress import progress_bar
from probekit.text.sentence import Sentence

Numbers = NDArray[np.intp]

_CHUNK_WORDS = 1500  # a masked model keeps a batch of states for each of them
_ANNOTATIONS = ("lemma", "pos", "tag", "feats", "dep")


class Measure(ABC):
    """A model's behaviour on some items, which are run through it a chunk at a time."""

    encoder: Encoder
    record: MeasureRecord
    items: Items
    sentences: Sequence[Sentence]  # all that are read

    def run(self, interventions: Sequence[Intervention], title: str) -> list[Outcomes]:
        """Return every item's outcome under each intervention. They must edit one layer."""
        found = [np.empty(self.record.items) for _ in interventions]
        with progress_bar(title, unit=self.record.unit, total=self.record.items) as bar:
            for chunk in self.chunks():
                with _reusing_layers(self.encoder):
                    for outcomes, intervention in zip(found, interventions, strict=True):
                        outcomes[chunk] = self.outcomes(chunk, intervention)
                bar.update(len(chunk))
        return found

    @property
    def fingerprint(self) -> str:
        """A hash of all that the outcomes depend on, but the encoder and the edits."""
        items = self.items.groups, self.items.subsets
        return digest(self.record.to_json(), self.sentences, *items, self.head_hash())

    def head_hash(self) -> str:
        """The encoder's hash leaves out its head, so one sentence's score stands for that."""
        return digest(_log_probabilities(self.encoder, self.sentences[:1], NO_EDIT).sum().round(2))

    @abstractmethod
    def chunks(self) -> Iterator[Numbers]:
        """Yield the items that are run together."""

    @abstractmethod
    def outcomes(self, chunk: Numbers, intervention: Intervention) -> Outcomes: ...


def chunks_by_length(lengths: NDArray[Any]) -> list[Numbers]:
    """Put things of like length together, which spares padding."""
    order = np.argsort(lengths, kind="stable")
    numbers = np.cumsum(lengths[order]) // _CHUNK_WORDS
    return np.split(order, np.flatnonzero(np.diff(numbers)) + 1)


def check_finite(values: NDArray[Any], encoder: Encoder) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"{encoder.info.name} gives NaN or infinity. If it runs in float16, use "
            f"{argument('precision', 'bfloat16')}. Otherwise check its weights."
        )


class PairAccuracy(Measure):
    """Whether a language model prefers each pair's good sentence. A tie is no preference.

    ``sentences`` has each pair's good one, and then its bad one.
    """

    def __init__(
        self,
        model: Encoder,
        sentences: Sequence[Sentence],
        subsets: Sequence[str],
        record: MeasureRecord,
    ) -> None:
        self.encoder = model
        self.record = record
        self.items = Items(np.arange(record.items), np.array(subsets, dtype=str))
        pairs = zip(sentences[::2], sentences[1::2], strict=True)
        self.sentences = [each for good, bad in pairs for each in (good, _tagged_like(good, bad))]

    def chunks(self) -> Iterator[Numbers]:
        yield from chunks_by_length(_lengths(self.sentences).reshape(-1, 2).sum(1))

    def outcomes(self, chunk: Numbers, intervention: Intervention) -> Outcomes:
        sentences = [self.sentences[2 * pair + side] for pair in chunk for side in (0, 1)]
        words = _log_probabilities(self.encoder, sentences, intervention)
        good, bad = sum_by_sentence(words, sentences).reshape(-1, 2).T
        texts = np.array([sentence.written for sentence in sentences], dtype=object)
        differ = texts[::2] != texts[1::2]  # or rounding could break the tie
        return np.asarray((good > bad) & differ, dtype=float)


class WordLoss(Measure):
    """Each word's negative log-probability under a language model, in nats."""

    def __init__(
        self, model: Encoder, sentences: Sequence[Sentence], record: MeasureRecord
    ) -> None:
        self.encoder = model
        self.record = record
        self.sentences = sentences
        self._lengths = _lengths(sentences)
        self._sentence_of_word = np.repeat(np.arange(len(sentences)), self._lengths)
        numbers: dict[Sequence[str], int] = {}  # equal sentences are resampled together
        groups = np.array([numbers.setdefault(s.words, len(numbers)) for s in sentences])
        tags = word_tags(sentences, record.by[0])
        self.items = Items(groups[self._sentence_of_word], np.array(tags, dtype=str))

    def chunks(self) -> Iterator[Numbers]:
        for sentences in chunks_by_length(self._lengths):
            yield np.flatnonzero(np.isin(self._sentence_of_word, sentences))

    def outcomes(self, chunk: Numbers, intervention: Intervention) -> Outcomes:
        sentences = [self.sentences[n] for n in np.unique(self._sentence_of_word[chunk])]
        return -_log_probabilities(self.encoder, sentences, intervention)


def _log_probabilities(
    model: Encoder, sentences: Sequence[Sentence], intervention: Intervention
) -> Outcomes:
    scorer = cast(ScoresText, unwrapped(model))
    found = np.asarray(scorer.log_probabilities(sentences, intervention.edits_for(sentences)))
    words = sum(map(len, sentences))
    if found.shape != (words,):
        raise InputError(
            f"{model.info.name} gave log-probabilities of the shape {found.shape} for {words} "
            "words. Give one for each word."
        )
    check_finite(found, model)
    return found.astype(np.float64)


def _lengths(sentences: Sequence[Sentence]) -> Numbers:
    return np.array([len(sentence) for sentence in sentences])


def _reusing_layers(encoder: Encoder) -> AbstractContextManager[None]:
    inner = unwrapped(encoder)
    return inner.reusing_layers() if isinstance(inner, ReusesLayers) else nullcontext()


def _tagged_like(good: Sentence, bad: Sentence) -> Sentence:
    """Give the words that a pair has in common the good sentence's tags.

    A tagger is misled by the bad sentence, and the two would then be edited at different words.
    """
    changes: dict[str, Any] = {}
    matcher = SequenceMatcher(a=good.words, b=bad.words, autojunk=False)
    for column in set(_ANNOTATIONS) & set(good.columns):
        tags = list(getattr(bad, column) or [None] * len(bad))
        for in_good, in_bad, size in matcher.get_matching_blocks():
            tags[in_bad : in_bad + size] = getattr(good, column)[in_good : in_good + size]
        changes[column] = tuple(tags)
    return replace(bad, **changes) if changes else bad
