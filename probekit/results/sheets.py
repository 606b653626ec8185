"""A run's records as flat rows, and CSV files in which text stays text.

A spreadsheet runs a cell that starts with ``=``, ``+``, ``-`` or ``@``, so such text gets an
apostrophe in front. So does text that already looks guarded, which makes this reversible.
A negative number is no formula, and is written as it is.
"""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from probekit.results.analysis_records import ErasureRecord, RankingRecord
from probekit.results.records import ResultsRecord

SheetRow = dict[str, Any]  # a value for each column

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)


def write_rows(file: TextIO, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write the rows under a header that has every column of any of them."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(file)
    writer.writerow(map(guard_cell, names))
    writer.writerows([guard_cell(row.get(name)) for name in names] for row in rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    """Read back what ``write_csv`` wrote, as strings."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        names, *rows = ([_unguard(cell) for cell in row] for row in csv.reader(file))
    return [dict(zip(names, row, strict=True)) for row in rows]


def guard_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def ranking_rows(rankings: Sequence[RankingRecord]) -> Iterator[SheetRow]:
    """Yield a row for each tag and each number of dimensions."""
    for ranking in rankings:
        for top in ranking.top:
            yield {
                "task": ranking.task,
                "features": ranking.features,
                "tag": ranking.tag,
                **top.to_json(),
                "dimensions": " ".join(map(str, ranking.dimensions[: top.k])),
            }


def erasure_rows(erasures: Sequence[ErasureRecord]) -> Iterator[SheetRow]:
    """Yield a row for each removal: of nothing, of the tags, and of each random draw."""
    for erasure in erasures:
        place = {
            "task": erasure.task,
            "features": erasure.features,
            "directions": erasure.directions,
            "majority": erasure.majority,
        }
        residue = erasure.residue.to_json() if erasure.residue else {}
        residue_columns = {f"residue_{key}": value for key, value in residue.items()}
        yield {**place, "removed": "nothing", **erasure.intact.to_json()}
        yield {**place, "removed": "tags", **erasure.erased.to_json(), **residue_columns}
        for draw in erasure.random:
            yield {**place, "removed": "random", **draw.to_json()}
        for draw in erasure.matched:
            yield {**place, "removed": "matched", **draw.to_json()}


def _probe_rows(record: ResultsRecord) -> Iterator[SheetRow]:
    encoder = record.encoder
    for probe in record.probes:
        yield {
            "task": probe.task,
            "features": probe.features,
            "probe": probe.probe,
            "control": probe.control,
            "accuracy": probe.accuracy,
            "cv_mean": probe.cv_mean,
            "cv_std": probe.cv_std,
            "converged": probe.converged,
            **probe.metrics.to_json(),
            "nli_accuracy": encoder.nli_accuracy,
            "nli_mode": encoder.nli.mode if encoder.nli else None,
            **probe.best_params.to_json(),
        }


def _per_tag_rows(record: ResultsRecord) -> Iterator[SheetRow]:
    for summary in record.tasks:
        for features, probe in record.main_probes(summary.task).items():
            for tag, scores in probe.per_tag.items():
                yield {"task": summary.task, "features": features, "tag": tag, **scores.to_json()}


def _curve_rows(record: ResultsRecord) -> Iterator[SheetRow]:
    for probe in record.probes:
        for point in probe.learning_curve:
            yield {"task": probe.task, "features": probe.features, **point.to_json()}


# Each is a CSV file of a results folder, if it has any rows, and a table of ``Results.frame``.
SHEETS: dict[str, Callable[[ResultsRecord], Iterator[SheetRow]]] = {
    "probes": _probe_rows,
    "per_tag": _per_tag_rows,
    "comparisons": lambda record: (comparison.to_json() for comparison in record.comparisons),
    "learning_curves": _curve_rows,
    "ranking": lambda record: ranking_rows(record.ranking),
    "erasure": lambda record: erasure_rows(record.erasure),
}
