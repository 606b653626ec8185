"""The keys that ``results.json`` must have. docs/formats.md says what they mean."""

from typing import Any, Self

from pydantic import Field, model_validator

from probekit.store.provenance import CorpusRecord, EncoderRecord, Stored, TreesRecord


class Settings(Stored):
    preset: str
    probe: str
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


class Vocabulary(Stored):
    unseen_share: float
    held_out_unseen_share: float
    shift: float
    shuffled_shift_mean: float
    shuffled_shift_max: float


class TestSplit(Split):
    vocabulary: Vocabulary | None = None
    held_out: bool
    sentences_also_in_training: int


class Variance(Stored):
    layer: str
    rows: int
    outlier_rows: int
    outlier_first_words: int
    outlier_share: float
    dimensions: int
    largest_dimensions: int
    largest_share: float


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


class GridPoint(Stored):
    C: float
    cv_mean: float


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
    grid: list[GridPoint] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        """The lookup has none. Other probes come from a grid, or from gradient descent."""
        if self.grid:
            needed = ["C", "penalty", "class_weight"]
        elif self.best_params and "C" not in self.best_params:
            needed = ["epochs"]
        else:
            needed = []
        for key in needed:
            if key not in self.best_params:
                raise ValueError(f"lacks best_params.{key}")
        return self

    @model_validator(mode="after")
    def _has_whole_intervals(self) -> Self:
        if "conditional_low" in self.metrics and "conditional_high" not in self.metrics:
            raise ValueError("lacks metrics.conditional_high")
        return self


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
    converged: bool


class Ranking(Stored):
    task: str
    features: str
    tag: str | None
    dimensions: list[int]
    top: list[TopDimensions]


class Score(Stored):
    accuracy: float


class Refit(Score):
    converged: bool


class Removal(Refit):
    variance_kept: float


class Residue(Refit):
    majority: float


class ErasurePairs(Stored):
    file: str
    pairs: int


class Erasure(Stored):
    task: str
    features: str
    directions: int
    majority: float
    intact: Score
    erased: Removal
    residue: Residue | None
    random: list[Removal]
    nli: ErasurePairs | None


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
    variance: list[Variance] = Field(default_factory=list)
    notes: list[Note]
