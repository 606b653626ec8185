"""The caveats of a report, each with a letter that stands beside the numbers it qualifies."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_letters

from probekit.reporting.boards import Board, Line
from probekit.reporting.entries import Run
from probekit.results.notes import notes_on, on_edge
from probekit.results.view import Record

# These stand in for a run's own notes, whose figures would give each encoder a letter of its own.
_SHARED = {
    "twin": None,
    "convergence": None,
    "edge": None,
    "other parse": None,
    "parse": "The encoder was given a parse, so part of its score is input and not learning. "
    "Compare it with its untrained twin.",
    "circular": "CIRCULAR: the labels come from the very parse that the encoder was given.",
    "unknown": "At least 1% of the test words are unknown to the encoder.",
}


class Letters:
    """The caveats of one table."""

    def __init__(self) -> None:
        self._letters: dict[str, str] = {}

    def mark(self, caveats: Iterable[str]) -> str:
        for text in (caveats := list(caveats)):
            self._letters.setdefault(text, ascii_letters[min(len(self._letters), 51)])
        return "".join(sorted({self._letters[text] for text in caveats}))

    @property
    def notes(self) -> list[str]:
        return [f"({letter}) {text}" for text, letter in self._letters.items()]


def on_board(board: Board) -> list[str]:
    """Return the caveats that hold for every encoder."""
    each = [_on_line(line) for line in board.lines]
    caveats = [text for text in each[0] if all(text in texts for texts in each)]
    if board.fell_back:
        caveats.append(f"The chosen baseline has no result here, so {board.baseline} stands in.")
    if not board.baseline_probe["converged"]:
        caveats.append("The baseline's fit did NOT converge. Distrust every reduction.")
    if len({_probe(run) for line in board.lines for run in line.runs}) > 1:
        caveats.append("The encoders were probed with different settings; see the provenance.")
    return caveats


def on_line(board: Board, line: Line) -> list[str]:
    shared = on_board(board)
    own = [text for text in _on_line(line) if text not in shared]
    if len(line.runs) < max(len(other.runs) for other in board.lines):
        own.append(f"From fewer seeds than others: {len(line.runs)}.")
    return own


def on_baselines(line: Line) -> list[str]:
    fits = (run.view.probes[name] for run in line.runs for name in run.view.baselines)
    return [] if all(fit["converged"] for fit in fits) else ["A baseline's fit did NOT converge."]


def on_nli(scores: Sequence[Record]) -> Iterator[str]:
    if not scores:
        return
    if (mode := scores[0]["mode"]) == "frozen":
        yield "Frozen: only a classifier was trained on the pairs, and not the encoder."
    elif mode != "end-to-end":
        yield f"This accuracy is: {mode}."
    if "sentence-transformers/" in scores[0]["encoder"]:
        yield "Many sentence-transformers models were themselves trained on SNLI."
    if any(score.get("diverged_at_step") for score in scores):
        yield "Training diverged, and ended early."
    for other in "training", "dev":
        if shared := scores[0].get(f"test_pairs_also_in_{other}"):
            yield f"{shared:,} of the test pairs also occur in the {other} file."


def _on_line(line: Line) -> list[str]:
    return list(dict.fromkeys(text for run in line.runs for text in _on_run(run)))


def _on_run(run: Run) -> Iterator[str]:
    for note in notes_on(run.data):
        text = _SHARED.get(note["kind"] or "", note["text"])
        if text and note["task"] in (None, run.view.name):
            yield text
    probe = run.view.probes[run.view.features]
    if not probe["converged"]:
        yield "The probe's fit did NOT converge. Distrust this score."
    if on_edge(probe):
        yield "The best C is on the grid's edge, so another may do better."


def _probe(run: Run) -> tuple[str, str]:
    return run.data["settings"]["preset"], run.data["settings"]["probe"]
