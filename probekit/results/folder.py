"""The results folder. ``results.json`` arrives last, so it vouches for the files beside it."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from probekit.results.records import FORMAT_VERSION, ResultsRecord
from probekit.results.sheets import SHEETS, read_csv, write_csv
from probekit.results.view import TaskView, task_views
from probekit.runtime.errors import InputError, check_version
from probekit.runtime.outputs import check_output, publish, staging, warn_of_strays

INDEX = "results.json"
_PREDICTIONS = "predictions.csv"
_SENTENCES = "sentences.json"
_SHEETS = {f"{name}.csv": rows_of for name, rows_of in SHEETS.items()}
_PREDICTION_COLUMNS = ("task", "sentence", "sentence_id", "position", "form", "gold")

Sentences = Mapping[int, Sequence[str]]  # the words of the test sentences, by their numbers


@dataclass(frozen=True)
class Findings:
    """All that one probing run found: the content of a results folder."""

    record: ResultsRecord
    predictions: list[dict[str, str]]
    sentences: Sentences
    folders: tuple[Path, ...] = ()  # that it was read from or saved in

    def files(self) -> list[Path]:
        """Return the files that hold these findings, which no other output may replace."""
        names = [INDEX, *_files_beside_index(self.record)]
        return [folder / name for folder in self.folders for name in names]


def check_folder(
    folder: Path, tasks: Iterable[str], *, force: bool, inputs: Sequence[Path] = ()
) -> None:
    """Refuse a folder in which these tasks' results would replace a file that must stay."""
    for name in (INDEX, _SENTENCES, *_SHEETS, _PREDICTIONS, *map(_figure_name, tasks)):
        check_output(folder / name, force=force, inputs=inputs)


def write_folder(
    folder: Path, findings: Findings, draw: Callable[[TaskView, Path], None], *, force: bool
) -> None:
    """Replace an earlier run's files, if forced to, and leave any others alone.

    ``draw`` saves a task's figure at the path that it is given.
    """
    record = findings.record
    views = task_views(record)
    check_folder(folder, [view.name for view in views], force=force)
    filled = _filled_sheets(record)
    with staging(folder) as scratch:
        for name in filled:
            write_csv(scratch / name, list(_SHEETS[name](record)))
        write_csv(scratch / _PREDICTIONS, findings.predictions)
        for view in views:
            draw(view, scratch / _figure_name(view.name))
        (scratch / _SENTENCES).write_text(json.dumps(findings.sentences) + "\n")
        text = json.dumps(record.to_json(), indent=1, ensure_ascii=False, allow_nan=False)
        (scratch / INDEX).write_text(text + "\n", encoding="utf-8")
        publish(scratch, folder, index=INDEX, replacing=_vouched_for(folder))
    warn_of_strays(folder, [name for name in _SHEETS if name not in filled])


def is_whole(folder: Path) -> bool:
    """Tell whether a sound ``results.json`` is here, and every file that it vouches for."""
    names = _vouched_for(folder)
    return bool(names) and all((folder / name).is_file() for name in names)


def read_folder(folder: Path) -> Findings:
    """Open a results folder, given by its own path or that of its index. Damage is refused."""
    if folder.name == INDEX:
        folder = folder.parent
    record = _read_index(folder)
    path = folder / _PREDICTIONS
    try:
        predictions = read_csv(path)
        _check_predictions(record, predictions)
        path = folder / _SENTENCES
        sentences = _read_sentences(path, predictions)
    except (KeyError, OSError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{path} is unreadable ({error}). Run `probekit probe` again.") from error
    return Findings(record, predictions, sentences, (folder.absolute(),))


def _read_index(folder: Path) -> ResultsRecord:
    path = folder / INDEX
    if not path.is_file():
        raise InputError(f"{folder} is not a folder with a {INDEX}. Name one that `probe` wrote.")
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        version = int(content["format_version"])
        if version <= FORMAT_VERSION:
            record = ResultsRecord.from_json(content)
            for view in task_views(record):
                _check_references(view)
    except (KeyError, OSError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged ({cause}). Run `probekit probe` again.") from error
    check_version(path, version, FORMAT_VERSION)
    return record


def _check_references(view: TaskView) -> None:
    """Each feature set that a task names must have its probe, with the scores of every tag."""
    tags = {c.tag for c in view.record.comparisons if c.task == view.name and c.tag is not None}
    for features in (*view.summary.baselines, view.shared_baseline, *view.candidates):
        name = f"the probe of {view.name} on {features}"
        if features not in view.probes:
            raise ValueError(f"it lacks {name}")
        probe = view.probes[features]
        if view.guesses_tags and probe.metrics.macro_f1 is None:
            raise ValueError(f"{name} lacks its macro_f1")
        if missing := tags - set(probe.per_tag):
            raise ValueError(f"{name} lacks {min(missing)!r}")


def _check_predictions(record: ResultsRecord, predictions: Sequence[Mapping[str, str]]) -> None:
    if len(predictions) != sum(summary.test.examples for summary in record.tasks):
        raise ValueError(f"its {len(predictions):,} rows are not the test examples")
    guesses = [f"predicted:{comparison.features}" for comparison in record.comparisons]
    for column in (*_PREDICTION_COLUMNS, *guesses):
        if predictions and column not in predictions[0]:
            raise ValueError(f"it lacks the column {column}")


def _read_sentences(path: Path, predictions: Sequence[Mapping[str, str]]) -> Sentences:
    stored = dict(json.loads(path.read_bytes())) if path.exists() else {}
    sentences = {int(number): words for number, words in stored.items()}
    if sentences and any(int(row["sentence"]) not in sentences for row in predictions):
        raise ValueError("it does not have the test sentences")
    return sentences


def _vouched_for(folder: Path) -> list[str]:
    """Name the files that the folder's index vouches for. A damaged one vouches for none."""
    try:
        return _files_beside_index(_read_index(folder))
    except InputError:
        return []


def _files_beside_index(record: ResultsRecord) -> list[str]:
    figures = [_figure_name(summary.task) for summary in record.tasks]
    return [*_filled_sheets(record), _PREDICTIONS, _SENTENCES, *figures]


def _filled_sheets(record: ResultsRecord) -> list[str]:
    return [name for name, rows_of in _SHEETS.items() if any(rows_of(record))]


def _figure_name(task: str) -> str:
    return f"per_tag_{quote(task, safe='').replace('%3A', '+')}.png"
