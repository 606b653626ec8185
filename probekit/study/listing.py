"""What a study has made, as ``study.json`` lists it. Whatever failed is left out."""

import json
from pathlib import Path

import probekit
from probekit.models.folder import ModelFolder
from probekit.results.folder import other_test_folders, read_folder
from probekit.results.study_index import (
    STUDY_FORMAT,
    STUDY_VERSION,
    CheckpointRecord,
    Failure,
    ListedBehaviour,
    ListedResults,
    ListedTransfer,
    NLIScores,
    NLITest,
    StudyEncoder,
    StudyIndex,
    nli_scores,
)
from probekit.runtime.errors import InputError
from probekit.study.checkpoints import checkpoint_label
from probekit.study.config import Study
from probekit.study.corpora import CorpusSetup
from probekit.study.plan import Plan
from probekit.study.planned import PlannedBehaviour, PlannedEncoder, PlannedProbe


def index_of(study: Study, plan: Plan, failures: list[Failure]) -> StudyIndex:
    """Describe the study's folder as it is now."""
    matrix = list(study.matrix.corpora)
    return StudyIndex(
        format=STUDY_FORMAT,
        format_version=STUDY_VERSION,
        probekit=probekit.__version__,
        title=study.title,
        baseline=study.baseline,
        corpora={name: _file_names(corpus) for name, corpus in study.corpora.items()},
        matrix=matrix,
        parallel=matrix if study.matrix.parallel else [],
        commits=plan.commits.by_name,
        encoders=[listed for encoder in plan.encoders if (listed := _list_encoder(encoder))],
        failures=failures,
    )


def _file_names(corpus: CorpusSetup) -> dict[str, list[str]]:
    return {
        split: [Path(file.value).name for file in text.files]
        for split, text in corpus.splits.items()
    }


def _list_encoder(encoder: PlannedEncoder) -> StudyEncoder | None:
    """A snapshot that no seed has reached has no step, and so no row."""
    label = encoder.label
    checkpoint = encoder.checkpoint
    if encoder.snapshots:
        folder = next(filter(None, (model.folder() for model in encoder.snapshots)), None)
        step = ModelFolder(folder).configuration.snapshot_step if folder else None
        if step is None:
            return None
        checkpoint = CheckpointRecord(series=label, step=step, snapshot=True)
        label = checkpoint_label(label, step)
    finished = [probe for probe in encoder.probes if probe.step.done()]
    return StudyEncoder(
        label=label,
        untrained=encoder.untrained,
        nli=_nli_scores(encoder),
        nli_tests=[_read_nli_test(each) for each in encoder.nli_tests if each.step.done()],
        results=[_list_results(probe) for probe in finished],
        transfers=[transfer for probe in finished for transfer in _list_transfers(probe)],
        checkpoint=checkpoint,
        scores=[_list_behaviour(each) for each in encoder.scores if each.step.done()],
        interventions=[_list_behaviour(each) for each in encoder.interventions if each.step.done()],
    )


def _nli_scores(encoder: PlannedEncoder) -> list[NLIScores]:
    folders = filter(None, (model.folder() for model in encoder.classifiers))
    scores = [own for folder in folders for own in nli_scores(folder)]
    return [own.replace(saw_nli=True) for own in scores] if encoder.saw_nli else scores


def _read_nli_test(planned: PlannedBehaviour) -> NLITest:
    path = planned.step.product()
    assert path is not None
    try:
        return NLITest.from_json({**json.loads(path.read_bytes()), "name": planned.name})
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it, and run the study again."
        ) from error


def _list_results(probe: PlannedProbe) -> ListedResults:
    folder = probe.step.folder.relative_to(probe.step.root)
    return ListedResults(corpus=probe.corpus, folder=folder.as_posix())


def _list_behaviour(planned: PlannedBehaviour) -> ListedBehaviour:
    folder = planned.step.folder.relative_to(planned.step.root)
    return ListedBehaviour(name=planned.name, corpus=planned.corpus, folder=folder.as_posix())


def _list_transfers(probe: PlannedProbe) -> list[ListedTransfer]:
    if not probe.other_tests:
        return []
    step = probe.step
    folders = other_test_folders(
        step.folder.relative_to(step.root), read_folder(step.folder).record
    )
    return [
        ListedTransfer(corpus=probe.corpus, test=test, folder=folder.as_posix())
        for test, folder in zip(probe.other_tests, folders, strict=True)
    ]
