"""Words, tags and parses from spaCy."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from probekit.runtime.errors import InputError, argument
from probekit.text.language import LanguageCheck
from probekit.text.readers.plain import RawText
from probekit.text.sentence import Sentence
from probekit.text.spacy_models import load_spacy, model_name
from probekit.text.writing import NO_SPACE


class Tagger:
    def __init__(self, model: str) -> None:
        self._model = model
        self._nlp = load_spacy(model, exclude=["ner"])
        self.name = model_name(self._nlp)

    def tag(
        self, items: Iterable[Sentence | RawText], columns: Collection[str]
    ) -> Iterator[Sentence]:
        """Yield the sentences in order, with spaCy's values in the named columns."""
        docs = ((make_doc(self._nlp, item), item) for item in items)
        language = LanguageCheck()
        for doc, item in self._nlp.pipe(docs, as_tuples=True, batch_size=64):
            if not any(map(doc.has_annotation, ["POS", "TAG", "DEP"])):
                raise InputError(
                    f"The spaCy model {self._model!r} neither tags nor parses. "
                    f"Give {argument('spacy')} a trained pipeline, such as en_core_web_sm."
                )
            language.add(doc, item.id)
            if isinstance(item, Sentence):
                yield self._fill(item, doc[:], columns)
            elif item.prose:
                for number, span in enumerate(self._sentences(doc), start=1):
                    sentence = _bare(span, RawText(span.text, f"{item.id}/{number}"))
                    yield self._fill(sentence, span, columns)
            else:
                yield self._fill(_bare(doc[:], item), doc[:], columns)
        language.judge()

    def _sentences(self, doc: Doc) -> Iterable[Span]:
        if not doc.has_annotation("SENT_START"):
            raise InputError(
                f"The spaCy model {self._model!r} cannot split prose into sentences. "
                f"Give {argument('spacy')} a pipeline with a parser."
            )
        return doc.sents

    def _fill(self, sentence: Sentence, span: Span, columns: Collection[str]) -> Sentence:
        if not columns:
            return sentence
        heads = [0 if t.head.i == t.i else t.head.i - span.start + 1 for t in span]
        found: dict[str, list[Any]] = {
            "lemma": [t.lemma_ or None for t in span],
            "pos": [t.pos_ or None for t in span],
            "tag": [t.tag_ or None for t in span],
            "feats": [str(t.morph) or None for t in span],
            "head": [head if t.dep_ else None for head, t in zip(heads, span, strict=True)],
            "dep": [t.dep_ or None for t in span],
        }
        values: dict[str, Any] = {name: found[name] for name in found if name in columns}
        tagged = tuple(dict.fromkeys([*sentence.tagged, *values]))
        tagger = " and ".join(dict.fromkeys([sentence.tagger or self.name, self.name]))
        return replace(sentence, **values, tagger=tagger, tagged=tagged)


def make_doc(nlp: Language, item: Sentence | RawText) -> Doc:
    """Tokenise what is raw, and hold all but prose to one sentence."""
    if isinstance(item, Sentence):
        doc = Doc(nlp.vocab, words=list(item.words))
    elif len(item.text) > nlp.max_length:
        raise InputError(
            f"{item.id}: {len(item.text):,} characters without a break are more than spaCy's "
            f"limit of {nlp.max_length:,}. Break the text into lines or paragraphs."
        )
    else:
        # spaCy would make a word of any white space but a single blank.
        doc = nlp.make_doc(" ".join(item.text.split()))
    if isinstance(item, Sentence) or not item.prose:
        for token in doc:  # or the parser may split the sentence, and give it several roots
            token.is_sent_start = token.i == 0
    return doc


def _bare(span: Span, raw: RawText) -> Sentence:
    """Return the words with their spacing, which MISC records as it would in a treebank."""
    misc = (*(None if token.whitespace_ else NO_SPACE for token in span[:-1]), None)
    return replace(raw.as_sentence([token.text for token in span]), misc=misc)
