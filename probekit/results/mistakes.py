"""What a comparison between runs needs of their predictions."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probekit.results.results import Results
from probekit.statistics import Labels, Wrong

_PREDICTED = "predicted:"


@dataclass(frozen=True)
class Mistakes:
    tags: Labels
    groups: NDArray[np.intp]  # equal sentences share a number
    by_features: dict[str, Wrong]
    test_set: str  # a digest of the examples, their sentences and their gold labels

    @classmethod
    def of(cls, results: Results, task: str) -> "Mistakes":
        rows = [row for row in results.predictions if row["task"] == task]
        numbers: dict[object, int] = {}
        texts = (tuple(results._sentences.get(int(r["sentence"]), [r["sentence"]])) for r in rows)
        groups = [numbers.setdefault(text, len(numbers)) for text in texts]
        examples = [list(numbers), groups, [(row["position"], row["gold"]) for row in rows]]
        return cls(
            np.array([row.get("tag") or row["gold"] for row in rows]),
            np.array(groups),
            {
                key.removeprefix(_PREDICTED): np.array([row[key] != row["gold"] for row in rows])
                for key, first in rows[0].items()
                if key.startswith(_PREDICTED) and first
            },
            hashlib.sha256(json.dumps(examples).encode()).hexdigest(),
        )
