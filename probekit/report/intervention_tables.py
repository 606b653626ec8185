"""The tables of a sweep of edits."""

from collections.abc import Sequence

from probekit.report.blocks import Block, Cell, Paragraph, Table, TableRow, p_value
from probekit.results.interventions import (
    FeatureRecord,
    InterventionRecord,
    InterventionsRecord,
    MeasureRecord,
)
from probekit.results.interventions_folder import SHEETS
from probekit.results.sheets import SheetRow
from probekit.results.view import display_name

_MOST_SUBSETS = 20  # more are left to the spreadsheet


def intervention_blocks(record: InterventionsRecord) -> list[Block]:
    """Return all that is printed of a sweep."""
    blocks: list[Block] = [Paragraph(_facts(record), "facts")]
    for feature in record.tasks:
        blocks.append(effect_table(record, feature))
        if table := subset_table(record, feature):
            blocks.append(table)
        blocks.append(recovery_table(record, feature))
    return blocks


def describe_edit(record: InterventionsRecord, feature: FeatureRecord) -> str:
    """Word an edit, as in "flipping Sing and Plur of feats:Number"."""
    chosen = f" at words with {record.where}" if record.where else ""
    return _describe(record.edit, feature.task, feature.tags) + chosen


def describe_score(measure: MeasureRecord) -> str:
    """Name what is measured, with its unit."""
    names = {"pairs": "minimal pairs (%)", "text": "loss (nats a word)", "nli": "NLI accuracy (%)"}
    return names[measure.kind]


def score_factor(measure: MeasureRecord) -> int:
    """Accuracies are shown in %, and losses as they are."""
    return 1 if measure.kind == "text" else 100


def effect_table(record: InterventionsRecord, feature: FeatureRecord) -> Table:
    """Set each layer's edit beside its two controls."""
    measure = record.measure
    own = record.of_task(feature.task)
    rows: list[TableRow] = [
        [
            display_name(each.layer),
            f"{100 * each.moved:.0f}",
            *(written_score(measure, score) for score in (each.intact, each.edited, each.control)),
            written_score(measure, each.other.score),
            difference_cell(measure, each.effect, each.low, each.high),
            "" if each.p_corrected is None else p_value(each.p_corrected),
            "yes" if each.used else "not shown",
        ]
        for each in own
    ]
    scores = ["intact", "edited", "control", "other feature"]
    other = _describe(record.edit, feature.other_task, feature.other_tags)
    notes = [
        f"Control: the mean of {len(own[0].draws)} random edits of the same rank, which move the "
        f"states as far. Other feature: {other}. "
        "Moved: in % of the states' distance from their mean. Intervals are paired, at 95%, and p "
        "is corrected for the whole sweep. The feature is used where p is under 0.05, the edit "
        "does more harm than the draws' own spread explains, and a probe beats the commonest tag."
    ]
    if unmatched := [each.layer for each in own if not each.is_matched]:
        notes.append(
            f"At {', '.join(unmatched)}, the control could NOT be made to move the states as far, "
            "so nothing follows from it."
        )
    return Table(
        ["edited at", "moved", *scores, "edited less control", "p", "used"],
        rows,
        {2: describe_score(measure)},
        title=_capital(describe_edit(record, feature)),
        notes=notes,
        name=f"interventions {record.edit} {feature.task}",
        sheet=_sheet("interventions", record, feature),
    )


def subset_table(record: InterventionsRecord, feature: FeatureRecord) -> Table | None:
    """Split the effect by paradigm, tag or heuristic, at the layer where it is worst."""
    measure = record.measure
    worst = max(record.of_task(feature.task), key=lambda each: measure.harm * each.effect)
    if not 1 < len(worst.subsets) <= _MOST_SUBSETS:
        return None
    rows: list[TableRow] = [
        [
            each.subset or "(none)",
            f"{each.items:,}",
            *(written_score(measure, score) for score in (each.intact, each.edited, each.control)),
            difference_cell(measure, each.effect, each.low, each.high),
        ]
        for each in worst.subsets
    ]
    return Table(
        [", ".join(measure.by), measure.unit, "intact", "edited", "control", "edited less control"],
        rows,
        {2: f"with the edit at {display_name(worst.layer)}"},
        notes=["The intervals are not corrected for being several."],
        name=f"subsets {record.edit} {feature.task}",
        sheet=_sheet("subsets", record, feature),
    )


def recovery_table(record: InterventionsRecord, feature: FeatureRecord) -> Table:
    """Show what a probe finds at each layer (columns), after the edit at each (rows)."""
    own = record.of_task(feature.task)
    intact = {probe.layer: probe.intact for each in own for probe in each.recovery}
    rows = [["nowhere", *(f"{100 * accuracy:.1f}" for accuracy in intact.values())]]
    rows += [[display_name(each.layer), *_recovered(each, list(intact))] for each in own]
    probe = "the intact layer's probe" if record.edit == "flip" else "a new probe"
    notes = [
        f"Accuracy in % of {probe}, on {feature.probed_words:,} words that neither it nor the edit "
        f"was fitted on. The commonest tag gets {100 * feature.majority:.1f}, and a probe on the "
        f"word vectors {100 * feature.word:.1f}."
    ]
    if record.where:
        notes.append(f"These include words that were not edited, as they lack {record.where}.")
    if not all(found.converged for each in own for found in each.recovery):
        notes.append("A fit behind this table did NOT converge.")
    return Table(
        ["edited at", *intact],
        rows,
        {1: f"a probe for {feature.task} at"},
        notes=notes,
        name=f"recovery {record.edit} {feature.task}",
        sheet=_sheet("recovery", record, feature),
    )


def _facts(record: InterventionsRecord) -> list[str]:
    measure = record.measure
    twin = ", untrained" if record.encoder.settings.get("untrained") else ""
    corpus = ", ".join(file.name for file in record.corpus.files) or "the corpus"
    method = f", scored by the {measure.method} method" if measure.method else ""
    return [
        f"encoder   {record.encoder.name}{twin}",
        f"edits     fitted on four fifths of {record.corpus.words:,} words from {corpus}",
        f"measure   {measure.items:,} {measure.unit} from {measure.name}{method}",
    ]


def _describe(edit: str, task: str, tags: Sequence[str] | None) -> str:
    verb = "flipping" if edit == "flip" else "erasing"
    return f"{verb} {' and '.join(tags)} of {task}" if tags else f"{verb} {task}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def written_score(measure: MeasureRecord, score: float) -> str:
    return f"{score:z.3f}" if measure.kind == "text" else f"{100 * score:z.1f}"


def difference_cell(
    measure: MeasureRecord, mean: float, low: float | None, high: float | None
) -> Cell:
    if low is None or high is None:
        return Cell(written_score(measure, mean), "")
    return Cell(
        written_score(measure, mean),
        f"[{written_score(measure, low)}, {written_score(measure, high)}]",
    )


def _recovered(intervention: InterventionRecord, layers: Sequence[str]) -> list[str]:
    found = {probe.layer: f"{100 * probe.edited:.1f}" for probe in intervention.recovery}
    return [found.get(layer, "") for layer in layers]


def _sheet(name: str, record: InterventionsRecord, feature: FeatureRecord) -> list[SheetRow]:
    return [row for row in SHEETS[name](record) if row["task"] == feature.task]
