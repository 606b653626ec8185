"""The tables of one probing run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from probekit.analysis.features import HEAD_BASELINE
from probekit.report.analysis_tables import extra_tables
from probekit.report.blocks import Block, Cell, Paragraph, Table, reduction_cell
from probekit.results.caveats import notes_on
from probekit.results.constants import FEW_ERRORS
from probekit.results.view import (
    Record,
    TaskView,
    describe_accuracy,
    describe_probes,
    describe_skew,
    display_name,
    unseen_share,
)

_SHORT = {"word+prev": "+prev", "word+prev+next": "+next", "word+head": "+head"}
_LEGEND = (
    "RER: relative error reduction in %, with its 95% bootstrap interval; in parentheses if the "
    f"baseline made under {FEW_ERRORS} errors, n/a if it made none. "
    "Broere's RER of a tag counts its misses, and not its false alarms. "
    "+prev is word+prev, and +next is word+prev+next."
)
_HEAD_LEGEND = " +head is word+head: the word's vector and that of its head in the given tree."


def tabulate(data: Mapping[str, Any]) -> list[Block]:
    notes = notes_on(data)  # by today's rules, which stored results may predate
    blocks: list[Block] = [_heading(data), *_notes(notes, None)]
    for summary in data["tasks"]:
        view = TaskView(data, summary["task"])
        train, test = (summary[side]["examples"] for side in ("train", "test"))
        counts = "scored on" if view.on_trees else f"{train:,} training and"
        title = f"{view.name}: {counts} {test:,} test {summary['unit']}s"
        blocks += [Paragraph([title], "title"), _overview(view, data["encoder"])]
        blocks += [*_by_tag(view), *extra_tables(view), *_notes(notes, view.name)]
    heads = any(HEAD_BASELINE in summary["baselines"] for summary in data["tasks"])
    return [*blocks, Paragraph([_LEGEND + _HEAD_LEGEND * heads], "legend")]


def _heading(data: Mapping[str, Any]) -> Paragraph:
    encoder, train, test = (data[k] for k in ("encoder", "train", "test"))
    accuracy = ": ".join(describe_accuracy(encoder))
    held_out = "held out from " if test["held_out"] else ""
    tested_on = f"{held_out}{test['file']}, {test['sentences']:,} sentences"
    if (unseen := unseen_share(data)) is not None:
        tested_on += f"; {unseen:.1%} of their words are unseen in training"
    lines = [
        f"Encoder  {encoder['name']} ({accuracy})",
        f"Train    {train['file']}, {train['sentences']:,} sentences",
        f"Test     {tested_on}",
        f"Probe    {describe_probes(data)}",
    ]
    return Paragraph(lines, "facts")


def _overview(view: TaskView, encoder: Mapping[str, Any]) -> Table:
    shared = view.shared_baseline
    rows: list[list[Cell | str]] = [
        [
            display_name(name) + (" *" if name == view.features else ""),
            f"{probe['accuracy']:.4f}",
            *([f"{view.macro_f1(name):.4f}"] if view.skewed else []),
            _validation(probe),
            _setting(probe),
            *(reduction_cell(view.comparison(name, b, None)) for b in ("word", shared)),
        ]
        for name, probe in view.probes.items()
    ]
    validation = "CV mean (sd)" if view.on_grid else "validation"
    scores = ["accuracy", "macro-F1"] if view.skewed else ["accuracy"]
    header = ["features", *scores, validation, "setting", "RER over word", f"over {shared}"]
    if (accuracy := encoder["nli_accuracy"]) is not None:
        header.append(describe_accuracy(encoder)[0].split()[0])
        for name, row in zip(view.probes, rows, strict=True):
            own = name not in (*view.summary["baselines"], shared) or name == view.features
            row.append(f"{accuracy:.1%}" if own else "")
    return Table(header, rows, notes=describe_skew(view))


def _validation(probe: Record) -> str:
    mean, spread = probe["cv_mean"], probe["cv_std"]
    return "" if mean is None else f"{mean:.4f}" + ("" if spread is None else f" ({spread:.4f})")


def _setting(probe: Record) -> str:
    if not (params := probe["best_params"]):
        return ""
    if "C" in params:
        words = [params["penalty"].upper(), f"C={params['C']:g}", params["class_weight"]]
    else:
        words = [f"{probe['probe']}, {params['epochs']} epochs"]
    return " ".join(filter(None, words)) + ("" if probe["converged"] else " NOT CONVERGED")


def _by_tag(view: TaskView) -> Iterator[Block]:
    tags = view.tags(view.min_support)
    name = display_name(view.features)
    validation = "cross-validation" if view.on_grid else "validation"
    reason = f", the best in {validation}," if len(view.candidates) > 1 else ""
    caption = f"* {name}{reason} tag by tag."
    if hidden := len(view.tags()) - len(tags):
        caption += f" Tags hidden by --min-support {view.min_support}: {hidden}."
    yield Paragraph([caption])
    if not tags:
        return
    recall = [*view.baselines, view.features]
    f1 = [] if view.on_trees else [view.baselines[0], view.features]
    rows: list[list[Cell | str]] = [
        [
            tag,
            f"{view.scores(view.features, tag)['support']:,}",
            *(f"{view.scores(features, tag)['recall']:.2f}" for features in recall),
            *(f"{view.scores(features, tag)['f1']:.2f}" for features in f1),
            *(reduction_cell(view.comparison(view.features, b, tag)) for b in view.baselines),
        ]
        for tag in tags
    ]
    header = ["tag", "count", *map(_short, recall + f1)]
    titles = {2: "recall", 2 + len(recall): "F1", len(header): f"Broere's RER of {name}"}
    yield Table([*header, *(f"over {_short(b)}" for b in view.baselines)], rows, titles)


def _short(features: str) -> str:
    return _SHORT.get(features, display_name(features))


def _notes(notes: Sequence[Record], task: str | None) -> Iterator[Paragraph]:
    if texts := [note["text"] for note in notes if note["task"] == task]:
        yield Paragraph([f"Note: {text}" for text in texts], "note")
