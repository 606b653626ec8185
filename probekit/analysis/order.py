"""The order of a run's fits: by feature set, so that the tasks share each one's rows."""

from collections.abc import Sequence

from probekit.analysis.analyses.chosen import ChosenAnalyses
from probekit.analysis.analyses.protocol import Evidence
from probekit.analysis.experiment import Experiment
from probekit.runtime.progress import progress_bar


def run_experiments(
    experiments: Sequence[Experiment], analyses: ChosenAnalyses
) -> dict[Experiment, list[Evidence]]:
    """Fit every experiment's probes, and return what the analyses then found."""
    evidence: dict[Experiment, list[Evidence]] = {experiment: [] for experiment in experiments}
    steps = sum(len(e.feature_sets) + len(analyses.applying_to(e)) for e in experiments)
    with progress_bar("Probing", unit="probes", total=steps) as bar:

        def done(experiment: Experiment, step: str) -> None:
            bar.set_postfix_str(f"{experiment.task.name}: {step} done", refresh=False)
            bar.update()

        for feature_set in dict.fromkeys(name for e in experiments for name in e.feature_sets):
            with experiments[0].task.fitter.preparations.sharing():
                for experiment in experiments:
                    if feature_set in experiment.feature_sets:
                        experiment.fit(feature_set)
                        done(experiment, feature_set)
        for experiment in experiments:
            for analysis in analyses.applying_to(experiment):
                evidence[experiment].append(analysis.run(experiment))
                done(experiment, type(analysis).__name__)
    return evidence
