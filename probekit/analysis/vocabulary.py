"""How the words of the test sentences differ from those of the training sentences."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.splits import Split
from probekit.results.records import VocabularyRecord

_COMMON_WORDS = 50
_SHUFFLES = 100

Text = tuple[str, ...]


def compare_vocabularies(train: Split, test: Split, seed: int) -> VocabularyRecord | None:
    """Measure the share of unseen test words, and the shift in the rates of the commonest words.

    Beside each stands what sentences of one source would give. Unseen words alone do not tell
    sources apart: a novel has no more of them than another sample of a web corpus. An empty split
    has nothing to measure.
    """
    training = list(dict.fromkeys(compress(train.texts, train.chosen)))
    testing = list(compress(test.texts, test.chosen))
    if not training or not testing:
        return None
    sentences_with = Counter(chain.from_iterable(map(set, training)))
    unseen = sum(word not in sentences_with for text in testing for word in text)
    # These would be unseen if their own sentence were held out.
    lone = sum(sentences_with[word] == 1 for text in training for word in text)
    shift, shuffled = _shifts(training, list(dict.fromkeys(testing)), seed)
    return VocabularyRecord(
        unseen_share=unseen / test.words,
        held_out_unseen_share=lone / sum(map(len, training)),
        shift=shift,
        shuffled_shift_mean=float(np.mean(shuffled)),
        shuffled_shift_max=max(shuffled),
    )


def _shifts(
    training: Sequence[Text], testing: Sequence[Text], seed: int
) -> tuple[float, list[float]]:
    """Return the shift between the splits, and between random divisions of the same sentences."""
    texts = [*training, *testing]
    counts = _count_common_words(texts)
    totals = counts.sum(0)
    random = np.random.default_rng(seed)
    draws = (random.choice(len(texts), len(testing), replace=False) for _ in range(_SHUFFLES))
    shuffled = [_shift(counts[drawn].sum(0), totals) for drawn in draws]
    return _shift(counts[len(training) :].sum(0), totals), shuffled


def _count_common_words(texts: Sequence[Text]) -> NDArray[np.int32]:
    """Return counts (sentences, common words + 1), ignoring case. The last is of all others."""
    common = Counter(word.lower() for text in texts for word in text).most_common(_COMMON_WORDS)
    columns = {word: column for column, (word, _) in enumerate(common)}
    counts = np.zeros((len(texts), len(columns) + 1), np.int32)
    for row, text in zip(counts, texts, strict=True):
        found = [columns.get(word.lower(), len(columns)) for word in text]
        row[:] = np.bincount(found, minlength=len(row))
    return counts


def _shift(in_test: NDArray[np.int64], totals: NDArray[np.int64]) -> float:
    """The Bray-Curtis dissimilarity of the rates: 0 if they are equal, 1 if no word is shared."""
    in_training = totals - in_test
    test_rates = in_test[:-1] / in_test.sum()
    training_rates = in_training[:-1] / in_training.sum()
    return float(np.abs(test_rates - training_rates).sum() / (test_rates + training_rates).sum())
