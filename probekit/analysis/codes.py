"""What a softmax probe says in bits: the online code, and the test labels' cross-entropy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.tagging import Tagging
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Linear
from probekit.probes.source import Rows

_PERCENTAGES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)
_STEPS = range(-8, 7)  # C is 10 ** (step / 2)
_GAIN = 1e-3  # in bits for each label; a smaller one does not move C away from 1


class _Choice(NamedTuple):
    step: int
    probe: Linear
    bits: float


class Coder:
    """One feature set's softmax probes. The C that is best for accuracy would not suit a code."""

    def __init__(self, task: Tagging, feature_set: str) -> None:
        self._task, (self._train, self._test) = task, task.sources(feature_set)
        fitter = replace(task.fitter.with_grid(penalize_intercept=False), probe="softmax")
        self._softmax, self.converged = Refitter(fitter, self._train, task.labels, "l2"), True

    def online_code(self) -> dict[str, float]:
        """After Voita and Titov (2020): each block is sent with a probe of those before it.

        Each block's C is sent with it, and paid for.
        """
        each = np.log2(len(self._task.classes))
        bits = each * self._blocks[0].probe.rows
        bits += sum(block.bits + np.log2(len(_STEPS)) for block in self._blocks)
        compression = float(self._train.length * each / bits)
        return {"description_length": float(bits), "compression": compression}

    def learning_curve(self) -> Iterator[dict[str, Any]]:
        last = self._blocks[-1].step
        for step, probe, _ in *self._blocks, (last, self._fit(last, None), 0):
            right = self._task.classes[probe.predict(self._test)] == self._task.test.labels
            yield {"examples": probe.rows, "C": 10 ** (step / 2), "accuracy": float(right.mean())}

    def bits_on_test(self) -> NDArray[np.float64]:
        """C is chosen on one fold of the training rows."""
        classes, gold = self._task.classes, self._task.test.labels
        labels = np.where(np.isin(gold, classes), np.searchsorted(classes, gold), -1)
        probe = self._fit(self._choose(*self._task.folds[0], start=-3).step, None)
        return probe.bits(self._test, labels, len(np.union1d(classes, gold)))

    @cached_property
    def _blocks(self) -> list[_Choice]:
        count, blocks = self._train.length, list[_Choice]()
        order = np.random.default_rng(self._task.seed).permutation(count)
        for cut, stop in pairwise(sorted({max(1, int(count * p / 100)) for p in _PERCENTAGES})):
            start = blocks[-1].step if blocks else -2
            blocks.append(self._choose(order[:cut], np.sort(order[cut:stop]), start))
        return blocks

    def _choose(self, fitted: Rows, sent: Rows, start: int) -> _Choice:
        """Move C for as long as that shortens the code of the rows that are ``sent``."""
        task, rows = self._task, self._train.subset(sent)

        @cache
        def choice(step: int) -> _Choice:
            bits = (probe := self._fit(step, fitted)).bits(
                rows, task.labels[sent], len(task.classes)
            )
            return _Choice(step, probe, float(bits.sum()))

        def cost(step: int) -> float:
            return choice(step).bits / len(sent) + _GAIN * abs(step) if step in _STEPS else np.inf

        step, way = start, -1 if cost(start) > cost(start - 1) else 1
        while cost(step + way) < cost(step):
            step += way
        return choice(step)

    def _fit(self, step: int, rows: Rows | None) -> Linear:
        probe = self._softmax.fit(Setting("l2", 10 ** (step / 2), None), rows)
        self.converged &= probe.converged
        return probe
