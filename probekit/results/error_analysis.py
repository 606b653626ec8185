"""Error analysis, after Broere (2018): which words a probe gets right, and what it confuses."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probekit.results.folder import Findings
from probekit.results.records import LOOKUP
from probekit.results.tagged_spans import OUTSIDE, count_spans, span_f1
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
    spans: list[tuple[int, int]]  # the first and last position of each, if the unit has spans


@dataclass(frozen=True)
class AmbiguityScore:
    features: str
    ambiguity: str
    support: int
    errors: int
    accuracy: float | None


@dataclass(frozen=True)
class SpanScore:
    """How one probe finds the tagged spans of one type or, for the type None, of all."""

    type: str | None
    support: int
    precision: float | None  # None if it guesses none
    recall: float | None  # None if there is none
    f1: float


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
                spans=list(map(_ends, (row.get("spans") or "").split())),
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

    def by_span_type(self, features: str) -> list[SpanScore]:
        """Score the spans that a probe's tags mark: all together, and then each gold type."""
        gold = np.array([row["gold"] for row in self._rows])
        guesses = np.array([row[f"predicted:{features}"] for row in self._rows])
        sentences = np.array([int(row["sentence"]) for row in self._rows])
        scores = []
        for kind in (None, *sorted({tag[2:] for tag in gold.tolist()} - {""})):
            counts = count_spans(_only(kind, gold), _only(kind, guesses), sentences, sentences)
            right, guessed, wanted = counts.sum(0).tolist()
            precision = right / guessed if guessed else None
            recall = right / wanted if wanted else None
            f1 = float(span_f1(counts.sum(0)))
            scores.append(SpanScore(kind, int(wanted), precision, recall, f1))
        return scores


def _only(kind: str | None, tags: NDArray[np.str_]) -> NDArray[np.str_]:
    """Leave the spans of one type, or all."""
    return np.array([tag if kind in (None, tag[2:]) else OUTSIDE for tag in tags.tolist()])


def _ends(span: str) -> tuple[int, int]:
    first, last = span.split("-")
    return int(first), int(last)
