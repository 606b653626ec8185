"""The control task of Hewitt and Liang (2019), whose labels can only be learnt by heart."""

import hashlib
from collections.abc import Sequence

import numpy as np

from probekit.probes.linear import Classes

CONTROL = "word-type"


def control_labels(words: Sequence[str], training: Classes, seed: int) -> Classes:
    """Give each word type one label, drawn from the distribution of the training labels."""
    digests = {word: hashlib.sha256(f"{seed} {word}".encode()).digest() for word in set(words)}
    places = [int.from_bytes(digests[word][:8]) % len(training) for word in words]
    return np.sort(training)[places]
