"""A toy grammar that writes synthetic sentences together with their tags and trees.

Most of its words can play several roles, so a probe on the word alone has to guess. The sentences
are grammatical, more or less, and mean nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from probekit.text.sentence import Sentence

_NOUN_OR_VERB = "watch book guard duck paint plant ship train judge cook face hand nurse park"
_ADJECTIVE_OR_NOUN = "light cold fair square green round"
_ADJECTIVE_OR_VERB = "clean dry open empty warm calm"
_ADJECTIVE_OR_ADVERB = "fast early late hard"
_PREPOSITION_OR_ADVERB = "inside outside below"

_NOUNS = f"{_NOUN_OR_VERB} {_ADJECTIVE_OR_NOUN} river garden sailor lantern can".split()
_VERBS = f"{_NOUN_OR_VERB} {_ADJECTIVE_OR_VERB} follow admire bring like".split()
_ADJECTIVES = f"{_ADJECTIVE_OR_NOUN} {_ADJECTIVE_OR_VERB} {_ADJECTIVE_OR_ADVERB} old tall".split()
_ADVERBS = f"{_ADJECTIVE_OR_ADVERB} {_PREPOSITION_OR_ADVERB} today gladly".split()
_PREPOSITIONS = f"{_PREPOSITION_OR_ADVERB} near with to like".split()


@dataclass(eq=False)
class _Node:
    word: str
    pos: str
    tag: str
    dep: str
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)

    def walk(self, head: "_Node | None") -> Iterator[tuple["_Node", "_Node | None"]]:
        """Yield the words in order, each with its head."""
        for child in self.left:
            yield from child.walk(self)
        yield self, head
        for child in self.right:
            yield from child.walk(self)


def generate(count: int, seed: int) -> Iterator[Sentence]:
    random = Random(seed)
    for number in range(1, count + 1):
        root = _clause(random, "root")
        root.right.append(_Node(".", "PUNCT", ".", "punct"))
        nodes, heads = zip(*root.walk(None), strict=True)
        yield Sentence(
            tuple(node.word for node in nodes),
            pos=tuple(node.pos for node in nodes),
            tag=tuple(node.tag for node in nodes),
            head=tuple(0 if head is None else nodes.index(head) + 1 for head in heads),
            dep=tuple(node.dep for node in nodes),
            id=f"synthetic-{number}",
        )


def _clause(random: Random, dep: str) -> _Node:
    verb = _Node(random.choice(_VERBS), "VERB", "VB", dep)
    verb.left.append(_noun_phrase(random, "nsubj"))
    verb.left.append(_Node(random.choice(["can", "will", "must", "did"]), "AUX", "MD", "aux"))
    if random.random() < 0.15:
        verb.right.append(_noun_phrase(random, "iobj"))
    if verb.right or random.random() < 0.8:
        verb.right.append(_noun_phrase(random, "obj"))
    if random.random() < 0.3:
        verb.right.append(_Node(random.choice(_ADVERBS), "ADV", "RB", "advmod"))
    if random.random() < 0.4:
        verb.right.append(_prepositional_phrase(random, "obl"))
    if dep == "root" and random.random() < 0.3:
        second = _clause(random, "advcl")
        second.left.insert(0, _Node(random.choice(["if", "so", "while"]), "SCONJ", "IN", "mark"))
        verb.right.append(second)
    return verb


def _noun_phrase(random: Random, dep: str) -> _Node:
    if random.random() < 0.2:
        by_case = ["she", "they"] if dep == "nsubj" else ["her", "them"]
        return _Node(random.choice(["you", "it", "that", *by_case]), "PRON", "PRP", dep)
    noun = _Node(random.choice(_NOUNS), "NOUN", "NN", dep)
    if random.random() < 0.2:
        noun.left.append(_Node(random.choice(["her", "our"]), "PRON", "PRP$", "nmod:poss"))
    else:
        noun.left.append(_Node(random.choice(["the", "every", "that"]), "DET", "DT", "det"))
    if random.random() < 0.4:
        noun.left.append(_Node(random.choice(_ADJECTIVES), "ADJ", "JJ", "amod"))
    if random.random() < 0.15:
        noun.left.append(_Node(random.choice(_NOUNS), "NOUN", "NN", "compound"))
    if dep == "nsubj" and random.random() < 0.2:
        noun.right.append(_prepositional_phrase(random, "nmod"))
    return noun


def _prepositional_phrase(random: Random, dep: str) -> _Node:
    noun = _noun_phrase(random, dep)
    noun.left.insert(0, _Node(random.choice(_PREPOSITIONS), "ADP", "IN", "case"))
    return noun
