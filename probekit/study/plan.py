"""From a study to its steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import probekit
from probekit.models.folder import SKIPTHOUGHTS
from probekit.runtime.paths import file_name
from probekit.study import actions
from probekit.study.config import Study
from probekit.study.encoders import Encoder, Values
from probekit.study.inputs import Input
from probekit.study.steps import Step


@dataclass
class Row:
    """An encoder or its twin: the steps, over all seeds, whose products go into the report."""

    label: str
    untrained: bool
    classifiers: list[Step | Input] = field(default_factory=list)  # which have an NLI accuracy
    probes: dict[Step, str] = field(default_factory=dict)  # each with its corpus's name


class Plan:
    """Steps that would do the same are one step, as for a fixed encoder under several seeds."""

    def __init__(self, study: Study, root: Path, device: str) -> None:
        self._study, self._root, self._device = study, root.absolute(), {"device": device}
        self._steps: dict[str, Step] = {}
        self._corpora = {
            name: {side: self._corpus(name, side, values) for side, values in sides.items()}
            for name, sides in study.corpora.items()
        }
        self.rows = [row for item in study.encoders.items() for row in self._rows(*item)]

    @property
    def steps(self) -> list[Step]:
        """Each comes after those that it needs."""
        return list(self._steps.values())

    def due(self) -> list[Step]:
        """States that were deleted are made again only if a probe has yet to read them."""
        due: set[Step] = set()
        for step in reversed(self.steps):
            wanted = step.kind in ("models", "results") or any(step in s.needs for s in due)
            if wanted and not step.done():
                due.add(step)
        return [step for step in self.steps if step in due]

    def _rows(self, label: str, encoder: Encoder) -> Iterator[Row]:
        own, twin = Row(label, False), Row(label, True)
        for seed in self._study.seeds:
            name = f"{label}, seed {seed}" if len(self._study.seeds) > 1 else label
            source = self._source(name, encoder, seed)
            given = {"encoder": source, **encoder.options}
            seeded = {**given, "seed": seed}
            own.probes |= self._probes(name, encoder, seeded if encoder.seeded else given)
            if encoder.frozen is not None:
                arguments = {**self._with_pairs(encoder.frozen), **seeded, "freeze": True}
                title = f"a classifier over {name}"
                source = self._add("models", title, actions.train_on_pairs, arguments, self._device)
            if source not in own.classifiers:
                own.classifiers.append(source)
            if encoder.twin:
                untrained = {**seeded, "untrained": True}
                twin.probes |= self._probes(f"untrained {name}", encoder, untrained)
        yield from (own, twin) if twin.probes else (own,)

    def _source(self, name: str, encoder: Encoder, seed: int) -> Step | Input:
        if isinstance(encoder.source, Input):
            return encoder.source
        arguments = {**encoder.training, "seed": seed}
        if encoder.source == SKIPTHOUGHTS:
            return self._add("models", name, actions.train_on_text, arguments, self._device)
        arguments = {**self._with_pairs(arguments), "encoder": encoder.source}
        return self._add("models", name, actions.train_on_pairs, arguments, self._device)

    def _with_pairs(self, training: Values) -> Values:
        values = dict(training)
        if count := values.pop("pairs", None):
            arguments = {"file": values["train"], "pairs": count}
            values["train"] = self._add("pairs", f"{count} pairs", actions.sample_pairs, arguments)
        return values

    def _corpus(self, name: str, side: str, values: Values) -> Step:
        title = f"{name} {side}"
        return self._add("corpora", title, actions.tag_corpus, values, {"name": file_name(title)})

    def _probes(self, name: str, encoder: Encoder, given: Values) -> dict[Step, str]:
        options, probes = dict(self._study.probe), {}
        extras = {
            **self._device,
            "cache": self._root / "fits",
            "memory": options.pop("memory", None),
        }
        for corpus, sides in self._corpora.items():
            arguments = {**options, "features": encoder.features}
            for side, text in sides.items():
                source = {**given, **encoder.storage, "inputs": text}
                named = {**self._device, "name": file_name(title := f"{corpus} {side}")}
                arguments[side] = self._add(
                    "states", f"{name} on {title}", actions.extract_states, source, named
                )
            for task, spec in self._study.tasks.items():
                title, own = f"{name} on {corpus}, {task}", {**arguments, "tasks": [spec]}
                probes[self._add("results", title, actions.probe_states, own, extras)] = corpus
        return probes

    def _add(
        self,
        kind: str,
        title: str,
        action: Callable[..., object],
        arguments: Values,
        extras: dict[str, Any] | None = None,
    ) -> Step:
        version = "" if kind in ("models", "pairs") else probekit.__version__
        step = Step(self._root, kind, title, action, arguments, extras or {}, version)
        return self._steps.setdefault(step.signature, step)
