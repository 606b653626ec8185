"""The built-in sample: a treebank, text, labelled pairs, vectors and two tables, all synthetic."""

import json
from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any

from probekit.study.demo.grammar import generate
from probekit.text.readers.conllu import format_conllu
from probekit.text.readers.nli_labels import LABELS

_SIZES = {"treebank": 500, "text": 1500, "train": 2000, "dev": 200, "test": 400}
_WORD_DIM = 24
_NOUN_MODIFIERS = ("det", "nmod:poss", "amod", "compound")
_NOUN_ROLES = ("nsubj", "obj", "iobj", "obl", "nmod")
_PRONOUNS = ("it", "you", "that")


def sample_files() -> dict[str, str]:
    """Return each file's name and content."""
    pairs = _pairs()
    random = Random(0)
    files = {
        "treebank.conllu": "".join(map(format_conllu, generate(_SIZES["treebank"], 0))),
        "text.txt": "".join(_dialogue()),
        "clauses.csv": "".join(_clause_counts()),
        "phrases.txt": "".join(_noun_phrases()),
    }
    for split in "train", "dev", "test":
        rows = islice(pairs, _SIZES[split])
        files[f"{split}.jsonl"] = "".join(f"{json.dumps(row)}\n" for row in rows)
    files["vectors.txt"] = "".join(
        f"{word} {' '.join(f'{random.gauss():.3f}' for _ in range(_WORD_DIM))}\n"
        for word in sorted({word for sentence in generate(2000, 0) for word in sentence.words})
    )
    return files


def _dialogue() -> Iterator[str]:
    """Each sentence is followed by a question on its subject and verb, for skip-thoughts."""
    for sentence in generate(_SIZES["text"], 2):
        roles = sentence.dep or ()
        subject, verb = (sentence.words[roles.index(role)] for role in ("nsubj", "root"))
        yield f"{sentence.text}\ndid {subject} {verb} ?\n"


def _clause_counts() -> Iterator[str]:
    """A table with a label for each sentence."""
    yield "sentence,clauses\n"
    for sentence in generate(_SIZES["treebank"], 3):
        yield f"{sentence.text},{'two' if 'advcl' in (sentence.dep or ()) else 'one'}\n"


def _noun_phrases() -> Iterator[str]:
    """A word on each line, with a tag that marks each noun and its modifiers as a span."""
    for sentence in generate(_SIZES["treebank"], 4):
        inside = False
        for word, role in zip(sentence.words, sentence.dep or (), strict=True):
            if role in _NOUN_MODIFIERS or role in _NOUN_ROLES:
                yield f"{word} {'I' if inside else 'B'}-NP\n"
            else:
                yield f"{word} O\n"
            inside = role in _NOUN_MODIFIERS
        yield "\n"


def _pairs() -> Iterator[dict[str, Any]]:
    """Yield the labels in turn, each with a premise that has the pronoun in the role it needs."""
    random = Random(0)
    premises = generate(10**9, 1)
    while True:
        for label, role in zip(LABELS, ("nsubj", None, "obj"), strict=True):
            pronoun = random.choice(_PRONOUNS)
            for premise in premises:
                heads = premise.head or ()
                labels = premise.dep or ()
                roles = [
                    dep
                    for word, head, dep in zip(premise.words, heads, labels, strict=True)
                    if word == pronoun and head == heads.index(0) + 1 and dep in ("nsubj", "obj")
                ]
                if roles == ([role] if role else []):
                    break
            yield {
                "gold_label": label,
                "sentence1": premise.text,
                "sentence1_heads": heads,
                "sentence2": f"{pronoun} will follow .",
                "sentence2_heads": [3, 3, 0, 3],
            }
