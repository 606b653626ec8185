"""One encoder of a report, with all that was measured of it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from probekit.models.identity import EncoderRecord
from probekit.results.behaviour import Behaviour
from probekit.results.interventions import InterventionsRecord
from probekit.results.runs import Run
from probekit.results.statistics import Average
from probekit.results.study_index import (
    CheckpointRecord,
    NLIScores,
    NLITest,
    encoder_name,
)


class Scored(NamedTuple):
    name: str  # of the set of pairs
    behaviour: Behaviour


class Sweep(NamedTuple):
    name: str | None  # in a study, that of its section
    corpus: str | None  # and of the corpus that its edits were fitted on
    record: InterventionsRecord


@dataclass(eq=False)
class Entry:
    """An encoder, or its twin. Runs on the same ground differ in their seeds."""

    label: str
    untrained: bool
    nli: list[NLIScores]  # for each seed
    runs: list[Run]
    origin: Path | None  # None for results that were never saved
    transfers: list[Run] = field(default_factory=list)  # the same probes, on further test sets
    checkpoint: CheckpointRecord | None = None
    scores: list[Scored] = field(default_factory=list)  # on minimal pairs
    sweeps: list[Sweep] = field(default_factory=list)
    nli_tests: list[NLITest] = field(default_factory=list)  # for each further set and seed

    @property
    def name(self) -> str:
        return encoder_name(self.label, untrained=self.untrained)

    @property
    def is_snapshot(self) -> bool:
        return self.checkpoint is not None and self.checkpoint.snapshot

    @property
    def saw_nli(self) -> bool:
        return any(scores.saw_nli for scores in self.nli)

    @property
    def grounds(self) -> set[tuple[object, ...]]:
        return {run.ground for run in (*self.runs, *self.transfers)}

    @property
    def has_several_seeds(self) -> bool:
        seeds = Counter((run.corpus, run.ground) for run in self.runs)
        return len(self.nli) > 1 or any(count > 1 for count in seeds.values())

    @property
    def encoders(self) -> list[EncoderRecord]:
        """The encoder, as each of its results describes it."""
        return [
            *(run.record.encoder for run in self.runs),
            *(scored.behaviour.record.encoder for scored in self.scores),
            *(sweep.record.encoder for sweep in self.sweeps),
        ]

    def nli_accuracy(self, split: str = "test") -> Average | None:
        """Return the seeds' accuracy on "train", "dev" or "test", if it was measured."""
        return Average.of(scores.accuracy(split) for scores in self.nli)
