import numpy as np
import pytest

import probekit
from support import SHORT_SCHEDULE, quick_probe, vector

TAGS = "ABCD"


@pytest.fixture(scope="session")
def known(tmp_path_factory):
    """States that hold the label (tag n in dimension 2n), only the word's identity, or noise.

    Each of 40 words has its own tag half of the time, and otherwise any of the four.
    """
    random = np.random.default_rng(0)
    words = random.integers(40, size=(500, 8))
    tags = np.where(
        random.random(words.shape) < 0.5, words % 4, random.integers(4, size=words.shape)
    )
    sentences = [
        probekit.Sentence([f"w{w}" for w in ws], pos=[TAGS[t] for t in ts], dep=["x"] * 8)
        for ws, ts in zip(words, tags, strict=True)
    ]
    layers = {
        name: np.array([vector(f"{name} {w}", 48) for w in range(40)])[words]
        for name in ("word", "identity")
    }
    layers["label"] = 10 * np.eye(12)[2 * tags] + random.normal(size=(*words.shape, 12))
    layers["noise"] = random.normal(size=(*words.shape, 12))
    path = tmp_path_factory.mktemp("known") / "known.h5"
    return probekit.store_states(sentences, layers, path, name="known")


@pytest.fixture(scope="session")
def controlled(known):
    return quick_probe(
        known, tasks=["pos"], controls=True, top_k=[1, 4], erase=True, schedule=SHORT_SCHEDULE
    )
