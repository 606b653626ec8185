"""What ``score`` finds: each pair's scores, and the accuracies that they give."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from probekit.models.identity import EncoderRecord
from probekit.results.stratified import Sample
from probekit.runtime.records import Record

FORMAT = "probekit-scores"
FORMAT_VERSION = 1
PROBE = "probe"  # the method for an encoder that is no language model
WORD_PROBE = "word-probe"  # its baseline, on the mean of the word vectors

By = Literal["all", "phenomenon", "paradigm"]
PairScores = NDArray[np.float64]  # (pairs, 2): of the good sentence, and of the bad one


class PairsRecord(Record):
    files: list[str]
    count: int
    available: int  # that they were drawn from
    sample: int | None  # from each paradigm
    hash: str  # which ignores their order


class AccuracyRecord(Record):
    """The share of pairs whose good sentence scores higher, with its 95% interval."""

    method: str
    by: By
    name: str | None  # of the phenomenon or the paradigm
    pairs: int
    wins: int
    ties: int
    accuracy: float
    low: float
    high: float


class ScoresRecord(Record):
    """The content of ``results.json``. ``accuracy`` is that of the first of the ``methods``."""

    format: str
    format_version: int
    encoder: EncoderRecord
    probe: bool  # whether a probe made the scores, which then show no behaviour
    methods: list[str]
    accuracy: float
    pairs: PairsRecord
    seed: int
    accuracies: list[AccuracyRecord]
    notes: list[str]
    versions: dict[str, str]

    def overall(self, method: str | None = None) -> AccuracyRecord:
        return self.select("all", method)[0]

    def select(self, by: By, method: str | None = None) -> list[AccuracyRecord]:
        wanted = by, method or self.methods[0]
        return [each for each in self.accuracies if (each.by, each.method) == wanted]


class PairText(NamedTuple):
    """A minimal pair as it is stored. What is not known is empty."""

    paradigm: str
    phenomenon: str
    id: str
    sentence_good: str
    sentence_bad: str
    weight: float

    @property
    def content(self) -> tuple[str, str, str, str, float]:
        """All that two runs must agree in, if they are to be compared."""
        return self.paradigm, self.phenomenon, self.sentence_good, self.sentence_bad, self.weight


class Subset(NamedTuple):
    by: By
    name: str | None
    rows: NDArray[np.intp]
    sample: Sample


@dataclass(frozen=True)
class Behaviour:
    """All that one run of ``score`` found: the content of its folder."""

    record: ScoresRecord
    pairs: Sequence[PairText]
    scores: Mapping[str, PairScores]  # by method

    @classmethod
    def of(
        cls,
        encoder: EncoderRecord,
        pairs: Sequence[PairText],
        scores: Mapping[str, PairScores],
        *,
        files: Sequence[str],
        sample: int | None,
        seed: int,
        notes: Sequence[str],
        versions: Mapping[str, str],
    ) -> Self:
        measured = accuracies(pairs, scores)
        described = PairsRecord(
            files=list(files),
            count=len(pairs),
            available=round(sum(pair.weight for pair in pairs)),
            sample=sample,
            hash=hash_pairs(pairs),
        )
        record = ScoresRecord(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            encoder=encoder,
            probe=PROBE in scores,
            methods=list(scores),
            accuracy=measured[0].accuracy,
            pairs=described,
            seed=seed,
            accuracies=measured,
            notes=[*notes, *_notes_on(pairs, measured[0]), *_notes_on_baseline(measured)],
            versions=dict(versions),
        )
        return cls(record, pairs, scores)

    def wins(self, method: str | None = None) -> NDArray[np.bool_]:
        return wins(self.scores[method or self.record.methods[0]])


def wins(scores: PairScores) -> NDArray[np.bool_]:
    """A tie is no win."""
    return scores[:, 0] > scores[:, 1]


def hash_pairs(pairs: Sequence[PairText]) -> str:
    return hashlib.sha256(json.dumps(sorted(pair.content for pair in pairs)).encode()).hexdigest()


def subsets(pairs: Sequence[PairText]) -> Iterator[Subset]:
    """Yield all the pairs, then each phenomenon, and then each paradigm."""
    numbers: dict[tuple[str, str], int] = {}
    strata = [numbers.setdefault((pair.paradigm, pair.phenomenon), len(numbers)) for pair in pairs]
    whole = Sample(np.array(strata), np.array([pair.weight for pair in pairs]))
    yield Subset("all", None, np.arange(len(pairs)), whole)
    kinds: tuple[By, By] = "phenomenon", "paradigm"
    for by in kinds:
        members = defaultdict(list)
        for row, pair in enumerate(pairs):
            members[getattr(pair, by)].append(row)
        for name in sorted(filter(None, members)):
            rows = np.array(members[name])
            yield Subset(by, name, rows, Sample(whole.strata[rows], whole.weights[rows]))


def accuracies(pairs: Sequence[PairText], scores: Mapping[str, PairScores]) -> list[AccuracyRecord]:
    records = []
    for subset in subsets(pairs):
        for method, every in scores.items():
            own = every[subset.rows]
            accuracy, low, high = subset.sample.share(wins(own))
            record = AccuracyRecord(
                method=method,
                by=subset.by,
                name=subset.name,
                pairs=len(own),
                wins=int(wins(own).sum()),
                ties=int((own[:, 0] == own[:, 1]).sum()),
                accuracy=accuracy,
                low=low,
                high=high,
            )
            records.append(record)
    return records


def _notes_on_baseline(measured: Sequence[AccuracyRecord]) -> Iterator[str]:
    for each in measured:
        if (each.by, each.method) == ("all", WORD_PROBE) and each.ties:
            yield (
                f"The {WORD_PROBE} ties, and so is wrong, on {each.ties:,} of the {each.pairs:,} "
                "pairs, such as those with the same words in another order. Guessing would win "
                "half of those, so there a probe must beat 50%, and not this baseline."
            )


def _notes_on(pairs: Sequence[PairText], overall: AccuracyRecord) -> Iterator[str]:
    if overall.ties:
        same = sum(pair.sentence_good == pair.sentence_bad for pair in pairs)
        cause = f" In {same:,}, the two sentences are the same." if same else ""
        yield f"Ties count as wrong: {overall.ties:,} of the {len(pairs):,} pairs.{cause}"
    if len({pair.weight for pair in pairs}) > 1:
        yield "Each paradigm counts by its size in the input, and not by that of its sample."
    for by in "phenomenon", "paradigm":
        unnamed = sum(not getattr(pair, by) for pair in pairs)
        if 0 < unnamed < len(pairs):
            yield f"The table by {by} leaves out the pairs that name none: {unnamed:,}."
