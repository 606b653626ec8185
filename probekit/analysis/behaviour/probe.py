"""Judging minimal pairs by a probe, for an encoder that gives no probabilities.

The probe is a logistic regression on the difference between a pair's two sentence vectors. Each
fold of the pairs is judged by a probe that was fitted, and its C chosen, on the other folds.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import log_expit
from sklearn.exceptions import ConvergenceWarning

from probekit.analysis.behaviour.settings import ScoreSettings
from probekit.models.encoder import Encoder, Matrix, mean_by_sentence
from probekit.models.identity import EncoderRecord
from probekit.probes.logistic import LogisticProbeCV
from probekit.results.behaviour import PROBE, WORD_PROBE, PairScores
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Arrays, Journal, digest
from probekit.runtime.progress import progress_bar
from probekit.runtime.versions import versions
from probekit.states.encoding import MANY_UNKNOWN, BlockEncoder, check_layer_names
from probekit.text.readers.minimal_pairs import MinimalPair, sentences_of
from probekit.text.sentence import Sentence

FOLDS = 5
FEWEST_GROUPS = 20
_CS = (0.001, 0.01, 0.1, 1.0)
_BLOCK = 1000  # pairs
_ROUNDING = 1e-5  # relative to a vector's length; two vectors that are closer are the same


@dataclass(frozen=True)
class ProbedPairs:
    """A score is the log-probability that this sentence is the good one of its pair."""

    scores: dict[str, PairScores]
    notes: list[str]


def probe_pairs(
    encoder: Encoder,
    pairs: Sequence[MinimalPair],
    settings: ScoreSettings,
    journal: Journal | None = None,
) -> ProbedPairs:
    """Probe the sentence vectors and, as a baseline, the means of the word vectors."""
    groups = group_pairs(pairs, settings.seed)
    if groups.max() + 1 < FEWEST_GROUPS:
        raise InputError(
            f"{encoder.info.name} is judged by a probe, which must learn from some of the pairs. "
            f"That needs {FEWEST_GROUPS} that share no sentence, and there are {groups.max() + 1}. "
            "Give more pairs, or a causal or masked language model with its head."
        )
    encoded = _encode(encoder, pairs, settings, journal)
    notes = _notes_on(encoder, encoded["unknown"].sum() / sum(map(len, sentences_of(pairs))))
    scores = {}
    with progress_bar("Probing", unit="folds", total=2 * FOLDS) as bar:
        for method in PROBE, WORD_PROBE:
            margins = np.empty(len(pairs))
            for fold in range(FOLDS):
                held_out = groups % FOLDS == fold
                probe = _fit(encoded[method][~held_out], groups[~held_out], settings.device)
                margins[held_out] = encoded[method][held_out] @ probe.coef_[0]
                if not probe.converged_:
                    notes.append("Some fits of the probe did not converge.")
                bar.update()
            scores[method] = np.stack([log_expit(margins), log_expit(-margins)], axis=1)
    return ProbedPairs(scores, list(dict.fromkeys(notes)))


def group_pairs(pairs: Sequence[MinimalPair], seed: int) -> NDArray[np.intp]:
    """Give pairs that share a sentence one number. The seed decides it, and not their order."""
    texts = [sentence.text.casefold() for sentence in sentences_of(pairs)]
    linked = DisjointSet(texts)
    for good, bad in zip(texts[::2], texts[1::2], strict=True):
        linked.merge(good, bad)
    groups = sorted(linked.subsets(), key=lambda group: digest(seed, min(group)))
    numbers = {text: number for number, group in enumerate(groups) for text in group}
    return np.array([numbers[text] for text in texts[::2]])


def _fit(differences: Matrix, groups: NDArray[np.intp], device: str) -> LogisticProbeCV:
    """Every other pair is turned round, to make two classes. The intercept then has no use."""
    order = np.argsort(groups, kind="stable")
    as_given = np.arange(len(order)) % 2 == 0
    features = differences[order]
    features[~as_given] *= -1
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticProbeCV(Cs=_CS, device=device).fit(features, as_given, groups[order])


def _encode(
    encoder: Encoder, pairs: Sequence[MinimalPair], settings: ScoreSettings, journal: Journal | None
) -> Arrays:
    """Return each method's differences (pairs, dim), and each block's number of unknown words."""
    check_layer_names(encoder.info)
    if encoder.info.weights_hash is None:
        journal = None
    subject = digest(EncoderRecord.of(encoder.info).to_json(), settings.seed, versions())
    blocks = []
    with progress_bar("Encoding", unit="sentences", total=2 * len(pairs)) as bar:
        block_encoder = BlockEncoder(encoder, ["word"], settings.batch_size, lambda _: None)
        for start in range(0, len(pairs), _BLOCK):
            sentences = sentences_of(pairs[start : start + _BLOCK])
            key = [subject, [sentence.written for sentence in sentences]]
            found = journal.get(key) if journal else None
            if found is None:
                found = _encode_block(encoder.info.name, block_encoder, sentences)
                if journal:
                    journal.put(key, found)
            blocks.append(found)
            bar.update(len(sentences))
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _encode_block(name: str, encoder: BlockEncoder, sentences: Sequence[Sentence]) -> Arrays:
    encoding = encoder.encode(sentences).encoding
    if not encoding.sentences.shape[1]:
        raise InputError(
            f"{name} gives no sentence vectors to probe. Choose another "
            f"{argument('sentence_vector')}."
        )
    words = mean_by_sentence(encoding.layers["word"], list(map(len, sentences)))
    if not (np.isfinite(encoding.sentences).all() and np.isfinite(words).all()):
        raise InputError(f"{name} gives NaN or infinity. Check the encoder's weights.")
    texts = np.array([sentence.written for sentence in sentences], object)
    same = texts[::2] == texts[1::2]
    return {
        PROBE: _differences(encoding.sentences, same),
        WORD_PROBE: _differences(words, same),
        "unknown": np.array([encoding.unknown_words]),
    }


def _differences(vectors: Matrix, same: NDArray[np.bool_]) -> Matrix:
    """A sum of the same words in another order differs by rounding, which must decide nothing."""
    good = vectors[::2]
    differences: Matrix = good - vectors[1::2]
    close = np.linalg.norm(differences, axis=1) <= _ROUNDING * np.linalg.norm(good, axis=1)
    differences[same | close] = 0
    return differences


def _notes_on(encoder: Encoder, unknown_share: float) -> list[str]:
    notes = []
    if encoder.info.settings.get("trees"):
        notes.append("The encoder follows a tree, so a parser's view of a sentence may be input.")
    if unknown_share > MANY_UNKNOWN:
        notes.append(f"{unknown_share:.0%} of the words are unknown to the encoder.")
    return notes
