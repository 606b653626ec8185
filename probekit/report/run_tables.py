"""The tables of one probing run."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from probekit.report.analysis_tables import tables_of_run
from probekit.report.blocks import Block, Cell, Paragraph, Table, TableRow, reduction_cell
from probekit.report.score_columns import SQUARED_ERRORS, TITLES, shown_metrics, written_interval
from probekit.report.wording import describe_accuracy, describe_probes
from probekit.results.caveats import Caveat, caveats_on, on_skew
from probekit.results.layers import in_run_order
from probekit.results.records import (
    HEAD_BASELINE,
    GridParams,
    NoParams,
    ProbeRecord,
    ResultsRecord,
)
from probekit.results.runs import measured
from probekit.results.statistics import FEW_ERRORS
from probekit.results.view import TaskView, display_name, task_views

_SHORT = {"word+prev": "+prev", "word+prev+next": "+next", "word+head": "+head"}
_LEGEND = (
    "RER: relative error reduction in %, with its 95% bootstrap interval; in parentheses if the "
    f"baseline made under {FEW_ERRORS} errors, n/a if it made none. "
    "Broere's RER of a tag counts its misses, and not its false alarms. "
    "The baseline word is the same probe on the word's own input vector, which has no context. "
    "word+prev (+prev) also has the vector of the word before, and word+prev+next (+next) those "
    "of both neighbours."
)
_HEAD_LEGEND = " +head is word+head: the word's vector and that of its head in the given tree."


def run_blocks(
    record: ResultsRecord, other_tests: Mapping[str, ResultsRecord] | None = None
) -> list[Block]:
    """Return all that is shown of one run: what it was, and each task's tables and caveats.

    ``other_tests`` has the results of the same probes on further test sets, by their names.
    """
    caveats = caveats_on(record)
    blocks: list[Block] = [_heading(record), *_notes(caveats, None)]
    for view in task_views(record):
        blocks += [_title(view), _overview(view), *_by_tag(view)]
        blocks += tables_of_run(view)
        blocks += _notes(caveats, view.name)
    if other_tests:
        blocks += _test_sets(record, other_tests)
    blocks.append(_settings(record))
    legend = _LEGEND
    if any(probe.on_grid for probe in record.probes):
        legend += " CV is cross-validation, within the training set."
    if any(summary.metric != "accuracy" for summary in record.tasks):
        legend += " A score's brackets hold its 95% bootstrap interval."
    if any(summary.numeric for summary in record.tasks):
        legend += f" {SQUARED_ERRORS}"
    if any(HEAD_BASELINE in summary.baselines for summary in record.tasks):
        legend += _HEAD_LEGEND
    return [*blocks, Paragraph([legend], "legend")]


def _heading(record: ResultsRecord) -> Paragraph:
    test = record.test
    held_out = "held out from " if test.held_out else ""
    tested_on = f"{held_out}{test.file}, {test.sentences:,} sentences"
    if test.unseen_share is not None:
        tested_on += f"; {test.unseen_share:.1%} of their words are unseen in training"
    encoder = record.encoder.name
    if record.encoder.nli_accuracy is not None:
        encoder += f" ({': '.join(describe_accuracy(record.encoder))})"
    lines = [
        f"Encoder  {encoder}",
        f"Train    {record.train.file}, {record.train.sentences:,} sentences",
        f"Test     {tested_on}",
    ]
    return Paragraph(lines, "facts")


def _title(view: TaskView) -> Paragraph:
    """A tree probe does not learn from the kind of example that it is scored on."""
    summary = view.summary
    learns = view.guesses_tags or summary.numeric
    training = f"{summary.train.examples:,} training and" if learns else "scored on"
    title = f"{view.name}: {training} {summary.test.examples:,} test {summary.unit}s"
    return Paragraph([title], "title")


def _overview(view: TaskView) -> Table:
    encoder = view.record.encoder
    shared = view.shared_baseline
    metrics = shown_metrics(view)
    if view.summary.metric == "span_f1":
        metrics[1:1] = ["span_precision", "span_recall"]
    header = ["features", *(TITLES[metric] for metric in metrics), _validation_title(view)]
    if not view.by_auroc:
        header += ["RER over word", f"over {shared}"]
    if encoder.nli_accuracy is not None:
        accuracy_name, _ = describe_accuracy(encoder)
        header.append(accuracy_name.removesuffix(" accuracy"))

    rows = []
    for name in in_run_order(view.probes):
        probe = view.probes[name]
        best = name == view.features
        row: TableRow = [_starred(view, name), *(_score(probe, metric) for metric in metrics)]
        row.append(_validation(probe) + ("" if probe.converged else " NOT CONVERGED"))
        if not view.by_auroc:
            row += [reduction_cell(view.comparison(name, over, None)) for over in ("word", shared)]
        if encoder.nli_accuracy is not None:
            encoders_own = best or name not in (*view.summary.baselines, shared)
            row.append(f"{encoder.nli_accuracy:.1%}" if encoders_own else "")
        rows.append(row)
    return Table(header, rows, notes=on_skew(view))


def _starred(view: TaskView, features: str) -> str:
    return display_name(features) + (" *" if features == view.features else "")


def _score(probe: ProbeRecord, metric: str) -> Cell:
    score = measured(probe, metric)
    interval = probe.interval(metric)
    text = "n/a" if score is None else f"{score:z.4f}"
    return Cell(text, written_interval(interval, digits=3) if interval else None)


def _validation_title(view: TaskView) -> str:
    if not view.probe.on_grid:
        return "validation"
    summary = view.summary
    measure = "mean" if summary.metric == "accuracy" else TITLES[summary.cv_metric]
    return f"CV {measure} (sd)"


def _validation(probe: ProbeRecord) -> str:
    if probe.cv_mean is None:
        return ""
    spread = "" if probe.cv_std is None else f" ({probe.cv_std:.4f})"
    return f"{probe.cv_mean:.4f}{spread}"


def _settings(record: ResultsRecord) -> Table:
    """List the setting that validation chose for each probe."""
    views = task_views(record)
    names = dict.fromkeys(
        name for view in views for name in view.probes if name != view.shared_baseline
    )
    rows = [
        [display_name(name), *(_setting(v.probes[name]) if name in v.probes else "" for v in views)]
        for name in in_run_order(names)
    ]
    return Table(
        ["features", *(view.name for view in views)],
        rows,
        title="How the probes were fitted",
        notes=[f"Probe: {describe_probes(record)}. A smaller C is a stronger penalty."],
    )


def _setting(probe: ProbeRecord) -> str:
    params = probe.best_params
    if isinstance(params, NoParams):
        return ""
    if isinstance(params, GridParams):
        return f"{params.penalty.upper()} C={params.C:g} {params.class_weight or ''}".rstrip()
    return f"{probe.probe}, {params.epochs} epochs"


def _by_tag(view: TaskView) -> Iterator[Block]:
    tags = view.tags(view.min_support)
    name = display_name(view.features)
    validation = "cross-validation" if view.probe.on_grid else "validation"
    reason = f", the best in {validation}," if len(view.candidates) > 1 else ""
    if view.summary.numeric:
        if reason:
            yield Paragraph([f"* {name} is the best in {validation}."])
        return
    caption = f"* {name}{reason} tag by tag."
    if hidden := len(view.tags()) - len(tags):
        caption += f" Tags hidden by --min-support {view.min_support}: {hidden}."
    yield Paragraph([caption])
    if not tags:
        return
    recall = [*view.baselines, view.features]
    f1 = [view.baselines[0], view.features] if view.guesses_tags else []
    rows: list[TableRow] = [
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


def _test_sets(record: ResultsRecord, other_tests: Mapping[str, ResultsRecord]) -> Iterator[Block]:
    """Set the headline scores on all test sets side by side, with the further sets' caveats."""
    names = [Path(record.test.file).stem, *other_tests]
    yield Paragraph([f"The same probes on {len(names)} test sets"], "title")
    for view in task_views(record):
        metric = view.summary.metric
        views = [view, *(TaskView(other, view.name) for other in other_tests.values())]
        rows: list[TableRow] = [
            [_starred(view, name), *(f"{own.probes[name].score(metric):z.4f}" for own in views)]
            for name in in_run_order(view.probes)
        ]
        sizes = [f"{own.summary.test.examples:,}" for own in views]
        rows.append([f"test {view.summary.unit}s", *sizes])
        groups = {1: f"{view.name}: {TITLES[metric]}"}
        yield Table(["features", *names], rows, groups, rule_before=len(rows) - 1)
    said = caveats_on(record)
    notes = [
        f"Note on {name}{f', {caveat.task}' if caveat.task else ''}: {caveat.text}"
        for name, other in other_tests.items()
        for caveat in caveats_on(other)
        if caveat not in said
    ]
    if notes:
        yield Paragraph(notes, "note")


def _short(features: str) -> str:
    return _SHORT.get(features, display_name(features))


def _notes(caveats: Sequence[Caveat], task: str | None) -> Iterator[Paragraph]:
    if lines := [f"Note: {caveat.text}" for caveat in caveats if caveat.task == task]:
        yield Paragraph(lines, "note")
