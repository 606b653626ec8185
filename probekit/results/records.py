"""The content of ``results.json``. docs/formats.md says what the keys mean."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from probekit.models.identity import EncoderRecord
from probekit.runtime.records import Record
from probekit.states.provenance import CorpusRecord
from probekit.text.trees.given import TreesRecord

FORMAT_VERSION = 1
LOOKUP = "most-frequent-tag"  # the baseline that needs no encoder
HEAD_BASELINE = "word+head"  # the word's vector, and that of its head in a given tree


class SettingsRecord(Record):
    preset: str
    probe: str
    penalize_intercept: bool = True  # as it always was, before results said so
    controls: list[str] = Field(default_factory=list)
    solver: str
    folds: int
    bootstrap_draws: int
    min_support: int
    device: str
    seed: int


class SplitRecord(Record):
    file: str
    corpus: CorpusRecord
    sentences: int
    words: int
    trees: TreesRecord | None
    unknown_word_rate: float


class VocabularyRecord(Record):
    unseen_share: float
    held_out_unseen_share: float
    shift: float
    shuffled_shift_mean: float
    shuffled_shift_max: float


class HeldOutRecord(SplitRecord):
    """The test split, and how it stands to the training split."""

    held_out: bool
    unused_sentences: int = 0
    sentences_also_in_training: int
    matched_by_name: bool = False
    vocabulary: VocabularyRecord | None = None


class VarianceRecord(Record):
    layer: str
    rows: int
    outlier_rows: int
    outlier_first_words: int
    outlier_share: float
    dimensions: int
    largest_dimensions: int
    largest_share: float


class ExamplesRecord(Record):
    examples: int
    labels_hash: str
    unlabelled_words: int
    label_sources: list[str]


class TaskRecord(Record):
    task: str
    unit: str
    column: str | None
    baselines: list[str]
    shared_baseline: str = LOOKUP
    headline: str
    train: ExamplesRecord
    test: ExamplesRecord
    unseen_tags: dict[str, int]
    on_trees: bool = False
    skipped: list[str] = Field(default_factory=list)
    min_support: int = 0


class TagScores(Record):
    support: int
    errors: int
    recall: float | None
    precision: float | None
    f1: float | None


class Metrics(Record):
    """A probe has those that its task and the analyses measured."""

    errors: int | None = None
    macro_f1: float | None = None
    uas: float | None = None
    las: float | None = None
    uuas: float | None = None
    root_accuracy: float | None = None
    spearman: float | None = None
    control_accuracy: float | None = None
    selectivity: float | None = None
    description_length: float | None = None
    compression: float | None = None
    test_bits: float | None = None
    conditional_bits: float | None = None
    conditional_low: float | None = None
    conditional_high: float | None = None
    mlp_accuracy: float | None = None
    mlp_selectivity: float | None = None


class GridParams(Record):
    """The setting of a logistic probe."""

    penalty: str
    C: float
    class_weight: str | None


class DescentParams(Record):
    """How long a probe was fitted by gradient descent."""

    hidden: int | None = None  # the width of an MLP
    epochs: int


class NoParams(Record):
    """A lookup has no setting."""


def _kind_of_params(params: Any) -> str:
    keys = params.model_fields_set if isinstance(params, Record) else params
    if not keys or not isinstance(keys, dict | set):
        return "lookup"
    return "descent" if {"epochs", "hidden"} & set(keys) else "grid"


Params = Annotated[
    Annotated[GridParams, Tag("grid")]
    | Annotated[DescentParams, Tag("descent")]
    | Annotated[NoParams, Tag("lookup")],
    Discriminator(_kind_of_params),
]


class GridPoint(GridParams):
    cv_mean: float
    cv_std: float


class CurvePoint(Record):
    examples: int
    C: float
    accuracy: float


class ProbeRecord(Record):
    task: str
    features: str
    probe: str
    control: str | None
    seed: int
    accuracy: float
    cv_mean: float | None
    cv_std: float | None
    best_params: Params
    converged: bool
    metrics: Metrics
    per_tag: dict[str, TagScores]
    dim: int | None = None
    grid: list[GridPoint] = Field(default_factory=list)
    controls_converged: bool = True
    learning_curve: list[CurvePoint] = Field(default_factory=list)


class ReductionRecord(Record):
    """One feature set's relative error reduction over one baseline, on one tag or on all."""

    task: str
    features: str
    baseline: str
    tag: str | None
    rer: float | None
    low: float | None
    high: float | None
    baseline_errors: int
    errors: int


class TopDimensions(Record):
    k: int
    accuracy: float
    f1: float | None
    converged: bool


class RankingRecord(Record):
    task: str
    features: str
    tag: str | None
    dimensions: list[int]
    top: list[TopDimensions]


class IntactScore(Record):
    """The probe's accuracy with nothing removed, and the NLI model's if it was run."""

    accuracy: float
    nli_accuracy: float | None = None


class RemovalScore(Record):
    """The probe's accuracy after a removal, and the NLI model's if it was run."""

    accuracy: float
    variance_kept: float
    converged: bool
    nli_accuracy: float | None = None
    nli_change_low: float | None = None
    nli_change_high: float | None = None


class Residue(Record):
    accuracy: float
    majority: float
    converged: bool


class ErasurePairs(Record):
    file: str
    pairs: int
    pooling: str


class ErasureRecord(Record):
    task: str
    features: str
    directions: int
    majority: float
    intact: IntactScore
    erased: RemovalScore
    residue: Residue | None
    random: list[RemovalScore]
    nli: ErasurePairs | None


class Note(Record):
    task: str | None
    kind: str | None
    text: str


class ResultsRecord(Record):
    format_version: int
    encoder: EncoderRecord
    settings: SettingsRecord
    train: SplitRecord
    test: HeldOutRecord
    versions: dict[str, str]
    variance: list[VarianceRecord] = Field(default_factory=list)
    tasks: list[TaskRecord] = Field(min_length=1)
    probes: list[ProbeRecord]
    comparisons: list[ReductionRecord]
    ranking: list[RankingRecord] = Field(default_factory=list)
    erasure: list[ErasureRecord] = Field(default_factory=list)
    notes: list[Note]
