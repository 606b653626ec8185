"""CSV files in which text stays text.

A spreadsheet runs a cell that starts with ``=``, ``+``, ``-`` or ``@``, so such text gets an
apostrophe in front. So does text that already looks guarded, which makes this reversible.
"""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from probekit.report.analysis_tables import erasure_rows, ranking_rows
from probekit.results.view import Record, TaskView

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guard, names))
        writer.writerows([_guard(row.get(name)) for name in names] for row in rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        names, *rows = ([_unguard(cell) for cell in row] for row in csv.reader(file))
    return [dict(zip(names, row, strict=True)) for row in rows]


def _probe_rows(data: Mapping[str, Any]) -> list[Record]:
    encoder = data["encoder"]
    nli = {
        "nli_accuracy": encoder["nli_accuracy"],
        "nli_mode": (encoder.get("nli") or {}).get("mode"),
    }
    names = ("task", "features", "probe", "control", "accuracy", "cv_mean", "cv_std", "converged")
    return [
        {**{name: probe[name] for name in names}, **probe["metrics"], **nli, **probe["best_params"]}
        for probe in data["probes"]
    ]


def _per_tag_rows(data: Mapping[str, Any]) -> list[Record]:
    return [
        {"task": summary["task"], "features": features, "tag": tag, **scores}
        for summary in data["tasks"]
        for features, probe in TaskView(data, summary["task"]).probes.items()
        for tag, scores in probe["per_tag"].items()
    ]


def _curve_rows(data: Mapping[str, Any]) -> list[Record]:
    return [
        {"task": probe["task"], "features": probe["features"], **point}
        for probe in data["probes"]
        for point in probe.get("learning_curve", [])
    ]


def _ranking_rows(data: Mapping[str, Any]) -> list[Record]:
    return [row for record in data.get("ranking", []) for row in ranking_rows(record)]


def _erasure_rows(data: Mapping[str, Any]) -> list[Record]:
    return [row for record in data.get("erasure", []) for row in erasure_rows(record)]


SHEETS: dict[str, Callable[[Mapping[str, Any]], list[Record]]] = {
    "probes": _probe_rows,
    "per_tag": _per_tag_rows,
    "comparisons": itemgetter("comparisons"),
    "learning_curves": _curve_rows,
    "ranking": _ranking_rows,
    "erasure": _erasure_rows,
}


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguard(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
