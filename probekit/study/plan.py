"""From a study to its steps.

The names and values of a step's arguments go into its cache key, and tests/study/test_keys.py pins
them. So a new argument is given to a step only if the study file names it.
"""

from dataclasses import dataclass, field
from pathlib import Path

import probekit
from probekit.models.spec import SKIPTHOUGHTS
from probekit.runtime.paths import file_name
from probekit.study import actions
from probekit.study.actions import Action
from probekit.study.config import CorpusSplit, Study
from probekit.study.encoders import EncoderSetup
from probekit.study.inputs import Input
from probekit.study.sections import Values, omit
from probekit.study.steps import Step

_OUTLIVE_VERSIONS = ("models", "pairs")  # a newer probekit takes every other kind of step again
_END_PRODUCTS = ("models", "results")  # every other kind is made only for a step that needs it


@dataclass(kw_only=True)
class PlannedEncoder:
    """An encoder or its twin: the steps, over all seeds, whose products go into the report."""

    label: str
    untrained: bool
    classifiers: list[Step | Input] = field(default_factory=list)  # which have an NLI accuracy
    probes: dict[Step, str] = field(default_factory=dict)  # each with its corpus's name


class Plan:
    """Steps that would do the same are one step, as for a fixed encoder under several seeds."""

    def __init__(self, study: Study, root: Path, device: str) -> None:
        self._study = study
        self._root = root.absolute()
        self._device = device
        self._steps: dict[str, Step] = {}
        self._corpora = {
            name: {split: self._tag(f"{name} {split}", text) for split, text in splits.items()}
            for name, splits in study.corpora.items()
        }
        self.encoders: list[PlannedEncoder] = []
        for label, setup in study.encoders.items():
            self.encoders += self._plan_encoder(label, setup)

    @property
    def steps(self) -> list[Step]:
        """Each comes after those that it needs."""
        return list(self._steps.values())

    def due(self) -> list[Step]:
        """States that were deleted are made again only if a probe has yet to read them."""
        due: set[Step] = set()
        for step in reversed(self.steps):
            wanted = step.kind in _END_PRODUCTS or any(step in later.needs for later in due)
            if wanted and not step.done():
                due.add(step)
        return [step for step in self.steps if step in due]

    def _plan_encoder(self, label: str, setup: EncoderSetup) -> list[PlannedEncoder]:
        own = PlannedEncoder(label=label, untrained=False)
        twin = PlannedEncoder(label=label, untrained=True)
        for seed in self._study.seeds:
            name = f"{label}, seed {seed}" if len(self._study.seeds) > 1 else label
            source = self._source(name, setup, seed)
            encoder = {"encoder": source, **setup.options}
            seeded = {**encoder, "seed": seed}
            own.probes |= self._probe(name, setup, seeded if setup.seeded else encoder)
            classifier = source
            if setup.frozen is not None:
                arguments = {**setup.frozen, **seeded, "freeze": True}
                classifier = self._train_nli(f"a classifier over {name}", arguments)
            if classifier not in own.classifiers:
                own.classifiers.append(classifier)
            if setup.twin:
                untrained = {**seeded, "untrained": True}
                twin.probes |= self._probe(f"untrained {name}", setup, untrained)
        return [own, twin] if twin.probes else [own]

    def _source(self, name: str, setup: EncoderSetup, seed: int) -> Step | Input:
        """Return what is loaded, or else the step that trains it."""
        if isinstance(setup.source, Input):
            return setup.source
        arguments = {**setup.training, "seed": seed}
        if setup.source == SKIPTHOUGHTS:
            return self._add(actions.TRAIN_SKIPTHOUGHTS, name, arguments, device=self._device)
        return self._train_nli(name, {**arguments, "encoder": setup.source})

    def _train_nli(self, title: str, values: Values) -> Step:
        arguments = omit(values, ["pairs"])
        if count := values.get("pairs"):
            sample = {"file": values["train"], "pairs": count}
            arguments["train"] = self._add(actions.DRAW_PAIRS, f"{count} pairs", sample)
        return self._add(actions.TRAIN_NLI, title, arguments, device=self._device)

    def _tag(self, title: str, text: CorpusSplit) -> Step:
        arguments = {
            "inputs": text.files,
            "format": text.format,
            "spacy": text.spacy,
            "trees": text.trees,
            "words": text.words,
        }
        return self._add(actions.TAG, title, arguments, name=file_name(title))

    def _extract(self, name: str, corpus: str, arguments: Values) -> Step:
        title = f"{name} on {corpus}"
        file = file_name(corpus)
        return self._add(actions.EXTRACT, title, arguments, device=self._device, name=file)

    def _probe(self, name: str, setup: EncoderSetup, encoder: Values) -> dict[Step, str]:
        """Add a step for each corpus and task, and return each with its corpus's name."""
        settings = omit(self._study.probe, ["memory"])
        probes = {}
        for corpus, splits in self._corpora.items():
            arguments = {**settings, "features": setup.features}
            for split, text in splits.items():
                extraction = {**encoder, **setup.storage, "inputs": text}
                arguments[split] = self._extract(name, f"{corpus} {split}", extraction)
            for task_name, task in self._study.tasks.items():
                step = self._add(
                    actions.PROBE,
                    f"{name} on {corpus}, {task_name}",
                    {**arguments, "tasks": [task]},
                    device=self._device,
                    cache=self._root / "fits",
                    memory=self._study.probe.get("memory"),
                )
                probes[step] = corpus
        return probes

    def _add(self, action: Action, title: str, arguments: Values, **extras: object) -> Step:
        """The ``extras`` have no bearing on the result, and are in no cache key."""
        version = "" if action.kind in _OUTLIVE_VERSIONS else probekit.__version__
        step = Step(self._root, title, action, arguments, extras, version)
        return self._steps.setdefault(step.signature, step)
