"""The words and trees that encoders are given, from spaCy. Each distinct sentence is done once."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property

from spacy import about
from spacy.language import Language

from probekit.runtime.errors import InputError, argument
from probekit.runtime.progress import progress_bar
from probekit.text.language import LanguageCheck
from probekit.text.parse_cache import Cache
from probekit.text.readers.plain import RawText
from probekit.text.sentence import Sentence
from probekit.text.spacy_models import load_spacy, model_name
from probekit.text.tagger import make_doc
from probekit.text.trees.dependencies import Heads

_UNUSED = ["tagger", "morphologizer", "attribute_ruler", "lemmatizer", "senter", "ner"]


def cache_of(nlp: Language) -> Cache:
    """Home-made pipelines often share a name and a version, so the weights count as well."""
    weights = nlp.to_bytes(exclude=["vocab", "meta.json"])
    digest = hashlib.sha256(f"{model_name(nlp)} {about.__version__}".encode() + weights)
    return Cache(digest.hexdigest()[:32])


class Parser:
    """The model is loaded on first use, as input that brings its words and trees needs none."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._language = LanguageCheck()

    @cached_property
    def name(self) -> str:
        return model_name(self._nlp)

    @cached_property
    def _nlp(self) -> Language:
        return load_spacy(self._model, exclude=_UNUSED)

    @cached_property
    def _cache(self) -> Cache:
        return cache_of(self._nlp)

    def tokenise(self, texts: Sequence[RawText]) -> list[Sentence]:
        if not texts:
            return []
        by_text = {item.text: item for item in texts}

        def ask(new: list[str]) -> Iterator[list[str]]:
            return ([token.text for token in make_doc(self._nlp, by_text[text])] for text in new)

        with progress_bar("Tokenising", unit="sentences", total=len(texts)) as bar:
            found = self._cache.answers("words", [item.text for item in texts], ask, bar.update)
        return [item.as_sentence(words) for words, item in zip(found, texts, strict=True)]

    def parse(self, sentences: Sequence[Sentence]) -> list[Heads]:
        """Parse the words alone, so that a tree does not depend on the file that they came in."""
        with progress_bar("Parsing", unit="sentences", total=len(sentences)) as bar:
            found = self._cache.answers(
                "heads", [sentence.words for sentence in sentences], self._parse, bar.update
            )
        return [tuple(heads) for heads in found]

    def _parse(self, sentences: list[tuple[str, ...]]) -> Iterator[list[int]]:
        docs = (make_doc(self._nlp, Sentence(words)) for words in sentences)
        for doc in self._nlp.pipe(docs, batch_size=128):
            if not doc.has_annotation("DEP"):
                raise InputError(
                    f"The spaCy model {self._model!r} does not parse. "
                    f"Give {argument('spacy')} a pipeline with a parser, such as en_core_web_sm."
                )
            self._language.add(doc, f"{doc.text[:40]!r}")
            # Held to one sentence, spaCy may still leave a word unattached: it goes under the root.
            root = max((t for t in doc if t.head.i == t.i), key=lambda t: t.n_lefts + t.n_rights).i
            heads = [root if token.head.i == token.i else token.head.i for token in doc]
            yield [0 if word == root else head + 1 for word, head in enumerate(heads)]
