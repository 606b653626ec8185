"""Parallel corpora: translations of each other, which must hold out the same sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError

# Translations are of like length. Ids such as 1 to N match even when one file is shuffled.
_LEAST_CORRELATION = 0.3
_ENOUGH_SENTENCES = 30  # for a correlation to tell


@dataclass(frozen=True)
class ParallelCorpus:
    name: str  # for messages
    ids: Sequence[str]  # of each sentence
    texts: Sequence[str]  # likewise


def translation_groups(corpora: Sequence[ParallelCorpus]) -> list[NDArray[np.intp]]:
    """Number each corpus's sentences, so that translations of each other share a number.

    So do sentences that are equal in any one corpus. The numbers do not depend on the order of
    the corpora. Corpora that do not match sentence for sentence are refused.
    """
    from scipy.sparse import coo_matrix, csgraph  # slow to import

    orders = _matching_orders(corpora)
    matched = [[c.texts[n] for n in order] for c, order in zip(corpora, orders, strict=True)]
    for corpus, texts in zip(corpora[1:], matched[1:], strict=True):
        _check_lengths(corpora[0].name, matched[0], corpus.name, texts)

    count = len(orders[0])
    sentences = np.tile(np.arange(count), len(corpora))
    first_equals = np.concatenate(list(map(_first_equals, matched)))
    links = coo_matrix((np.ones(len(sentences)), (sentences, first_equals)), shape=(count, count))
    _, groups = csgraph.connected_components(links, directed=False)
    return [groups[np.argsort(order)].astype(np.intp) for order in orders]


def _matching_orders(corpora: Sequence[ParallelCorpus]) -> list[NDArray[Any]]:
    """Put each corpus's sentences in one order: by id if all have the same, else as they are."""
    first, *others = corpora
    if all(sorted(other.ids) == sorted(first.ids) for other in others):
        return [np.argsort(np.array(corpus.ids, dtype=str), kind="stable") for corpus in corpora]
    for number, corpus in enumerate(corpora):
        for other in corpora[:number]:
            _check_match_by_position(other, corpus)
    return [np.arange(len(corpus.ids)) for corpus in corpora]


def _check_match_by_position(one: ParallelCorpus, other: ParallelCorpus) -> None:
    if len(one.ids) != len(other.ids):
        cause = f"they have {len(one.ids):,} and {len(other.ids):,} sentences"
    elif list(one.ids) != list(other.ids) and not set(one.ids).isdisjoint(other.ids):
        ours, theirs = next(ids for ids in zip(one.ids, other.ids, strict=True) if ids[0] != ids[1])
        cause = f"they share some ids, but one has {ours!r} where the other has {theirs!r}"
    else:
        return
    raise InputError(
        f"{one.name} and {other.name} are not parallel: {cause}. Give every corpus the same "
        "sentences, with the same `sent_id` for a sentence and its translations."
    )


def _check_lengths(name: str, texts: Sequence[str], other: str, others: Sequence[str]) -> None:
    lengths = [list(map(len, each)) for each in (texts, others)]
    if len(texts) < _ENOUGH_SENTENCES or any(len(set(each)) == 1 for each in lengths):
        return
    from scipy.stats import spearmanr  # slow to import

    correlation = spearmanr(*lengths).statistic
    if correlation < _LEAST_CORRELATION:
        raise InputError(
            f"{name} and {other} do not seem to be parallel: the lengths of their matched "
            f"sentences have a correlation of only {correlation:.2f}. Give a sentence and its "
            "translations the same `sent_id`, or the same place in each file."
        )


def _first_equals(texts: Sequence[str]) -> list[int]:
    """Return, for each sentence, the place of the first that has its text."""
    places: dict[str, int] = {}
    return [places.setdefault(text, place) for place, text in enumerate(texts)]
