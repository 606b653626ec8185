"""Error analysis, after Broere (2018): which words a probe gets right, and what it confuses."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probekit.results.folder import Findings
from probekit.results.records import LOOKUP
from probekit.results.view import TaskView
from probekit.runtime.errors import InputError, check_choice

AMBIGUITIES = ("ambiguous", "unambiguous", "unseen")  # a form has 2+, 1 or 0 training tags


@dataclass(frozen=True)
class Contrast:
    """A test example that just one of two probes gets right."""

    right: str  # that probe's feature set
    form: str
    gold: str
    mistaken_for: str  # by the other probe
    ambiguity: str
    sentence_id: str
    positions: list[int]  # counted from 1
    words: list[str]


@dataclass(frozen=True)
class AmbiguityScore:
    features: str
    ambiguity: str
    support: int
    errors: int
    accuracy: float | None


@dataclass(frozen=True)
class Confusion:
    tags: list[str]  # commonest first
    counts: NDArray[np.int64]  # a row for each gold tag, and a column for each guess

    def merged_after(self, most: int) -> "Confusion":
        """Keep the ``most`` commonest tags, and count all others as one."""
        others = len(self.tags) - most
        if others <= 0:
            return self
        merge = np.eye(most + 1, dtype=np.int64)[np.minimum(np.arange(len(self.tags)), most)]
        return Confusion([*self.tags[:most], f"{others} others"], merge.T @ self.counts @ merge)


class ErrorAnalysis:
    """One task's predictions, by default from the best features. Nothing is fitted again."""

    def __init__(self, findings: Findings, task: str, features: str | int | None = None) -> None:
        self.view = TaskView(findings.record, task)
        if not self.view.guesses_tags:
            raise InputError(f"The task {task} has no tags to confuse. See its predictions.csv.")
        self.features = self.view.features if features is None else str(features)
        check_choice("feature set", self.features, self.view.probes)
        self._sentences = findings.sentences
        self._rows = [row for row in findings.predictions if row["task"] == task]
        if not self._rows or "ambiguity" not in self._rows[0]:
            raise InputError("These results lack the words to analyse. Run `probekit probe` again.")

    def choose_baseline(self, name: str | None) -> str:
        if name is None:
            return LOOKUP if self.features == "word" else "word"
        check_choice("baseline", name, self.view.probes)
        if name == self.features:
            raise InputError(f"The features and the baseline are both {name}. Name two sets.")
        return name

    def contrasts(self, baseline: str, tag: str | None = None) -> list[Contrast]:
        """Return the examples that just one of the two probes gets right, in the test's order."""
        if tag is not None:
            check_choice("tag", tag, self.view.tags())
        if not self._sentences:
            raise InputError("These results lack their sentences. Run `probekit probe` again.")
        found = []
        for row in self._rows:
            gold = row["gold"]
            own = row[f"predicted:{self.features}"]
            other = row[f"predicted:{baseline}"]
            if (own == gold) == (other == gold) or tag not in (None, gold):
                continue
            contrast = Contrast(
                right=self.features if own == gold else baseline,
                form=row["form"],
                gold=gold,
                mistaken_for=other if own == gold else own,
                ambiguity=row["ambiguity"],
                sentence_id=row["sentence_id"],
                positions=[int(position) for position in row["position"].split()],
                words=list(self._sentences[int(row["sentence"])]),
            )
            found.append(contrast)
        return found

    def confusion(self) -> Confusion:
        pairs = Counter((row["gold"], row[f"predicted:{self.features}"]) for row in self._rows)
        support = Counter(row["gold"] for row in self._rows)
        tags = sorted({tag for pair in pairs for tag in pair}, key=lambda t: (-support[t], t))
        counts = [[pairs[gold, guess] for guess in tags] for gold in tags]
        return Confusion(tags, np.array(counts, np.int64))

    def by_ambiguity(self) -> list[AmbiguityScore]:
        scores = []
        for ambiguity in AMBIGUITIES:
            rows = [row for row in self._rows if row["ambiguity"] == ambiguity]
            for name in self.view.probes:
                errors = sum(row[f"predicted:{name}"] != row["gold"] for row in rows)
                accuracy = 1 - errors / len(rows) if rows else None
                scores.append(AmbiguityScore(name, ambiguity, len(rows), errors, accuracy))
        return scores
