"""Encoders with numbered layers, whose knowledge of the tags is set layer by layer."""

import json

import numpy as np

from probekit import EncoderInfo, Encoding
from probekit.api.results import findings_of
from support import vector


class LayeredEncoder:
    """A layer is the vector of the word's tag, under that layer's amount of noise."""

    def __init__(self, name, noise, *, seed=0, **settings):
        self.noise = {str(layer): amount for layer, amount in enumerate(noise, 1)}
        self.seed = seed
        self.info = EncoderInfo(
            name=name,
            layers=["word", *self.noise],
            weights_hash=f"{name} {seed}",
            settings=settings,
        )

    def encode(self, sentences):
        tags = np.array([vector(tag) for s in sentences for tag in s.pos])
        places = [f"{self.seed} {s.id} {i}" for s in sentences for i in range(len(s))]
        noise = np.array(list(map(vector, places)))
        layers = {name: tags + amount * noise for name, amount in self.noise.items()}
        words = np.array([vector(word) for s in sentences for word in s.words])
        return Encoding(layers={"word": words, **layers}, sentences=np.ones((len(sentences), 2)))


def write_study(folder, encoders):
    """Index results as ``run`` does. Each encoder is its label, whether a twin, and folders."""
    listed = [
        {
            "label": label,
            "untrained": untrained,
            "nli": [],
            "results": [{"corpus": "toy", "folder": name} for name in names],
        }
        for label, untrained, names in encoders
    ]
    index = {
        "format": "probekit-study",
        "format_version": 1,
        "title": "Layers",
        "baseline": None,
        "corpora": {"toy": {"train": ["toy.conllu"]}},
        "encoders": listed,
        "failures": [],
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
