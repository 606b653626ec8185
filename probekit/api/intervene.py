"""``intervene``: edit a feature inside a running model, and measure what changes."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from probekit.analysis.interventions.run import run_sweep
from probekit.analysis.interventions.settings import InterventionSettings
from probekit.analysis.settings import DEFAULTS
from probekit.analysis.task import Task
from probekit.api.chosen_measure import ChosenMeasure
from probekit.api.interventions import Interventions
from probekit.api.probe import load_tasks
from probekit.encoders.loading import source_paths
from probekit.models.encoder import needs_file_trees
from probekit.models.spec import GivenEncoder, parse_encoder
from probekit.probes.fitter import Fitter
from probekit.probes.settings import PRESETS
from probekit.results.interventions_folder import check_folder
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.memory import MemoryLimit
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed
from probekit.text.corpus import Corpus, Inputs
from probekit.text.readers.minimal_pairs import GivenPairs
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL

_WORK = ".probekit-edits"
_OTHER_FEATURES = ("feats:Number", "feats:Tense", "pos", "dep")
_OTHER_TAG_SETS = ("pos", "dep", "feats:Number", "feats:Tense")


@owns_output
def intervene(
    encoder: GivenEncoder,
    corpus: Inputs,
    *,
    tasks: str | Task | Sequence[str | Task] = InterventionSettings.tasks,
    edit: str = InterventionSettings.edit,
    tags: str | Sequence[str] | None = None,
    where: str | None = None,
    layers: Sequence[str | int] | None = None,
    pairs: GivenPairs | None = None,
    text: Inputs | None = None,
    nli: Any = None,
    output: PathLike | None = None,
    other_task: str | Task | None = None,
    draws: int = InterventionSettings.draws,
    by: str | Sequence[str] | None = None,
    sample: int | None = None,
    paradigms: str | Sequence[str] | None = None,
    phenomena: str | Sequence[str] | None = None,
    method: str | None = None,
    test_words: int | None = None,
    model: PathLike | None = None,
    labels: Sequence[str] | Mapping[Any, str] | None = None,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    text_column: str | None = None,
    words: int | None = None,
    spacy: str = DEFAULT_MODEL,
    device: str = defaults.DEVICE,
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> Interventions:
    """Fit an edit of each task's tags on a corpus, and apply it at each layer as the model runs.

    The ``edit`` is "erase" or "flip". What it changes is measured on one of: minimal ``pairs``, a
    ``text`` whose loss is taken, or ``nli`` pairs. For the last, ``encoder`` is a model folder, or
    else ``model`` is the folder of a classifier that was trained over it. Each edit stands beside
    random ones that move the states as far, and beside an edit of the ``other_task``.

    The results are also saved if ``output`` names a folder, and a run that was stopped resumes
    there. The ``options`` go to the encoder, as in ``extract``. The other arguments are those of
    ``probekit intervene``.
    """
    check_seed(seed)
    settings = InterventionSettings(
        tasks=tasks,
        edit=edit,
        tags=tags,
        where=where,
        layers=layers,
        other_task=other_task,
        draws=draws,
        by=by,
    )
    chosen = ChosenMeasure(
        pairs=pairs,
        text=text,
        nli=nli,
        sample=sample,
        paradigms=paradigms,
        phenomena=phenomena,
        method=method,
        test_words=test_words,
        model=model,
        labels=labels,
        settings=settings,
        spacy=spacy,
        device=choose_device(device),
        seed=seed,
    )
    reading = InputSettings(
        format=format, columns=columns, text_column=text_column, words=words, spacy=spacy
    )
    loaded_tasks = load_tasks(settings.chosen_tasks)
    tasks_and_controls = [(task, _other_tasks(task, settings)) for task in loaded_tasks]
    sentences = Corpus(corpus, reading)
    folder = None if output is None else as_path(output)
    if folder is not None:
        sources = source_paths(parse_encoder(encoder, options))
        inputs = [*sources, *(file.path for file in sentences.files), *chosen.files]
        check_folder(folder, force=force, inputs=inputs)

    measure = chosen.load(encoder, options)
    if needs_file_trees(measure.encoder.info):
        sentences = sentences.with_trees()
    fitter = Fitter(
        grid=PRESETS[DEFAULTS.preset],
        probe=DEFAULTS.probe,
        solver=DEFAULTS.solver,
        device=chosen.device,
        memory=MemoryLimit.of(None),
        verbose=False,
    )
    with _work_folder(folder) as work:
        record = run_sweep(
            measure, sentences, tasks_and_controls, settings, fitter, work=work, seed=seed
        )
        interventions = Interventions(record.to_json())
        if folder is not None:
            interventions.save(folder, force=force)
    return interventions


def _other_tasks(task: Task, settings: InterventionSettings) -> list[Task]:
    """List the tasks that may be a task's control. One of its own kind comes first."""
    if settings.other_task is not None:
        return load_tasks([settings.other_task])
    is_tag_set = task.name in ("pos", "tag", "dep", "dep:subtypes") and not settings.chosen_tags
    names = _OTHER_TAG_SETS if is_tag_set else _OTHER_FEATURES
    return load_tasks(names)


@contextmanager
def _work_folder(output: Path | None) -> Iterator[Path]:
    """Give a folder for the work in progress. In the output, it outlasts a run that stops."""
    if output is None:
        with TemporaryDirectory(prefix="probekit-") as folder:
            yield Path(folder)
        return
    work = output / _WORK
    work.mkdir(exist_ok=True)
    try:
        yield work
        shutil.rmtree(work)
    finally:
        with suppress(OSError):
            work.rmdir()
