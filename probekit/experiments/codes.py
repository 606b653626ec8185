"""What a softmax probe says in bits: the online code, and the test labels' cross-entropy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.experiments.tagging import Tagging
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Linear
from probekit.probes.source import Rows

_PERCENTAGES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)
_LEAST_C, _MOST_C = 1e-6, 1e3
_GAIN = 1e-3  # in bits for each label; a smaller one does not move C


class Coder:
    """The softmax probes of one feature set.

    The C that is best for accuracy can be far too timid or too bold for a code. So it is moved
    tenfold, as long as that shortens the code of one fold's held-out labels.
    """

    def __init__(self, task: Tagging, feature_set: str, C: float) -> None:
        self._task, (self._train, self._test) = task, task.sources(feature_set)
        fitter = replace(task.fitter, probe="softmax")
        self._softmax, self.converged = Refitter(fitter, self._train, task.labels, "l2"), True
        fitted, held = task.folds[0]

        @cache
        def cost(step: int) -> float:
            if not _LEAST_C <= (moved := C * 10.0**step) <= _MOST_C:
                return np.inf
            return float(self._bits(self._fit(moved, fitted), held).mean())

        step, way = 0, -1 if cost(-1) < cost(0) - _GAIN else 1
        while cost(step + way) < cost(step) - _GAIN:
            step += way
        self.C = C * 10.0**step

    def online_code(self) -> dict[str, float]:
        """After Voita and Titov (2020): each block is sent with a probe of those before it."""
        each = np.log2(len(self._task.classes))
        bits = each * self._growing[0][0].rows
        bits += sum(self._bits(probe, block).sum() for probe, block in self._growing[:-1])
        compression = float(self._train.length * each / bits)
        return {"description_length": float(bits), "compression": compression}

    def learning_curve(self) -> Iterator[dict[str, Any]]:
        for probe, _ in self._growing:
            right = self._task.classes[probe.predict(self._test)] == self._task.test.labels
            yield {"examples": probe.rows, "accuracy": float(right.mean())}

    def bits_on_test(self) -> NDArray[np.float64]:
        classes, gold = self._task.classes, self._task.test.labels
        labels = np.where(np.isin(gold, classes), np.searchsorted(classes, gold), -1)
        return self._fit(self.C, None).bits(self._test, labels, len(np.union1d(classes, gold)))

    @cached_property
    def _growing(self) -> list[tuple[Linear, Rows]]:
        """A probe for each share of the shuffled rows, and the rows up to the next share."""
        count = self._train.length
        order = np.random.default_rng(self._task.seed).permutation(count)
        cuts = sorted({max(1, int(count * share / 100)) for share in _PERCENTAGES})
        return [
            (self._fit(self.C, order[:cut]), np.sort(order[cut:following]))
            for cut, following in zip(cuts, [*cuts[1:], count], strict=True)
        ]

    def _fit(self, C: float, rows: Rows | None) -> Linear:
        probe = self._softmax.fit(Setting("l2", C, None), rows)
        self.converged &= probe.converged
        return probe

    def _bits(self, probe: Linear, rows: Rows) -> NDArray[np.float64]:
        task = self._task
        return probe.bits(self._train.subset(rows), task.labels[rows], len(task.classes))
