"""All that ``probe`` does for one task: its experiment, and whatever is asked beyond that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from probekit.analysis.controls import Controls
from probekit.analysis.erasure import Erasure
from probekit.analysis.experiment import Experiment
from probekit.analysis.ranking import rank_dimensions
from probekit.analysis.tagging import Tagging
from probekit.probes import footprint
from probekit.results.constants import CONTROLS
from probekit.results.view import Record
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import PathLike

if TYPE_CHECKING:
    from probekit.training.nli.edited import EditedModel


@dataclass(frozen=True)
class Extras:
    controls: Sequence[str]
    top_k: Sequence[int]
    erase: bool
    model: PathLike | None
    pairs: PathLike | None

    def __post_init__(self) -> None:
        for control in self.controls:
            check_choice("control", control, CONTROLS)
        if not all(isinstance(k, int) and k > 0 for k in self.top_k):
            raise InputError(f"--top-k takes positive whole numbers, not {list(self.top_k)}.")
        if (self.model or self.pairs) and not (self.model and self.pairs and self.erase):
            raise InputError("--model and --pairs go together, and with --erase. Give all three.")


class Inquiry:
    """The extras need a linear probe. Where a task has none, its summary lists them as skipped."""

    def __init__(self, experiment: Experiment, extras: Extras) -> None:
        self.experiment, self._extras = experiment, extras
        self._linear = linear = (
            experiment if isinstance(experiment, Tagging) and experiment.linear else None
        )
        self._controls = linear and Controls(linear, extras.controls)
        self._erases = bool(extras.erase and linear and experiment.train.unit == "word")
        self._model: EditedModel | None = None
        if self._erases and extras.model and extras.pairs:
            from probekit.training.nli import edited  # imports spaCy

            states, device = experiment.train.side.states, experiment.fitter.device
            self._model = edited.EditedModel(
                extras.model, extras.pairs, states, experiment.candidates, device
            )
        self.ranking: list[Record] = []
        self.erasure: list[Record] = []

    @property
    def steps(self) -> int:
        sets = self.experiment.feature_sets + (
            self._controls.feature_sets if self._controls else []
        )
        ranks = bool(self._linear and self._extras.top_k)
        return len(sets) + ranks + self._erases

    @property
    def probes(self) -> list[Record]:
        return [
            *self.experiment.probes.values(),
            *(self._controls.records if self._controls else []),
        ]

    def least_memory(self) -> Iterator[tuple[int, str]]:
        yield from self.experiment.least_memory()
        yield from self._controls.least_memory() if self._controls else ()
        if (task := self._linear) and (self._erases or self._extras.top_k):
            for name in task.candidates:
                train, _ = task.sources(name)
                probing = task.fitter.least_memory(train, len(task.classes), 1)
                if self._erases:
                    yield probing + footprint.to_erase(train), f"erasing {task.name} from {name}"
                if self._extras.top_k:
                    yield probing + footprint.to_hold(train), f"ranking {name} for {task.name}"

    def run(self) -> Iterator[str]:
        """Name each step once it is done."""
        yield from self.experiment.run()
        yield from self._controls.run() if self._controls else ()
        if self._linear and self._extras.top_k:
            self.ranking += rank_dimensions(self._linear, self._extras.top_k)
            yield "the ranking"
        if self._linear and self._erases:
            self.erasure.append(self._erase(self._linear))
            yield "the erasure"

    def summary(self) -> Record:
        extras, done = self._extras, self._controls.chosen if self._controls else []
        skipped = [control for control in extras.controls if control not in done]
        skipped += ["top-k"] * bool(extras.top_k and not self.ranking)
        skipped += ["erase"] * (extras.erase and not self.erasure)
        return {**self.experiment.summary(), "skipped": skipped}

    def _erase(self, task: Tagging) -> Record:
        erasure = Erasure(task, self._model.layer if self._model else task.headline)
        record = {**erasure.record(), "nli": self._model and self._model.describe()}
        if self._model:
            parts = record["intact"], record["erased"], *record["random"]
            for part, scores in zip(
                parts, self._model.score(erasure.erasers, task.seed), strict=True
            ):
                part |= scores
        return record
