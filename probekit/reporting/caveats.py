"""The caveats of a report, each with a letter that stands beside the numbers it qualifies."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_letters

from probekit.results.notes import on_edge
from probekit.results.runs import TWIN, Run
from probekit.results.view import Record

# These stand in for a run's own notes, whose figures would give each encoder a letter of its own.
_SHARED = {
    "twin": TWIN,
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


def on_runs(runs: Sequence[Run]) -> list[str]:
    """Return the caveats on an encoder's seeds, each at its best feature set."""
    caveats: list[str] = []
    for run in runs:
        caveats += _on_notes(run)
        caveats += on_fit(run.view.probes[run.view.features])
    return list(dict.fromkeys(caveats))


def on_fit(probe: Record) -> Iterator[str]:
    if not probe["converged"]:
        yield "The probe's fit did NOT converge. Distrust this score."
    if on_edge(probe):
        yield "The best C is on the grid's edge, so another may do better."


def on_baselines(runs: Sequence[Run]) -> list[str]:
    fits = (run.view.probes[name] for run in runs for name in run.view.baselines)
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


def _on_notes(run: Run) -> Iterator[str]:
    for note in run.notes:
        if text := _SHARED.get(note["kind"], note["text"]):
            yield text
