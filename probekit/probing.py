"""``probe``: from states files to results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from probekit.devices import choose_device
from probekit.encoder import differences
from probekit.errors import InputError, check_choice
from probekit.experiments.experiment import Experiment
from probekit.experiments.parsing import Parsing
from probekit.experiments.tagging import Tagging
from probekit.inquiry import Extras, Inquiry
from probekit.journal import Journal
from probekit.memory import MemoryLimit
from probekit.outputs import owns_output
from probekit.paths import PathLike, as_path
from probekit.probes.fitter import PROBES, SOLVERS, Fitter
from probekit.probes.presets import FOLDS, PRESETS
from probekit.progress import progress_bar
from probekit.registry import load_task
from probekit.results import CONTROLS, FORMAT_VERSION, MIN_SUPPORT
from probekit.results.folder import check_folder
from probekit.results.notes import notes_on
from probekit.results.results import Results
from probekit.seeds import check_seed
from probekit.splits import Side
from probekit.statistics import BOOTSTRAP_DRAWS
from probekit.store.states import States
from probekit.task import Task
from probekit.tree_task import TreeTask
from probekit.versions import versions

_BYTES_PER_PREDICTION = 1000  # roughly
_JOURNAL = ".probekit-resume"


@owns_output
def probe(
    train: States | PathLike,
    test: States | PathLike | None = None,
    *,
    output: PathLike | None = None,
    tasks: Sequence[str | Task] = ("pos", "dep"),
    features: Sequence[str | int] | None = None,
    preset: str = "standard",
    probe: str = "ovr",
    controls: bool | Sequence[str] = False,
    top_k: Sequence[int] = (),
    erase: bool = False,
    model: PathLike | None = None,
    pairs: PathLike | None = None,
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
    ``output`` names a folder, and a run that was stopped resumes there. ``controls`` is True for
    all of them, or their names. The other arguments are those of ``probekit probe``.
    """
    check_options(preset=preset, probe=probe, solver=solver)
    extras = _extras(controls=controls, top_k=top_k, erase=erase, model=model, pairs=pairs)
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
    wanted = list(map(str, _listed(features)))
    training, testing = _sides(train, test, seed)
    experiments = [_experiment(t, training, testing, wanted, fitter, seed) for t in chosen]
    if folder is not None:
        check_folder(folder, [task.name for task in chosen], force=force)
    inquiries = [Inquiry(experiment, extras) for experiment in experiments]
    fitter.memory.require(*max(need for each in inquiries for need in each.least_memory()))
    tested = sum(len(experiment.test.labels) for experiment in experiments)
    fitter.memory.require(_BYTES_PER_PREDICTION * tested, "keeping the predictions")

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
            "controls": list(extras.controls),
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
            "unused_sentences": int(np.sum(~(training.chosen | testing.chosen)))
            if test is None
            else 0,
            "sentences_also_in_training": testing.count_shared_with(training),
        },
        "versions": versions(),
        "tasks": [inquiry.summary() for inquiry in inquiries],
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
    for name, choices in {"preset": PRESETS, "probe": PROBES, "solver": SOLVERS}.items():
        if name in options:
            check_choice(name, options[name], choices)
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


def _sides(
    train: States | PathLike, test: States | PathLike | None, seed: int
) -> tuple[Side, Side]:
    training = Side.whole(_open(train))
    if test is None:
        return training.own_split() or training.hold_out(seed)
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
