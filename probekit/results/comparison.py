"""``compare``: is one result better than another on the same test words?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from probekit.errors import InputError, check_choice
from probekit.outputs import atomic_file, check_output
from probekit.paths import PathLike, as_path
from probekit.results.markup import to_html
from probekit.results.mistakes import Mistakes
from probekit.results.results import Results
from probekit.results.sheets import write_csv
from probekit.results.tabular import Block, Cell, Paragraph, Table, p_value, reduction_cell
from probekit.results.terminal import to_text
from probekit.results.view import Record, TaskView, display_name
from probekit.seeds import check_seed
from probekit.statistics import PairedBootstrap, count_errors, holm, sign_flip_test

if TYPE_CHECKING:
    from pandas import DataFrame

_LEGEND = (
    "RER: the % of B's errors that A does not make, with its 95% bootstrap interval. p is from a "
    "two-sided sign-flip test over test sentences; a tag's is corrected for all tags, by Holm's "
    "method. Neither covers other training seeds."
)
_GRAVE = ("parse", "circular", "convergence")
_GROUNDS: dict[str, Callable[[Record], object]] = {
    "their training words": lambda data: (data["train"]["corpus"]["hash"], data["train"]["words"]),
    "the probe's settings": lambda data: (data["settings"]["preset"], data["settings"]["probe"]),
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
    tasks: Sequence[str] = (),
    features_a: str | int | None = None,
    features_b: str | int | None = None,
    output: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
) -> Comparison:
    """Give the error reduction of ``a`` over ``b``, overall and per tag, with a paired test.

    By default, it takes every task that both have, and the feature sets that are best in
    cross-validation. ``output`` names a CSV file.
    """
    check_seed(seed)
    sides = [side if isinstance(side, Results) else Results.load(side) for side in (a, b)]
    if output is not None:
        check_output(as_path(output), force=force)
    records, blocks = list[Record](), list[Block]()
    for task in _common_tasks(sides, [tasks] if isinstance(tasks, str) else tasks):
        views = [TaskView(side.data, task) for side in sides]
        names = [_features(*pair) for pair in zip(views, (features_a, features_b), strict=True)]
        records += (found := list(_test(sides, task, names, seed)))
        blocks += _show(sides, views, names, found)
    if output is not None:
        with atomic_file(as_path(output)) as partial:
            write_csv(partial, records)
    return Comparison(records, [*blocks, Paragraph([_LEGEND], "legend")])


def _common_tasks(sides: Sequence[Results], wanted: Sequence[str]) -> Sequence[str]:
    a, b = ([summary["task"] for summary in side.data["tasks"]] for side in sides)
    if not (common := [task for task in a if task in b]):
        raise InputError(f"A has the tasks {a}, and B has {b}. Probe both for the same one.")
    for task in wanted:
        check_choice("common task", task, common)
    return wanted or common


def _features(view: TaskView, given: str | int | None) -> str:
    check_choice("feature set", name := view.features if given is None else str(given), view.probes)
    return name


def _test(sides: Sequence[Results], task: str, names: Sequence[str], seed: int) -> Iterator[Record]:
    a, b = (Mistakes.of(side, task) for side in sides)
    if a.test_set != b.test_set:
        raise InputError(
            f"For {task}, A and B were tested on different words or labels: {len(a.tags):,} from "
            f"{sides[0].data['test']['file']}, and {len(b.tags):,} from "
            f"{sides[1].data['test']['file']}. Probe both with the same corpus, tagger and --seed."
        )
    wrong = {"a": a.by_features[names[0]], "b": b.by_features[names[1]]}
    if sides[0].data == sides[1].data and names[0] == names[1]:
        raise InputError(
            f"A and B are both {display_name(names[0])} of the same results. Name another "
            "folder, or two feature sets with --features-a and --features-b."
        )
    own, other = (count_errors(a.tags, errors, a.groups) for errors in wrong.values())
    p = sign_flip_test(other - own, seed)
    corrected, counts = [p[0], *holm(p[1:])], [len(a.tags), *np.unique_counts(a.tags).counts]
    place = {"task": task, "features_a": names[0], "features_b": names[1]}
    for n, reduction in enumerate(PairedBootstrap(a.tags, wrong, a.groups, seed).compare("a", "b")):
        tested = {"support": int(counts[n]), "p": float(p[n]), "p_corrected": float(corrected[n])}
        yield {**place, **asdict(reduction), **tested}


def _show(
    sides: Sequence[Results], views: Sequence[TaskView], names: Sequence[str], found: list[Record]
) -> Iterator[Block]:
    least, facts, notes = sides[0]._min_support, [], []
    for letter, side, view, name in zip("AB", sides, views, names, strict=True):
        encoder, probe = side.data["encoder"]["name"], view.probes[name]
        facts.append(f"{letter}  {encoder}, {display_name(name)}: accuracy {probe['accuracy']:.4f}")
        own = (note for note in side.data["notes"] if note["task"] in (None, view.name))
        notes += [f"{letter}: {note['text']}" for note in own if note["kind"] in _GRAVE]
    for what, describe in _GROUNDS.items():
        if describe(sides[0].data) != describe(sides[1].data):
            notes.append(f"A and B differ in {what} too, which may explain a difference.")
    rows: list[list[Cell | str]] = [
        [
            r["tag"] or "all tags",
            *(f"{r[key]:,}" for key in ("support", "errors", "baseline_errors")),
            reduction_cell(r),
            p_value(r["p_corrected"]),
        ]
        for r in found
        if r["tag"] is None or r["support"] >= least
    ]
    if hidden := len(found) - len(rows):
        notes.append(f"Tags hidden for having under {least} examples: {hidden}.")
    yield from (Paragraph([views[0].name], "title"), Paragraph(facts, "facts"))
    yield Table(["tag", "count", "A", "B", "RER", "p"], rows, {2: "errors", 4: ""}, notes=notes)
