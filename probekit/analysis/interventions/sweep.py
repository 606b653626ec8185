"""Editing each feature at each layer, beside its controls. Finished ones are kept for resuming."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from probekit.analysis.interventions.editing import NO_EDIT, Intervention
from probekit.analysis.interventions.feature import Feature
from probekit.analysis.interventions.measures import Measure
from probekit.analysis.interventions.recovery import HeldOutText, Recovery
from probekit.analysis.interventions.word_tags import WordChoice
from probekit.results.effects import Outcomes, Trial
from probekit.results.interventions import (
    MATCHED,
    DrawRecord,
    FeatureRecord,
    InterventionRecord,
    OtherFeatureRecord,
)
from probekit.results.statistics import mean_interval
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Journal, digest
from probekit.runtime.progress import report
from probekit.runtime.records import Record
from probekit.states.file import States

_RESCALINGS = 6

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Subject:
    """A feature that is edited, with the other one that is its control, and its probes."""

    feature: Feature
    other: Feature
    recovery: Recovery

    @property
    def key(self) -> str:
        """A hash of the labels, which tells it from a task of the same name."""
        words = [self.feature.fitting, self.feature.held_out, self.other.fitting]
        names = self.feature.name, self.other.name, self.feature.edit
        return digest(names, *(array for each in words for array in (each.rows, each.labels)))


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """``key`` is a hash of the encoder, the corpus and the versions."""

    measure: Measure
    states: States  # of the corpus, at the layers that are edited
    text: HeldOutText
    where: WordChoice | None
    draws: int
    seed: int
    journal: Journal | None
    key: str

    def describe(self, subject: Subject) -> FeatureRecord:
        def make() -> FeatureRecord:
            return FeatureRecord(
                task=subject.feature.name,
                tags=subject.feature.tags,
                other_task=subject.other.name,
                other_tags=subject.other.tags,
                fitted_words=len(subject.feature.fitting.rows),
                probed_words=subject.recovery.scored_words,
                majority=subject.recovery.majority,
                word=subject.recovery.intact_accuracy("word"),
            )

        return self._once(FeatureRecord, make, subject.key)

    def intervene(self, subject: Subject, layer: str) -> InterventionRecord:
        def make() -> InterventionRecord:
            return self._intervene(subject, layer)

        return self._once(InterventionRecord, make, subject.key, layer)

    @cached_property
    def _intact(self) -> Outcomes:
        key = [self._run_key, "intact"]
        if self.journal and (saved := self.journal.get(key)):
            return saved["outcomes"]
        (outcomes,) = self.measure.run([NO_EDIT], "Intact")
        if self.journal:
            self.journal.put(key, {"outcomes": outcomes})
        return outcomes

    @cached_property
    def _run_key(self) -> str:
        return digest(self.key, self.measure.fingerprint, self.where, self.draws, self.seed)

    def _once(self, kind: type[R], make: Callable[[], R], *key: object) -> R:
        if self.journal and (saved := self.journal.get([self._run_key, *key])):
            return kind.from_json(json.loads(saved["json"].tobytes()))
        record = make()
        if self.journal:
            content = np.frombuffer(json.dumps(record.to_json()).encode(), np.uint8)
            self.journal.put([self._run_key, *key], {"json": content})
        return record

    def _intervene(self, subject: Subject, layer: str) -> InterventionRecord:
        title = f"{subject.feature.name} at {layer}"
        parts = self.text.layers.parts[layer]
        edits, spread = subject.feature.fit(self.states, parts)
        unit = spread or 1.0
        edit = Intervention(edits, self.where)
        other = Intervention(subject.other.fit(self.states, parts)[0], self.where)
        # A layer's draws do not depend on what else the sweep holds.
        random = np.random.default_rng([self.seed, *title.encode()])
        draws = [edit.in_random_directions(random) for _ in range(self.draws)]

        intact = self._intact
        edited, of_other, *of_draws = self.measure.run([edit, other, *draws], title)
        self._check_applied(edit, layer)
        controls = self._matched(edit, list(zip(draws, of_draws, strict=True)), title)
        control = np.mean([outcomes for _, outcomes in controls], axis=0)
        trial = Trial(self.measure.items, intact, edited, control, self.seed)
        low, high = mean_interval(edited - of_other, self.measure.items.groups, self.seed)
        record = InterventionRecord(
            task=subject.feature.name,
            layer=layer,
            **trial.effect(),
            rank=edit.rank,
            moved=edit.distance / unit,
            draws=[
                DrawRecord(score=float(outcomes.mean()), moved=draw.distance / unit)
                for draw, outcomes in controls
            ],
            other=OtherFeatureRecord(
                score=float(of_other.mean()),
                moved=other.distance / unit,
                rank=other.rank,
                difference=float(np.mean(edited - of_other)),
                low=low,
                high=high,
            ),
            recovery=subject.recovery.after(Intervention(edits, self.where), layer),
            subsets=trial.by_subset(),
            p=trial.p(),
        )
        report(f"{title}: {record.edited:.3f} edited, {record.control:.3f} with the control")
        return record

    def _check_applied(self, edit: Intervention, layer: str) -> None:
        """An edit that reached no state would pass for one that does no harm."""
        if edit.was_applied:
            return
        remedy = (
            "An encoder of your own must pass that layer's states through its edit, in "
            "encode_edited and in log_probabilities. If it cannot, name other "
            f"{argument('layers')}."
        )
        if self.where:
            remedy = (
                f"Choose more words with {argument('where')}: a causal model never reads a "
                f"sentence's last piece. {remedy}"
            )
        raise InputError(
            f"{self.measure.encoder.info.name}: the edit at {layer} reached no word. {remedy}"
        )

    def _matched(
        self, edit: Intervention, draws: Sequence[tuple[Intervention, Outcomes]], title: str
    ) -> list[tuple[Intervention, Outcomes]]:
        """Rescale any draw that did not move the states as far as the edit, and run it again.

        That happens only where an edited state is carried on, and so changes what is edited next.
        """
        matched = []
        for draw, outcomes in draws:
            tried = [(1.0, draw.distance)]
            candidate = draw
            while len(tried) <= _RESCALINGS and not _is_near(candidate.distance, edit.distance):
                factor = _next_factor(tried, edit.distance)
                candidate = draw.scaled(factor)
                (outcomes,) = self.measure.run([candidate], f"{title}, control")
                tried.append((factor, candidate.distance))
            matched.append((candidate, outcomes))
        return matched


def _is_near(distance: float, target: float) -> bool:
    return abs(distance - target) <= MATCHED / 2 * target


def _next_factor(tried: Sequence[tuple[float, float]], target: float) -> float:
    """Guess the factor that gives a distance, from the factors and the distances so far."""
    distances, factors = zip(*sorted((d, factor) for factor, d in tried), strict=True)
    if target > distances[-1]:
        return float(factors[-1] * target / distances[-1])
    return float(np.interp(target, [0, *distances], [0, *factors]))
