"""The controls of a linear probe, for the encoder's feature sets and for ``word``."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.codes import Coder
from probekit.analysis.selectivity import CONTROL, control_labels
from probekit.analysis.tagging import Tagging
from probekit.probes import footprint
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.results.constants import CONTROLS
from probekit.results.statistics import mean_interval
from probekit.results.view import Record

SELECTIVITY, CODE, CONDITIONAL, CURVE, MLP = CONTROLS


class Controls:
    """Each adds to its probe's ``metrics``. Probes of their own also get ``records``."""

    def __init__(self, task: Tagging, chosen: Sequence[str]) -> None:
        self._task = task
        self.chosen = [c for c in chosen if c != SELECTIVITY or task.train.unit == "word"]
        self.feature_sets = list(dict.fromkeys(["word", *task.candidates])) if self.chosen else []
        self.records: list[Record] = []
        self._word_bits: NDArray[np.float64] | None = None

    def least_memory(self) -> Iterator[tuple[int, str]]:
        task, softmax = self._task, replace(self._task.fitter, probe="softmax")
        for name in self.feature_sets:
            train, _ = task.sources(_with_word(name) if CONDITIONAL in self.chosen else name)
            purpose = f"a control for {task.name} on {name}"
            yield softmax.least_memory(train, len(task.classes), 1), purpose
            if MLP in self.chosen:
                yield footprint.to_hold(task.sources(name)[0]), purpose

    def run(self) -> Iterator[str]:
        for name in self.feature_sets:
            main = self._task.probes[name]
            main["controls_converged"], setting = True, Setting(**main["best_params"])
            if SELECTIVITY in self.chosen:
                control = self._control_task(main, setting, mlp=False)
                main["metrics"] |= {"control_accuracy": control}
                main["metrics"] |= {"selectivity": main["accuracy"] - control}
            if CODE in self.chosen or CURVE in self.chosen:
                self._grow(main)
            if CONDITIONAL in self.chosen:
                self._condition(main)
            if MLP in self.chosen:
                self._mlp(main, setting)
            yield f"the controls of {name}"

    def _control_task(self, main: Record, setting: Setting, *, mlp: bool) -> float:
        """Fit the same probe, with the same setting, and return its accuracy."""
        task, name = self._task, main["features"]
        given, gold = (
            control_labels(s.texts, task.labels, task.seed) for s in (task.train, task.test)
        )
        drawn, labels = np.unique(given, return_inverse=True)
        if mlp:
            guesses, details = task.fit_mlp(name, labels)
        else:
            train, test = task.sources(name)
            probe = Refitter(task.fitter, train, labels, setting.penalty).fit(setting)
            details = {"best_params": asdict(setting), "converged": probe.converged}
            guesses = probe.predict(test)
        kind, found = "mlp" if mlp else main["probe"], task.classes[drawn[guesses]]
        record = task.scored(name, kind, task.classes[gold], found, control=CONTROL, **details)
        return self._add(main, {**record, "per_tag": {}})

    def _mlp(self, main: Record, setting: Setting) -> None:
        task, name = self._task, main["features"]
        guesses, details = task.fit_mlp(name, task.labels)
        record = task.scored(name, "mlp", task.test.labels, task.classes[guesses], **details)
        main["metrics"]["mlp_accuracy"] = accuracy = self._add(main, record)
        if SELECTIVITY in self.chosen:
            main["metrics"]["mlp_selectivity"] = accuracy - self._control_task(
                main, setting, mlp=True
            )

    def _grow(self, main: Record) -> None:
        coder = Coder(self._task, main["features"])
        if CODE in self.chosen:
            main["metrics"] |= coder.online_code()
        if CURVE in self.chosen:
            main["learning_curve"] = list(coder.learning_curve())
        main["controls_converged"] &= coder.converged

    def _condition(self, main: Record) -> None:
        """After Hewitt et al. (2021). ``word`` comes first, and the others are held against it."""
        task = self._task
        coder = Coder(task, _with_word(main["features"]))
        bits = coder.bits_on_test()
        main["controls_converged"] &= coder.converged
        if self._word_bits is None:
            self._word_bits, main["metrics"]["test_bits"] = bits, float(bits.mean())
            return
        low, high = mean_interval(saved := self._word_bits - bits, task.test.groups, task.seed)
        main["metrics"] |= {"conditional_bits": float(saved.mean())}
        main["metrics"] |= {"conditional_low": low, "conditional_high": high}

    def _add(self, main: Record, record: Record) -> float:
        self.records.append(record)
        main["controls_converged"] &= record["converged"]
        return float(record["accuracy"])


def _with_word(feature_set: str) -> str:
    return "+".join(dict.fromkeys(["word", *feature_set.split("+")]))
