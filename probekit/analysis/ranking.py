"""Which dimensions carry a tag, and how far the first few of them go alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from probekit.analysis.tagging import Tagging
from probekit.probes.settings import PRESETS
from probekit.probes.source import Source
from probekit.results.statistics import Labels, per_tag_scores
from probekit.results.view import Record
from probekit.runtime.progress import progress_bar


def rank_dimensions(task: Tagging, sizes: Sequence[int]) -> Iterator[Record]:
    """Rank the headline set's dimensions for all tags together, and then for each."""
    name = task.headline
    train, test = task.sources(name)
    sizes = sorted({min(size, train.dim) for size in sizes})
    weights = np.abs(task.models[name].coef) * _deviations(train)
    shares = weights**2 / np.maximum((weights**2).sum(1, keepdims=True), np.finfo(float).tiny)
    weights = np.vstack([shares.sum(0), np.broadcast_to(weights, (len(task.classes), train.dim))])
    orders = np.argsort(-weights, axis=1, kind="stable")[:, : sizes[-1]]
    columns = np.unique(orders)
    matrices = [_columns(source, columns) for source in (train, test)]

    with progress_bar("Ranking", unit="tags", total=len(orders)) as bar:
        for tag, order in zip([None, *task.classes.tolist()], orders, strict=True):
            places = np.searchsorted(columns, order)
            top = [_refit(task, tag, *(m[:, places[:k]] for m in matrices)) for k in sizes]
            yield {
                "task": task.name,
                "features": name,
                "tag": tag,
                "dimensions": order.tolist(),
                "top": top,
            }
            bar.update()


def _refit(
    task: Tagging, tag: str | None, train: NDArray[np.float32], test: NDArray[np.float32]
) -> Record:
    """Search the standard grid anew, as the whole probe's setting need not suit a few columns."""

    def merged(labels: Labels) -> Labels:
        return labels if tag is None else np.where(labels == tag, "it", "other")

    classes, labels = np.unique(merged(task.train.labels), return_inverse=True)
    fitter = replace(task.fitter, grid=PRESETS["standard"], verbose=False, journal=None)
    probe = fitter.fit(Source.of_array(train), labels, task.folds).model
    gold, found = merged(task.test.labels), classes[probe.predict(Source.of_array(test))]
    return {
        "k": train.shape[1],
        "accuracy": float(np.mean(gold == found)),
        "f1": None if tag is None else per_tag_scores(gold, found).get("it", {}).get("f1"),
        "converged": probe.converged,
    }


def _deviations(source: Source) -> NDArray[np.float64]:
    scaler = StandardScaler()
    for block in source.blocks():
        scaler.partial_fit(block)
    return np.asarray(np.sqrt(scaler.var_))


def _columns(source: Source, columns: NDArray[np.intp]) -> NDArray[np.float32]:
    return np.concatenate([block[:, columns].astype(np.float32) for block in source.blocks()])
