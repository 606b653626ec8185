"""The tables of one probing run."""

from collections.abc import Iterator, Sequence

from probekit.report.analysis_tables import tables_of_run
from probekit.report.blocks import Block, Paragraph, Row, Table, reduction_cell
from probekit.report.wording import describe_accuracy, describe_probes
from probekit.results.caveats import Caveat, caveats_on, on_skew
from probekit.results.records import (
    HEAD_BASELINE,
    GridParams,
    NoParams,
    ProbeRecord,
    ResultsRecord,
)
from probekit.results.statistics import FEW_ERRORS
from probekit.results.view import TaskView, display_name, task_views

_SHORT = {"word+prev": "+prev", "word+prev+next": "+next", "word+head": "+head"}
_LEGEND = (
    "RER: relative error reduction in %, with its 95% bootstrap interval; in parentheses if the "
    f"baseline made under {FEW_ERRORS} errors, n/a if it made none. "
    "Broere's RER of a tag counts its misses, and not its false alarms. "
    "+prev is word+prev, and +next is word+prev+next."
)
_HEAD_LEGEND = " +head is word+head: the word's vector and that of its head in the given tree."


def run_blocks(record: ResultsRecord) -> list[Block]:
    """Return all that is shown of one run: what it was, and each task's tables and caveats."""
    caveats = caveats_on(record)
    blocks: list[Block] = [_heading(record), *_notes(caveats, None)]
    for view in task_views(record):
        blocks += [_title(view), _overview(view), *_by_tag(view)]
        blocks += tables_of_run(view)
        blocks += _notes(caveats, view.name)
    legend = _LEGEND
    if any(HEAD_BASELINE in summary.baselines for summary in record.tasks):
        legend += _HEAD_LEGEND
    return [*blocks, Paragraph([legend], "legend")]


def _heading(record: ResultsRecord) -> Paragraph:
    test = record.test
    accuracy = ": ".join(describe_accuracy(record.encoder))
    held_out = "held out from " if test.held_out else ""
    tested_on = f"{held_out}{test.file}, {test.sentences:,} sentences"
    if test.unseen_share is not None:
        tested_on += f"; {test.unseen_share:.1%} of their words are unseen in training"
    lines = [
        f"Encoder  {record.encoder.name} ({accuracy})",
        f"Train    {record.train.file}, {record.train.sentences:,} sentences",
        f"Test     {tested_on}",
        f"Probe    {describe_probes(record)}",
    ]
    return Paragraph(lines, "facts")


def _title(view: TaskView) -> Paragraph:
    """Only a probe that guesses tags learns from the kind of example that it is scored on."""
    summary = view.summary
    training = f"{summary.train.examples:,} training and" if view.guesses_tags else "scored on"
    title = f"{view.name}: {training} {summary.test.examples:,} test {summary.unit}s"
    return Paragraph([title], "title")


def _overview(view: TaskView) -> Table:
    encoder = view.record.encoder
    shared = view.shared_baseline
    scores = ["accuracy", "macro-F1"] if view.skewed else ["accuracy"]
    validation = "CV mean (sd)" if view.probe.on_grid else "validation"
    header = ["features", *scores, validation, "setting", "RER over word", f"over {shared}"]
    if encoder.nli_accuracy is not None:
        accuracy_name, _ = describe_accuracy(encoder)
        header.append(accuracy_name.removesuffix(" accuracy"))

    rows = []
    for name, probe in view.probes.items():
        best = name == view.features
        row: Row = [display_name(name) + (" *" if best else ""), f"{probe.accuracy:.4f}"]
        if view.skewed:
            row.append(f"{probe.metrics.macro_f1:.4f}")
        row += [_validation(probe), _setting(probe)]
        row += [reduction_cell(view.comparison(name, over, None)) for over in ("word", shared)]
        if encoder.nli_accuracy is not None:
            encoders_own = best or name not in (*view.summary.baselines, shared)
            row.append(f"{encoder.nli_accuracy:.1%}" if encoders_own else "")
        rows.append(row)
    return Table(header, rows, notes=on_skew(view))


def _validation(probe: ProbeRecord) -> str:
    if probe.cv_mean is None:
        return ""
    spread = "" if probe.cv_std is None else f" ({probe.cv_std:.4f})"
    return f"{probe.cv_mean:.4f}{spread}"


def _setting(probe: ProbeRecord) -> str:
    params = probe.best_params
    if isinstance(params, NoParams):
        return ""
    if isinstance(params, GridParams):
        text = f"{params.penalty.upper()} C={params.C:g} {params.class_weight or ''}".rstrip()
    else:
        text = f"{probe.probe}, {params.epochs} epochs"
    return text if probe.converged else f"{text} NOT CONVERGED"


def _by_tag(view: TaskView) -> Iterator[Block]:
    tags = view.tags(view.min_support)
    name = display_name(view.features)
    validation = "cross-validation" if view.probe.on_grid else "validation"
    reason = f", the best in {validation}," if len(view.candidates) > 1 else ""
    caption = f"* {name}{reason} tag by tag."
    if hidden := len(view.tags()) - len(tags):
        caption += f" Tags hidden by --min-support {view.min_support}: {hidden}."
    yield Paragraph([caption])
    if not tags:
        return
    recall = [*view.baselines, view.features]
    f1 = [view.baselines[0], view.features] if view.guesses_tags else []
    rows: list[Row] = [
        [
            tag,
            f"{view.scores(view.features, tag).support:,}",
            *(f"{view.scores(features, tag).recall:.2f}" for features in recall),
            *(f"{view.scores(features, tag).f1:.2f}" for features in f1),
            *(reduction_cell(view.comparison(view.features, b, tag)) for b in view.baselines),
        ]
        for tag in tags
    ]
    header = ["tag", "count", *map(_short, recall)]
    groups = {2: "recall"}
    if f1:
        groups[len(header)] = "F1"
        header += map(_short, f1)
    groups[len(header)] = f"Broere's RER of {name}"
    header += [f"over {_short(baseline)}" for baseline in view.baselines]
    yield Table(header, rows, groups)


def _short(features: str) -> str:
    return _SHORT.get(features, display_name(features))


def _notes(caveats: Sequence[Caveat], task: str | None) -> Iterator[Paragraph]:
    if lines := [f"Note: {caveat.text}" for caveat in caveats if caveat.task == task]:
        yield Paragraph(lines, "note")
