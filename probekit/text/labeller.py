"""spaCy's parts of speech and dependency labels, for an encoder to read or to learn."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from spacy.language import Language

from probekit.runtime.errors import InputError, argument
from probekit.runtime.progress import progress_bar
from probekit.text.parse_cache import Cache
from probekit.text.parser import cache_of
from probekit.text.sentence import Sentence
from probekit.text.spacy_models import load_spacy
from probekit.text.tagger import make_doc

_UNUSED = ["lemmatizer", "senter", "ner"]
_BLOCK = 9000  # sentences


class WordLabels(NamedTuple):
    pos: list[str]
    dep: list[str]


class Labeller:
    """Each distinct sentence is labelled once. The model is loaded on first use."""

    def __init__(self, model: str) -> None:
        self._model = model

    @cached_property
    def _nlp(self) -> Language:
        return load_spacy(self._model, exclude=_UNUSED)

    @cached_property
    def _cache(self) -> Cache:
        return cache_of(self._nlp)

    def label(self, sentences: Iterable[Sequence[str]], count: int) -> Iterator[WordLabels]:
        """Label the words of ``count`` sentences, which need not fit in memory together."""
        remaining = iter(sentences)
        with progress_bar("Labelling", unit="sentences", total=count) as bar:
            while block := list(islice(remaining, _BLOCK)):
                found = self._cache.answers("labels", block, self._label, bar.update)
                yield from (WordLabels(*labels) for labels in found)

    def _label(self, sentences: list[Sequence[str]]) -> Iterator[WordLabels]:
        docs = (make_doc(self._nlp, Sentence(tuple(words))) for words in sentences)
        for doc in self._nlp.pipe(docs, batch_size=128):
            if not (doc.has_annotation("POS") and doc.has_annotation("DEP")):
                raise InputError(
                    f"The spaCy model {self._model!r} does not both tag and parse. "
                    f"Give {argument('spacy')} a pipeline that does, such as en_core_web_sm."
                )
            yield WordLabels([token.pos_ for token in doc], [token.dep_ for token in doc])
