"""Keeping an experiment's probes, and scoring them on another test set."""

from probekit.analysis.experiment import Experiment
from probekit.probes.mlp import HIDDEN
from probekit.results.records import ProbeRecord
from probekit.results.weights import KeptProbe

_WEIGHT_BYTES = 24  # as it is kept, and twice more while the file is written
_FIT_DETAILS = ("cv_mean", "cv_std", "best_params", "converged")  # which scoring leaves blank


def kept_probes(experiment: Experiment) -> dict[tuple[str, str], KeptProbe]:
    """Return the fitted probes, by task and feature set. The shared baseline is none."""
    return {
        (experiment.task.name, feature_set): outcome.kept
        for feature_set, outcome in experiment.outcomes.items()
        if outcome.kept is not None
    }


def score_again(fitted: Experiment, further: Experiment) -> None:
    """Fill in the outcomes of the same experiment on a further test set, and fit no probe."""
    task = further.task
    further.outcomes[task.shared_baseline] = task.fit_shared_baseline()
    if fitted.with_word:
        further.add_with_word(fitted.with_word)
    for feature_set in further.feature_sets:
        first = fitted.outcomes[feature_set]
        assert first.kept is not None
        outcome = task.score_kept(feature_set, first.kept)
        details = _fit_details(first.record, outcome.record)
        further.outcomes[feature_set] = outcome.with_details(**details)


def memory_to_keep(experiment: Experiment) -> int:
    """Count, generously, the bytes of all the experiment's probes."""
    task = experiment.task
    if task.probe == "ridge":
        outputs = 1
    elif experiment.is_linear:
        outputs = len(task.train.classes)
    else:
        outputs = HIDDEN  # at four bytes a weight, this also covers the probes on trees
    dims = sum(task.features(feature_set)[0].dim for feature_set in experiment.feature_sets)
    dims += max((task.features(name)[0].dim for name in experiment.possible_with_word), default=0)
    return _WEIGHT_BYTES * outputs * dims


def _fit_details(fitted: ProbeRecord, scored: ProbeRecord) -> dict[str, object]:
    """Return what a record says of the fit, and not of the test examples."""
    names = {*_FIT_DETAILS, *(fitted.model_fields_set - scored.model_fields_set)}
    return {name: getattr(fitted, name) for name in names}
