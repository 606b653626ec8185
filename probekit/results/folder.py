"""The results folder. ``results.json`` arrives last, so it vouches for the files beside it."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from probekit.report.sheets import SHEETS, read_csv, write_csv
from probekit.report.tag_figure import per_tag_figure
from probekit.results.constants import FORMAT_VERSION
from probekit.results.records import ResultsRecord
from probekit.results.view import TaskView
from probekit.runtime.errors import InputError, check_version
from probekit.runtime.outputs import check_output, publish, staging, warn_of_strays

INDEX = "results.json"
_SHEETS = (*(f"{name}.csv" for name in SHEETS), "predictions.csv")
_SENTENCES = "sentences.json"
_COLUMNS = ("task", "sentence", "sentence_id", "position", "form", "gold")  # of the predictions

Sentences = Mapping[int, Sequence[str]]  # the words of the test sentences, by their numbers


@dataclass(frozen=True)
class Findings:
    """All that one probing run found: the content of a results folder."""

    record: ResultsRecord
    predictions: list[dict[str, str]]
    sentences: Sentences


def check_folder(
    folder: Path, tasks: Iterable[str], *, force: bool, inputs: Sequence[Path] = ()
) -> None:
    for name in (INDEX, _SENTENCES, *_SHEETS, *map(_figure_name, tasks)):
        check_output(folder / name, force=force, inputs=inputs)


def write_folder(
    folder: Path,
    data: Mapping[str, Any],
    predictions: Sequence[Mapping[str, str]],
    sentences: Sentences,
    *,
    force: bool,
) -> None:
    """Replace an earlier run's files, if forced to, and leave any others alone."""
    views = [TaskView(data, summary["task"]) for summary in data["tasks"]]
    check_folder(folder, [view.name for view in views], force=force)
    tables = [*(rows_of(data) for rows_of in SHEETS.values()), predictions]
    with staging(folder) as scratch:
        for name, rows in zip(_SHEETS, tables, strict=True):
            if rows or name == _SHEETS[-1]:
                write_csv(scratch / name, rows)
        for view in views:
            figure = per_tag_figure(view, data["encoder"]["name"])
            figure.savefig(scratch / _figure_name(view.name), dpi=150)
        (scratch / _SENTENCES).write_text(json.dumps(sentences) + "\n")
        text = json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False)
        (scratch / INDEX).write_text(text + "\n", encoding="utf-8")
        unwritten = [name for name in _SHEETS if not (scratch / name).exists()]
        publish(scratch, folder, index=INDEX, replacing=_earlier_files(folder))
    warn_of_strays(folder, unwritten)


def is_whole(folder: Path) -> bool:
    """Tell whether a sound ``results.json`` is here, and every file that it vouches for."""
    files = _earlier_files(folder)
    return bool(files) and all((folder / name).is_file() for name in files)


def read_folder(folder: Path) -> tuple[dict[str, Any], list[dict[str, str]], Sentences]:
    data = _read_index(folder)
    path = folder / _SHEETS[-1]
    try:
        predictions = read_csv(path)
        if len(predictions) != sum(summary["test"]["examples"] for summary in data["tasks"]):
            raise ValueError(f"its {len(predictions):,} rows are not the test examples")
        _check_columns(data, predictions)
        path = folder / _SENTENCES
        stored = dict(json.loads(path.read_bytes())) if path.exists() else {}
        sentences = {int(number): words for number, words in stored.items()}
        if sentences and any(int(row["sentence"]) not in sentences for row in predictions):
            raise ValueError("it does not have the test sentences")
    except (KeyError, OSError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{path} is unreadable ({error}). Run `probekit probe` again.") from error
    return data, predictions, sentences


def _read_index(folder: Path) -> dict[str, Any]:
    path = folder / INDEX
    if not path.is_file():
        raise InputError(f"{folder} is not a folder with a {INDEX}. Name one that `probe` wrote.")
    try:
        data: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        version = int(data["format_version"])
        if version <= FORMAT_VERSION:
            ResultsRecord.from_json(data)
            _check_references(data)
    except (KeyError, OSError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged ({cause}). Run `probekit probe` again.") from error
    check_version(path, version, FORMAT_VERSION)
    return data


def _check_references(data: Mapping[str, Any]) -> None:
    """Each feature set that a task names must have its probe, with the scores of every tag."""
    for summary in data["tasks"]:
        view = TaskView(data, summary["task"])
        compared = [record for record in data["comparisons"] if record["task"] == view.name]
        tags = {record["tag"] for record in compared} - {None}
        for features in (*summary["baselines"], view.shared_baseline, *view.candidates):
            if features not in view.probes:
                raise ValueError(f"it lacks the probe of {view.name} on {features}")
            if not view.on_trees and "macro_f1" not in view.probes[features]["metrics"]:
                raise ValueError(f"the probe of {view.name} on {features} lacks its macro_f1")
            if missing := sorted(tags - set(view.probes[features]["per_tag"])):
                raise ValueError(f"the probe of {view.name} on {features} lacks {missing[0]!r}")


def _check_columns(data: Mapping[str, Any], predictions: Sequence[Mapping[str, str]]) -> None:
    guesses = [f"predicted:{record['features']}" for record in data["comparisons"]]
    for column in (*_COLUMNS, *guesses):
        if predictions and column not in predictions[0]:
            raise ValueError(f"it lacks the column {column}")


def _earlier_files(folder: Path) -> list[str]:
    """Name the files that the folder's index vouches for. A damaged one vouches for none."""
    try:
        data = _read_index(folder)
    except InputError:
        return []
    sheets = [f"{name}.csv" for name, rows_of in SHEETS.items() if rows_of(data)]
    figures = [_figure_name(summary["task"]) for summary in data["tasks"]]
    return [*sheets, _SHEETS[-1], _SENTENCES, *figures]


def _figure_name(task: str) -> str:
    return f"per_tag_{quote(task, safe='').replace('%3A', '+')}.png"
