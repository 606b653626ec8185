"""The tables of tree scores, controls, rankings and erasures, for one run and for a report."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from probekit.report.blocks import Cell, Table, as_cell
from probekit.results.view import Record, TaskView, display_name

_LISTED = 5  # dimensions


class _Column(NamedTuple):
    group: str
    title: str
    factor: float
    digits: int
    legend: str = ""


_TREES = {
    "uas": _Column(
        "", "UAS", 100, 1, "UAS and LAS: the % of words with the right head, and label."
    ),
    "las": _Column("", "LAS", 100, 1),
    "uuas": _Column("", "UUAS", 100, 1, "UUAS: the % of arcs found, without punctuation."),
    "root_accuracy": _Column("", "root accuracy", 100, 1, "Root accuracy is in %."),
    "spearman": _Column("", "Spearman", 1, 3, "Spearman is averaged over the lengths 5 to 50."),
}
_CONTROLS = {
    "control_accuracy": _Column("control task", "accuracy", 100, 1),
    "selectivity": _Column(
        "control task",
        "selectivity",
        100,
        1,
        "Selectivity: the accuracy, less that on random labels that go with the word's type.",
    ),
    "description_length": _Column("online code", "kbits", 1e-3, 1),
    "compression": _Column(
        "online code",
        "compression",
        1,
        2,
        "Compression: a uniform code's length over the online code's.",
    ),
    "conditional_bits": _Column(
        "bits",
        "beyond word",
        1,
        3,
        "Beyond word: the test bits for each label that are saved by adding the features to word, "
        "with a 95% interval.",
    ),
    "mlp_accuracy": _Column("MLP", "accuracy", 100, 1),
    "mlp_selectivity": _Column("MLP", "selectivity", 100, 1),
}

Rows = Sequence[tuple[Cell | str, Sequence[Record]]]  # a label, and its probe for each seed


def extra_tables(view: TaskView) -> Iterator[Table]:
    rows = [(display_name(name), [probe]) for name, probe in view.probes.items()]
    tables = tree_table("features", rows), control_table("features", rows), _curve_table(view)
    yield from filter(None, (*tables, ranking_table(view), erasure_table(view)))


def tree_table(first: str, rows: Rows) -> Table | None:
    return _metric_table(first, rows, _TREES)


def control_table(first: str, rows: Rows) -> Table | None:
    return _metric_table(first, rows, {"accuracy": _Column("", "accuracy", 100, 1), **_CONTROLS})


def _metric_table(first: str, rows: Rows, columns: dict[str, _Column]) -> Table | None:
    found = [(label, _means(probes)) for label, probes in rows]
    found = [
        (label, means) for label, means in found if means.keys() & columns.keys() - {"accuracy"}
    ]
    if not (shown := {k: c for k, c in columns.items() if any(k in means for _, means in found)}):
        return None
    groups = {c.group: n for n, c in reversed(list(enumerate(shown.values(), start=1))) if c.group}
    return Table(
        [first, *(column.title for column in shown.values())],
        [[label, *(_cell(means, *item) for item in shown.items())] for label, means in found],
        {start: title for title, start in sorted(groups.items(), key=lambda item: item[1])},
        notes=[column.legend for column in shown.values() if column.legend],
        records=[{first: as_cell(label).text, **means} for label, means in found],
    )


def _means(probes: Sequence[Record]) -> Record:
    """Average over the seeds. An interval is that of one seed, and goes if there are several."""
    each = [{"accuracy": probe["accuracy"], **probe["metrics"]} for probe in probes]
    keys = [key for key in each[0] if all(found.get(key) is not None for found in each)]
    keys = [key for key in keys if len(each) == 1 or not key.endswith(("_low", "_high"))]
    return {key: fmean(found[key] for found in each) for key in keys}


def _cell(means: Record, key: str, column: _Column) -> Cell:
    text, interval = (
        f"{means[key] * column.factor:,.{column.digits}f}" if key in means else "",
        None,
    )
    if key == "conditional_bits" and "conditional_low" in means:
        interval = f"[{means['conditional_low']:.3f}, {means['conditional_high']:.3f}]"
    return Cell(text, interval)


def _curve_table(view: TaskView) -> Table | None:
    curves = {name: p["learning_curve"] for name, p in view.probes.items() if "learning_curve" in p}
    if not curves:
        return None
    sizes = [f"{point['examples']:,}" for point in next(iter(curves.values()))]
    rows = [
        [display_name(name), *(f"{100 * point['accuracy']:.1f}" for point in curve)]
        for name, curve in curves.items()
    ]
    return Table(
        ["features", *sizes], rows, {1: "accuracy (%) of a softmax probe, by training examples"}
    )


def ranking_rows(record: Record) -> Iterator[Record]:
    for top in record["top"]:
        dimensions = " ".join(map(str, record["dimensions"][: top["k"]]))
        yield {
            **{k: record[k] for k in ("task", "features", "tag")},
            **top,
            "dimensions": dimensions,
        }


def ranking_table(view: TaskView) -> Table | None:
    if not view.ranking:
        return None
    probe, rows = view.probes[view.ranking[0]["features"]], []
    for record in (r for r in view.ranking if r["tag"] in (None, *view.tags(view.min_support))):
        tag, first = record["tag"], " ".join(map(str, record["dimensions"][:_LISTED]))
        scores = [top["accuracy" if tag is None else "f1"] for top in record["top"]]
        whole = f"{probe['accuracy']:.2f}" if tag is None else ""  # a tag's is no binary probe's
        rows.append([tag or "all tags", first, *(f"{score:.2f}" for score in scores), whole])
    sizes = [str(top["k"]) for top in view.ranking[0]["top"]]
    return Table(
        ["tag", "first dimensions", *sizes, f"all {probe['dim']}"],
        rows,
        {2: "from the top k"},
        notes=[
            f"The dimensions of {display_name(probe['features'])}, counted from 0. For all tags, "
            "the accuracy; for one, its F1 against the rest."
        ],
        records=[row for record in view.ranking for row in ranking_rows(record)],
    )


def erasure_rows(record: Record) -> Iterator[Record]:
    place = {key: record[key] for key in ("task", "features", "directions", "majority")}
    yield {**place, "removed": "nothing", **record["intact"]}
    residue = {f"residue_{key}": value for key, value in (record["residue"] or {}).items()}
    yield {**place, "removed": "tags", **record["erased"], **residue}
    yield from ({**place, "removed": "random", **draw} for draw in record["random"])


def erasure_table(view: TaskView) -> Table | None:
    if not (record := view.erasure):
        return None

    def percent(parts: Sequence[Record], key: str, less: float = 0) -> str:
        values = [100 * (part.get(key, 1) - less) for part in parts]
        spread = f" \N{PLUS-MINUS SIGN} {stdev(values):.1f}" if len(values) > 1 else ""
        return f"{fmean(values):z.1f}{spread}"

    count, nli, erased = record["directions"], record["nli"], record["erased"]
    removed = {
        "nothing": [record["intact"]],
        f"the {count} directions of {view.name}": [erased],
        f"{count} random directions": record["random"],
    }
    header = [f"removed from {display_name(record['features'])}", "probe", "variance kept"]
    rows: list[list[Cell | str]] = [
        [label, percent(parts, "accuracy"), percent(parts, "variance_kept")]
        for label, parts in removed.items()
    ]
    note = f"In %. The majority class gets {100 * record['majority']:.1f}. Random directions: the "
    note += f"mean and standard deviation of {len(record['random'])} draws."
    if residue := record["residue"]:
        note += (
            f" A probe fitted on half of the erased test words gets {100 * residue['accuracy']:.1f}"
            f" on the rest, where the majority class gets {100 * residue['majority']:.1f}."
        )
    if nli:
        header += ["NLI", "change"]
        for row, parts in zip(rows, removed.values(), strict=True):
            change, interval = (
                percent(parts, "nli_accuracy", record["intact"]["nli_accuracy"]),
                None,
            )
            if parts == [erased] and erased["nli_change_low"] is not None:
                interval = "[{:.1f}, {:.1f}]".format(
                    *(100 * erased[f"nli_change_{e}"] for e in ("low", "high"))
                )
            row += [percent(parts, "nli_accuracy"), Cell(change, interval)]
        note += (
            f" NLI is on {nli['pairs']:,} pairs from {nli['file']}, with the classifier unchanged."
        )
    return Table(header, rows, notes=[note], records=list(erasure_rows(record)))
