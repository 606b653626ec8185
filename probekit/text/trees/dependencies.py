"""Dependency trees, as each word's head: counted from 1, with 0 for the root."""

from collections.abc import Sequence

from probekit.runtime.errors import InputError

Heads = tuple[int, ...]


def check_tree(heads: Sequence[int | None], place: str) -> Heads:
    """Return the heads, provided that they make one tree."""
    known = tuple(head for head in heads if head is not None and 0 <= head <= len(heads))
    if len(known) < len(heads):
        cause = "a word's head is missing or outside the sentence"
    elif known.count(0) != 1:
        cause = f"it has {known.count(0)} roots"
    elif len(_descend(known)) < len(known):
        cause = "its heads form a cycle"
    else:
        return known
    raise InputError(f"{place} is not one dependency tree: {cause}. Mend or remove the sentence.")


def dependents(heads: Sequence[int]) -> list[list[int]]:
    """Return each word's dependents in order, after those of the artificial root."""
    lists: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, start=1):
        lists[head].append(word)
    return lists


def lift(heads: Heads) -> Heads:
    """Make a tree projective, by moving the shortest offending arc to the head's head until done.

    An arc offends if it spans a word that its head does not dominate (Nivre and Nilsson 2005).
    """
    lifted = list(heads)
    while word := _shortest_offender(lifted):
        lifted[word - 1] = lifted[lifted[word - 1] - 1]
    return tuple(lifted)


def _shortest_offender(heads: Sequence[int]) -> int | None:
    below = [1 << word for word in range(len(heads) + 1)]  # bit sets of the dominated words
    for word in reversed(_descend(heads)):
        below[heads[word - 1]] |= below[word]
    offenders = [
        (abs(head - word), word)
        for word, head in enumerate(heads, start=1)
        if ((1 << max(head, word)) - (1 << min(head, word))) & ~below[head]
    ]
    return min(offenders)[1] if offenders else None


def _descend(heads: Sequence[int]) -> list[int]:
    """Return the words that the root reaches, each after its head."""
    lists = dependents(heads)
    order = lists[0]
    for word in order:
        order.extend(lists[word])
    return order
