"""``probe``: from states files to results."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from probekit.analysis import budget
from probekit.analysis.analyses.chosen import ChosenAnalyses
from probekit.analysis.analyses.erasure import can_erase
from probekit.analysis.analyses.protocol import EditableModel
from probekit.analysis.experiment import Experiment
from probekit.analysis.findings import Evaluation, fit_and_score
from probekit.analysis.held_out import choose_sentences
from probekit.analysis.settings import DEFAULTS, ProbeRequest, check_task
from probekit.analysis.splits import Split
from probekit.analysis.task import Task
from probekit.api.given_states import GivenStates, open_states
from probekit.api.results import Results, results_of
from probekit.plugins import load_task, split_task_name
from probekit.probes.fitter import Fitter
from probekit.probes.settings import PRESETS
from probekit.results.folder import check_folder
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Journal
from probekit.runtime.memory import MemoryLimit
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path, file_name, input_path
from probekit.runtime.products import keep_few_kernels
from probekit.runtime.seeds import check_seed

_JOURNAL = ".probekit-resume"
_NAME_LENGTH = 60  # of a further test set's folder, before any number


def probe(
    train: GivenStates,
    test: GivenStates | Sequence[GivenStates] | None = None,
    *,
    output: PathLike | None = None,
    tasks: Sequence[str | Task] = DEFAULTS.tasks,
    features: Sequence[str | int] | None = DEFAULTS.features,
    with_word: bool = DEFAULTS.with_word,
    words: int | None = DEFAULTS.words,
    transfer: bool = DEFAULTS.transfer,
    parallel: bool = DEFAULTS.parallel,
    span_pooling: str | None = DEFAULTS.span_pooling,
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

    Without ``test``, a fifth of the sentences is held out. With a list of test files, each probe is
    fitted once: the results are those of the first file, and ``other_tests`` has the rest.
    ``transfer`` allows test files from another encoder, and ``parallel`` says that the files are
    translations of each other. ``words`` is the size of a random sample of the training sentences.
    ``with_word`` also probes the best feature set together with the word's vector.

    The results are also saved if ``output`` names a folder, and a run that was stopped resumes
    there. ``controls`` is True for all of them, or their names. Tables hide the tags with under
    ``min_support`` test examples: by default a hundredth of a task's test examples, from 10 to 100.
    The other arguments are those of ``probekit probe``.
    """
    request = ProbeRequest.of(
        tasks=tasks,
        features=features,
        with_word=with_word,
        words=words,
        transfer=transfer,
        parallel=parallel,
        span_pooling=span_pooling,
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
    train: GivenStates,
    test: GivenStates | Sequence[GivenStates] | None,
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
    if fitter.memory.given:
        keep_few_kernels()
    tasks = load_tasks(request.chosen_tasks)
    train_file = _read("train", train, fitter.memory)
    test_files = _read_tests(test, request, fitter.memory)
    training, test_sets = choose_sentences(train_file, test_files, request)
    evaluations = [Evaluation(tasks, training, each, fitter, request) for each in test_sets]
    first = evaluations[0]
    others = _by_name(evaluations[1:])
    _check_same_baselines(first, evaluations[1:])
    if folder is not None:
        states = [file.states.path for file in (train_file, *test_files)]
        inputs = [*states, *_other_inputs(request)]
        names = [task.name for task in tasks]
        check_folder(folder, names, force=force, other_tests=others, inputs=inputs)
    analyses = ChosenAnalyses(request, _nli_model(request, first.experiments))
    experiments = [experiment for each in evaluations for experiment in each.experiments]
    budget.check_run(fitter.memory, experiments, analyses, drawn=folder is not None)

    results = results_of(fit_and_score(first, others, analyses))
    if folder is not None:
        results.save(folder, force=force)
    if journal:
        journal.discard()
    return results


def load_tasks(tasks: Sequence[str | Task]) -> list[Task]:
    """Load the tasks that are given by name, and refuse two of one name."""
    for task in tasks:
        check_task(task)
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


def _read(name: str, given: GivenStates, memory: MemoryLimit) -> Split:
    states = open_states(name, given)
    budget.check_reading(memory, states)
    return Split.whole(states)


def _read_tests(
    test: GivenStates | Sequence[GivenStates] | None, request: ProbeRequest, memory: MemoryLimit
) -> list[Split]:
    if isinstance(test, Sequence) and not isinstance(test, str):
        files = [_read("test", given, memory) for given in test]
    else:
        files = [] if test is None else [_read("test", test, memory)]
    if not files and (request.transfer or request.parallel):
        option = argument("transfer" if request.transfer else "parallel", True)
        raise InputError(
            f"{option} is about other files than the training file. Name them with "
            f"{argument('test')}, or leave it out."
        )
    paths = [file.states.path for file in files]
    for number, path in enumerate(paths):
        if any(map(path.samefile, paths[:number])):
            raise InputError(f"{path} is named twice as a test file. Name each only once.")
    return files


def _by_name(evaluations: Sequence[Evaluation]) -> dict[str, Evaluation]:
    """Name the further test sets after their files, so that no two folders differ only in case."""
    named: dict[str, Evaluation] = {}
    for evaluation in evaluations:
        stem = file_name(evaluation.setup.test.states.path.stem[:_NAME_LENGTH])
        name = stem
        number = 1
        while name.lower() in map(str.lower, named):
            number += 1
            name = f"{stem}-{number}"
        named[name] = evaluation
    return named


def _check_same_baselines(first: Evaluation, others: Sequence[Evaluation]) -> None:
    """Whether word+head is a baseline depends on the test file, and is settled by the first."""
    for other in others:
        for fitted, experiment in zip(first.experiments, other.experiments, strict=True):
            if not set(experiment.feature_sets) <= set(fitted.feature_sets):
                raise InputError(
                    f"{other.setup.test.states.path} has the heads that its encoder was given, "
                    f"and {first.setup.test.states.path} has not. Name that one later."
                )


def _other_inputs(request: ProbeRequest) -> Iterator[Path]:
    """Yield the pairs file, and any file that a task names, as in ``labels:TRAIN+TEST``."""
    for task in request.chosen_tasks:
        if isinstance(task, str):
            _, unnamed = split_task_name(task)
            given = unnamed.partition(":")[2]
            names = {given, *given.split("+")} - {""}
            yield from filter(os.path.isfile, map(as_path, names))
    if request.pairs is not None:
        yield input_path(request.pairs)


def _nli_model(request: ProbeRequest, experiments: Sequence[Experiment]) -> EditableModel | None:
    """Load the model that erasure is to score. All tasks on words have the same candidates."""
    if not (request.model and request.pairs):
        return None
    experiment = next(filter(can_erase, experiments), None)
    if experiment is None:
        raise InputError(
            f"{argument('model')} follows the erasure of words' tags, and no task here has any. "
            f"Add one, such as pos, or leave out {argument('model')} and {argument('pairs')}."
        )
    from probekit.training.nli.edited import EditedModel  # imports spaCy

    task = experiment.task
    states = task.train.split.states
    pairs = input_path(request.pairs)
    return EditedModel(request.model, pairs, states, experiment.candidates, task.fitter.device)
