from dataclasses import replace
from itertools import islice

import pytest

import probekit
from probekit.text.readers.formats import READERS, choose_format
from support import PlantedEncoder


@pytest.fixture(scope="session")
def first_sentences(data):
    """Read the start of a real corpus. Blank tags and relations keep spaCy from running."""

    def read(name, count):
        path = data / name
        sentences = islice(READERS[choose_format(path, None)[0]](path), count)
        return [
            replace(s, pos=s.pos or ["X"] * len(s), dep=s.dep or ["x"] * len(s)) for s in sentences
        ]

    return read


@pytest.fixture(scope="session")
def glove_states(data, tmp_path_factory):
    """Store the sentences with GloVe's vectors of 50 dimensions."""
    encoder = f"vectors:{data / 'vectors/glove.6B.50d.10k.txt'}"
    return lambda sentences: probekit.extract(
        encoder, sentences, tmp_path_factory.mktemp("glove") / "s.h5"
    )


@pytest.fixture
def store(tmp_path):
    """Store small sentences, with a vector for each word that depends on its form alone."""

    def store(*sentences):
        tagged = [replace(s, pos=["X"] * len(s), dep=["x"] * len(s)) for s in sentences]
        return probekit.extract(PlantedEncoder(), tagged, tmp_path / "s.h5", force=True)

    return store
