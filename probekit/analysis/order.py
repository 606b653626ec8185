"""The order of a run's fits: by feature set, so that the tasks share each one's rows.

Much of a fit on a matrix of middling size is steps that only one core can work on. So two such
feature sets are fitted at once, each with half of torch's threads. Whether a fit gets half or all
of them depends on its own matrix alone, since that can change the last digits of its sums.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context

import torch

from probekit.analysis.analyses.chosen import ChosenAnalyses
from probekit.analysis.analyses.protocol import Evidence
from probekit.analysis.classification import LinearClassification
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import ProbeOutcome
from probekit.probes import footprint
from probekit.probes.fitter import Fitter
from probekit.results.records import with_word
from probekit.runtime.progress import progress_bar

# A smaller matrix keeps Python's one interpreter busy, and a larger one keeps all cores busy.
MIDDLING_VALUES = range(2**21, 2**26)
_ROOM_FOR_TWO = 3  # times one fit's memory, as each thread also keeps some that it has freed

Jobs = Mapping[str, Sequence[Experiment]]  # by the feature set that they are to be fitted on
Fit = tuple[Experiment, str, ProbeOutcome]


def run_experiments(
    experiments: Sequence[Experiment], analyses: ChosenAnalyses
) -> dict[Experiment, list[Evidence]]:
    """Fit every experiment's probes, and return what the analyses then found."""
    evidence: dict[Experiment, list[Evidence]] = {experiment: [] for experiment in experiments}
    steps = sum(len(e.feature_sets) + len(analyses.applying_to(e)) for e in experiments)
    steps += sum(bool(experiment.possible_with_word) for experiment in experiments)
    with progress_bar("Probing", unit="probes", total=steps) as bar:

        def done(experiment: Experiment, step: str) -> None:
            bar.set_postfix_str(f"{experiment.task.name}: {step} done", refresh=False)
            bar.update()

        def record(fit: Fit) -> None:
            experiment, feature_set, outcome = fit
            experiment.add(feature_set, outcome)
            done(experiment, feature_set)

        _fit_all(experiments, record)
        for experiment in experiments:
            joined = with_word(experiment.headline)
            if joined in experiment.possible_with_word:
                experiment.add_with_word(joined)
        _fit_all(experiments, record)
        for experiment in experiments:
            for analysis in analyses.applying_to(experiment):
                evidence[experiment].append(analysis.run(experiment))
                done(experiment, type(analysis).__name__)
    return evidence


def _fit_all(experiments: Sequence[Experiment], record: Callable[[Fit], None]) -> None:
    """Fit the feature sets that have no outcome yet."""
    in_pairs: dict[str, list[Experiment]] = defaultdict(list)
    alone: dict[str, list[Experiment]] = defaultdict(list)
    for feature_set in dict.fromkeys(name for e in experiments for name in e.feature_sets):
        for experiment in experiments:
            if feature_set in experiment.feature_sets and feature_set not in experiment.outcomes:
                jobs = in_pairs if _shares_cores(experiment, feature_set) else alone
                jobs[feature_set].append(experiment)

    fitter = experiments[0].task.fitter
    if in_pairs:
        _fit_in_pairs(fitter, in_pairs, record)
    for feature_set, waiting in alone.items():
        with fitter.preparations.sharing():
            for fit in _fits(feature_set, waiting):
                record(fit)


def _fits(feature_set: str, experiments: Sequence[Experiment]) -> Iterator[Fit]:
    for experiment in experiments:
        yield experiment, feature_set, experiment.task.fit(feature_set)


def _shares_cores(experiment: Experiment, feature_set: str) -> bool:
    """Other probes draw on torch's random state, which belongs to the whole process."""
    task = experiment.task
    batched_on_cpu = task.fitter.solver == "batched" and task.fitter.device.type == "cpu"
    if not (isinstance(task, LinearClassification) and batched_on_cpu):
        return False
    train, _ = task.features(feature_set)
    return torch.get_num_threads() > 1 and train.length * train.dim in MIDDLING_VALUES


def _fit_in_pairs(fitter: Fitter, jobs: Jobs, record: Callable[[Fit], None]) -> None:
    def work(feature_set: str) -> list[Fit]:
        with fitter.preparations.sharing():
            return list(_fits(feature_set, jobs[feature_set]))

    workers = 2 if _ROOM_FOR_TWO * _most_memory(jobs) <= fitter.memory.room(0) else 1
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // 2,))
    try:
        for future in as_completed([pool.submit(copy_context().run, work, name) for name in jobs]):
            for fit in future.result():
                record(fit)
    except BaseException:
        fitter.cancelled.set()  # Ctrl-C reaches only this thread
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _most_memory(jobs: Jobs) -> int:
    """Count what the largest fit works in, with its rows both as they are stored and scaled."""
    tasks = [(experiment.task, name) for name in jobs for experiment in jobs[name]]
    return max(
        task.memory(name).size + 2 * footprint.to_hold(task.features(name)[0])
        for task, name in tasks
    )
