"""What a study has made, as ``study.json`` lists it. Whatever failed is left out."""

from pathlib import Path

import probekit
from probekit.models.folder import CONFIG
from probekit.results.folder import other_test_folders, read_folder
from probekit.results.study_index import (
    STUDY_FORMAT,
    STUDY_VERSION,
    Failure,
    ListedBehaviour,
    ListedResults,
    ListedTransfer,
    NLIScores,
    StudyEncoder,
    StudyIndex,
    nli_scores,
)
from probekit.study.config import Study
from probekit.study.corpora import CorpusSetup
from probekit.study.plan import Plan, PlannedBehaviour, PlannedEncoder, PlannedProbe
from probekit.study.steps import Step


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
        encoders=[_list_encoder(encoder) for encoder in plan.encoders],
        failures=failures,
    )


def _file_names(corpus: CorpusSetup) -> dict[str, list[str]]:
    return {
        split: [Path(file.value).name for file in text.files]
        for split, text in corpus.splits.items()
    }


def _list_encoder(encoder: PlannedEncoder) -> StudyEncoder:
    finished = [probe for probe in encoder.probes if probe.step.done()]
    return StudyEncoder(
        label=encoder.label,
        untrained=encoder.untrained,
        nli=_nli_scores(encoder),
        results=[_list_results(probe) for probe in finished],
        transfers=[transfer for probe in finished for transfer in _list_transfers(probe)],
        checkpoint=encoder.checkpoint,
        scores=[_list_behaviour(each) for each in encoder.scores if each.step.done()],
        interventions=[_list_behaviour(each) for each in encoder.interventions if each.step.done()],
    )


def _nli_scores(encoder: PlannedEncoder) -> list[NLIScores]:
    scores = []
    for source in encoder.classifiers:
        if isinstance(source, Step) and not source.done():
            continue
        model = source.folder if isinstance(source, Step) else Path(source.value)
        if (model / CONFIG).is_file():
            scores += nli_scores(model)
    return scores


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
