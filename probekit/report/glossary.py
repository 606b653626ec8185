"""Plain words for the tasks, the tags and the terms that a report uses."""

from collections.abc import Sequence

from probekit.results.records import HEAD_BASELINE, LOOKUP, MEAN_LOOKUP

_TASKS = {
    "pos": ("parts of speech", "noun, verb and so on"),
    "dep": ("dependency labels", "subject, object and so on"),
    "feats:Number": ("grammatical number", "singular or plural"),
    "feats:VerbForm": ("verb form", "finite, infinitive, participle and so on"),
    "distance": ("tree structure", "which words are linked"),
    "depth": ("the tree's root", "which word heads the sentence"),
    "head": ("heads", "which word each word depends on"),
}
_BASELINES = {
    "word": "the same probe on the word's own input vector, which has no context",
    "word+prev": "the same probe on the input vectors of the word and the one before it",
    "word+prev+next": "the same probe on the input vectors of the word and its two neighbours",
    HEAD_BASELINE: "the same probe on the input vectors of the word and its head in the given tree",
    LOOKUP: "giving each word the tag that it has most often in training",
    MEAN_LOOKUP: "giving each word the mean of its values in training",
    "left-to-right": "taking each word to depend on the one before it",
    "most-frequent-offset": "looking for each word's head where it most often is in training",
}
TWIN_MEANING = "a copy of the encoder with the same word vectors, whose other weights are random"
_DEFINITIONS = {
    "probe": "A probe is a simple classifier on an encoder's states, its vectors for each word.",
    "twin": f"The twin is {TWIN_MEANING}.",
    "minimal pair": "Such a pair is two sentences that differ in one point of grammar.",
    "interval": "Brackets hold 95% intervals.",
}
# Those of Universal Dependencies, and the commonest that only spaCy's English models have.
_TAGS = {
    "ADJ": "adjective",
    "ADP": "preposition or postposition",
    "ADV": "adverb",
    "AUX": "auxiliary verb",
    "CCONJ": "coordinating conjunction",
    "DET": "determiner",
    "INTJ": "interjection",
    "NOUN": "noun",
    "NUM": "numeral",
    "PART": "particle",
    "PRON": "pronoun",
    "PROPN": "proper noun",
    "PUNCT": "punctuation",
    "SCONJ": "subordinating conjunction",
    "SYM": "symbol",
    "VERB": "verb",
    "acl": "clause that modifies a noun",
    "advcl": "adverbial clause",
    "advmod": "adverbial modifier",
    "amod": "adjective that modifies a noun",
    "appos": "apposition",
    "aux": "auxiliary verb",
    "case": "preposition or case marker",
    "cc": "coordinating conjunction",
    "ccomp": "complement clause",
    "compound": "part of a compound",
    "conj": "later member of a coordination",
    "cop": "copula",
    "det": "determiner",
    "discourse": "interjection or filler",
    "dobj": "direct object",
    "flat": "later part of a name",
    "iobj": "indirect object",
    "list": "item of a list",
    "mark": "word that opens a subordinate clause",
    "nmod": "noun that modifies a noun",
    "nsubj": "subject",
    "nummod": "numeral that modifies a noun",
    "obj": "object",
    "obl": "noun phrase that modifies a predicate",
    "parataxis": "clause set beside another",
    "pobj": "object of a preposition",
    "prep": "preposition",
    "punct": "punctuation",
    "root": "head of the sentence",
    "xcomp": "complement with no subject of its own",
}
_WITH_SUCH_TAGS = ("pos", "dep", "distance", "depth", "head")


class Glossary:
    """It explains each term the first time that it is asked for it."""

    def __init__(self) -> None:
        self._explained: set[str] = set()

    def define(self, term: str) -> list[str]:
        """Return the sentence to follow the first one that uses a term."""
        return self.aside(_DEFINITIONS[term])

    def task(self, task: str) -> str:
        if task not in _TASKS:
            return task
        title, meaning = _TASKS[task]
        return f"{title} ({meaning})" if self.aside(title) else title

    def aside(self, sentence: str) -> list[str]:
        """Return a sentence that is needed only once, if it has not been said."""
        said = sentence in self._explained
        self._explained.add(sentence)
        return [] if said else [sentence]


def task_title(task: str) -> str:
    return _TASKS[task][0] if task in _TASKS else task


def task_meaning(task: str) -> str:
    return _TASKS[task][1] if task in _TASKS else ""


def baseline_meaning(name: str) -> str:
    return _BASELINES.get(name, f"the same probe on the features {name}")


def tag_meaning(task: str, tag: str) -> str:
    return _TAGS.get(tag, "") if task in _WITH_SUCH_TAGS else ""


def in_prose(items: Sequence[str]) -> str:
    """Join them as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
