"""``probe``: from states files to results."""

from collections.abc import Sequence
from typing import Any

from probekit.devices import choose_device
from probekit.encoder import differences
from probekit.errors import InputError, check_choice
from probekit.experiment import Experiment
from probekit.memory import MemoryLimit
from probekit.paths import PathLike, as_path
from probekit.probes.fitter import PROBES, SOLVERS, Fitter
from probekit.probes.journal import Journal
from probekit.probes.presets import FOLDS, PRESETS
from probekit.progress import progress_bar
from probekit.registry import load_task
from probekit.results import FORMAT_VERSION, MIN_SUPPORT
from probekit.results.folder import check_folder
from probekit.results.notes import notes_on
from probekit.results.results import Results
from probekit.seeds import check_seed
from probekit.splits import Side
from probekit.statistics import BOOTSTRAP_DRAWS
from probekit.store.states import States
from probekit.task import Task
from probekit.versions import versions

_JOURNAL = ".probekit-resume"


def probe(
    train: States | PathLike,
    test: States | PathLike | None = None,
    *,
    output: PathLike | None = None,
    tasks: Sequence[str | Task] = ("pos", "dep"),
    features: Sequence[str | int] | None = None,
    preset: str = "standard",
    probe: str = "ovr",
    solver: str = "batched",
    memory: str | None = None,
    cache: PathLike | None = None,
    min_support: int = MIN_SUPPORT,
    device: str = "auto",
    seed: int = 0,
    force: bool = False,
) -> Results:
    """Fit probes on the word baselines and on the encoder's features, and compare their errors.

    Without ``test``, a fifth of the sentences is held out. The results are also saved if
    ``output`` names a folder, and a run that was stopped resumes there. The other arguments are
    those of ``probekit probe``.
    """
    check_options(preset=preset, probe=probe, solver=solver)
    check_seed(seed)
    folder = None if output is None else as_path(output)
    journal = None if folder is None else Journal(folder / _JOURNAL)
    fitter = Fitter(
        **PRESETS[preset],
        probe=probe,
        solver=solver,
        device=choose_device(device),
        memory=MemoryLimit.of(memory),
        verbose=True,
        journal=journal if cache is None else Journal(as_path(cache), announce=False),
    )
    chosen = load_tasks([tasks] if isinstance(tasks, str) or hasattr(tasks, "examples") else tasks)
    wanted = [features] if isinstance(features, str | int) else features or []
    training, testing = _sides(train, test, seed)
    experiments = [Experiment(t, training, testing, list(map(str, wanted)), seed) for t in chosen]
    if folder is not None:
        check_folder(folder, [task.name for task in chosen], force=force)
    fitter.memory.require(*max(need for e in experiments for need in e.least_memory(fitter)))

    total = sum(len(experiment.feature_sets) for experiment in experiments)
    with progress_bar("Probing", unit="probes", total=total) as bar:
        for experiment in experiments:
            for feature_set in experiment.run(fitter):
                bar.set_postfix_str(f"{experiment.name} on {feature_set} done", refresh=False)
                bar.update()

    data = {
        "format_version": FORMAT_VERSION,
        "encoder": training.states.provenance["encoder"],
        "settings": {
            "preset": preset,
            "probe": probe,
            "solver": solver,
            "folds": FOLDS,
            "bootstrap_draws": BOOTSTRAP_DRAWS,
            "min_support": min_support,
            "device": fitter.device.type,
            "seed": seed,
        },
        "train": _describe(training),
        "test": {
            **_describe(testing),
            "held_out": test is None,
            "sentences_also_in_training": testing.count_shared_with(training),
        },
        "versions": versions(),
        "tasks": [experiment.summary() for experiment in experiments],
        "probes": [record for experiment in experiments for record in experiment.probes],
        "comparisons": [record for e in experiments for record in e.comparisons()],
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
    for name, choices in {"preset": PRESETS, "probe": PROBES, "solver": SOLVERS}.items():
        if name in options:
            check_choice(name, options[name], choices)


def load_tasks(tasks: Sequence[Any]) -> list[Task]:
    loaded = [load_task(task) if isinstance(task, str) else task for task in tasks]
    names = [task.name for task in loaded]
    if not names or len(set(names)) < len(names):
        raise InputError(f"The tasks are {names}. Name at least one, and each only once.")
    return loaded


def _sides(
    train: States | PathLike, test: States | PathLike | None, seed: int
) -> tuple[Side, Side]:
    training = Side.whole(_open(train))
    if test is None:
        return training.hold_out(seed)
    testing = Side.whole(_open(test))
    _check_same_encoder(training.states, testing.states)
    return training, testing


def _open(states: States | PathLike) -> States:
    """Open the file anew, so that nothing remembered from an earlier run stands in for it."""
    return States(states.path if isinstance(states, States) else states)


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
