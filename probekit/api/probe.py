"""``probe``: from states files to results."""

import logging
import os
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from probekit.analysis import budget
from probekit.analysis.experiment import Experiment
from probekit.analysis.inquiry import Extras, Inquiry
from probekit.analysis.parsing import Parsing
from probekit.analysis.settings import DEFAULTS, ProbeRequest
from probekit.analysis.splits import Side
from probekit.analysis.tagging import Tagging
from probekit.analysis.task import Task
from probekit.analysis.tree_task import TreeTask
from probekit.analysis.variance import measure_variance
from probekit.analysis.vocabulary import compare_vocabularies
from probekit.api.results import Results
from probekit.models.encoder import differences
from probekit.plugins import load_task
from probekit.probes.fitter import PROBES, SOLVERS, Fitter
from probekit.probes.settings import FOLDS, PRESETS
from probekit.results.caveats import notes_on, on_identity
from probekit.results.constants import CONTROLS, FORMAT_VERSION
from probekit.results.folder import check_folder
from probekit.results.statistics import BOOTSTRAP_DRAWS
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.journal import Journal
from probekit.runtime.memory import MemoryLimit
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.runtime.seeds import check_seed
from probekit.runtime.versions import versions
from probekit.states.file import States

_log = logging.getLogger(__name__)
_JOURNAL = ".probekit-resume"
_SMALL_READ = 10**8  # bytes. A small file is read first, so that a refusal can name the whole need.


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
    preset, probe, solver, seed = request.preset, request.probe, request.solver, request.seed
    pairs, min_support, cache = request.pairs, request.min_support, request.cache
    extras = Extras(request.chosen_controls, request.top_k, request.erase, request.model, pairs)
    check_seed(seed)
    folder = None if output is None else as_path(output)
    journal = None if folder is None else Journal(folder / _JOURNAL)
    fitter = Fitter(
        grid=request.grid or PRESETS[preset],
        schedule=request.schedule,
        probe=probe,
        solver=solver,
        device=choose_device(request.device),
        memory=MemoryLimit.of(request.memory),
        verbose=True,
        journal=journal if cache is None else Journal(as_path(cache), announce=False),
    )
    named = request.chosen_tasks
    chosen = load_tasks(named)
    wanted = request.feature_sets
    training, testing = _sides(train, test, seed, fitter.memory)
    matched_by_name = _warn_if_matched_by_name(training.states, testing.states)
    experiments = [
        _experiment(t, training, testing, wanted, fitter, seed, request.baselines) for t in chosen
    ]
    if folder is not None:
        inputs = [training.states.path, testing.states.path, *_other_inputs(named, pairs)]
        check_folder(folder, [task.name for task in chosen], force=force, inputs=inputs)
    inquiries = [Inquiry(experiment, extras) for experiment in experiments]
    supports = {
        experiment.name: experiment.default_min_support if min_support is None else int(min_support)
        for experiment in experiments
    }
    _check_memory(fitter.memory, inquiries, supports, drawn=folder is not None)
    variance = measure_variance(training, [name for e in experiments for name in e.feature_sets])
    vocabulary = compare_vocabularies(training, testing, seed)

    with progress_bar("Probing", unit="probes", total=sum(each.steps for each in inquiries)) as bar:
        for inquiry in inquiries:
            for step in inquiry.run():
                bar.set_postfix_str(f"{inquiry.experiment.name}: {step} done", refresh=False)
                bar.update()

    data = {
        "format_version": FORMAT_VERSION,
        "encoder": training.states.provenance["encoder"],
        "settings": {
            "preset": preset,
            "probe": probe,
            "penalize_intercept": fitter.grid.penalize_intercept,
            "controls": list(extras.controls),
            "solver": solver,
            "folds": FOLDS,
            "bootstrap_draws": BOOTSTRAP_DRAWS,
            "min_support": min(supports.values()),
            "device": fitter.device.type,
            "seed": seed,
        },
        "train": _describe(training),
        "test": {
            **_describe(testing),
            "held_out": test is None,
            "unused_sentences": int(np.sum(~(training.chosen | testing.chosen)))
            if test is None
            else 0,
            "sentences_also_in_training": testing.count_shared_with(training),
            "matched_by_name": matched_by_name,
            "vocabulary": vocabulary,
        },
        "versions": versions(),
        "variance": variance,
        "tasks": [
            {**inquiry.summary(), "min_support": supports[inquiry.experiment.name]}
            for inquiry in inquiries
        ],
        "probes": [record for inquiry in inquiries for record in inquiry.probes],
        "comparisons": [record for e in experiments for record in e.comparisons()],
        "ranking": [record for inquiry in inquiries for record in inquiry.ranking],
        "erasure": [record for inquiry in inquiries for record in inquiry.erasure],
    }
    predictions = [row for experiment in experiments for row in experiment.predictions()]
    results = Results({**data, "notes": notes_on(data)}, predictions)
    results._sentences = {int(n): testing.texts[n] for n in testing.chosen.nonzero()[0]}
    if folder is not None:
        results.save(folder, force=force)
    if journal:
        journal.discard()
    return results


def check_options(**options: Any) -> None:
    """Refuse any of ``probe``'s options that is wrong whatever the states are."""
    for name, choices in {"preset": PRESETS, "probe": PROBES, "solver": SOLVERS}.items():
        if name in options:
            check_choice(name, options[name], choices)
    if options.get("memory") is not None:
        MemoryLimit.of(options["memory"])
    support = options.get("min_support")
    if support is not None and not (isinstance(support, Integral) and int(support) >= 0):
        raise InputError(
            f"--min-support {support!r} is not a number of examples. Give 0 or more, or leave it "
            "out to follow the test set's size."
        )
    _extras(**options)


def load_tasks(tasks: Sequence[Any]) -> list[Task]:
    loaded = [load_task(task) if isinstance(task, str) else task for task in tasks]
    names = [task.name for task in loaded]
    if not names or len(set(names)) < len(names):
        raise InputError(f"The tasks are {names}. Name at least one, and each only once.")
    return loaded


def _extras(**options: Any) -> Extras:
    controls = options.get("controls")
    return Extras(
        controls=CONTROLS if controls is True else _listed(controls or None),
        top_k=_listed(options.get("top_k")),
        erase=options.get("erase", False),
        model=options.get("model"),
        pairs=options.get("pairs"),
    )


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | int) else list(values or [])


def _experiment(task: Task, *arguments: Any) -> Experiment:
    return Parsing(task, *arguments) if isinstance(task, TreeTask) else Tagging(task, *arguments)


def _other_inputs(tasks: Sequence[Any], pairs: PathLike | None) -> Iterator[Path]:
    """Yield the pairs file, and any file that a task names, as in ``labels:TRAIN+TEST``."""
    arguments = [task.partition(":")[2] for task in tasks if isinstance(task, str)]
    for argument in arguments:
        yield from filter(os.path.isfile, map(as_path, {argument, *argument.split("+")} - {""}))
    if pairs is not None:
        yield as_path(pairs)


def _check_memory(
    memory: MemoryLimit, inquiries: Sequence[Inquiry], supports: dict[str, int], *, drawn: bool
) -> None:
    """Refuse a limit that any stage would pass: a fit, the bootstrap, or writing the results."""
    experiments = [inquiry.experiment for inquiry in inquiries]
    kept = sum(map(budget.to_keep, experiments))
    recorded = sum(map(budget.to_record, experiments))
    stages = [stage for inquiry in inquiries for stage in inquiry.least_memory()]
    for experiment in experiments:
        name = experiment.name
        stages.append((budget.to_compare(experiment), f"the bootstrap of {name}"))
        figure = budget.to_draw(experiment, supports[name]) if drawn else 0
        stages.append((recorded + figure, "keeping the predictions and each tag's results"))
    needed, purpose = max(stages)
    memory.require(kept + needed, purpose)


def _sides(
    train: States | PathLike, test: States | PathLike | None, seed: int, memory: MemoryLimit
) -> tuple[Side, Side]:
    training = _read(train, memory)
    if test is None:
        return training.own_split() or training.hold_out(seed)
    testing = _read(test, memory)
    _check_same_encoder(training.states, testing.states)
    return training, testing


def _read(states: States | PathLike, memory: MemoryLimit) -> Side:
    """Open the file anew, so that nothing remembered from an earlier run stands in for it."""
    opened = States(states.path if isinstance(states, States) else states)
    needed = budget.to_read(opened)
    if needed > _SMALL_READ:
        memory.require(needed, f"just reading the words of {opened.path}, before any probe,")
    return Side.whole(opened)


def _check_same_encoder(train: States, test: States) -> None:
    changed = differences(train.provenance["encoder"], test.provenance["encoder"])
    if any(test.layers.get(name, dim) != dim for name, dim in train.layers.items()):
        changed.append("layer sizes")
    if changed:
        names = [states.provenance["encoder"]["name"] for states in (train, test)]
        raise InputError(
            f"{train.path} ({names[0]}) and {test.path} ({names[1]}) come from different "
            f"encoders: they differ in {' and '.join(changed)}. Extract both with the same "
            "encoder, options and seed."
        )


def _warn_if_matched_by_name(train: States, test: States) -> bool:
    """Tell whether nothing but their encoder's name says that two files go together."""
    encoder = train.provenance["encoder"]
    if encoder["weights_hash"] or train.path.samefile(test.path):
        return False
    _log.warning(on_identity(str(train.path), str(test.path), encoder["name"]))
    return True


def _describe(side: Side) -> dict[str, Any]:
    provenance = side.states.provenance
    return {
        "file": side.states.path.name,
        "corpus": provenance["corpus"],
        "sentences": int(side.chosen.sum()),
        "words": side.words,
        "trees": provenance.get("trees"),
        "unknown_word_rate": provenance["unknown_word_rate"],
    }
