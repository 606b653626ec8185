"""Noticing that an English spaCy model is given another language."""

import logging

from spacy.tokens import Doc

from probekit.runtime.errors import argument

_log = logging.getLogger(__name__)
_WORDS = 2000  # judged together
_FEWEST = 50
_LEAST_SHARE = 0.25  # of function words, which are about half of English text


class LanguageCheck:
    """Warns at most once."""

    def __init__(self) -> None:
        self._words = 0
        self._common = 0
        self._place = ""
        self._warned = False

    def add(self, doc: Doc, place: str) -> None:
        if self._warned or doc.lang_ != "en":
            return
        words = [token.is_stop for token in doc if token.is_alpha]
        self._place = self._place or place
        self._words = self._words + len(words)
        self._common = self._common + sum(words)
        if self._words >= _WORDS:
            self.judge()

    def judge(self) -> None:
        if self._words >= _FEWEST and (share := self._common / self._words) < _LEAST_SHARE:
            self._warned = True
            _log.warning(
                f"From {self._place} on, only {share:.0%} of words are common English ones. If "
                f"the text is in another language, give {argument('spacy')} a model for that."
            )
        self._words = 0
        self._common = 0
        self._place = ""
