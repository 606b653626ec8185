"""The parts of ``results.json`` that ranking dimensions and erasing tags fill."""

from probekit.runtime.records import Record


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

    @property
    def converged(self) -> bool:
        return all(top.converged for top in self.top)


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


class Effect(Record):
    """``effect`` is ``edited`` less ``control``, and ``low`` to ``high`` is its 95% interval."""

    intact: float
    edited: float
    control: float
    effect: float
    low: float | None
    high: float | None


class ErasureRecord(Record):
    task: str
    features: str
    directions: int
    majority: float
    intact: IntactScore
    erased: RemovalScore
    residue: Residue | None
    random: list[RemovalScore]
    matched: list[RemovalScore] = []  # noqa: RUF012 (pydantic copies it)
    beyond_matched: Effect | None = None  # of the NLI accuracy
    nli: ErasurePairs | None

    @property
    def converged(self) -> bool:
        removals = all(score.converged for score in (self.erased, *self.random, *self.matched))
        return removals and (self.residue is None or self.residue.converged)
