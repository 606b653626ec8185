"""What a softmax probe says in bits: the online code, and what a layer adds to the word."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from probekit.experiments.tagging import Tagging
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Linear
from probekit.probes.source import Rows, Source

_PERCENTAGES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)
_MOST_STEPS = 4  # tenfold, from the C that was best for accuracy


def growing_fits(task: Tagging, train: Source, C: float) -> Iterator[tuple[Linear, Rows]]:
    """Yield a probe for each share of the shuffled rows, and the rows up to the next share."""
    order, softmax = (
        np.random.default_rng(task.seed).permutation(train.length),
        _softmax(task, train),
    )
    cuts = sorted({max(1, int(train.length * share / 100)) for share in _PERCENTAGES})
    for cut, following in zip(cuts, [*cuts[1:], train.length], strict=True):
        yield softmax.fit(Setting("l2", C, None), order[:cut]), np.sort(order[cut:following])


def online_code(task: Tagging, train: Source, fits: list[tuple[Linear, Rows]]) -> dict[str, float]:
    """After Voita and Titov (2020): each block of labels is sent with a probe of those before."""
    count = len(task.classes)
    bits = fits[0][0].rows * np.log2(count)
    for probe, block in fits[:-1]:
        bits += probe.bits(train.subset(block), task.labels[block], count).sum()
    uniform = train.length * np.log2(count)
    return {"description_length": float(bits), "compression": float(uniform / bits)}


def bits_on_test(task: Tagging, feature_set: str, C: float) -> tuple[NDArray[np.float64], bool]:
    """Return each test label's cross-entropy, and whether the fits converged.

    A C that suits accuracy can be overconfident, so it is moved to suit one fold's cross-entropy.
    """
    (train, test), (fitted, held) = task.sources(feature_set), task.folds[0]
    softmax, converged = _softmax(task, train), []

    def fit(step: int, rows: Rows | None) -> Linear:
        converged.append(
            (probe := softmax.fit(Setting("l2", C * 10.0**step, None), rows)).converged
        )
        return probe

    @cache
    def cost(step: int) -> float:
        bits = fit(step, fitted).bits(train.subset(held), task.labels[held], len(task.classes))
        return float(bits.sum())

    step, way = 0, -1 if cost(-1) < cost(0) else 1
    while abs(step) < _MOST_STEPS and cost(step + way) < cost(step):
        step += way
    known = np.isin(task.test.labels, task.classes)
    labels = np.where(known, np.searchsorted(task.classes, task.test.labels), -1)
    count = len(np.union1d(task.classes, task.test.labels))
    return fit(step, None).bits(test, labels, count), all(converged)


def _softmax(task: Tagging, train: Source) -> Refitter:
    return Refitter(replace(task.fitter, probe="softmax"), train, task.labels, "l2")
