"""The spans that tags such as ``B-PER`` mark, and how many of them a tagger finds.

One reading serves BIO, IOB1 and BIOES: that of CoNLL's ``conlleval``, and of seqeval by default.
An ``I`` that continues no span starts one, so any sequence of guesses has a meaning.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probekit.results.statistics import Labels

OUTSIDE = "O"
_SPAN_TAG = re.compile(r"O|[BIES](-.+)?", re.DOTALL)


class TaggedSpans(NamedTuple):
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]  # each one past the span's last word
    types: Labels  # as ``PER``; empty if the tags have none


def is_span_tag(tag: str) -> bool:
    """Tell whether a label is ``O``, or one of B, I, E and S with or without a type."""
    return bool(_SPAN_TAG.fullmatch(tag))


def tagged_spans(tags: Labels, sentences: NDArray[np.intp]) -> TaggedSpans:
    """Find the spans in a run of words. ``sentences`` has each word's; no span leaves one."""
    names, name_of = np.unique(tags, return_inverse=True)
    prefixes = np.array([name[:1] for name in names], dtype=str)[name_of]
    types = np.array([name[2:] for name in names], dtype=str)[name_of]
    joined = np.isin(prefixes[:-1], ["B", "I"]) & np.isin(prefixes[1:], ["I", "E"])
    joined &= types[:-1] == types[1:]
    joined &= sentences[:-1] == sentences[1:]
    inside = prefixes != OUTSIDE
    starts = np.flatnonzero(inside & ~np.append(False, joined))
    lasts = np.flatnonzero(inside & ~np.append(joined, False))
    return TaggedSpans(starts, lasts + 1, types[starts])


def count_spans(
    gold: Labels, predicted: Labels, sentences: NDArray[np.intp], groups: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Count each group's spans (groups, 3): those found rightly, those guessed, and the gold ones.

    A span is found rightly if its ends and its type are. Equal sentences share a group.
    """
    wanted = tagged_spans(gold, sentences)
    guessed = tagged_spans(predicted, sentences)
    starts, in_wanted, in_guessed = np.intersect1d(
        wanted.starts, guessed.starts, return_indices=True
    )
    right = wanted.stops[in_wanted] == guessed.stops[in_guessed]
    right &= wanted.types[in_wanted] == guessed.types[in_guessed]
    names, group_of = np.unique(groups, return_inverse=True)
    counted = starts[right], guessed.starts, wanted.starts
    columns = [np.bincount(group_of[words], minlength=len(names)) for words in counted]
    return np.column_stack(columns).astype(np.float64)


def span_f1(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn sums of ``count_spans`` (..., 3) into F1. With no span at all it is 0, as in seqeval."""
    right, guessed, wanted = np.moveaxis(totals, -1, 0)
    return np.asarray(2 * right / np.maximum(guessed + wanted, 1))
