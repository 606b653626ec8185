"""The ways in which a language model scores a sentence.

A causal model has one. A masked model has two forms of pseudo-log-likelihood: the original masks
one piece at a time (Salazar et al. 2020), and the other also masks the later pieces of the same
word (Kauf and Ivanova 2023).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from probekit.models.edits import Edits, ScoresText
from probekit.models.encoder import Encoder, Redescribed, unwrapped
from probekit.runtime.errors import InputError, argument
from probekit.text.sentence import Sentence

CAUSAL = "causal"
ORIGINAL = "original"
WITHIN_WORD = "within-word"
METHODS = (CAUSAL, ORIGINAL, WITHIN_WORD)
OWN = "own"  # the method of a plug-in that does not name it


class LanguageModel(Encoder, ScoresText, Protocol):
    """An encoder that also scores text."""


@runtime_checkable
class HasMethods(Protocol):
    """A language model that names its ``methods``, and shares the work of several."""

    method: str  # that of ``log_probabilities``

    @property
    def methods(self) -> Sequence[str]: ...

    def log_probabilities_by(
        self, methods: Sequence[str], sentences: Sequence[Sentence], edits: Edits, batch_size: int
    ) -> Mapping[str, NDArray[np.float64]]:
        """Do as ``log_probabilities`` does, for each of the methods."""

    def caveats(self, sentences: Sequence[Sentence]) -> Sequence[str]:
        """Say what a reader should know of the scores of these sentences."""


@dataclass(frozen=True)
class RedescribedLanguageModel(Redescribed):
    """A language model under another ``info``, as a plug-in's twin is."""

    inner: LanguageModel

    def log_probabilities(self, sentences: Sequence[Sentence], edits: Edits) -> NDArray[np.float64]:
        return self.inner.log_probabilities(sentences, edits)


def method_of(model: Encoder) -> str:
    """Name the method of a language model's ``log_probabilities``."""
    inner = unwrapped(model)
    return inner.method if isinstance(inner, HasMethods) else OWN


def check_methods(model: Encoder, wanted: Sequence[str]) -> None:
    """Refuse a method that a language model does not have."""
    inner = unwrapped(model)
    offered = inner.methods if isinstance(inner, HasMethods) else ()
    for method in wanted:
        if method not in offered:
            choice = f"Choose {' or '.join(offered)}, or leave" if offered else "Leave"
            raise InputError(
                f"{model.info.name} cannot score by the method {method!r}. "
                f"{choice} out {argument('method')}."
            )


def caveats_of(model: Encoder, sentences: Sequence[Sentence]) -> Sequence[str]:
    """Return a language model's caveats about its scores of these sentences, if it has any."""
    inner = unwrapped(model)
    return inner.caveats(sentences) if isinstance(inner, HasMethods) else ()


def word_scores(
    model: LanguageModel, methods: Sequence[str], sentences: Sequence[Sentence], batch_size: int
) -> Mapping[str, NDArray[np.float64]]:
    """Return each method's log-probabilities of the words, or refuse what cannot be such."""
    inner = unwrapped(model)
    if isinstance(inner, HasMethods):
        found = inner.log_probabilities_by(methods, sentences, {}, batch_size)
    else:
        found = {OWN: np.asarray(model.log_probabilities(sentences, {}), np.float64)}
    words = sum(map(len, sentences))
    for values in found.values():
        if values.shape != (words,):
            raise InputError(
                f"{model.info.name} gave log-probabilities of the shape {values.shape}, where "
                f"({words},) was due. A language model must give one for each word."
            )
        if not (values <= 0).all():
            raise InputError(
                f"{model.info.name} gave the log-probability {values[~(values <= 0)][0]}. Check "
                "its weights, and that it gives neither probabilities nor surprisals."
            )
    return found


def sum_by_sentence(
    words: NDArray[np.float64], sentences: Sequence[Sentence]
) -> NDArray[np.float64]:
    """Turn the words' log-probabilities into the sentences'."""
    lengths = np.array([len(sentence) for sentence in sentences])
    return np.add.reduceat(words, np.cumsum(lengths) - lengths)
