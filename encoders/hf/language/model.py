"""Each word's log-probability under a causal or a masked transformer."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from probekit.encoders.hf.architectures import NoHeadError, is_causal_class
from probekit.encoders.hf.embedding import SentenceEmbedding
from probekit.encoders.hf.language.passes import Passes
from probekit.encoders.hf.language.queries import (
    Frame,
    Query,
    Text,
    causal_queries,
    masked_queries,
)
from probekit.encoders.hf.model import Transformer
from probekit.encoders.hf.options import TransformerOptions
from probekit.encoders.hf.pieces import Pieces
from probekit.encoders.hf.pretrained import Pretrained
from probekit.models.edits import Edits
from probekit.models.language import CAUSAL, ORIGINAL, WITHIN_WORD
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)


class LanguageTransformer(Transformer):
    """A ``Transformer`` that also ``ScoresText`` and ``HasMethods``."""

    def __init__(
        self,
        pretrained: Pretrained,
        embedding: SentenceEmbedding | None,
        options: TransformerOptions,
    ) -> None:
        super().__init__(pretrained, embedding, options)
        if self._runner.causal != is_causal_class(pretrained.with_head):
            raise NoHeadError  # such as a decoder that was retrained to look both ways
        self._tokenizer = pretrained.tokenizer
        self._warned_of: set[str] = set()
        if self._runner.causal:
            self.methods: Sequence[str] = (CAUSAL,)
            self._frame = Frame([*self._start, *self._opening], [], self._window)
        else:
            self.methods = (ORIGINAL, WITHIN_WORD)
            self._frame = Frame(self._opening, self._closing, self._window)
            if self._tokenizer.mask_token_id is None:
                raise InputError(
                    f"{pretrained.name} looks both ways, but its tokenizer has no mask token, so "
                    "it cannot score text. Save the model's own tokenizer beside it."
                )
        self.method = self.methods[0]
        self.passes = Passes(pretrained, self._runner, self.editor)

    def log_probabilities(self, sentences: Sequence[Sentence], edits: Edits) -> NDArray[np.float64]:
        return self.log_probabilities_by([self.method], sentences, edits, BATCH_SIZE)[self.method]

    def log_probabilities_by(
        self, methods: Sequence[str], sentences: Sequence[Sentence], edits: Edits, batch_size: int
    ) -> Mapping[str, NDArray[np.float64]]:
        self._runner.check_editable(edits)
        texts = self._texts(sentences)
        words = sum(map(len, sentences))
        queries: list[Query] = []
        for number, method in enumerate(methods):
            queries += self._queries(method, sentences, texts, first_total=number * words)
        totals = np.zeros(len(methods) * words)
        self.passes.add_answers(totals, queries, edits, batch_size)
        if self._precision == "float16":
            self._check_range([totals])
        return dict(zip(methods, np.split(totals, len(methods)), strict=True))

    def caveats(self, sentences: Sequence[Sentence]) -> Sequence[str]:
        return list(self._caveats(sentences, self._splitter.split(sentences)).values())

    def _caveats(self, sentences: Sequence[Sentence], split: Sequence[Pieces]) -> dict[str, str]:
        """Return each caveat by its subject."""
        both = list(zip(sentences, split, strict=True))
        room = self._frame.room
        caveats = {}
        if self._runner.causal and not self._frame.opening:
            caveats["start"] = "With no start token, a sentence's first piece is not scored."
        if long := [sentence for sentence, pieces in both if len(pieces.ids) > room]:
            caveats["window"] = (
                f"A sentence of over {room:,} pieces, such as {long[0].id}, is scored in windows "
                "that overlap by half."
            )
        if unknown := [sentence for sentence, pieces in both if pieces.unknown_words]:
            caveats["unknown"] = (
                f"A word that the tokenizer does not know, as in sentence {unknown[0].id}, is "
                "scored as the unknown token. So all such words score alike."
            )
        return caveats

    def _texts(self, sentences: Sequence[Sentence]) -> list[Text]:
        split = self._splitter.split(sentences)
        for subject, caveat in self._caveats(sentences, split).items():
            if subject not in self._warned_of:
                self._warned_of.add(subject)
                _log.warning(f"{self.info.name}: {caveat}")
        first_words = accumulate(map(len, sentences), initial=0)
        return [Text.of(each, first) for each, first in zip(split, first_words, strict=False)]

    def _queries(
        self, method: str, sentences: Sequence[Sentence], texts: Sequence[Text], first_total: int
    ) -> Iterator[Query]:
        mask = self._tokenizer.mask_token_id
        for sentence, text in zip(sentences, texts, strict=True):
            if method == CAUSAL:
                yield from causal_queries(text, self._frame)
            elif method == ORIGINAL:
                yield from masked_queries(
                    text, self._frame, mask, range(len(text.ids)), first_total
                )
            else:
                units = self._written_words(sentence, text)
                yield from masked_queries(text, self._frame, mask, units, first_total)

    def _written_words(self, sentence: Sentence, text: Text) -> Sequence[int]:
        """Number each piece's word as the tokenizer does, which is how the method is defined.

        The sentence's own words serve if the tokenizer finds none, or if a stand-in was added.
        """
        written = sentence.written if self._spacing == "written" else sentence.text
        found = self._tokenizer.backend_tokenizer.encode(written, add_special_tokens=False)
        units: list[int] = found.word_ids
        finds_words = len(set(units)) > 1 or " " not in written
        return units if finds_words and len(units) == len(text.ids) else text.owners
