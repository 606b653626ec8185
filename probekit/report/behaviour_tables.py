"""Accuracy on minimal pairs, of one model or of two."""

from dataclasses import asdict

from probekit.models.language import CAUSAL, ORIGINAL, OWN, WITHIN_WORD
from probekit.report.blocks import Block, Cell, Paragraph, Table, TableRow, p_value
from probekit.results.behaviour import PROBE, WORD_PROBE, AccuracyRecord, By, ScoresRecord
from probekit.results.behaviour_comparison import BehaviourComparison, PairedDifference
from probekit.results.sheets import SheetRow

METHOD_NAMES = {
    CAUSAL: "log-probability",
    ORIGINAL: "original PLL",
    WITHIN_WORD: "within-word PLL",
    OWN: "log-probability",
    PROBE: "probe",
    WORD_PROBE: "probe on word vectors",
}
PROBE_CAVEAT = (
    "A probe's accuracy shows what can be read from the sentence vectors, and not what the encoder "
    "prefers. The probe has learnt from other pairs like these, which a language model has not."
)
_ALL = "all pairs"
_KINDS: tuple[By, By] = "phenomenon", "paradigm"


def scorer_name(record: ScoresRecord) -> str:
    """Name what made the scores. A twin and a probe are marked."""
    name = record.encoder.name
    if record.encoder.settings.get("untrained") and "untrained" not in name:
        name = f"{name}, untrained"
    return f"a probe on {name}" if record.probe else name


def accuracy_cell(accuracy: AccuracyRecord) -> Cell:
    interval = f"[{100 * accuracy.low:.1f}, {100 * accuracy.high:.1f}]"
    return Cell(f"{100 * accuracy.accuracy:.1f}", interval)


def accuracy_table(record: ScoresRecord, by: By) -> Table:
    """Give each method a column, and each phenomenon or paradigm a row below that of all pairs."""
    overall = [[record.overall(method) for method in record.methods]]
    parts = [record.select(by, method) for method in record.methods if by != "all"]
    lines = [*overall, *map(list, zip(*parts, strict=True))]
    rows: list[TableRow] = [
        [line[0].name or _ALL, f"{line[0].pairs:,}", *map(accuracy_cell, line)] for line in lines
    ]
    subject = "A probe's accuracy" if record.probe else "Accuracy"
    return Table(
        header=["" if by == "all" else by, "pairs", *map(_method_name, record.methods)],
        rows=rows,
        title=subject if by == "all" else f"{subject} by {by}",
        name=f"pairs-by-{by}",
        sheet=[accuracy.to_json() for line in lines for accuracy in line],
        rule_before=1 if len(rows) > 1 else None,
    )


def behaviour_blocks(record: ScoresRecord) -> list[Block]:
    """Return all that ``score`` prints."""
    kinds = [by for by in _KINDS if record.select(by)] or ["all"]
    legend = (
        "In %: the pairs whose good sentence scores higher, with a 95% interval. Guessing gets 50."
    )
    if ORIGINAL in record.methods or WITHIN_WORD in record.methods:
        legend += " PLL: pseudo-log-likelihood."
    notes = [PROBE_CAVEAT, *record.notes] if record.probe else record.notes
    return [
        Paragraph([f"Minimal pairs: {scorer_name(record)}"], "title"),
        Paragraph([_pairs_line(record)], "facts"),
        *(accuracy_table(record, by) for by in kinds),
        Paragraph([legend], "legend"),
        *([Paragraph(notes, "note")] if notes else []),
    ]


def difference_rows(comparison: BehaviourComparison) -> list[SheetRow]:
    """Return a row for all pairs, and one for each phenomenon and paradigm."""
    sides = {
        "a": scorer_name(comparison.a),
        "method_a": comparison.method_a,
        "b": scorer_name(comparison.b),
        "method_b": comparison.method_b,
    }
    return [{**sides, **asdict(difference)} for difference in comparison.differences]


def difference_table(comparison: BehaviourComparison, by: By) -> Table:
    differences = [each for each in comparison.differences if each.by in ("all", by)]
    header = ["pairs", "A", "B", "A - B", "only A", "only B", "p"]
    return Table(
        header=["" if by == "all" else by, *header],
        rows=list(map(_difference_row, differences)),
        title="" if by == "all" else f"By {by}",
        name=f"pair-differences-by-{by}",
        sheet=[row for row in difference_rows(comparison) if row["by"] in ("all", by)],
        rule_before=1 if len(differences) > 1 else None,
    )


def difference_blocks(comparison: BehaviourComparison) -> list[Block]:
    """Return all that ``compare`` prints of two models' scores."""
    facts = [
        f"A: {scorer_name(comparison.a)} ({_method_name(comparison.method_a)})",
        f"B: {scorer_name(comparison.b)} ({_method_name(comparison.method_b)})",
        _pairs_line(comparison.a),
    ]
    legend = (
        "Accuracies are in %, and their difference has a 95% interval. Only A: the pairs that A "
        "alone gets right. p is of a paired test, with Holm's correction for a table's lower rows."
    )
    notes = [f"A: {note}" for note in comparison.a.notes]
    notes += [f"B: {note}" for note in comparison.b.notes]
    if comparison.a.probe or comparison.b.probe:
        notes.insert(0, PROBE_CAVEAT)
    kinds = [by for by in _KINDS if comparison.a.select(by)] or ["all"]
    return [
        Paragraph(facts, "facts"),
        *(difference_table(comparison, by) for by in kinds),
        Paragraph([legend], "legend"),
        *([Paragraph(notes, "note")] if notes else []),
    ]


def _difference_row(each: PairedDifference) -> TableRow:
    interval = f"[{100 * each.low:z.1f}, {100 * each.high:z.1f}]"
    return [
        each.name or _ALL,
        f"{each.pairs:,}",
        f"{100 * each.accuracy_a:.1f}",
        f"{100 * each.accuracy_b:.1f}",
        Cell(f"{100 * each.difference:z.1f}", interval),
        f"{each.only_a:,}",
        f"{each.only_b:,}",
        p_value(each.p_corrected),
    ]


def _method_name(method: str) -> str:
    return METHOD_NAMES.get(method, method)


def _pairs_line(record: ScoresRecord) -> str:
    pairs = record.pairs
    line = f"Pairs: {pairs.count:,}"
    if pairs.count < pairs.available:
        line += f", drawn with the seed {record.seed} from {pairs.available:,}"
    files = pairs.files if len(pairs.files) <= 3 else [f"{len(pairs.files)} files"]
    return f"{line} in {', '.join(files)}" if files else line
