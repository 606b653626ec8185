"""The sweeps of a report's encoders: one table of them all, and each one's own tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from probekit.report.blocks import Block, Footnotes, Table, TableRow
from probekit.report.intervention_tables import (
    describe_edit,
    describe_score,
    difference_cell,
    intervention_blocks,
    written_score,
)
from probekit.results.entries import Entry, Sweep
from probekit.results.interventions import FeatureRecord, InterventionsRecord
from probekit.results.interventions_folder import SHEETS
from probekit.results.sheets import SheetRow

_LEGEND = (
    "Used: the edit harms behaviour more than random edits that move the states as far, by a test "
    "that is corrected within each sweep. Where that is not shown, the feature may still be used. "
    "The scores are at the layer with the largest harm beyond the control, and its paired 95% "
    "interval does not allow for that choice."
)
_UNMATCHED = "At some layers the control could NOT be matched, and nothing follows there."


def sweep_tables(entries: Sequence[Entry]) -> Iterator[Table]:
    """Yield a table for each kind of measure, with a row for each encoder, edit and task."""
    sweeps = [(entry, sweep) for entry in entries for sweep in entry.sweeps]
    for kind in dict.fromkeys(sweep.record.measure.kind for _, sweep in sweeps):
        yield _table([(entry, s) for entry, s in sweeps if s.record.measure.kind == kind])


def _table(sweeps: Sequence[tuple[Entry, Sweep]]) -> Table:
    footnotes = Footnotes()
    rows = [
        _row(entry, sweep, feature, footnotes)
        for entry, sweep in sweeps
        for feature in sweep.record.tasks
    ]
    measure = sweeps[0][1].record.measure
    scores = ["layer", "intact", "edited", "control", "edited less control"]
    return Table(
        ["encoder and edit", "used at", *scores],
        rows,
        {2: "at the largest harm"},
        title=f"Edits in the running model: {describe_score(measure)}",
        notes=[_LEGEND, *footnotes.notes],
        name=f"interventions {measure.kind}",
        sheet=[row for entry, sweep in sweeps for row in sweep_rows(entry, sweep)],
    )


def _row(entry: Entry, sweep: Sweep, feature: FeatureRecord, footnotes: Footnotes) -> TableRow:
    record = sweep.record
    measure = record.measure
    own = record.of_task(feature.task)
    matched = [each for each in own if each.is_matched]
    worst = max(matched or own, key=lambda each: measure.harm * each.effect)
    layers = ", ".join(each.layer for each in own)
    caveats = [f"Edited at {layers}. Measured on {_describe_items(record)}."]
    if len(matched) < len(own):
        caveats.append(_UNMATCHED)
    if entry.has_several_seeds:
        caveats.append(f"Of the seed {record.seed} alone.")
    effect = difference_cell(measure, worst.effect, worst.low, worst.high)
    return [
        f"{entry.name}, {describe_edit(record, feature)}",
        ", ".join(each.layer for each in own if each.used) or "not shown",
        worst.layer,
        *(written_score(measure, score) for score in (worst.intact, worst.edited, worst.control)),
        replace(effect, marks=footnotes.mark(caveats)),
    ]


def sweep_title(entry: Entry, sweep: Sweep) -> str:
    record = sweep.record
    edits = ", ".join(describe_edit(record, feature) for feature in record.tasks)
    return f"{entry.name}, {edits}, on {_describe_items(record)}"


def sweep_blocks(entry: Entry, sweep: Sweep) -> Iterator[Block]:
    """Yield what ``intervene`` prints. Each table is named, since it may be exported alone."""
    for block in intervention_blocks(sweep.record):
        if isinstance(block, Table):
            title = f"{entry.name}: {block.title}" if block.title else ""
            sheet = [{**_identity(entry, sweep), **row} for row in block.sheet]
            yield replace(block, title=title, name=f"{block.name} {entry.name}", sheet=sheet)
        else:
            yield block


def sweep_rows(entry: Entry, sweep: Sweep) -> list[SheetRow]:
    """Return a row for each task and layer, unrounded."""
    return [{**_identity(entry, sweep), **row} for row in SHEETS["interventions"](sweep.record)]


def _identity(entry: Entry, sweep: Sweep) -> SheetRow:
    record = sweep.record
    return {
        "encoder": entry.label,
        "untrained": entry.untrained,
        "sweep": sweep.name,
        "edit": record.edit,
        "where": record.where,
        "measure": record.measure.kind,
        "measured_on": record.measure.name,
        "seed": record.seed,
    }


def _describe_items(record: InterventionsRecord) -> str:
    measure = record.measure
    return f"{measure.items:,} {measure.unit} from {measure.name}"
