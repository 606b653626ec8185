"""What ``intervene`` stores in ``results.json``."""

from typing import Literal

from probekit.models.identity import EncoderRecord
from probekit.results.analysis_records import Effect
from probekit.runtime.records import Record
from probekit.states.provenance import CorpusRecord

FORMAT = "probekit-interventions"
FORMAT_VERSION = 1
MATCHED = 0.05  # a control is matched if it moves the states as far, to within this share


class MeasureRecord(Record):
    kind: Literal["pairs", "text", "nli"]
    name: str  # of its files
    items: int
    by: list[str]  # what its subsets are
    method: str | None = None  # by which a language model scores

    @property
    def unit(self) -> str:
        return "words" if self.kind == "text" else "pairs"

    @property
    def harm(self) -> int:
        """The sign of a change for the worse."""
        return 1 if self.kind == "text" else -1


class FeatureRecord(Record):
    task: str
    tags: list[str] | None  # None for all
    other_task: str
    other_tags: list[str] | None
    fitted_words: int
    probed_words: int
    majority: float
    word: float  # the accuracy of a probe on the word vectors


class SubsetEffect(Effect):
    subset: str
    items: int


class DrawRecord(Record):
    score: float
    moved: float


class OtherFeatureRecord(DrawRecord):
    """``difference`` is the edit's score less this one."""

    rank: int
    difference: float
    low: float | None
    high: float | None


class RecoveryRecord(Record):
    """A probe's accuracy at one layer, without the edit and with it."""

    layer: str
    intact: float
    edited: float
    converged: bool


class InterventionRecord(Effect):
    """``moved`` is how far the states went, as a share of their distance from their mean."""

    task: str
    layer: str
    rank: int
    moved: float
    draws: list[DrawRecord]
    other: OtherFeatureRecord
    recovery: list[RecoveryRecord]  # from the edited layer on
    subsets: list[SubsetEffect]
    p: float
    p_corrected: float | None = None  # for all of the run's interventions
    used: bool = False

    @property
    def is_matched(self) -> bool:
        return all(abs(draw.moved - self.moved) <= MATCHED * self.moved for draw in self.draws)


class InterventionsRecord(Record):
    format: str
    format_version: int
    encoder: EncoderRecord
    corpus: CorpusRecord
    edit: str
    where: str | None
    seed: int
    measure: MeasureRecord
    tasks: list[FeatureRecord]
    interventions: list[InterventionRecord]
    versions: dict[str, str]

    def of_task(self, task: str) -> list[InterventionRecord]:
        return [each for each in self.interventions if each.task == task]
