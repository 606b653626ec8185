"""Error analysis, after Broere (2018): which words a probe gets right, and what it confuses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.report.terminal import printable
from probekit.results.constants import LOOKUP
from probekit.results.view import Record, TaskView
from probekit.runtime.errors import InputError, check_choice

AMBIGUITIES = ("ambiguous", "unambiguous", "unseen")
Excerpt = tuple[list[tuple[str, bool]], str]  # words, each marked or not, and the verdict
_CONTEXT = 12  # words shown on each side


class Analysis:
    """One task's predictions. Nothing is fitted again."""

    def __init__(
        self,
        data: Mapping[str, Any],
        predictions: Sequence[Mapping[str, str]],
        task: str,
        features: str | int | None,
    ) -> None:
        self.view = TaskView(data, task)
        if self.view.on_trees:
            raise InputError(f"The task {task} has no tags to confuse. See its predictions.csv.")
        self.features = self.view.features if features is None else str(features)
        check_choice("feature set", self.features, self.view.probes)
        self._rows = [row for row in predictions if row["task"] == task]
        if not self._rows or "ambiguity" not in self._rows[0]:
            raise InputError("These results lack the words to analyse. Run `probekit probe` again.")

    def choose_baseline(self, name: str | None) -> str:
        if name is None:
            return LOOKUP if self.features == "word" else "word"
        check_choice("baseline", name, self.view.probes)
        if name == self.features:
            raise InputError(f"The features and the baseline are both {name}. Name two sets.")
        return name

    def contrasts(
        self, baseline: str, tag: str | None, sentences: Mapping[int, Sequence[str]]
    ) -> list[Record]:
        """Return the examples that just one of the two probes gets right, in the test's order."""
        if tag is not None:
            check_choice("tag", tag, self.view.tags())
        if not sentences:
            raise InputError("These results lack their sentences. Run `probekit probe` again.")
        found = []
        for row in self._rows:
            guesses = {name: row[f"predicted:{name}"] for name in (self.features, baseline)}
            right = [name for name, guess in guesses.items() if guess == row["gold"]]
            if len(right) == 1 and tag in (None, row["gold"]):
                found.append(
                    {
                        "right": right[0],
                        **{key: row[key] for key in ("form", "gold")},
                        "mistaken_for": next(g for g in guesses.values() if g != row["gold"]),
                        **{key: row[key] for key in ("ambiguity", "sentence_id")},
                        "positions": [int(position) for position in row["position"].split()],
                        "words": list(sentences[int(row["sentence"])]),
                    }
                )
        return found

    def confusion(self) -> tuple[list[str], NDArray[np.int64]]:
        """Return the tags, commonest first, and counts with a row for each gold tag."""
        pairs = Counter((row["gold"], row[f"predicted:{self.features}"]) for row in self._rows)
        support = Counter(row["gold"] for row in self._rows)
        tags = sorted({tag for pair in pairs for tag in pair}, key=lambda t: (-support[t], t))
        return tags, np.array([[pairs[gold, guess] for guess in tags] for gold in tags], np.int64)

    def by_ambiguity(self) -> list[Record]:
        records = []
        for ambiguity in AMBIGUITIES:
            rows = [row for row in self._rows if row["ambiguity"] == ambiguity]
            for name in self.view.probes:
                errors = sum(row[f"predicted:{name}"] != row["gold"] for row in rows)
                accuracy = 1 - errors / len(rows) if rows else None
                counts = {"support": len(rows), "errors": errors, "accuracy": accuracy}
                records.append({"features": name, "ambiguity": ambiguity, **counts})
        return records


def evenly_spaced(contrasts: list[Record], limit: int) -> list[Record]:
    count = min(limit, len(contrasts))
    return [contrasts[number * len(contrasts) // count] for number in range(count)]


def excerpt(contrast: Record) -> Excerpt:
    words, marked = contrast["words"], contrast["positions"]
    first = max(1, min(marked, default=1) - _CONTEXT)
    last = min(len(words), max(marked, default=len(words)) + _CONTEXT)
    shown = [(printable(words[place - 1]), place in marked) for place in range(first, last + 1)]
    gap = [("...", False)]
    verdict = printable(f"({contrast['gold']}, not {contrast['mistaken_for']})")
    return gap * (first > 1) + shown + gap * (last < len(words)), verdict
