"""The analyses that a run asks for, and how what they found joins the probes' records."""

from collections.abc import Sequence
from pkgutil import resolve_name

from probekit.analysis.analyses import ANALYSES
from probekit.analysis.analyses.protocol import (
    Analysis,
    ControlResult,
    EditableModel,
    Evidence,
    controlled_sets,
)
from probekit.analysis.experiment import Experiment
from probekit.analysis.settings import ProbeSettings
from probekit.results.records import ProbeRecord


class ChosenAnalyses:
    """An analysis that answers to two names runs once."""

    def __init__(self, settings: ProbeSettings, nli_model: EditableModel | None) -> None:
        self._names = settings.chosen_analyses
        paths = dict.fromkeys(path for name, path in ANALYSES.items() if name in self._names)
        self._by_path: dict[str, Analysis] = {
            path: resolve_name(path)(settings, nli_model) for path in paths
        }

    def applying_to(self, experiment: Experiment) -> list[Analysis]:
        return [analysis for analysis in self._by_path.values() if analysis.applies(experiment)]

    def skipped(self, experiment: Experiment) -> list[str]:
        """Name those that do not apply."""
        applying = self.applying_to(experiment)
        return [name for name in self._names if self._by_path[ANALYSES[name]] not in applying]


def probe_records(experiment: Experiment, evidence: Sequence[Evidence]) -> list[ProbeRecord]:
    """Return each feature set's probe with its controls' metrics, and then the controls' own."""
    main = {name: outcome.record for name, outcome in experiment.outcomes.items()}
    further: list[ProbeRecord] = []
    for name in controlled_sets(experiment):
        for found in evidence:
            if name in found.controls:
                main[name] = _with_control(main[name], found.controls[name])
                further += found.controls[name].probes
    return [*main.values(), *further]


def _with_control(probe: ProbeRecord, control: ControlResult) -> ProbeRecord:
    probe = probe.replace(
        metrics=probe.metrics.replace(**control.metrics.to_json()),
        controls_converged=probe.controls_converged and control.converged,
    )
    if control.learning_curve:
        return probe.replace(learning_curve=list(control.learning_curve))
    return probe
