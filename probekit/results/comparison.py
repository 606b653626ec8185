"""Two encoders, or two feature sets, held against each other on one task, tag by tag."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probekit.results.caveats import NOT_AUROC, TWIN, on_skew
from probekit.results.mistakes import TagReductions, reductions_by_tag
from probekit.results.records import ProbeRecord
from probekit.results.runs import Run, mean_score
from probekit.results.scores import Gain, ScoreBootstrap, Tallies, tested_metric
from probekit.results.statistics import Average, Counts, holm, sign_flip_test
from probekit.results.view import display_name
from probekit.runtime.errors import InputError, argument, check_choice


@dataclass(frozen=True)
class Contender:
    """A or B of a comparison: an encoder's run and its feature set, for each seed."""

    encoder: str
    seeds: list[tuple[Run, str]]

    @classmethod
    def of(cls, encoder: str, runs: Sequence[Run], features: str | int | None) -> "Contender":
        """Take these features of each run, or else those that are best in its validation."""
        seeds = []
        for run in runs:
            chosen = run.view.features if features is None else str(features)
            check_choice("feature set", chosen, run.view.probes)
            seeds.append((run, chosen))
        return cls(encoder, seeds)

    @property
    def first(self) -> Run:
        return self.seeds[0][0]

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(features for _, features in self.seeds))

    @property
    def shown_features(self) -> str:
        return " or ".join(map(display_name, self.features))

    @property
    def probes(self) -> list[ProbeRecord]:
        return [run.view.probes[features] for run, features in self.seeds]

    @property
    def tallies(self) -> list[Tallies]:
        return [run.mistakes.tallies[features] for run, features in self.seeds]

    def score(self, metric: str) -> Average | None:
        return mean_score(self.probes, metric)


@dataclass(frozen=True)
class Significance:
    p: float
    p_corrected: float  # for all the tags


@dataclass(frozen=True)
class TagTest:
    """The reductions of one tag, or of all, each with its test."""

    support: int
    reductions: TagReductions
    misses: Significance
    detection: Significance | None


@dataclass(frozen=True)
class TaskComparison:
    a: Contender
    b: Contender
    gain: Gain  # of A over B, in the tested metric
    overall: TagTest
    by_tag: list[TagTest]
    caveats: list[str]


def compare_on_task(a: Contender, b: Contender, seed: int) -> TaskComparison:
    """Give the error reductions of ``a`` over ``b``, and test them. Other test sets are refused."""
    _check_comparable(a, b)
    overall, *by_tag = _test(a, b, seed)
    summary = a.first.view.summary
    bootstrap = ScoreBootstrap(tested_metric(summary), {"A": a.tallies, "B": b.tallies}, seed)
    (gain,) = bootstrap.gains([("A", "B")])
    return TaskComparison(a, b, gain, overall, [] if summary.numeric else by_tag, _caveats(a, b))


def _check_comparable(a: Contender, b: Contender) -> None:
    first = a.first
    for other, _ in (*a.seeds, *b.seeds):
        if other.view.summary.metric != first.view.summary.metric:
            raise InputError(
                f"In A and B, {first.view.name} names different tasks: one is scored by "
                f"{first.view.summary.metric}, and the other by {other.view.summary.metric}. "
                f"Probe both with the same {argument('task')}."
            )
        if other.mistakes.test_set != first.mistakes.test_set:
            raise InputError(
                f"For {first.view.name}, A and B were tested on different words or labels: "
                f"{len(first.mistakes.tags):,} from {first.record.test.file}, and "
                f"{len(other.mistakes.tags):,} from {other.record.test.file}. "
                f"Probe both with the same corpus, tagger and {argument('seed')}."
            )
    if first.record == b.first.record and a.features == b.features:
        raise InputError(
            f"A and B are both {a.shown_features} of the same results. Name another folder or "
            f"encoder, or two feature sets with {argument('features_a')} and "
            f"{argument('features_b')}."
        )


def _test(a: Contender, b: Contender, seed: int) -> list[TagTest]:
    own = [run.mistakes.counts(features) for run, features in a.seeds]
    other = [run.mistakes.counts(features) for run, features in b.seeds]
    tags = a.first.mistakes.tags
    supports = [len(tags), *np.unique_counts(tags).counts.tolist()]
    (reductions,) = reductions_by_tag(tags, [own], other, seed)
    misses = _significance([c.misses for c in own], [c.misses for c in other], seed)
    detection: Sequence[Significance | None] = [None] * len(supports)
    if a.first.view.guesses_tags:
        _, *by_tag = _significance([c.detection for c in own], [c.detection for c in other], seed)
        detection = [misses[0], *by_tag]  # over all tags, the two are one test
    return list(map(TagTest, supports, reductions.values(), misses, detection))


def _significance(own: list[Counts], other: list[Counts], seed: int) -> list[Significance]:
    """Test all tags together, which needs no correction, and then each."""
    p = sign_flip_test(np.mean(other, axis=0) - np.mean(own, axis=0), seed)
    corrected = [float(p[0]), *holm(p[1:]).tolist()]
    return list(map(Significance, p.tolist(), corrected))


def _caveats(a: Contender, b: Contender) -> list[str]:
    caveats = [*_on_layers(a, b), *on_skew(a.first.view)]
    if a.first.view.by_auroc:
        caveats.append(NOT_AUROC)
    on_a = _grave_caveats(a)
    on_b = _grave_caveats(b)
    caveats += [f"{'A and B' if text in on_b else 'A'}: {text}" for text in on_a]
    caveats += [f"B: {text}" for text in on_b if text not in on_a]
    ours = a.first.record
    theirs = b.first.record
    poolings = {contender.first.view.summary.span_pooling for contender in (a, b)}
    agreements = {
        "the pooling of spans": len(poolings) == 1,
        "their training words": ours.train.has_words_of(theirs.train),
        "the probe's settings": ours.settings.objective == theirs.settings.objective,
    }
    for what, agree in agreements.items():
        if not agree:
            caveats.append(f"A and B differ in {what} too, which may explain a difference.")
    return caveats


def _on_layers(a: Contender, b: Contender) -> list[str]:
    if len({*a.features, *b.features}) == 1:
        return []
    text = f"A and B are different layers: {a.shown_features} against {b.shown_features}."
    shared = [name for name in a.first.view.candidates if name in b.first.view.candidates]
    if shared and a.first.record != b.first.record:
        text += (
            " To test the encoders at one layer, give it as both --features-a and --features-b. "
            f"Both have: {', '.join(shared)}. `report` tests them all."
        )
    return [text]


def _grave_caveats(contender: Contender) -> list[str]:
    grave = [caveat for run, _ in contender.seeds for caveat in run.caveats if caveat.grave]
    return list(dict.fromkeys(TWIN if caveat.kind == "twin" else caveat.text for caveat in grave))
