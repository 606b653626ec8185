"""Small corpora and encoders that the tests share."""

import zlib

import numpy as np

from probekit import EncoderInfo, Encoding, Sentence
from probekit.corpus.conllu import format_conllu


def sentence(text, **annotations):
    return Sentence(tuple(text.split(" ")), **annotations)


def write_conllu(path, sentences):
    path.write_text("".join(map(format_conllu, sentences)), encoding="utf-8")
    return path


def row(id, form, pos="_", head="_", dep="_", tag="_"):
    return f"{id}\t{form}\t_\t{pos}\t{tag}\t_\t{head}\t{dep}\t_\t_\n"


def vector(text, dim=24):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=dim).astype(np.float32)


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
