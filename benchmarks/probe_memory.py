"""Run ``probe`` with the least ``--memory`` that it accepts, and measure its peak.

    python benchmarks/probe_memory.py --words 2000000 --tags 3
    python benchmarks/probe_memory.py --words 20000 --tags 1900

The states are random and narrow, so that what grows with the words and the tags stands out. The
exit code is 1 if the peak is over the limit.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from setting import in_new_process

import probekit

SENTENCE_WORDS = 20
VOCABULARY = 50_000
DIM = 4


def write_states(path, words, tags):
    random = np.random.default_rng(0)
    shape = words // SENTENCE_WORDS, SENTENCE_WORDS
    types = random.zipf(1.2, shape) % VOCABULARY
    labels = random.integers(tags, size=shape)
    sentences = [
        probekit.Sentence(
            [f"word{n}" for n in own_types],
            pos=[f"TAG{n}" for n in own_labels],
            dep=["dep"] * SENTENCE_WORDS,
        )
        for own_types, own_labels in zip(types, labels, strict=True)
    ]
    layers = {
        "word": random.normal(size=(VOCABULARY, DIM))[types],
        "1": random.normal(size=(tags, DIM))[labels] + random.normal(size=(*shape, DIM)),
    }
    probekit.store_states(sentences, layers, path, name="random")


def probe_within(path, memory):
    """Return None if the run ends, and the limit that it asks for if it is refused."""
    try:
        print(probekit.probe(path, tasks=["pos"], memory=memory, output=path.with_name("results")))
    except probekit.InputError as error:
        print(error, flush=True)
        return re.search(r"Give at least ([\d.]+GB)", str(error))[1]
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=int, required=True)
    parser.add_argument("--tags", type=int, required=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "states.h5")
        write_states(path, arguments.words, arguments.tags)
        asked = "0.1GB"
        while asked:
            limit = asked
            asked, peak = in_new_process(probe_within, path, limit)
            print(f"--memory {limit}: a peak of {peak / 1e9:.2f} GB", flush=True)
    sys.exit(int(peak > 1e9 * float(limit.removesuffix("GB"))))


if __name__ == "__main__":
    main()
