"""The content of ``study.json``, which lists the results that a study has made."""

import json
from pathlib import Path

from pydantic import Field

from probekit.runtime.errors import InputError, check_version
from probekit.runtime.records import Record

STUDY_INDEX = "study.json"
STUDY_FORMAT = "probekit-study"
STUDY_VERSION = 1


class NLIScores(Record):
    """One classifier's accuracies. One that came with the states may have little but the test's."""

    encoder: str
    train_accuracy: float | None = None
    dev_accuracy: float | None = None
    test_accuracy: float | None = None
    mode: str
    train_pairs: int | None = None
    test_file: str | None
    test_pairs: int | None = None
    diverged_at_step: int | None = None
    test_pairs_also_in_training: int | None = None
    test_pairs_also_in_dev: int | None = None
    test_attachment_score: float | None = None  # of a network that finds its own arcs
    saw_nli: bool = False  # whether the encoder met such pairs in pretraining

    def accuracy(self, split: str) -> float | None:
        by_split = {
            "train": self.train_accuracy,
            "dev": self.dev_accuracy,
            "test": self.test_accuracy,
        }
        return by_split[split]


class NLIGroup(Record):
    """The pairs that have the same values in some columns."""

    values: dict[str, str]
    pairs: int
    accuracy: float

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(self.values.values())


class NLITest(Record):
    """One classifier's score on a further set of pairs. It keeps all that ``evaluate`` says."""

    name: str
    file: str
    pairs: int
    accuracy: float
    labels: list[str]
    by: list[str]
    groups: list[NLIGroup]


class ListedResults(Record):
    corpus: str
    folder: str  # within the study's


class ListedTransfer(Record):
    """The results of probes that were fitted on one corpus, and scored on a further test set."""

    corpus: str  # that they were fitted on
    test: str  # another corpus of the study, or one of this corpus's further test sets
    folder: str  # within the study's


class ListedBehaviour(Record):
    """Scores on minimal pairs, or a sweep of edits."""

    name: str  # of the section that asked for it
    corpus: str | None  # that an edit was fitted on
    folder: str  # within the study's


class CheckpointRecord(Record):
    """A place along one model's training."""

    series: str  # the name that the study gives to all the checkpoints of that model
    step: int  # of training
    snapshot: bool = False  # of a model that the study trained, which has a row of its own


class StudyEncoder(Record):
    """An encoder of a study, or its twin. Each checkpoint is an encoder of its own."""

    label: str
    untrained: bool
    nli: list[NLIScores]  # for each seed
    nli_tests: list[NLITest] = Field(default_factory=list)  # for each further set and seed
    results: list[ListedResults]  # for each corpus, task and seed
    transfers: list[ListedTransfer] = Field(default_factory=list)  # and for each further test set
    checkpoint: CheckpointRecord | None = None
    scores: list[ListedBehaviour] = Field(default_factory=list)
    interventions: list[ListedBehaviour] = Field(default_factory=list)

    @property
    def name(self) -> str:
        return encoder_name(self.label, untrained=self.untrained)


class Failure(Record):
    step: str
    error: str


class StudyIndex(Record):
    format: str = STUDY_FORMAT
    format_version: int
    probekit: str | None = None
    title: str
    baseline: str | None
    corpora: dict[str, dict[str, list[str]]]  # the names of each corpus's files, by split
    matrix: list[str] = Field(default_factory=list)  # corpora, each tested on all the others
    parallel: list[str] = Field(default_factory=list)  # corpora that hold out the same sentences
    commits: dict[str, str] = Field(default_factory=dict)  # of the models from the hub, by name
    encoders: list[StudyEncoder]
    failures: list[Failure]


def encoder_name(label: str, *, untrained: bool) -> str:
    """Return the name by which tables show an encoder or its twin, and ``compare`` finds it."""
    return f"{label}, untrained" if untrained else label


def is_study(folder: Path) -> bool:
    """Tell whether ``run`` wrote this folder's index. One of a newer format is refused."""
    path = folder / STUDY_INDEX
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != STUDY_FORMAT:
            return False
        version = int(content["format_version"])
    except (KeyError, OSError, TypeError, ValueError):
        return False
    check_version(path, version, STUDY_VERSION)
    return True


def read_study_index(folder: Path) -> StudyIndex:
    """Read what a study says of itself."""
    path = folder / STUDY_INDEX
    if not path.is_file():
        raise InputError(
            f"{folder} is not a folder with a {STUDY_INDEX}. Name one that `run` wrote."
        )
    try:
        content = json.loads(path.read_bytes())
        check_version(path, content["format_version"], STUDY_VERSION)
        return StudyIndex.from_json(content)
    except InputError:
        raise
    except (KeyError, OSError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged ({cause}). Run `probekit run` again.") from error


def last_commits(folder: Path) -> dict[str, str]:
    """Return the commits of a study's last run. A missing or damaged index has none."""
    try:
        return read_study_index(folder).commits
    except InputError:
        return {}


def nli_scores(model: Path) -> list[NLIScores]:
    """Return the scores of a model folder's classifier, if it has one."""
    from probekit.models.config import NLIConfig
    from probekit.models.folder import ModelFolder  # imports torch

    folder = ModelFolder(model)
    if not isinstance(folder.configuration, NLIConfig):
        return []
    with folder.reading("metrics.json"):
        known = [key for key in NLIScores.model_fields if key in folder.metrics]
        return [NLIScores.from_json({key: folder.metrics[key] for key in known})]
