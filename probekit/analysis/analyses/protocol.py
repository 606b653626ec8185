"""What an analysis has to offer, and the values in which it returns what it found."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from torch import Tensor

from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import Need
from probekit.analysis.settings import ProbeSettings
from probekit.probes.fits import Setting
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.results.analysis_records import ErasureRecord, RankingRecord
from probekit.results.effects import Outcomes
from probekit.results.records import (
    CurvePoint,
    GridParams,
    Metrics,
    ProbeRecord,
)
from probekit.runtime.progress import progress_bar


@dataclass(frozen=True, kw_only=True)
class ControlResult:
    """What a control found out about one feature set's probe."""

    metrics: Metrics  # which join the probe's own
    converged: bool
    probes: Sequence[ProbeRecord] = ()  # further ones, that the control fitted
    learning_curve: Sequence[CurvePoint] = ()


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one analysis found on one task."""

    controls: Mapping[str, ControlResult] = field(default_factory=dict)  # by feature set
    ranking: Sequence[RankingRecord] = ()
    erasure: Sequence[ErasureRecord] = ()


class EditableModel(Protocol):
    """An inference model over the probed states, which can be scored while they are edited."""

    @property
    def layer(self) -> str:
        """The layer that it pools."""

    def describe(self) -> dict[str, Any]:
        """Return the keys of an ``ErasurePairs``."""

    @property
    def premises(self) -> Rows:
        """A number for each pair, which those with the same premise share."""

    def outcomes(self, edits: Sequence[Callable[[Tensor], Tensor]]) -> list[Outcomes]:
        """Return 1 for each pair that is right and 0 for any other: with no edit, then each."""


class Analysis(ABC):
    """A question that is asked of a task once its probes are fitted. ``ANALYSES`` lists them."""

    def __init__(self, settings: ProbeSettings, nli_model: EditableModel | None) -> None:
        self.settings = settings
        self.nli_model = nli_model

    @abstractmethod
    def applies(self, experiment: Experiment) -> bool:
        """Tell whether it suits the task. If not, the results list it as skipped."""

    @abstractmethod
    def memory(self, experiment: Experiment) -> Iterator[Need]:
        """Yield what each stage of ``run`` needs. This is asked before any probe is fitted."""

    @abstractmethod
    def run(self, experiment: Experiment) -> Evidence:
        """Return what it found, and leave the experiment as it is."""


class Control(Analysis):
    """An analysis that measures each linear probe by itself: the candidates', and ``word``'s."""

    def applies(self, experiment: Experiment) -> bool:
        return experiment.is_linear

    def memory(self, experiment: Experiment) -> Iterator[Need]:
        for feature_set in controlled_sets(experiment):
            yield memory_to_refit(experiment, feature_set)

    def run(self, experiment: Experiment) -> Evidence:
        names = controlled_sets(experiment)
        results = {}
        with progress_bar(type(self).__name__, unit="probes", total=len(names)) as bar:
            for name in names:
                results[name] = self.measure(experiment, name)
                bar.update()
        return Evidence(controls=results)

    @abstractmethod
    def measure(self, experiment: Experiment, feature_set: str) -> ControlResult: ...


def controlled_sets(experiment: Experiment) -> list[str]:
    """Return the feature sets that controls measure. ``word`` is the first."""
    return list(dict.fromkeys(["word", *experiment.candidates]))


def memory_to_refit(experiment: Experiment, feature_set: str, *, fitted_on: str = "") -> Need:
    """Count what a control's fit of one setting needs. It is most for a softmax probe."""
    task = experiment.task
    train, _ = task.features(fitted_on or feature_set)
    size = replace(task.fitter, probe="softmax").least_memory(train, len(task.train.classes), 1)
    return Need(size, f"a control for {task.name} on {feature_set}")


def memory_of_candidates(
    experiment: Experiment, beside_probe: Callable[[FeatureMatrix], int], work: str
) -> Iterator[Need]:
    """Count one fit and what is held beside it, for each feature set that may turn out best."""
    task = experiment.task
    for name in experiment.candidates:
        train, _ = task.features(name)
        probing = task.fitter.least_memory(train, len(task.train.classes), 1)
        yield Need(probing + beside_probe(train), f"{work} {name} for {task.name}")


def best_setting(experiment: Experiment, feature_set: str) -> Setting:
    """Return the point of the grid that a feature set's linear probe chose."""
    params = experiment.outcomes[feature_set].record.best_params
    assert isinstance(params, GridParams)
    return Setting(params.penalty, params.C, params.class_weight)
