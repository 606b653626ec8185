"""The keys that ``results.json`` must have. docs/formats.md says what they mean."""

from typing import Any

from pydantic import Field

from probekit.store.provenance import CorpusRecord, EncoderRecord, Stored, TreesRecord


class Settings(Stored):
    preset: str
    solver: str
    folds: int
    bootstrap_draws: int
    min_support: int | None
    device: str
    seed: int


class Split(Stored):
    file: str
    corpus: CorpusRecord
    sentences: int
    words: int
    trees: TreesRecord | None
    unknown_word_rate: float


class TestSplit(Split):
    held_out: bool
    sentences_also_in_training: int


class Examples(Stored):
    examples: int
    labels_hash: str
    unlabelled_words: int
    label_sources: list[str]


class TaskSummary(Stored):
    task: str
    unit: str
    column: str | None
    baselines: list[str]
    headline: str
    train: Examples
    test: Examples
    unseen_tags: dict[str, int]


class TagScores(Stored):
    support: int
    errors: int
    recall: float | None
    precision: float | None
    f1: float | None


class CurvePoint(Stored):
    examples: int
    accuracy: float


class Probe(Stored):
    task: str
    features: str
    probe: str
    control: str | None
    seed: int
    accuracy: float
    cv_mean: float | None
    cv_std: float | None
    best_params: dict[str, Any]
    converged: bool
    metrics: dict[str, Any]
    per_tag: dict[str, TagScores]
    learning_curve: list[CurvePoint] = Field(default_factory=list)


class Comparison(Stored):
    task: str
    features: str
    baseline: str
    tag: str | None
    rer: float | None
    low: float | None
    high: float | None
    baseline_errors: int
    errors: int


class TopDimensions(Stored):
    k: int
    accuracy: float
    f1: float | None


class Ranking(Stored):
    task: str
    features: str
    tag: str | None
    dimensions: list[int]
    top: list[TopDimensions]


class Score(Stored):
    accuracy: float


class Residue(Score):
    majority: float


class Erasure(Stored):
    task: str
    features: str
    directions: int
    majority: float
    intact: Score
    erased: Score
    residue: Residue | None
    random: list[Score]
    nli: dict[str, Any] | None


class Note(Stored):
    task: str | None
    kind: str | None
    text: str


class ResultsIndex(Stored):
    encoder: EncoderRecord
    settings: Settings
    train: Split
    test: TestSplit
    versions: dict[str, str]
    tasks: list[TaskSummary] = Field(min_length=1)
    probes: list[Probe]
    comparisons: list[Comparison]
    ranking: list[Ranking] = Field(default_factory=list)
    erasure: list[Erasure] = Field(default_factory=list)
    notes: list[Note]
