"""From a study to its steps.

The names and values of a step's arguments go into its cache key, and tests/study/test_keys.py pins
them. So a new argument is given to a step only if the study file names it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import probekit
from probekit.models.spec import SKIPTHOUGHTS
from probekit.runtime.paths import file_name
from probekit.study import actions
from probekit.study.actions import Action
from probekit.study.behaviour import InterventionSetup, ScoresSetup, sections_for
from probekit.study.checkpoints import checkpoint_label
from probekit.study.commits import Commits
from probekit.study.config import Study
from probekit.study.corpora import other_test_split
from probekit.study.encoders import EncoderSetup
from probekit.study.inputs import Input, ObjectInput
from probekit.study.objects import EncoderObject
from probekit.study.pairs import SAMPLE_SIZES
from probekit.study.planned import PlannedBehaviour, PlannedEncoder, PlannedModel, PlannedProbe
from probekit.study.sections import TableValues, omit, pick
from probekit.study.steps import Step

_OUTLIVE_VERSIONS = ("models", "pairs")  # a newer probekit takes every other kind of step again
# Every other kind is made only for a step that needs it.
_END_PRODUCTS = ("models", "evaluations", "results", "scores", "interventions")


@dataclass(frozen=True)
class _Run:
    """An encoder or its twin, under one seed."""

    title: str
    setup: EncoderSetup
    arguments: TableValues  # those of ``extract`` that choose the encoder


class Plan:
    """Steps that would do the same are one step, as for a fixed encoder under several seeds."""

    def __init__(self, study: Study, root: Path, device: str) -> None:
        self._study = study
        self._root = root.absolute()
        self._device = device
        self._steps: dict[str, Step] = {}
        self._runs: dict[str, list[_Run]] = {}  # of each encoder, for each seed
        self.commits = Commits(self._root)
        self._tagged = {
            (name, split): self._tag(name, split)
            for name, corpus in study.corpora.items()
            for split in corpus.splits
        }
        self.encoders: list[PlannedEncoder] = []
        for label, setup in study.encoders.items():
            self.encoders += self._plan_encoder(label, setup)
        for label, setup in study.encoders.items():
            if setup.transfer_from is not None and study.corpora:
                self.encoders.append(self._plan_transfer(label, setup, setup.transfer_from))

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
        own = PlannedEncoder(label=label, checkpoint=setup.checkpoint, saw_nli=setup.saw_nli)
        twin = PlannedEncoder(label=label, untrained=True)
        snapshots = [PlannedEncoder(label=label) for _ in range(setup.training.get("snapshots", 0))]
        loaded = self._loaded(setup)
        self._runs[label] = []
        for seed in self._study.seeds:
            title = f"{label}, seed {seed}" if len(self._study.seeds) > 1 else label
            source = loaded or self._train(title, setup, seed)
            encoder = {"encoder": source, **setup.options}
            run = _Run(title, setup, {**encoder, "seed": seed} if setup.seeded else encoder)
            self._runs[label].append(run)
            own.add_probes(self._probe(run, run))
            classifier = source if setup.frozen is None else self._freeze(run, setup.frozen, seed)
            if setup.has_classifier and not isinstance(classifier, ObjectInput):
                self._add_classifier(own, run, PlannedModel(classifier))
            if isinstance(source, Step):
                for number, snapshot in enumerate(snapshots):
                    self._plan_snapshot(snapshot, run, PlannedModel(source, number), seed)
            scored = sections_for(self._study.scores, label, seed)
            own.scores += [self._score(run, *section) for section in scored.items()]
            with_twin = {name: section for name, section in scored.items() if section.twin}
            if setup.twin and (self._study.corpora or with_twin or setup.frozen_twin):
                untrained = self._twin(run, seed)
                twin.add_probes(self._probe(untrained, untrained))
                twin.scores += [self._score(untrained, *section) for section in with_twin.items()]
                if setup.frozen_twin is not None:
                    frozen = self._freeze(untrained, setup.frozen_twin, seed)
                    self._add_classifier(twin, untrained, PlannedModel(frozen))
            for name, section in sections_for(self._study.interventions, label, seed).items():
                own.interventions += self._intervene(run, classifier, name, section)
        twins = [twin] if twin.probes or twin.scores or twin.classifiers else []
        return [own, *twins, *snapshots]

    def _plan_snapshot(
        self, planned: PlannedEncoder, whole: _Run, model: PlannedModel, seed: int
    ) -> None:
        """Probe and score one seed's snapshot as its model is. Its behaviour is not measured."""
        setup = whole.setup
        title = f"{whole.title}, snapshot {(model.snapshot or 0) + 1}"
        run = _Run(title, setup, {**whole.arguments, **model.arguments})
        planned.snapshots.append(model)
        planned.add_probes(self._probe(run, run))
        if setup.frozen is not None:
            self._add_classifier(planned, run, PlannedModel(self._freeze(run, setup.frozen, seed)))
        elif setup.has_classifier:
            self._add_classifier(planned, run, model)

    def _add_classifier(self, planned: PlannedEncoder, run: _Run, model: PlannedModel) -> None:
        """Take its accuracy into the row, and score it on the further sets of pairs."""
        if model in planned.classifiers:
            return
        planned.classifiers.append(model)
        arguments: TableValues = {"model": model.source, **model.arguments}
        if isinstance(run.arguments["encoder"], ObjectInput):  # which its folder cannot name
            arguments["encoder"] = run.arguments["encoder"]
        for name, test in self._study.nli_tests.items():
            pairs = omit(test, ["pairs"])
            if "pairs" in test:
                pairs["file"] = self._sample(test["file"], "test", test["pairs"], test)
                pairs.pop("columns", None)  # as a sample has them by name
            title = f"{run.title} on {name}"
            step = self._add(actions.EVALUATE, title, {**arguments, **pairs}, device=self._device)
            planned.nli_tests.append(PlannedBehaviour(step, name))

    def _score(self, run: _Run, name: str, section: ScoresSetup) -> PlannedBehaviour:
        arguments = {**run.arguments, **section.arguments, "seed": section.seed}
        title = f"{run.title} on {name}"
        step = self._add(actions.SCORE, title, arguments, device=self._device, **run.setup.batching)
        return PlannedBehaviour(step, name)

    def _intervene(
        self,
        run: _Run,
        classifier: Step | Input | ObjectInput,
        name: str,
        section: InterventionSetup,
    ) -> Iterator[PlannedBehaviour]:
        """A classifier's folder knows the encoder beneath it, unless that is a Python object."""
        model = run.arguments
        if "nli" in section.arguments:
            model = {"encoder": classifier}
            if isinstance(run.arguments["encoder"], ObjectInput):
                model = {"encoder": run.arguments["encoder"], "model": classifier}
        corpus = self._tagged[section.corpus, "train"]
        for edit in section.edits:
            own = {"corpus": corpus, "edit": edit, "seed": section.seed}
            arguments = {**model, **section.arguments, **own}
            title = f"{run.title}, {name}: {edit}"
            step = self._add(actions.INTERVENE, title, arguments, device=self._device)
            yield PlannedBehaviour(step, name, section.corpus)

    def _plan_transfer(self, label: str, setup: EncoderSetup, fitted_on: str) -> PlannedEncoder:
        """Apply the probes of the encoder ``fitted_on`` to the states of the encoder ``label``."""
        suffix = f", read by the probes of {fitted_on}"
        if setup.checkpoint is None:
            planned = PlannedEncoder(label=label + suffix)
        else:
            checkpoint = setup.checkpoint.replace(series=setup.checkpoint.series + suffix)
            own_label = checkpoint_label(checkpoint.series, checkpoint.step)
            planned = PlannedEncoder(label=own_label, checkpoint=checkpoint)
        for fitted, scored in zip(self._runs[fitted_on], self._runs[label], strict=True):
            planned.add_probes(self._probe(fitted, scored))
        return planned

    def _loaded(self, setup: EncoderSetup) -> Input | ObjectInput | None:
        """Return what is loaded under every seed, or None for an encoder that is trained."""
        if isinstance(setup.source, Input):
            return self.commits.pin(setup.source)
        if isinstance(setup.source, EncoderObject):
            return setup.source.identify(setup.options, device=self._device)
        return None

    def _twin(self, run: _Run, seed: int) -> _Run:
        arguments = {**run.arguments, "seed": seed, "untrained": True}
        if isinstance(source := run.setup.source, EncoderObject):
            options = {**run.setup.options, "untrained": True}
            arguments["encoder"] = source.identify(options, device=self._device, seed=seed)
        return _Run(f"untrained {run.title}", run.setup, arguments)

    def _train(self, title: str, setup: EncoderSetup, seed: int) -> Step:
        arguments = {**setup.training, "seed": seed}
        if setup.source == SKIPTHOUGHTS:
            return self._add(actions.TRAIN_SKIPTHOUGHTS, title, arguments, device=self._device)
        arguments = self._with_pairs({**arguments, "encoder": setup.source})
        return self._add(actions.TRAIN_NLI, title, arguments, device=self._device)

    def _freeze(self, run: _Run, training: TableValues, seed: int) -> Step:
        """Train a classifier over the encoder. One that was keyed by a bare name is offered too."""
        title = f"a classifier over {run.title}"
        values = {**training, **run.arguments, "seed": seed, "freeze": True}
        arguments = self._with_pairs(values)
        extras: TableValues = {"device": self._device}
        if isinstance(run.setup.source, Input) and run.setup.source != arguments["encoder"]:
            by_name = {**arguments, "encoder": run.setup.source}
            unpinned = Step(self._root, title, actions.TRAIN_NLI, by_name)
            if unpinned.done():
                extras["unpinned"] = unpinned.folder
        return self._add(actions.TRAIN_NLI, title, arguments, **extras)

    def _with_pairs(self, values: TableValues) -> TableValues:
        """Return the arguments of ``train_nli``, with any samples in place of their files."""
        arguments = omit(values, SAMPLE_SIZES.values())
        for split, size in SAMPLE_SIZES.items():
            if size in values:
                arguments[split] = self._sample(values[split], split, values[size], values)
        return arguments

    def _sample(self, file: Input, split: str, count: int, reading: TableValues) -> Step:
        arguments = {"file": file, "pairs": count, **pick(reading, ["columns"])}
        if split == "train":
            return self._add(actions.DRAW_PAIRS, f"{count} pairs", arguments)
        return self._add(
            actions.DRAW_PAIRS, f"{count} {split} pairs", {**arguments, "split": split}
        )

    def _tag(self, corpus: str, split: str) -> Step:
        title = f"{corpus} {split}"
        text = self._study.corpora[corpus].splits[split]
        arguments = {"inputs": text.files, **text.reading}
        return self._add(actions.TAG, title, arguments, name=file_name(title))

    def _extract(self, run: _Run, corpus: str, split: str) -> Step:
        return self._add(
            actions.EXTRACT,
            f"{run.title} on {corpus} {split}",
            {**run.arguments, **run.setup.storage, "inputs": self._tagged[corpus, split]},
            device=self._device,
            name=file_name(f"{corpus} {split}"),
            **run.setup.batching,
        )

    def _probe(self, fitted: _Run, scored: _Run) -> list[PlannedProbe]:
        """Add a step for each corpus and task. The two runs are one, except in a transfer."""
        settings = {**omit(self._study.probe, ["memory"]), "features": fitted.setup.features}
        title = fitted.title
        if scored is not fitted:
            settings["transfer"] = True
            title = f"{scored.title} as {fitted.title}"
        probes = []
        for name, corpus in self._study.corpora.items():
            if not corpus.tasks:
                continue
            arguments = {**settings, "train": self._extract(fitted, name, "train")}
            tests = self._tests(fitted, scored, name)
            if tests:
                first, *others = tests.values()
                arguments["test"] = [first, *others] if others else first
            if self._study.matrix.parallel and name in self._study.matrix.corpora:
                arguments["parallel"] = True
            other_tests = tuple(test for test in tests if test is not None)
            for task_name, task in corpus.tasks.items():
                step = self._add(
                    actions.PROBE,
                    f"{title} on {name}, {task_name}",
                    {**arguments, "tasks": [task]},
                    device=self._device,
                    cache=self._root / "fits",
                    memory=self._study.probe.get("memory"),
                )
                probes.append(PlannedProbe(step, name, other_tests))
        return probes

    def _tests(self, fitted: _Run, scored: _Run, name: str) -> dict[str | None, Step]:
        """Return the states that a corpus's probes are scored on. Its own are first, under None.

        There are none if ``probe`` is simply to hold out a fifth of the training file.
        """
        corpus = self._study.corpora[name]
        matrix = self._study.matrix
        others = [other for other in matrix.corpora if other != name]
        if name not in matrix.corpora:
            others = []
        if "test" not in corpus.splits and not others and scored is fitted:
            return {}
        split = "test" if "test" in corpus.splits else "train"  # alike throughout a matrix
        tests: dict[str | None, Step] = {None: self._extract(scored, name, split)}
        for other in others:
            tests[other] = self._extract(scored, other, split)
        for test in corpus.other_tests:
            tests[test] = self._extract(scored, name, other_test_split(test))
        return tests

    def _add(self, action: Action, title: str, arguments: TableValues, **extras: object) -> Step:
        """The ``extras`` have no bearing on the result, and are in no cache key."""
        version = "" if action.kind in _OUTLIVE_VERSIONS else probekit.__version__
        step = Step(self._root, title, action, arguments, extras, version)
        return self._steps.setdefault(step.signature, step)
