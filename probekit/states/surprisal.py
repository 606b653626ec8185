"""Adding each word's surprisal to the blocks of an extraction, as a column."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from probekit.models.encoder import unwrapped
from probekit.models.identity import EncoderRecord
from probekit.models.language import WITHIN_WORD, HasMethods, LanguageModel, method_of, word_scores
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Journal, digest
from probekit.runtime.versions import versions
from probekit.states.encoding import EncodedBlock
from probekit.text.sentence import Sentence

SURPRISAL = "surprisal"


class SurprisalColumn:
    """The negative natural log-probability. Finished blocks are kept in ``folder``.

    A masked model gives it in the within-word form, in which a word's later pieces do not give its
    first away. A word whose only piece counts to the word before it has no value.
    """

    def __init__(self, model: LanguageModel, batch_size: int, folder: Path) -> None:
        inner = unwrapped(model)
        is_masked = isinstance(inner, HasMethods) and WITHIN_WORD in inner.methods
        self._method = WITHIN_WORD if is_masked else method_of(model)
        self._model = model
        self._batch_size = batch_size
        self._journal = Journal(folder / SURPRISAL, announce=False)
        self._subject: str | None = None
        self.source = f"{model.info.name} ({self._method})"

    def add(self, block: EncodedBlock) -> EncodedBlock:
        for sentence in block.sentences:
            if SURPRISAL in sentence.word_columns:
                raise InputError(
                    f"Sentence {sentence.id} has a column {SURPRISAL} already. Rename that, or "
                    f"leave out {argument('surprisal', True)}."
                )
        ends = np.cumsum([len(sentence) for sentence in block.sentences])
        by_sentence = np.split(self._log_probabilities(block), ends[:-1])
        return replace(block, sentences=list(map(_with_column, block.sentences, by_sentence)))

    def _log_probabilities(self, block: EncodedBlock) -> NDArray[np.float64]:
        """The weights' hash leaves out the head, so the first block's values stand for that."""
        key = [self._subject, block.sentences]
        if saved := self._subject and self._journal.get(key):
            return saved[self._method]
        found = word_scores(self._model, [self._method], block.sentences, self._batch_size)
        if self._subject:
            self._journal.put(key, dict(found))
        elif self._model.info.weights_hash is not None:
            identity = EncoderRecord.of(self._model.info).to_json()
            self._subject = digest(identity, found[self._method].round(2), versions())
        return found[self._method]


def discard_surprisal(folder: Path) -> None:
    """Remove the saved blocks, once the file is whole."""
    shutil.rmtree(folder / SURPRISAL, ignore_errors=True)


def _with_column(sentence: Sentence, log_probabilities: NDArray[np.float64]) -> Sentence:
    values = tuple(f"{-value:.7g}" if value else None for value in log_probabilities)
    return replace(sentence, word_columns={**sentence.word_columns, SURPRISAL: values})
