"""A language model in which it is known what is readable, and what is used.

A noun has a number, a gender and a case. The states hold the first two, and the model's choice of
the verb depends on the first alone.
"""

from random import Random

import numpy as np

from probekit import EncoderInfo, Encoding, Sentence
from support import vector

DIM = 24
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(DIM, DIM)))[0]
NUMBERS = {"s": "Sing", "p": "Plur"}
GENDERS = {"f": "Fem", "m": "Masc"}
VERBS = {"s": "is", "p": "are"}


def nouns(count, seed):
    """A noun such as ``pf12`` spells its number and its gender."""
    random = Random(seed)
    return [f"{random.choice('sp')}{random.choice('fm')}{seed}{n}" for n in range(count)]


def treebank(count=600, seed=1):
    random = Random(seed)
    sentences = []
    for noun in nouns(count, seed):
        case = random.choice(["Nom", "Acc"])
        feats = f"Case={case}|Gender={GENDERS[noun[1]]}|Number={NUMBERS[noun[0]]}"
        tags = {"pos": ("DET", "NOUN", "VERB"), "dep": ("det", "nsubj", "root")}
        sentences.append(Sentence(("the", noun, VERBS[noun[0]]), feats=(None, feats, None), **tags))
    return sentences


def pairs(count=200):
    wrong = {"s": "are", "p": "is"}
    return [(f"the {n} {VERBS[n[0]]}", f"the {n} {wrong[n[0]]}") for n in nouns(count, 2)]


class PlantedModel:
    """Layer ``upper`` copies ``lower``, but reads the gender from the word again."""

    def __init__(self, weights_hash="planted"):
        layers = ["word", "lower", "upper"]
        self.info = EncoderInfo(name="planted", layers=layers, weights_hash=weights_hash)
        self.edited_layers = []

    def encode(self, sentences):
        return self.encode_edited(sentences, {}, self.info.layers)

    def encode_edited(self, sentences, edits, layers):
        self.edited_layers += edits
        words = [word for sentence in sentences for word in sentence.words]
        noise = np.array([0.3 * vector(word, DIM) for word in words])
        signal = np.zeros_like(noise)
        for row, word in zip(signal, words, strict=True):
            if word[-1].isdigit():
                row[:2] = (1 if word[0] == "s" else -1), (1 if word[1] == "f" else -1)
        lower = (noise + signal) @ ROTATION
        if "lower" in edits:
            lower = edits["lower"](lower)
        upper = lower + np.outer(signal[:, 1], ROTATION[2])
        if "upper" in edits:
            upper = edits["upper"](upper)
        return Encoding(layers={"word": noise, "lower": lower, "upper": upper})

    def log_probabilities(self, sentences, edits):
        upper = self.encode_edited(sentences, edits, ["upper"]).layers["upper"]
        singular = np.roll(4 * upper @ ROTATION[0], 1)  # as the word before has it
        words = [word for sentence in sentences for word in sentence.words]
        signs = np.array([{"is": 1, "are": -1}.get(word, 0) for word in words])
        return -np.logaddexp(0, -signs * singular)
