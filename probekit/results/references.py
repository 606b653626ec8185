"""The scores of well-known models that come with probekit, and where they may be shown."""

from functools import cache
from importlib.resources import files
from json import loads

from probekit.results.boards import Board, Line
from probekit.results.runs import Run
from probekit.runtime.journal import digest
from probekit.runtime.records import Record

FILE = "reference_scores.json"


class ReferenceScore(Record):
    """One model on one task, at the layer that is best in validation. Scores run from 0 to 1."""

    encoder: str
    model: str
    commit: str | None
    weights_hash: str | None
    task: str
    conditions: str  # see ``conditions_of``
    features: str
    score: float
    low: float
    high: float
    word: float
    twin: float


class References(Record):
    suite: str
    command: str  # that makes them anew
    versions: dict[str, str]
    scores: list[ReferenceScore]


@cache
def shipped() -> References:
    return References.from_json(loads(files("probekit.results").joinpath(FILE).read_bytes()))


def conditions_of(run: Run) -> str:
    """Return a digest of the task, its training and test examples, and how probes are fitted."""
    settings = run.record.settings
    return digest(run.ground, settings.objective, settings.folds, settings.seed)


def references_for(board: Board) -> list[ReferenceScore]:
    """Return the scores that were measured just as the board's were, but not of its own models."""
    runs = [run for line in board.lines for run in line.runs]
    conditions = set(map(conditions_of, runs))
    own = {run.record.encoder.weights_hash for run in runs}
    alike = [score for score in shipped().scores if {score.conditions} == conditions]
    return [score for score in alike if score.weights_hash not in own]


def as_reference(board: Board, line: Line) -> ReferenceScore:
    """Record an encoder that was scanned with its twin."""
    (run,) = line.runs
    twin = board.twin(line)
    low, high = board.interval(line)
    assert twin is not None
    assert low is not None
    assert high is not None
    encoder = run.record.encoder
    return ReferenceScore(
        encoder=line.entry.label,
        model=encoder.name.partition("@")[0],
        commit=encoder.commit,
        weights_hash=encoder.weights_hash,
        task=board.task,
        conditions=conditions_of(run),
        features=line.features,
        score=run.view.probe.score(board.metric),
        low=low,
        high=high,
        word=run.view.probes["word"].score(board.metric),
        twin=twin.view.probe.score(board.metric),
    )
