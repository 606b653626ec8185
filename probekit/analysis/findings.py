"""One test set's experiments, and how their outcomes become the content of a results folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from probekit.analysis.analyses.chosen import ChosenAnalyses, probe_records
from probekit.analysis.analyses.protocol import Evidence
from probekit.analysis.experiment import Experiment
from probekit.analysis.held_out import HeldOut
from probekit.analysis.keeping import kept_probes, score_again
from probekit.analysis.order import run_experiments
from probekit.analysis.probing_task import Setup
from probekit.analysis.settings import ProbeRequest
from probekit.analysis.splits import Split
from probekit.analysis.task import Task
from probekit.analysis.variance import measure_variance
from probekit.models.identity import EncoderRecord
from probekit.probes.fitter import Fitter
from probekit.probes.settings import FOLDS
from probekit.results.caveats import notes_on
from probekit.results.folder import Findings
from probekit.results.records import (
    FORMAT_VERSION,
    FirstTestRecord,
    ResultsRecord,
    SettingsRecord,
    TaskRecord,
    TransferRecord,
    VarianceRecord,
)
from probekit.results.statistics import BOOTSTRAP_DRAWS
from probekit.results.weights import KeptProbes
from probekit.runtime.errors import InputError
from probekit.runtime.journal import digest
from probekit.runtime.versions import versions
from probekit.states.file import read_provenance


class Evaluation:
    """All tasks on one test set. Making one checks that each can be scored there."""

    def __init__(
        self,
        tasks: Sequence[Task],
        train: Split,
        test: HeldOut,
        fitter: Fitter,
        request: ProbeRequest,
    ) -> None:
        self.request = request
        self.test = test
        self.setup = Setup(
            train=train,
            test=test.split,
            fitter=fitter,
            seed=int(request.seed),
            span_pooling=request.span_pooling,
        )
        self.experiments = [Experiment(task, self.setup, request) for task in tasks]
        if test.transfer:
            self._check_widths()

    def findings(
        self,
        variance: list[VarianceRecord],
        evidence: Mapping[Experiment, Sequence[Evidence]],
        skipped: Mapping[Experiment, list[str]],
    ) -> Findings:
        """Gather the outcomes, once the experiments have them, with what the analyses found."""
        experiments = self.experiments
        train = self.setup.train
        test = self.setup.test
        all_evidence = [found for experiment in experiments for found in evidence[experiment]]
        record = ResultsRecord(
            format_version=FORMAT_VERSION,
            encoder=read_provenance(train.states).encoder,
            settings=self._settings_record(),
            train=train.record(),
            test=self.test.record,
            versions=versions(),
            variance=variance,
            tasks=self._task_records(skipped),
            probes=[probe for e in experiments for probe in probe_records(e, evidence[e])],
            comparisons=[reduction for e in experiments for reduction in e.comparisons()],
            ranking=[ranking for found in all_evidence for ranking in found.ranking],
            erasure=[erasure for found in all_evidence for erasure in found.erasure],
            notes=[],
            keeps_probes=True,
        )
        if transfer := self.test.transfer:
            record = record.replace(encoder=_encoder_of(transfer), transfer=transfer)
        probes = {key: probe for e in experiments for key, probe in kept_probes(e).items()}
        return Findings(
            record=record.replace(notes=notes_on(record)),
            predictions=[row for experiment in experiments for row in experiment.predictions()],
            sentences={int(n): test.texts[n] for n in np.flatnonzero(test.chosen)},
            kept=KeptProbes(probes, read_provenance(train.states), read_provenance(test.states)),
        )

    def _check_widths(self) -> None:
        """The layers are known to agree, but two encoders' sentence vectors may not."""
        for experiment in self.experiments:
            for feature_set in experiment.feature_sets:
                train, test = experiment.task.features(feature_set)
                if train.dim != test.dim:
                    raise InputError(
                        f"A probe on the {train.dim:,} dimensions of {feature_set} cannot read "
                        f"the {test.dim:,} of {self.setup.test.states.path}. Choose other features."
                    )

    def _task_records(self, skipped: Mapping[Experiment, list[str]]) -> list[TaskRecord]:
        records = []
        for given, experiment in zip(self.request.chosen_tasks, self.experiments, strict=True):
            spec = given if isinstance(given, str) else None
            records.append(experiment.record().replace(skipped=skipped[experiment], spec=spec))
        return records

    def _settings_record(self) -> SettingsRecord:
        request = self.request
        fitter = self.setup.fitter
        record = SettingsRecord(
            preset=request.preset,
            probe=request.probe,
            penalize_intercept=fitter.grid.penalize_intercept,
            controls=request.chosen_controls,
            solver=request.solver,
            folds=FOLDS,
            bootstrap_draws=BOOTSTRAP_DRAWS,
            min_support=min(experiment.min_support for experiment in self.experiments),
            device=fitter.device.type,
            seed=self.setup.seed,
        )
        return record if request.words is None else record.replace(words=int(request.words))


def fit_and_score(
    first: Evaluation, others: Mapping[str, Evaluation], analyses: ChosenAnalyses
) -> Findings:
    """Fit the probes once, and score them on every test set. The analyses use only the first."""
    feature_sets = [name for experiment in first.experiments for name in experiment.feature_sets]
    variance = measure_variance(first.setup.train, feature_sets)
    evidence = run_experiments(first.experiments, analyses)
    skipped = {experiment: analyses.skipped(experiment) for experiment in first.experiments}
    findings = first.findings(variance, evidence, skipped)
    if not others:
        return findings
    other_tests = {name: _score_further(first, other, variance) for name, other in others.items()}
    record = findings.record.replace(other_tests=list(others))
    return replace(findings, record=record, other_tests=other_tests)


def _score_further(
    first: Evaluation, further: Evaluation, variance: list[VarianceRecord]
) -> Findings:
    for fitted, experiment in zip(first.experiments, further.experiments, strict=True):
        score_again(fitted, experiment)
    findings = further.findings(
        variance,
        evidence={experiment: [] for experiment in further.experiments},
        skipped={experiment: [] for experiment in further.experiments},
    )
    analyses = further.request.chosen_analyses
    if not analyses:
        return findings
    record = findings.record.replace(
        settings=findings.record.settings.replace(controls=[]),
        first_test=FirstTestRecord(file=first.test.record.file, analyses=analyses),
    )
    return replace(findings, record=record.replace(notes=notes_on(record)))


def _encoder_of(transfer: TransferRecord) -> EncoderRecord:
    """Describe the pair as an encoder of its own, so that no report takes it for either one."""
    fitted = transfer.fitted_on
    applied = transfer.applied_to
    source = fitted.name
    if source == applied.name:
        source += f" with other {' and '.join(fitted.differences(applied))}"
    identities = [[each.weights_hash or each.name, each.settings] for each in (fitted, applied)]
    return EncoderRecord(
        name=f"{applied.name}, read by the probes of {source}",
        layers=applied.layers,
        headline=fitted.headline,
        settings={},
        weights_hash=digest(json.dumps(identities, sort_keys=True)),
        nli_accuracy=None,
    )
