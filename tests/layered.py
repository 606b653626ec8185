"""Encoders with numbered layers, whose knowledge of the tags is set layer by layer."""

import json
from dataclasses import replace

import numpy as np

from probekit import EncoderInfo, Encoding
from probekit.api.results import findings_of
from support import vector

NAMED = r"../<i>$\nope$&_"  # a task's name that looks like a path, markup and maths


class LayeredEncoder:
    """A layer is the vector of the word's tags, under that layer's amount of noise.

    ``noise`` has an amount for each layer from 1, or for each layer's name.
    """

    def __init__(self, name, noise, *, seed=0, **settings):
        amounts = noise.items() if isinstance(noise, dict) else enumerate(noise, 1)
        self.noise = {str(layer): amount for layer, amount in amounts}
        self.seed = seed
        self.info = EncoderInfo(
            name=name,
            layers=["word", *self.noise],
            weights_hash=f"{name} {seed}",
            settings=settings,
        )

    def encode(self, sentences):
        tags = np.array([vector(tag) for s in sentences for tag in _tags(s)])
        places = [f"{self.seed} {s.id} {i}" for s in sentences for i in range(len(s))]
        noise = np.array(list(map(vector, places)))
        layers = {name: tags + amount * noise for name, amount in self.noise.items()}
        words = np.array([vector(word) for s in sentences for word in s.words])
        return Encoding(layers={"word": words, **layers}, sentences=np.ones((len(sentences), 2)))


def _tags(sentence):
    return sentence.word_columns.get("ner", sentence.pos)


def annotated(sentence):
    """Add entities, which are the nouns with their adjectives, coreference, and a number."""
    ner = []
    misc = []
    for place, tag in enumerate(sentence.pos):
        after_adjective = place > 0 and sentence.pos[place - 1] == "ADJ"
        if tag in ("ADJ", "NOUN"):
            ner.append("I-THING" if after_adjective else "B-THING")
        else:
            ner.append("B-WHO" if tag == "PRON" else "O")
        entity = 1 if tag == "PRON" or after_adjective else place + 2
        misc.append(f"Entity=({entity})" if tag in ("NOUN", "PRON") else None)
    share = ner.count("O") / len(ner)
    columns = {"word_columns": {"ner": ner}, "sentence_columns": {"share": f"{share:.3f}"}}
    return replace(sentence, misc=misc, **columns)


def write_study(folder, encoders, **more):
    """Index results as ``run`` does. Each encoder is its label, whether a twin, and folders.

    Any further keys of its record follow these, as a dictionary.
    """
    listed = [
        {
            "label": label,
            "untrained": untrained,
            "nli": [],
            "results": [{"corpus": "toy", "folder": str(name)} for name in names],
            **dict(*further),
        }
        for label, untrained, names, *further in encoders
    ]
    index = {
        "format": "probekit-study",
        "format_version": 1,
        "title": "Layers",
        "baseline": None,
        "corpora": {"toy": {"train": ["toy.conllu"]}},
        "encoders": listed,
        "failures": [],
        **more,
    }
    (folder / "study.json").write_text(json.dumps(index))


def wrong_by_sentence(results, features):
    """Return the errors and the words of each distinct test sentence, from the stored rows."""
    sentences = findings_of(results).sentences
    counts = {}
    for row in results.predictions:
        text = tuple(sentences[int(row["sentence"])])
        wrong = row[f"predicted:{features}"] != row["gold"]
        counts[text] = counts.get(text, 0) + np.array([wrong, 1])
    return np.array(list(counts.values())).T


def touch_all(_, targets):
    """Stand in for ``Picture.save``, where only the files' names matter."""
    for path in targets.values():
        path.touch()
