"""The MLP control: what a probe that is not linear can read, and how selective it is."""

from collections.abc import Iterator

from probekit.analysis.analyses.protocol import (
    Control,
    ControlResult,
    controlled_sets,
    memory_to_refit,
)
from probekit.analysis.analyses.selectivity import ControlTask, has_control_task
from probekit.analysis.classification import fit_mlp
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import Need
from probekit.probes import footprint
from probekit.results.records import Metrics


class MLP(Control):
    def memory(self, experiment: Experiment) -> Iterator[Need]:
        for feature_set in controlled_sets(experiment):
            refitting = memory_to_refit(experiment, feature_set)
            train, _ = experiment.task.features(feature_set)
            yield Need(max(refitting.size, footprint.to_hold(train)), refitting.purpose)

    def measure(self, experiment: Experiment, feature_set: str) -> ControlResult:
        task = experiment.task
        mlp = fit_mlp(task, feature_set)
        accuracy = mlp.record.score("accuracy")
        probes = [mlp.record]
        metrics = Metrics(mlp_accuracy=accuracy)
        if "selectivity" in self.settings.chosen_controls and has_control_task(experiment):
            control = ControlTask(task).fit_mlp(feature_set)
            probes.append(control)
            metrics = metrics.replace(mlp_selectivity=accuracy - control.score("accuracy"))
        converged = all(probe.converged for probe in probes)
        return ControlResult(metrics=metrics, converged=converged, probes=probes)
