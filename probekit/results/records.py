"""The content of ``results.json``. docs/formats.md says what the keys mean."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from probekit.models.identity import EncoderRecord
from probekit.results.analysis_records import ErasureRecord, RankingRecord
from probekit.runtime.records import Record
from probekit.states.provenance import CorpusRecord
from probekit.text.trees.given import TreesRecord

FORMAT_VERSION = 1
LOOKUP = "most-frequent-tag"  # the baseline that needs no encoder
MEAN_LOOKUP = "mean-value"  # likewise, for labels that are numbers
HEAD_BASELINE = "word+head"  # the word's vector, and that of its head in a given tree


def with_word(feature_set: str) -> str:
    """Name the feature set that has the word's vector besides these features."""
    return "+".join(dict.fromkeys(["word", *feature_set.split("+")]))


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
    words: int | None = None  # asked for, of a sample of the training sentences

    @property
    def objective(self) -> tuple[str, str, bool]:
        """What must be equal for two runs' probes to be alike."""
        return self.preset, self.probe, self.penalize_intercept


class SplitRecord(Record):
    file: str
    corpus: CorpusRecord
    sentences: int
    words: int
    trees: TreesRecord | None
    unknown_word_rate: float

    def has_words_of(self, other: "SplitRecord") -> bool:
        """Tell whether the two are equally large parts of one corpus."""
        return self.corpus.hash == other.corpus.hash and self.words == other.words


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
    parallel: bool = False
    vocabulary: VocabularyRecord | None = None

    @property
    def unseen_share(self) -> float | None:
        """The share of its words that no training sentence has, if that was measured."""
        return self.vocabulary.unseen_share if self.vocabulary else None


class TransferRecord(Record):
    """The two encoders of probes that were fitted on one's states, and scored on the other's."""

    fitted_on: EncoderRecord
    applied_to: EncoderRecord


class FirstTestRecord(Record):
    """What the results on a further test set lack, as it was run on the first one only."""

    file: str
    analyses: list[str]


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
    unlabelled_sentences: int = 0  # of a task that labels sentences
    unreadable_sentences: int = 0  # whose annotation the task could not read
    label_sources: list[str]


class TaskRecord(Record):
    """``headline`` names the feature set that is best in validation, and ``metric`` its score."""

    task: str
    spec: str | None = None  # what ``load_task`` makes it from; None for a Python object
    unit: str
    span_pooling: str | None = None  # for spans and span pairs
    sameness: bool = False  # as in ``Examples``
    metric: str = "accuracy"  # or a key of ``Metrics``
    cv_metric: str = "accuracy"  # what its probes' ``cv_mean`` measures
    column: str | None
    baselines: list[str]
    shared_baseline: str = LOOKUP
    headline: str
    with_word: str | None = (
        None  # the headline with `word`, if that was fitted only to show its gain
    )
    train: ExamplesRecord
    test: ExamplesRecord
    unseen_tags: dict[str, int]
    on_trees: bool = False
    skipped: list[str] = Field(default_factory=list)
    min_support: int = 0

    @property
    def numeric(self) -> bool:
        """Whether the labels are numbers, so that there are no tags and no accuracy."""
        return self.metric == "r2"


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
    auroc: float | None = None
    auroc_low: float | None = None
    auroc_high: float | None = None
    span_precision: float | None = None
    span_recall: float | None = None
    span_f1: float | None = None
    span_f1_low: float | None = None
    span_f1_high: float | None = None
    r2: float | None = None
    r2_low: float | None = None
    r2_high: float | None = None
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

    @model_validator(mode="after")
    def _has_whole_intervals(self) -> Self:
        for name in ("auroc", "span_f1", "r2", "conditional"):
            if getattr(self, f"{name}_low") is not None and getattr(self, f"{name}_high") is None:
                raise ValueError(f"lacks {name}_high")
        return self


class GridParams(Record):
    """The setting of a logistic probe, or of a ridge regression, whose alpha is 1 / C."""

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
    accuracy: float | None  # None if the labels are numbers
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

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        if self.grid and not self.on_grid:
            raise ValueError("lacks best_params.C")
        return self

    def score(self, metric: str) -> float:
        """Return the accuracy or one of the ``metrics``, which the probe must have."""
        value = self.accuracy if metric == "accuracy" else getattr(self.metrics, metric, None)
        if value is None:
            raise ValueError(f"the probe of {self.task} on {self.features} lacks its {metric}")
        return value

    def interval(self, metric: str) -> tuple[float, float] | None:
        """Return the ends of a metric's 95% interval, if one is stored."""
        low = getattr(self.metrics, f"{metric}_low", None)
        return None if low is None else (low, getattr(self.metrics, f"{metric}_high"))

    @property
    def on_grid(self) -> bool:
        """Whether its setting was chosen from a grid, by cross-validation."""
        return isinstance(self.best_params, GridParams)

    @property
    def on_edge(self) -> bool:
        """Whether its C is the grid's first or last, and beats the others instead of tying."""
        if not isinstance(self.best_params, GridParams) or self.cv_mean is None:
            return False
        best = self.best_params.C
        others = [point for point in self.grid if best != point.C]
        on_one_side = len({best > point.C for point in others}) == 1
        return on_one_side and max(point.cv_mean for point in others) < self.cv_mean - 1e-12


class ReductionRecord(Record):
    """One feature set's relative error reduction over one baseline, on one tag or on all.

    The errors are counts or, if the labels are numbers, sums of ``squared_errors``.
    """

    task: str
    features: str
    baseline: str
    tag: str | None
    rer: float | None
    low: float | None
    high: float | None
    baseline_errors: int | float
    errors: int | float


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
    transfer: TransferRecord | None = None
    other_tests: list[str] = Field(default_factory=list)
    first_test: FirstTestRecord | None = None
    keeps_probes: bool = False

    @property
    def untrained(self) -> bool:
        """Whether the encoder is an untrained twin."""
        return bool(self.encoder.settings.get("untrained"))

    def main_probes(self, task: str) -> dict[str, ProbeRecord]:
        """Return each feature set's own probe for a task, without those that the controls fitted.

        Those are the probes of a control task, and an MLP that stands beside a probe from the grid.
        """
        own = [probe for probe in self.probes if probe.task == task and probe.control is None]
        on_grid = {probe.features for probe in own if probe.on_grid}
        return {p.features: p for p in own if p.on_grid or p.features not in on_grid}
