"""The results folder. ``results.json`` arrives last, so it vouches for the files beside it.

The results of each further test set are a whole results folder inside it, under ``other-tests``.
"""

import csv
import json
import logging
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from probekit.results.records import FORMAT_VERSION, ResultsRecord
from probekit.results.sheets import SHEETS, read_csv, write_csv
from probekit.results.view import TaskView, task_views
from probekit.results.weights import KeptProbe, KeptProbes, read_probes, write_probes
from probekit.runtime.errors import InputError, check_choice, check_version
from probekit.runtime.journal import digest
from probekit.runtime.outputs import check_output, publish, staging, warn_of_strays
from probekit.runtime.paths import file_name

_log = logging.getLogger(__name__)

INDEX = "results.json"
PROBES = "probes.safetensors"
OTHER_TESTS = "other-tests"
_PREDICTIONS = "predictions.csv"
_SENTENCES = "sentences.json"
_SHEETS = {f"{name}.csv": rows_of for name, rows_of in SHEETS.items()}
_LONGEST_SPELLING = 243  # of a task in its figure's name, which then has 255 characters
_PREDICTION_COLUMNS = ("task", "sentence", "sentence_id", "position", "form", "gold")

WordsBySentence = Mapping[int, Sequence[str]]  # of the test sentences, by their numbers
DrawFigure = Callable[[TaskView, Path], None]  # saves a task's figure at that path


@dataclass(frozen=True)
class Findings:
    """All that one probing run found: the content of a results folder."""

    record: ResultsRecord
    predictions: list[dict[str, str]]
    sentences: WordsBySentence
    folders: tuple[Path, ...] = ()  # that it was read from or saved in
    kept: KeptProbes | None = None
    other_tests: Mapping[str, "Findings"] = field(default_factory=dict)

    def files(self) -> list[Path]:
        """Return the files that hold these findings, which no other output may replace."""
        return [
            folder / name
            for folder in self.folders
            for name in (INDEX, *_files_of_run(folder, self.record))
        ]

    def require_probes(self) -> KeptProbes:
        """Return the fitted probes, or say why there are none."""
        if self.kept is not None:
            return self.kept
        place = f"The results in {self.folders[0]}" if self.folders else "These results"
        if self.record.keeps_probes:
            cause = f"they have come without their {PROBES}"
        else:
            cause = "they were stored without any, as earlier releases did"
        raise InputError(f"{place} have no fitted probes: {cause}. Run `probekit probe` again.")

    def probe(self, task: str, features: str | int | None) -> KeptProbe:
        """Return one fitted probe, by default of the feature set that is best in validation."""
        probes = self.require_probes().probes
        view = TaskView(self.record, str(task))
        chosen = view.features if features is None else str(features)
        fitted = [feature_set for name, feature_set in probes if name == task]
        check_choice("feature set", chosen, fitted, place=f"The probes of {task}")
        return probes[task, chosen]


def other_test_folders(folder: Path, record: ResultsRecord) -> list[Path]:
    """Return the results folders of the further test sets, in their order."""
    return [folder / OTHER_TESTS / name for name in record.other_tests]


def check_folder(
    folder: Path,
    tasks: Iterable[str],
    *,
    force: bool,
    other_tests: Iterable[str] = (),
    inputs: Sequence[Path] = (),
) -> None:
    """Refuse a folder in which these tasks' results would replace a file that must stay."""
    names = (INDEX, _SENTENCES, *_SHEETS, _PREDICTIONS, PROBES, *map(_figure_name, tasks))
    for place in (folder, *(folder / OTHER_TESTS / test for test in other_tests)):
        for name in names:
            check_output(place / name, force=force, inputs=inputs)


def write_folder(folder: Path, findings: Findings, draw: DrawFigure, *, force: bool) -> None:
    """Replace an earlier run's files, if forced to, and leave any others alone."""
    tasks = [summary.task for summary in findings.record.tasks]
    for name in findings.other_tests:
        if name != file_name(name):
            raise InputError(
                f"The test set {name!r} cannot name a folder. Use {file_name(name)!r}."
            )
    check_folder(folder, tasks, force=force, other_tests=findings.other_tests)
    with staging(folder) as scratch:
        _write_files(scratch, findings, draw)
        for name, other in findings.other_tests.items():
            _write_files(scratch / OTHER_TESTS / name, other, draw)
        _remove_earlier_run(folder)
        for name in findings.other_tests:
            place = folder / OTHER_TESTS / name
            place.mkdir(parents=True, exist_ok=True)
            publish(scratch / OTHER_TESTS / name, place, index=INDEX, replacing=_vouched_for(place))
        shutil.rmtree(scratch / OTHER_TESTS, ignore_errors=True)
        publish(scratch, folder, index=INDEX, replacing=())
    written = _files_beside_index(_as_stored(findings))
    warn_of_strays(folder, [name for name in (*_SHEETS, PROBES) if name not in written])


def is_whole(folder: Path) -> bool:
    """Tell whether a sound ``results.json`` is here, and every file that it vouches for."""
    try:
        record = _read_index(folder)
    except InputError:
        return False
    own_files = all((folder / name).is_file() for name in _files_beside_index(record))
    return own_files and all(map(is_whole, other_test_folders(folder, record)))


def read_folder(folder: Path, *, whole: bool = False) -> Findings:
    """Open a results folder, given by its own path or that of its index. Damage is refused.

    The fitted probes and the further test sets are read only for the ``whole``.
    """
    if folder.name == INDEX:
        folder = folder.parent
    findings = _read_scores(folder)
    if not whole:
        return findings
    other_tests = {}
    for place in other_test_folders(folder, findings.record):
        if place.exists():
            other_tests[place.name] = _with_probes(place, _read_scores(place))
        else:
            _log.warning(f"{place} is gone, so these results lack that test set.")
    return replace(_with_probes(folder, findings), other_tests=other_tests)


def _as_stored(findings: Findings) -> ResultsRecord:
    """Return the record, promising only what the findings hold."""
    record = findings.record
    if record.keeps_probes != (findings.kept is not None):
        record = record.replace(keeps_probes=findings.kept is not None)
    if record.other_tests != list(findings.other_tests):
        record = record.replace(other_tests=list(findings.other_tests))
    return record


def _write_files(folder: Path, findings: Findings, draw: DrawFigure) -> None:
    """Write one test set's files into a folder that has none."""
    record = _as_stored(findings)
    folder.mkdir(parents=True, exist_ok=True)
    for name in _filled_sheets(record):
        write_csv(folder / name, list(_SHEETS[name](record)))
    write_csv(folder / _PREDICTIONS, findings.predictions)
    for view in task_views(record):
        draw(view, folder / _figure_name(view.name))
    if findings.kept is not None:
        write_probes(folder / PROBES, findings.kept, record)
    (folder / _SENTENCES).write_text(json.dumps(findings.sentences) + "\n")
    text = json.dumps(record.to_json(), indent=1, ensure_ascii=False, allow_nan=False)
    (folder / INDEX).write_text(text + "\n", encoding="utf-8")


def _remove_earlier_run(folder: Path) -> None:
    """Delete the index first, then what it vouched for, and the folders that this leaves empty."""
    files = [folder / name for name in (INDEX, *_vouched_for(folder))]
    for file in files:
        file.unlink(missing_ok=True)
    for place in {file.parent for file in files} - {folder}:
        with suppress(OSError):
            place.rmdir()
            place.parent.rmdir()


def _read_scores(folder: Path) -> Findings:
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


def _with_probes(folder: Path, findings: Findings) -> Findings:
    """The scores open without the probes, since a folder may be passed on without that file."""
    if not (findings.record.keeps_probes and (folder / PROBES).exists()):
        return findings
    return replace(findings, kept=read_probes(folder / PROBES, findings.record))


def _read_index(folder: Path) -> ResultsRecord:
    path = folder / INDEX
    if not path.is_file():
        raise InputError(f"{folder} is not a folder with a {INDEX}. Name one that `probe` wrote.")
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        version = int(content["format_version"])
        kind = content.get("format")  # which only other commands write
        if kind is None and version <= FORMAT_VERSION:
            record = ResultsRecord.from_json(content)
            for view in task_views(record):
                _check_references(view)
            _check_other_tests(record)
    except (KeyError, OSError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged ({cause}). Run `probekit probe` again.") from error
    if kind is not None:
        raise InputError(
            f"{folder} holds {kind!r:.50}, and not the results of `probe`. To print it, use "
            "`probekit info`."
        )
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
        probe.score(view.summary.metric)  # which refuses a probe that lacks it
        if view.guesses_tags and probe.metrics.macro_f1 is None:
            raise ValueError(f"{name} lacks its macro_f1")
        if missing := tags - set(probe.per_tag):
            raise ValueError(f"{name} lacks {min(missing)!r}")


def _check_other_tests(record: ResultsRecord) -> None:
    """Their folders are replaced with this one, so no name may lead out of it."""
    for name in record.other_tests:
        if name != file_name(name):
            raise ValueError(f"other_tests cannot have {name!r:.50}")


def _check_predictions(record: ResultsRecord, predictions: Sequence[Mapping[str, str]]) -> None:
    if len(predictions) != sum(summary.test.examples for summary in record.tasks):
        raise ValueError(f"its {len(predictions):,} rows are not the test examples")
    guesses = [f"predicted:{comparison.features}" for comparison in record.comparisons]
    for column in (*_PREDICTION_COLUMNS, *guesses):
        if predictions and column not in predictions[0]:
            raise ValueError(f"it lacks the column {column}")


def _read_sentences(path: Path, predictions: Sequence[Mapping[str, str]]) -> WordsBySentence:
    stored = dict(json.loads(path.read_bytes())) if path.exists() else {}
    sentences = {int(number): words for number, words in stored.items()}
    if sentences and any(int(row["sentence"]) not in sentences for row in predictions):
        raise ValueError("it does not have the test sentences")
    return sentences


def _vouched_for(folder: Path) -> list[str]:
    """Name the files that the folder's index vouches for. A damaged one vouches for none."""
    try:
        return _files_of_run(folder, _read_index(folder))
    except InputError:
        return []


def _files_of_run(folder: Path, record: ResultsRecord) -> list[str]:
    """Name the files beside the index, and those of the further test sets."""
    names = _files_beside_index(record)
    for test in record.other_tests:
        inner = [INDEX, *_vouched_for(folder / OTHER_TESTS / test)]
        names += [f"{OTHER_TESTS}/{test}/{name}" for name in inner]
    return names


def _files_beside_index(record: ResultsRecord) -> list[str]:
    figures = [_figure_name(summary.task) for summary in record.tasks]
    probes = [PROBES] if record.keeps_probes else []
    return [*_filled_sheets(record), _PREDICTIONS, _SENTENCES, *figures, *probes]


def _filled_sheets(record: ResultsRecord) -> list[str]:
    return [name for name, rows_of in _SHEETS.items() if any(rows_of(record))]


def _figure_name(task: str) -> str:
    spelt = quote(task, safe="").replace("%3A", "+")
    if len(spelt) > _LONGEST_SPELLING:
        spelt = f"{file_name(task)}-{digest(task)}"
    return f"per_tag_{spelt}.png"
