"""A language model's scores for minimal pairs, a block of pairs at a time."""

from collections.abc import Sequence

import numpy as np

from probekit.models.identity import EncoderRecord
from probekit.models.language import CAUSAL, LanguageModel, sum_by_sentence, word_scores
from probekit.results.behaviour import PairScores
from probekit.runtime.journal import Journal, digest
from probekit.runtime.progress import progress_bar
from probekit.runtime.versions import versions
from probekit.text.readers.minimal_pairs import MinimalPair, sentences_of

_CAUSAL_BLOCK = 1000  # pairs
_MASKED_BLOCK = 100


def score_pairs(
    model: LanguageModel,
    pairs: Sequence[MinimalPair],
    methods: Sequence[str],
    *,
    batch_size: int,
    journal: Journal | None = None,
) -> dict[str, PairScores]:
    """Return each method's scores. Finished blocks are kept in the ``journal``."""
    blocks = _blocks(pairs, causal=CAUSAL in methods)
    if model.info.weights_hash is None or len(blocks) == 1:
        journal = None
    subject = journal and _subject(model, methods, pairs[0], batch_size)
    scores = {method: np.empty((len(pairs), 2)) for method in methods}
    with progress_bar("Scoring", unit="pairs", total=len(pairs)) as bar:
        for rows in blocks:
            block = [pairs[row] for row in rows]
            key = [subject, [sentence.written for sentence in sentences_of(block)]]
            found = journal.get(key) if journal else None
            if found is None:
                found = _score_block(model, block, methods, batch_size)
                if journal:
                    journal.put(key, found)
            for method in methods:
                scores[method][rows] = found[method]
            bar.update(len(rows))
    return scores


def _subject(
    model: LanguageModel, methods: Sequence[str], pair: MinimalPair, batch_size: int
) -> str:
    """The weights' hash leaves out the head, so one pair's scores stand for that."""
    trial = _score_block(model, [pair], methods[:1], batch_size)[methods[0]].round(2)
    return digest(EncoderRecord.of(model.info).to_json(), sorted(methods), trial, versions())


def _blocks(pairs: Sequence[MinimalPair], *, causal: bool) -> list[list[int]]:
    """A causal model gains from equal beginnings, and a masked one from equal lengths."""
    texts = [pair.good.written for pair in pairs]
    if causal:
        order = sorted(range(len(pairs)), key=lambda row: texts[row])
    else:
        order = sorted(range(len(pairs)), key=lambda row: len(texts[row]))
    size = _CAUSAL_BLOCK if causal else _MASKED_BLOCK
    blocks = [order[start : start + size] for start in range(0, len(order), size)]
    return blocks[::-1]  # a lack of memory then shows at once


def _score_block(
    model: LanguageModel, pairs: Sequence[MinimalPair], methods: Sequence[str], batch_size: int
) -> dict[str, PairScores]:
    """Equal sentences are scored once, so that rounding cannot break their tie."""
    sentences = sentences_of(pairs)
    distinct = {sentence.written: sentence for sentence in sentences}
    places = {text: place for place, text in enumerate(distinct)}
    rows = np.array([places[sentence.written] for sentence in sentences]).reshape(-1, 2)
    scored = list(distinct.values())
    words = word_scores(model, methods, scored, batch_size)
    return {method: sum_by_sentence(words[method], scored)[rows] for method in methods}
