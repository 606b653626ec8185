"""From a corpus, tasks and a measure to the records of a sweep."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from probekit.analysis.interventions.editing import NO_EDIT, EditableLayers, EditedEncoder
from probekit.analysis.interventions.feature import Feature
from probekit.analysis.interventions.measures import Measure
from probekit.analysis.interventions.recovery import HeldOutText, Recovery
from probekit.analysis.interventions.settings import InterventionSettings
from probekit.analysis.interventions.sweep import Subject, Sweep
from probekit.analysis.interventions.word_tags import WordChoice
from probekit.analysis.splits import Split
from probekit.analysis.task import Task
from probekit.models.encoder import EncoderInfo
from probekit.models.identity import EncoderRecord
from probekit.models.sites import layer_names
from probekit.probes.fitter import Fitter
from probekit.results.effects import judge
from probekit.results.interventions import FORMAT, FORMAT_VERSION, InterventionsRecord
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Journal, digest
from probekit.runtime.versions import versions
from probekit.states.arrays import write_arrays
from probekit.states.extraction import encode_corpus
from probekit.states.file import States, read_provenance
from probekit.states.provenance import CorpusFile
from probekit.states.settings import ExtractSettings
from probekit.text.corpus import Corpus, draw
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings

_log = logging.getLogger(__name__)
_PROBED_WORDS = 10_000  # at most, of the held-out fifth; they are encoded again for every edit


def run_sweep(
    measure: Measure,
    corpus: Corpus,
    tasks: Sequence[tuple[Task, Sequence[Task]]],
    settings: InterventionSettings,
    fitter: Fitter,
    *,
    work: Path,
    seed: int,
) -> InterventionsRecord:
    """Edit each task's feature at each layer. What is finished is kept in the folder ``work``.

    Each task comes with others. Its control is the first of those that the corpus has tags for.
    """
    encoder = measure.encoder
    identity = EncoderRecord.of(encoder.info)
    layers = EditableLayers.of(encoder, layer_names(settings.layers))
    where = None if settings.where is None else WordChoice.parse(settings.where)
    if where:
        where.check(measure.sentences, measure.record.name)

    sentences = list(corpus)
    tagged = Corpus(sentences, InputSettings(fill_columns=False))
    with _labels_alone(sentences, tagged) as labels:
        fitting, held_out = _split(labels, seed)
        text = HeldOutText(encoder, layers, sentences, held_out)
        subjects = []
        for task, other_tasks in tasks:
            feature = Feature.of(task, settings.edit, settings.chosen_tags, fitting, held_out)
            other = _other_feature(feature, other_tasks, fitting, held_out)
            subjects.append(Subject(feature, other, Recovery(feature, text, fitter, seed)))
    if where and not where.marks(text.sentences).any():
        _log.warning(
            f"No held-out word of the corpus has {where}. So the probes that look for the feature "
            "again read unedited states, and show nothing of the edit."
        )

    key = digest(identity.to_json(), sentences, str(fitter.device), versions())
    resumes = identity.weights_hash is not None  # nothing else tells two encoders apart
    parts = list(dict.fromkeys(["word", *layers.parts_of(layers.swept)]))
    path = work / f"{digest(key, parts)}.h5"
    if not (resumes and path.exists()):
        intact = EditedEncoder(encoder, NO_EDIT, parts)
        encode_corpus(intact, tagged, path, ExtractSettings(seed=seed), folder=work)
    sweep = Sweep(
        measure=measure,
        states=States(path),
        text=text,
        where=where,
        draws=settings.draws,
        seed=seed,
        journal=Journal(work / "sweep") if resumes else None,
        key=key,
    )
    found = [sweep.intervene(subject, layer) for subject in subjects for layer in layers.swept]
    features = [sweep.describe(subject) for subject in subjects]
    files = [CorpusFile.from_json(file) for file in corpus.describe_files()]
    return InterventionsRecord(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        encoder=identity,
        corpus=read_provenance(labels).corpus.replace(files=files, sample=corpus.settings.words),
        edit=settings.edit,
        where=str(where) if where else None,
        seed=seed,
        measure=measure.record,
        tasks=features,
        interventions=judge(found, features, measure.record),
        versions=versions(),
    )


@contextmanager
def _labels_alone(sentences: Sequence[Sentence], corpus: Corpus) -> Iterator[States]:
    """Tasks read a states file. One without states lets them be checked before any encoding."""
    blank = ((each, {"word": np.zeros((len(each), 1))}) for each in sentences)
    info = EncoderInfo(name="none", layers=["word"])
    with TemporaryDirectory(prefix="probekit-") as folder:
        labels = write_arrays(Path(folder) / "corpus.h5", blank, info, corpus, "float32")
        try:
            yield labels
        except InputError as error:  # which may name a file that the user has never seen
            raise InputError(str(error).replace(str(labels.path), "The corpus")) from error


def _split(labels: States, seed: int) -> tuple[Split, Split]:
    """Return the sentences that edits are fitted on, and those that are probed."""
    fitting, held_out = Split.whole(labels).hold_out(seed)
    lengths = np.diff(labels.offsets)
    drawn = draw(np.flatnonzero(held_out.chosen).tolist(), _PROBED_WORDS, lengths.item)
    return fitting, replace(held_out, chosen=np.isin(np.arange(len(lengths)), drawn))


def _other_feature(
    feature: Feature, tasks: Sequence[Task], fitting: Split, held_out: Split
) -> Feature:
    def possible() -> Iterator[Feature]:
        for task in tasks:
            if task.name != feature.name:
                try:
                    yield Feature.of(task, feature.edit, (), fitting, held_out)
                except InputError:
                    if len(tasks) == 1:  # which the user has named
                        raise

    other = next(possible(), None)
    if other is None:
        raise InputError(
            f"The edit of {feature.name} is held against that of another feature, and the corpus "
            f"has none among {', '.join(task.name for task in tasks)}. Name one with "
            f"{argument('other_task')}."
        )
    return other
