"""``probe``: from states files to results."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from probekit.analysis import budget
from probekit.analysis.analyses.chosen import ChosenAnalyses, probe_records
from probekit.analysis.analyses.erasure import can_erase
from probekit.analysis.analyses.protocol import EditableModel, Evidence
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import Setup
from probekit.analysis.settings import DEFAULTS, ProbeRequest
from probekit.analysis.splits import Split
from probekit.analysis.task import Task
from probekit.analysis.variance import measure_variance
from probekit.analysis.vocabulary import compare_vocabularies
from probekit.api.results import Results, results_of
from probekit.plugins import load_task
from probekit.probes.fitter import Fitter
from probekit.probes.settings import FOLDS, PRESETS
from probekit.results.caveats import notes_on, on_identity
from probekit.results.folder import Findings, check_folder
from probekit.results.records import FORMAT_VERSION, HeldOutRecord, ResultsRecord, SettingsRecord
from probekit.results.statistics import BOOTSTRAP_DRAWS
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError
from probekit.runtime.journal import Journal
from probekit.runtime.memory import MemoryLimit
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.runtime.seeds import check_seed
from probekit.runtime.versions import versions
from probekit.states.file import States, read_provenance

_log = logging.getLogger(__name__)
_JOURNAL = ".probekit-resume"


def probe(
    train: States | PathLike,
    test: States | PathLike | None = None,
    *,
    output: PathLike | None = None,
    tasks: Sequence[str | Task] = DEFAULTS.tasks,
    features: Sequence[str | int] | None = DEFAULTS.features,
    preset: str = DEFAULTS.preset,
    probe: str = DEFAULTS.probe,
    controls: bool | Sequence[str] = DEFAULTS.controls,
    top_k: Sequence[int] = DEFAULTS.top_k,
    erase: bool = DEFAULTS.erase,
    model: PathLike | None = DEFAULTS.model,
    pairs: PathLike | None = DEFAULTS.pairs,
    solver: str = DEFAULTS.solver,
    memory: str | None = DEFAULTS.memory,
    cache: PathLike | None = DEFAULTS.cache,
    min_support: int | None = DEFAULTS.min_support,
    device: str = DEFAULTS.device,
    seed: int = DEFAULTS.seed,
    force: bool = False,
) -> Results:
    """Fit probes on the word baselines and on the encoder's features, and compare their errors.

    Without ``test``, a fifth of the sentences is held out. The results are also saved if
    ``output`` names a folder, and a run that was stopped resumes there. ``controls`` is True for
    all of them, or their names. Tables hide the tags with under ``min_support`` test examples: by
    default a hundredth of a task's test examples, from 10 to 100. The other arguments are those of
    ``probekit probe``.
    """
    request = ProbeRequest.of(
        tasks=tasks,
        features=features,
        preset=preset,
        probe=probe,
        controls=controls,
        top_k=top_k,
        erase=erase,
        model=model,
        pairs=pairs,
        solver=solver,
        memory=memory,
        cache=cache,
        min_support=min_support,
        device=device,
        seed=seed,
    )
    return run_probe(train, test, request, output=output, force=force)


@owns_output
def run_probe(
    train: States | PathLike,
    test: States | PathLike | None,
    request: ProbeRequest,
    *,
    output: PathLike | None = None,
    force: bool = False,
) -> Results:
    """Do the work of ``probe``, for a request that has been checked."""
    check_seed(request.seed)
    folder = None if output is None else as_path(output)
    journal = None if folder is None else Journal(folder / _JOURNAL)
    fitter = _fitter(request, journal)
    tasks = load_tasks(request.chosen_tasks)
    training, testing = _splits(train, test, request.seed, fitter.memory)
    matched_by_name = _warn_if_matched_by_name(training.states, testing.states)
    setup = Setup(train=training, test=testing, fitter=fitter, seed=int(request.seed))
    experiments = [Experiment(task, setup, request) for task in tasks]
    if folder is not None:
        inputs = [training.states.path, testing.states.path, *_other_inputs(request)]
        check_folder(folder, [task.name for task in tasks], force=force, inputs=inputs)
    analyses = ChosenAnalyses(request, _nli_model(request, experiments))
    budget.check_run(fitter.memory, experiments, analyses, drawn=folder is not None)

    test_record = _test_record(setup, held_out=test is None, matched_by_name=matched_by_name)
    results = results_of(_findings(request, setup, test_record, experiments, analyses))
    if folder is not None:
        results.save(folder, force=force)
    if journal:
        journal.discard()
    return results


def load_tasks(tasks: Sequence[str | Task]) -> list[Task]:
    """Load the tasks that are given by name, and refuse two of one name."""
    loaded = [load_task(task) if isinstance(task, str) else task for task in tasks]
    names = [task.name for task in loaded]
    if not names or len(set(names)) < len(names):
        raise InputError(f"The tasks are {names}. Name at least one, and each only once.")
    return loaded


def _fitter(request: ProbeRequest, journal: Journal | None) -> Fitter:
    if request.cache is not None:
        journal = Journal(as_path(request.cache), announce=False)
    return Fitter(
        grid=request.grid or PRESETS[request.preset],
        schedule=request.schedule,
        probe=request.probe,
        solver=request.solver,
        device=choose_device(request.device),
        memory=MemoryLimit.of(request.memory),
        verbose=True,
        journal=journal,
    )


def _splits(
    train: States | PathLike, test: States | PathLike | None, seed: int, memory: MemoryLimit
) -> tuple[Split, Split]:
    training = _read(train, memory)
    if test is None:
        return training.own_split() or training.hold_out(seed)
    testing = _read(test, memory)
    _check_same_encoder(training.states, testing.states)
    return training, testing


def _read(states: States | PathLike, memory: MemoryLimit) -> Split:
    """Open the file anew, so that nothing remembered from an earlier run stands in for it."""
    opened = States(states.path if isinstance(states, States) else states)
    budget.check_reading(memory, opened)
    return Split.whole(opened)


def _check_same_encoder(train: States, test: States) -> None:
    ours = read_provenance(train).encoder
    theirs = read_provenance(test).encoder
    changed = ours.differences(theirs)
    if any(test.layers.get(name, dim) != dim for name, dim in train.layers.items()):
        changed.append("layer sizes")
    if changed:
        raise InputError(
            f"{train.path} ({ours.name}) and {test.path} ({theirs.name}) come from different "
            f"encoders: they differ in {' and '.join(changed)}. Extract both with the same "
            "encoder, options and seed."
        )


def _warn_if_matched_by_name(train: States, test: States) -> bool:
    """Tell whether nothing but their encoder's name says that two files go together."""
    encoder = read_provenance(train).encoder
    if encoder.weights_hash or train.path.samefile(test.path):
        return False
    _log.warning(on_identity(str(train.path), str(test.path), encoder.name))
    return True


def _other_inputs(request: ProbeRequest) -> Iterator[Path]:
    """Yield the pairs file, and any file that a task names, as in ``labels:TRAIN+TEST``."""
    for task in request.chosen_tasks:
        if isinstance(task, str):
            given = task.partition(":")[2]
            names = {given, *given.split("+")} - {""}
            yield from filter(os.path.isfile, map(as_path, names))
    if request.pairs is not None:
        yield as_path(request.pairs)


def _nli_model(request: ProbeRequest, experiments: Sequence[Experiment]) -> EditableModel | None:
    """Load the model that erasure is to score. All tasks on words have the same candidates."""
    experiment = next(filter(can_erase, experiments), None)
    if not (request.model and request.pairs and experiment):
        return None
    from probekit.training.nli.edited import EditedModel  # imports spaCy

    task = experiment.task
    states = task.train.split.states
    return EditedModel(
        request.model, request.pairs, states, experiment.candidates, task.fitter.device
    )


def _findings(
    request: ProbeRequest,
    setup: Setup,
    test_record: HeldOutRecord,
    experiments: Sequence[Experiment],
    analyses: ChosenAnalyses,
) -> Findings:
    """Fit the probes, run the analyses, and gather all that a results folder holds."""
    variance = measure_variance(setup.train, [name for e in experiments for name in e.feature_sets])
    evidence = _run(experiments, analyses)
    all_evidence = [found for experiment in experiments for found in evidence[experiment]]
    record = ResultsRecord(
        format_version=FORMAT_VERSION,
        encoder=read_provenance(setup.train.states).encoder,
        settings=_settings_record(request, setup, experiments),
        train=setup.train.record(),
        test=test_record,
        versions=versions(),
        variance=variance,
        tasks=[e.record().replace(skipped=analyses.skipped(e)) for e in experiments],
        probes=[probe for e in experiments for probe in probe_records(e, evidence[e])],
        comparisons=[reduction for e in experiments for reduction in e.comparisons()],
        ranking=[ranking for found in all_evidence for ranking in found.ranking],
        erasure=[erasure for found in all_evidence for erasure in found.erasure],
        notes=[],
    )
    return Findings(
        record=record.replace(notes=notes_on(record)),
        predictions=[row for experiment in experiments for row in experiment.predictions()],
        sentences={int(n): setup.test.texts[n] for n in np.flatnonzero(setup.test.chosen)},
    )


def _run(
    experiments: Sequence[Experiment], analyses: ChosenAnalyses
) -> dict[Experiment, list[Evidence]]:
    evidence: dict[Experiment, list[Evidence]] = {experiment: [] for experiment in experiments}
    steps = sum(len(e.feature_sets) + len(analyses.applying_to(e)) for e in experiments)
    with progress_bar("Probing", unit="probes", total=steps) as bar:

        def done(experiment: Experiment, step: str) -> None:
            bar.set_postfix_str(f"{experiment.task.name}: {step} done", refresh=False)
            bar.update()

        for experiment in experiments:
            for feature_set in experiment.run():
                done(experiment, feature_set)
            for analysis in analyses.applying_to(experiment):
                evidence[experiment].append(analysis.run(experiment))
                done(experiment, type(analysis).__name__)
    return evidence


def _settings_record(
    request: ProbeRequest, setup: Setup, experiments: Sequence[Experiment]
) -> SettingsRecord:
    return SettingsRecord(
        preset=request.preset,
        probe=request.probe,
        penalize_intercept=setup.fitter.grid.penalize_intercept,
        controls=request.chosen_controls,
        solver=request.solver,
        folds=FOLDS,
        bootstrap_draws=BOOTSTRAP_DRAWS,
        min_support=min(experiment.min_support for experiment in experiments),
        device=setup.fitter.device.type,
        seed=setup.seed,
    )


def _test_record(setup: Setup, *, held_out: bool, matched_by_name: bool) -> HeldOutRecord:
    train = setup.train
    test = setup.test
    return HeldOutRecord(
        **dict(test.record()),
        held_out=held_out,
        unused_sentences=int(np.sum(~(train.chosen | test.chosen))) if held_out else 0,
        sentences_also_in_training=test.count_shared_with(train),
        matched_by_name=matched_by_name,
        vocabulary=compare_vocabularies(train, test, setup.seed),
    )
