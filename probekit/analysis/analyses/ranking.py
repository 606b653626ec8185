"""Which dimensions carry a tag, and how far the first few of them go alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from probekit.analysis.analyses.protocol import Analysis, Evidence, memory_of_candidates
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import Need, ProbingTask
from probekit.probes import footprint
from probekit.probes.linear import Linear
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.settings import PRESETS
from probekit.results.analysis_records import RankingRecord, TopDimensions
from probekit.results.statistics import Labels, per_tag_scores
from probekit.runtime.progress import progress_bar


class Ranking(Analysis):
    """Ranks the headline set's dimensions for all tags together, and then for each."""

    def applies(self, experiment: Experiment) -> bool:
        return experiment.is_linear

    def memory(self, experiment: Experiment) -> Iterator[Need]:
        return memory_of_candidates(experiment, footprint.to_hold, "ranking")

    def run(self, experiment: Experiment) -> Evidence:
        task = experiment.task
        name = experiment.headline
        model = experiment.outcomes[name].model
        assert model is not None
        train, test = task.features(name)
        sizes = sorted({min(size, train.dim) for size in self.settings.top_k})
        orders = _orders(model, train)[:, : sizes[-1]]
        columns = np.unique(orders)
        train_columns = _columns(train, columns)
        test_columns = _columns(test, columns)

        records = []
        with progress_bar("Ranking", unit="tags", total=len(orders)) as bar:
            for tag, order in zip([None, *task.train.classes.tolist()], orders, strict=True):
                places = np.searchsorted(columns, order)
                top = [
                    _refit(task, tag, train_columns[:, places[:k]], test_columns[:, places[:k]])
                    for k in sizes
                ]
                records.append(
                    RankingRecord(
                        task=task.name, features=name, tag=tag, dimensions=order.tolist(), top=top
                    )
                )
                bar.update()
        return Evidence(ranking=records)


def _orders(model: Linear, train: FeatureMatrix) -> NDArray[np.intp]:
    """Sort the dimensions by their weight: a row for all tags together, and then one for each."""
    weights = np.abs(model.coef) * _deviations(train)
    shares = weights**2 / np.maximum((weights**2).sum(1, keepdims=True), np.finfo(float).tiny)
    by_tag = np.broadcast_to(weights, (len(model.classes), train.dim))  # two tags share one row
    return np.argsort(-np.vstack([shares.sum(0), by_tag]), axis=1, kind="stable")


def _refit(
    task: ProbingTask, tag: str | None, train: NDArray[np.float32], test: NDArray[np.float32]
) -> TopDimensions:
    """Search the standard grid anew, as the whole probe's setting need not suit a few columns."""

    def merged(labels: Labels) -> Labels:
        return labels if tag is None else np.where(labels == tag, "it", "other")

    classes, labels = np.unique(merged(task.train.labels), return_inverse=True)
    grid = replace(PRESETS["standard"], widenings=task.fitter.grid.widenings)
    fitter = replace(task.fitter, grid=grid, verbose=False, journal=None)
    probe = fitter.fit(FeatureMatrix.of_array(train), labels, task.folds).model
    gold = merged(task.test.labels)
    predicted = classes[probe.predict(FeatureMatrix.of_array(test))]
    return TopDimensions(
        k=train.shape[1],
        accuracy=float(np.mean(gold == predicted)),
        f1=None if tag is None else per_tag_scores(gold, predicted).get("it", {}).get("f1"),
        converged=probe.converged,
    )


def _deviations(matrix: FeatureMatrix) -> NDArray[np.float64]:
    scaler = StandardScaler()
    for block in matrix.blocks():
        scaler.partial_fit(block)
    return np.asarray(np.sqrt(scaler.var_))


def _columns(matrix: FeatureMatrix, columns: NDArray[np.intp]) -> NDArray[np.float32]:
    return np.concatenate([block[:, columns].astype(np.float32) for block in matrix.blocks()])
