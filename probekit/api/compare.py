"""``compare``: is one result better than another on the same test words?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from probekit.api.compared_sides import Side, open_sides
from probekit.api.results import Results
from probekit.report.blocks import Block, Cell, Paragraph, Table, p_value, reduction_cell
from probekit.report.markup import to_html
from probekit.report.sheets import write_csv
from probekit.report.terminal import to_text
from probekit.results.constants import FEW_ERRORS
from probekit.results.mistakes import DETECTION, NO_FALSE_ALARMS, TagReductions, reductions_by_tag
from probekit.results.runs import TWIN, Run
from probekit.results.statistics import Counts, holm, sign_flip_test
from probekit.results.view import Record, TaskView, describe_skew, display_name, probe_settings
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed

if TYPE_CHECKING:
    from pandas import DataFrame

_LEGEND = (
    f"RER: the % of B's errors that A does not make, with its 95% bootstrap interval. {DETECTION} "
    f"Broere's RER counts its misses only. In parentheses: B made under {FEW_ERRORS} errors. "
    "p is from a two-sided sign-flip test over test sentences; a tag's is corrected for all tags, "
    "by Holm's method. Neither the interval nor p covers other training seeds."
)
_GRAVE = ("twin", "parse", "circular", "convergence", "variance", "transfer", "identity")
_GROUNDS: dict[str, Callable[[Record], object]] = {
    "their training words": lambda data: (data["train"]["corpus"]["hash"], data["train"]["words"]),
    "the probe's settings": probe_settings,
}


class Comparison:
    """What ``compare`` returns. Printing it gives the tables."""

    def __init__(self, _records: list[Record], _blocks: list[Block]) -> None:
        self._records, self._blocks = _records, _blocks

    def frame(self) -> "DataFrame":
        """Return a row for each task and tag. One without a tag is for all tags."""
        from pandas import DataFrame

        return DataFrame(self._records)

    def __rich__(self) -> Text:
        return to_text(self._blocks)

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_html_(self) -> str:
        return to_html(self._blocks)


def compare(
    a: Results | PathLike,
    b: Results | PathLike,
    *,
    study: PathLike | None = None,
    corpus: str | None = None,
    tasks: Sequence[str] = (),
    features_a: str | int | None = None,
    features_b: str | int | None = None,
    output: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
) -> Comparison:
    """Give the error reduction of ``a`` over ``b``, overall and per tag, with a paired test.

    They are results or their folders. With the folder of a ``study``, they are its encoders'
    names, as "BERT" and "BERT, untrained", and each stands for the mean of its seeds. ``corpus``
    chooses among the study's corpora.

    By default, it takes every task that both have, and the feature sets that are best in
    cross-validation, which may be different layers. ``output`` names a CSV file.
    """
    check_seed(seed)
    side_a, side_b = open_sides([a, b], study, corpus)
    if output is not None:
        check_output(as_path(output), force=force, inputs=[*side_a.files, *side_b.files])
    records: list[Record] = []
    blocks: list[Block] = []
    for task in _common_tasks(side_a, side_b, [tasks] if isinstance(tasks, str) else tasks):
        pair = _choose(side_a, task, features_a), _choose(side_b, task, features_b)
        _check_comparable(*pair)
        caveats = _caveats(*pair)
        tested = _test(*pair, seed)
        records += [_record(*pair, test, caveats) for test in tested]
        title = task if study is None else f"{task} on {pair[0].first.corpus}"
        blocks.append(Paragraph([title], "title"))
        blocks.append(Paragraph(list(map(_describe, "AB", pair)), "facts"))
        blocks.append(_table(pair[0].first.view, tested, caveats))
    if output is not None:
        with atomic_file(as_path(output)) as partial:
            write_csv(partial, records)
    return Comparison(records, [*blocks, Paragraph([_LEGEND], "legend")])


@dataclass(frozen=True)
class _Probes:
    """One side's probes for one task: a run and its feature set, for each seed."""

    encoder: str
    seeds: list[tuple[Run, str]]

    @property
    def first(self) -> Run:
        return self.seeds[0][0]

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(features for _, features in self.seeds))

    @property
    def shown_features(self) -> str:
        return " or ".join(map(display_name, self.features))


@dataclass(frozen=True)
class _TagTest:
    """The reductions of one tag, or of all, each with its p and its corrected p."""

    support: int
    reductions: TagReductions
    misses_p: tuple[float, float]
    detection_p: tuple[float, float] | None


def _common_tasks(a: Side, b: Side, wanted: Sequence[str]) -> Sequence[str]:
    if not (common := [task for task in a.tasks if task in b.tasks]):
        raise InputError(
            f"A has the tasks {a.tasks}, and B has {b.tasks}. Probe both for the same one."
        )
    for task in wanted:
        check_choice("common task", task, common)
    return wanted or common


def _choose(side: Side, task: str, given: str | int | None) -> _Probes:
    seeds = []
    for run in side.runs:
        if run.view.name == task:
            features = run.view.features if given is None else str(given)
            check_choice("feature set", features, run.view.probes)
            seeds.append((run, features))
    return _Probes(side.name, seeds)


def _check_comparable(a: _Probes, b: _Probes) -> None:
    first = a.first
    for other, _ in (*a.seeds, *b.seeds):
        if other.mistakes.test_set != first.mistakes.test_set:
            raise InputError(
                f"For {first.view.name}, A and B were tested on different words or labels: "
                f"{len(first.mistakes.tags):,} from {first.data['test']['file']}, and "
                f"{len(other.mistakes.tags):,} from {other.data['test']['file']}. "
                "Probe both with the same corpus, tagger and --seed."
            )
    if first.data == b.first.data and a.features == b.features:
        raise InputError(
            f"A and B are both {a.shown_features} of the same results. Name another folder or "
            "encoder, or two feature sets with --features-a and --features-b."
        )


def _test(a: _Probes, b: _Probes, seed: int) -> list[_TagTest]:
    own = [run.mistakes.counts(features) for run, features in a.seeds]
    other = [run.mistakes.counts(features) for run, features in b.seeds]
    tags = a.first.mistakes.tags
    supports = [len(tags), *np.unique_counts(tags).counts.tolist()]
    (reductions,) = reductions_by_tag(tags, [own], other, seed)
    misses_p = _p_values([c.misses for c in own], [c.misses for c in other], seed)
    detection_p: Sequence[tuple[float, float] | None] = [None] * len(supports)
    if not a.first.view.on_trees:
        by_tag = _p_values([c.detection for c in own], [c.detection for c in other], seed)[1:]
        detection_p = [misses_p[0], *by_tag]  # over all tags, the two are one test
    return list(map(_TagTest, supports, reductions.values(), misses_p, detection_p))


def _p_values(own: list[Counts], other: list[Counts], seed: int) -> list[tuple[float, float]]:
    """Return p and the corrected p, for all tags and then for each. The first is one test."""
    p = sign_flip_test(np.mean(other, axis=0) - np.mean(own, axis=0), seed)
    corrected = [float(p[0]), *holm(p[1:]).tolist()]
    return list(zip(p.tolist(), corrected, strict=True))


def _record(a: _Probes, b: _Probes, test: _TagTest, caveats: Sequence[str]) -> Record:
    detection_p = test.detection_p or (None, None)
    return {
        "task": a.first.view.name,
        "features_a": " or ".join(a.features),
        "features_b": " or ".join(b.features),
        **test.reductions.misses,
        "support": test.support,
        "p": test.misses_p[0],
        "p_corrected": test.misses_p[1],
        **test.reductions.detection_columns(),
        "detection_p": detection_p[0],
        "detection_p_corrected": detection_p[1],
        "encoder_a": a.encoder,
        "encoder_b": b.encoder,
        "caveats": " ".join(caveats),
    }


def _caveats(a: _Probes, b: _Probes) -> list[str]:
    caveats = [*_on_layers(a, b), *describe_skew(a.first.view)]
    on_a = _grave_notes(a)
    on_b = _grave_notes(b)
    caveats += [f"{'A and B' if text in on_b else 'A'}: {text}" for text in on_a]
    caveats += [f"B: {text}" for text in on_b if text not in on_a]
    for what, describe in _GROUNDS.items():
        if describe(a.first.data) != describe(b.first.data):
            caveats.append(f"A and B differ in {what} too, which may explain a difference.")
    return caveats


def _on_layers(a: _Probes, b: _Probes) -> list[str]:
    if len({*a.features, *b.features}) == 1:
        return []
    text = f"A and B are different layers: {a.shown_features} against {b.shown_features}."
    shared = [name for name in a.first.view.candidates if name in b.first.view.candidates]
    if shared and a.first.data != b.first.data:
        text += (
            " To test the encoders at one layer, give it as both --features-a and --features-b. "
            f"Both have: {', '.join(shared)}. `report` tests them all."
        )
    return [text]


def _grave_notes(probes: _Probes) -> list[str]:
    notes = (note for run, _ in probes.seeds for note in run.notes if note["kind"] in _GRAVE)
    return list(dict.fromkeys(TWIN if note["kind"] == "twin" else note["text"] for note in notes))


def _describe(letter: str, probes: _Probes) -> str:
    accuracy = fmean(run.view.probes[features]["accuracy"] for run, features in probes.seeds)
    text = f"{letter}  {probes.encoder}, {probes.shown_features}: accuracy {accuracy:.4f}"
    if probes.first.view.skewed:
        macro_f1 = fmean(run.view.macro_f1(features) or 0 for run, features in probes.seeds)
        text += f", macro-F1 {macro_f1:.4f}"
    if len(probes.seeds) > 1:
        text += f" (the mean of {len(probes.seeds)} seeds)"
    return text


def _table(view: TaskView, tested: Sequence[_TagTest], caveats: Sequence[str]) -> Table:
    overall, *by_tag = tested
    shown = [test for test in by_tag if test.support >= view.min_support]
    notes = list(caveats)
    if view.on_trees:
        header = ["tag", "count", "A", "B", "RER", "p"]
        groups = {2: "misses", 4: "misses (Broere's)"}
        notes.append(NO_FALSE_ALARMS)
    else:
        header = ["tag", "count", "A", "B", "A", "B", "RER", "p", "RER", "p"]
        groups = {2: "misses", 4: "false alarms", 6: "detection errors", 8: "misses (Broere's)"}
    if hidden := len(by_tag) - len(shown):
        notes.append(f"Tags hidden for having under {view.min_support} examples: {hidden}.")
    return Table(header, list(map(_row, [overall, *shown])), groups, notes=notes)


def _row(test: _TagTest) -> list[Cell | str]:
    reductions = test.reductions
    misses = reductions.misses
    row: list[Cell | str] = ["all tags" if misses["tag"] is None else misses["tag"]]
    row += map(_count, [test.support, misses["errors"], misses["baseline_errors"]])
    if test.detection_p is not None:
        row += map(_count, [reductions.false_alarms, reductions.baseline_false_alarms])
        row += [reduction_cell(reductions.detection), p_value(test.detection_p[1])]
    return [*row, reduction_cell(misses), p_value(test.misses_p[1])]


def _count(count: float | None) -> str:
    """A mean over seeds keeps one decimal."""
    return f"{count:,}" if isinstance(count, int) else f"{count:,.1f}"
