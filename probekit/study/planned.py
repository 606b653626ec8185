"""The rows that a study's report is to have, each with the steps that fill it."""

from dataclasses import dataclass, field
from pathlib import Path

from probekit.results.study_index import CheckpointRecord
from probekit.study.actions import snapshot_of
from probekit.study.inputs import Input
from probekit.study.steps import Step


@dataclass(frozen=True)
class PlannedProbe:
    """The fit of one task on one corpus."""

    step: Step
    corpus: str
    other_tests: tuple[str, ...]  # the further test sets and corpora that it is scored on


@dataclass(frozen=True)
class PlannedBehaviour:
    """Scores on minimal pairs or on further NLI pairs, or one edit's sweep."""

    step: Step
    name: str  # of its section, or of the pairs
    corpus: str | None = None  # that the edit is fitted on


@dataclass(frozen=True)
class PlannedModel:
    """A model folder, or one of its snapshots, whose steps are known only once it is trained."""

    source: Step | Input
    snapshot: int | None = None  # counted from 0

    @property
    def arguments(self) -> dict[str, int]:
        """What tells an action which snapshot to take."""
        return {} if self.snapshot is None else {"snapshot": self.snapshot}

    def folder(self) -> Path | None:
        """Return where it is, or None if training did not get so far."""
        if isinstance(self.source, Input):
            return Path(self.source.value)
        if not self.source.done():
            return None
        if self.snapshot is None:
            return self.source.folder
        return snapshot_of(self.source.folder, self.snapshot)


@dataclass(kw_only=True)
class PlannedEncoder:
    """A row of the report: the steps, over all seeds, whose products go into it."""

    label: str
    untrained: bool = False
    saw_nli: bool = False
    checkpoint: CheckpointRecord | None = None
    snapshots: list[PlannedModel] = field(default_factory=list)  # if it is one, for each seed
    classifiers: list[PlannedModel] = field(default_factory=list)  # which have an NLI accuracy
    nli_tests: list[PlannedBehaviour] = field(default_factory=list)
    probes: list[PlannedProbe] = field(default_factory=list)
    scores: list[PlannedBehaviour] = field(default_factory=list)
    interventions: list[PlannedBehaviour] = field(default_factory=list)

    def add_probes(self, probes: list[PlannedProbe]) -> None:
        self.probes += [probe for probe in probes if probe not in self.probes]
