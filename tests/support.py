"""Small corpora and encoders that the tests share."""

import json
import zlib
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import torch

from probekit import EncoderInfo, Encoding, Sentence
from probekit.analysis.features import feature_matrix
from probekit.analysis.settings import DEFAULTS, ProbeRequest
from probekit.probes.batched import BatchedSolver
from probekit.probes.scaling import Scaling
from probekit.probes.settings import PRESETS, Grid, Schedule
from probekit.runtime.memory import MemoryLimit
from probekit.text.readers.conllu import format_conllu

HOSTILE = r"=1<img/src=x>$\nope$&%|"  # a formula, markup, maths, and the signs of tables
ONE_SETTING = Grid(Cs=(0.1,))  # for a test that does not depend on how good its probes are
# Where the labels are planted, the loss falls for ever, so small gains must end the fit.
SHORT_SCHEDULE = Schedule(rate=1e-2, patience=50, least_horizon=30, gain=1e-2, negligible=1e-2)


def quick_probe(train, test=None, *, output=None, force=False, **options):
    """``probekit.probe`` with small settings: ``grid``, ``schedule`` and ``baselines``.

    Toy data is separable, so the shipped grid would climb to C = 1000, where fits are slow. It also
    has few batches, so the shipped rate would take hundreds of epochs. ``word`` is the only
    baseline, unless ``baselines=None`` asks for all.
    """
    from probekit.api.probe import run_probe

    small = {
        "grid": replace(PRESETS[options.get("preset", DEFAULTS.preset)], widenings=1),
        "schedule": Schedule(rate=1e-2, patience=100),
        "baselines": ["word"],
    }
    assert set(options) <= set(ProbeRequest.model_fields)
    request = ProbeRequest.of(**{**small, **options})
    return run_probe(train, test, request, output=output, force=force)


def main_probes(results, task):
    """Return a task's probes as results.json has them, by feature set, without the controls'."""
    probes = {}
    for probe in results.data["probes"]:
        if probe["task"] == task:
            probes.setdefault(probe["features"], probe)
    return probes


def sentence(text, **annotations):
    return Sentence(tuple(text.split(" ")), **annotations)


def write_conllu(path, sentences):
    path.write_text("".join(map(format_conllu, sentences)), encoding="utf-8")
    return path


def mislabelled(sentences):
    """Give every sixth word another's labels. On spotless toy data, C rises until fits are slow."""
    sentences = list(sentences)
    labels = [pair for s in sentences for pair in zip(s.pos, s.dep, strict=True)]
    random = Random(0)
    for each in sentences:
        own = zip(each.pos, each.dep, strict=True)
        drawn = [random.choice(labels) if random.random() < 1 / 6 else pair for pair in own]
        yield replace(each, pos=[pos for pos, _ in drawn], dep=[dep for _, dep in drawn])


def row(id, form, pos="_", head="_", dep="_", tag="_"):
    return f"{id}\t{form}\t_\t{pos}\t{tag}\t_\t{head}\t{dep}\t_\t_\n"


def vector(text, dim=24):
    return _drawn(text, dim).copy()


@cache
def _drawn(text, dim):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=dim).astype(np.float32)


def features(states, feature_set, unit="word", rows=None):
    rows = np.arange(states.offsets[-1]) if rows is None else np.array(rows)
    return feature_matrix(states, feature_set, unit, rows).take(np.arange(len(rows))).numpy()


def batched_solver(source, labels, penalty, *, softmax):
    where = {"device": torch.device("cpu"), "memory": MemoryLimit.of(None), "reserved": 0}
    scaling = Scaling.fit(source, standardize=False)
    return BatchedSolver(source, scaling, labels, penalties=[penalty], softmax=softmax, **where)


def write_vectors(path, words):
    path.write_text("".join(f"{w} {' '.join(map(str, vector(w)))}\n" for w in sorted(set(words))))


class PlantedEncoder:
    """``word`` knows the word, ``oracle`` the part of speech, and ``noise`` nothing at all."""

    def __init__(self, **info):
        self.info = EncoderInfo(
            **{"name": "planted", "layers": ["word", "oracle", "noise"], **info}
        )

    def encode(self, sentences):
        keys = {
            "word": [word for s in sentences for word in s.words],
            "oracle": [pos or "" for s in sentences for pos in s.pos or [""] * len(s)],
            "noise": [f"{s.id} {i}" for s in sentences for i in range(len(s))],
        }
        return Encoding(
            layers={name: np.array([vector(key) for key in keys[name]]) for name in keys},
            sentences=np.array([[len(s), 1.0] for s in sentences]),
        )


def random_heads(random, words):
    """Any tree, projective or not."""
    order = random.sample(range(1, words + 1), words)
    heads = {word: random.choice(order[:i]) if i else 0 for i, word in enumerate(order)}
    return tuple(heads[word] for word in range(1, words + 1))


def random_spans(random, start, stop):
    """The constituents of a binary tree."""
    if stop - start == 1:
        return []
    middle = random.randrange(start + 1, stop)
    return [
        (start, stop),
        *random_spans(random, start, middle),
        *random_spans(random, middle, stop),
    ]


ANIMALS = {"dogs": "animals", "cats": "animals", "roses": "plants", "oaks": "plants"}
FILLERS = ["the", "old", "big", "some"]


def toy_pairs(count, seed):
    """Pairs with heads, whose label follows from one word on each side."""
    random = Random(seed)
    for _ in range(count):
        noun, claim = random.choice(list(ANIMALS)), random.choice(["animals", "plants", "nice"])
        label = "entailment" if claim == ANIMALS[noun] else "contradiction"
        fillers = random.choices(FILLERS, k=random.randrange(4))
        yield {
            "gold_label": "neutral" if claim == "nice" else label,
            "sentence1": " ".join([*fillers, noun, "grow"]),
            "sentence1_heads": [len(fillers) + 1] * len(fillers) + [len(fillers) + 2, 0],
            "sentence2": f"{claim} grow",
            "sentence2_heads": [2, 0],
        }


def write_jsonl(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


# Every form of every trainable encoder, by its name and options.
VARIANTS = {
    "bow": ("bow", {}),
    "lstm": ("lstm", {}),
    "bilstm-max": ("bilstm-max", {}),
    "spinn": ("spinn", {}),
    "spinn-pi": ("spinn-pi", {}),
    "spinn-full": ("spinn-full", {}),
    "depspinn-full": ("depspinn-full", {}),
    "1TMa": ("depspinn", {}),
    "1TMa+lexical": ("depspinn", {"lexical": True}),
    "2TMa": ("depspinn", {"child_matrices": 2}),
    "2TMa+lexical": ("depspinn", {"child_matrices": 2, "lexical": True}),
    "1TMa+relations": ("depspinn", {"relations": True}),
}
