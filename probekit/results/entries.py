"""The encoders of a report, gathered from the folders of studies, results and models."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probekit.api.results import Results
from probekit.models.encoder import differences
from probekit.models.folder import CONFIG, NLI, ModelFolder
from probekit.results import folder as results_folder
from probekit.results.runs import (
    STUDY_INDEX,
    STUDY_VERSION,
    Run,
    encoder_name,
    read_study_index,
    runs_of,
)
from probekit.results.view import Record
from probekit.runtime.errors import InputError, check_version

FORMAT = "probekit-study"
FORMAT_VERSION = STUDY_VERSION
INDEX = STUDY_INDEX


@dataclass(eq=False)
class Entry:
    """An encoder, or its twin. Runs on the same ground differ in their seeds."""

    label: str
    untrained: bool
    nli: list[Record]
    runs: list[Run]
    origin: Path

    @property
    def name(self) -> str:
        return encoder_name(self.label, untrained=self.untrained)


@dataclass
class Gathered:
    entries: list[Entry] = field(default_factory=list)
    studies: list[Record] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # the inputs, which no output may replace


def is_study(folder: Path) -> bool:
    """One of a newer format is refused."""
    try:
        study = json.loads((folder / INDEX).read_bytes())
        ours, version = study["format"] == FORMAT, int(study["format_version"])
    except (KeyError, OSError, TypeError, ValueError):
        return False
    check_version(folder / INDEX, version * ours, FORMAT_VERSION)
    return bool(ours)


def nli_scores(model: Path) -> list[Record]:
    """Return the scores of a model folder's classifier, if it has one."""
    if (folder := ModelFolder(model)).kind != NLI:
        return []
    accuracies = {
        f"{s}_accuracy": folder.metrics[f"{s}_accuracy"] for s in ("train", "dev", "test")
    }
    return [{"encoder": folder.metrics["encoder"], **accuracies, **folder.nli()["nli"]}]


def gather(folders: Sequence[Path]) -> Gathered:
    found, loose = Gathered(), list[Entry]()
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if (folder / INDEX).is_file():
            _add_study(folder, found)
        elif (folder / results_folder.INDEX).is_file():
            _merge(_read_results(folder, found), loose)
        elif (folder / CONFIG).is_file():
            if not (scores := nli_scores(folder)):
                raise InputError(f"{folder} has no NLI accuracy to report. Name its probe results.")
            found.entries.append(Entry(folder.resolve().name, False, scores, [], folder))
            found.files += _model_files(folder)
        else:
            raise InputError(
                f"{folder} is not a folder with a {INDEX}, {results_folder.INDEX} or {CONFIG}. "
                "Name one that `run`, `probe` or `train nli` has finished."
            )
    found.entries += loose
    _tell_apart(found.entries)
    order = list(dict.fromkeys(entry.label for entry in found.entries))
    found.entries.sort(key=lambda entry: (order.index(entry.label), entry.untrained))
    return found


def _add_study(folder: Path, found: Gathered) -> None:
    study, encoders = read_study_index(folder)
    found.studies.append(study)
    found.files.append((folder / INDEX).absolute())
    for model in folder.glob("models/*"):
        found.files += _model_files(model)
    for encoder in encoders:
        runs = [run for corpus, path in encoder.results for run in _read_runs(path, corpus, found)]
        nli = encoder.nli or _own_scores(runs)
        found.entries.append(Entry(encoder.label, encoder.untrained, nli, runs, folder))


def _read_results(folder: Path, found: Gathered) -> Entry:
    runs = _read_runs(folder, None, found)
    encoder = runs[0].data["encoder"]
    untrained = bool(encoder["settings"].get("untrained"))
    label = encoder["name"].removeprefix("untrained ") if untrained else encoder["name"]
    return Entry(label, untrained, _own_scores(runs), runs, folder)


def _read_runs(folder: Path, corpus: str | None, found: Gathered) -> list[Run]:
    results = Results.load(folder)
    found.files += results._files()
    return runs_of(results, corpus)


def _model_files(folder: Path) -> list[Path]:
    """Return the files that make up a model: its settings, scores, vocabulary and weights."""
    patterns = "*.json", "*.safetensors", "*.npy"
    return [path.absolute() for pattern in patterns for path in folder.glob(pattern)]


def _own_scores(runs: Sequence[Run]) -> list[Record]:
    """Return the accuracy that came with the states."""
    encoder: dict[str, Any] = runs[0].data["encoder"] if runs else {"nli_accuracy": None}
    if (accuracy := encoder["nli_accuracy"]) is None:
        return []
    details = encoder.get("nli") or {"mode": "as the encoder states it", "test_file": "SNLI"}
    return [{"encoder": encoder["name"], "test_accuracy": accuracy, **details}]


def _merge(new: Entry, entries: list[Entry]) -> None:
    """Results of one encoder share a row, unless they answer the same question twice."""
    for entry in entries:
        same = not differences(entry.runs[0].data["encoder"], new.runs[0].data["encoder"])
        if same and not {run.ground for run in entry.runs} & {run.ground for run in new.runs}:
            entry.runs += new.runs
            entry.nli = entry.nli or new.nli
            return
    entries.append(new)


def _tell_apart(entries: Sequence[Entry]) -> None:
    counts = Counter(entry.name for entry in entries)
    twins = [entry for entry in entries if counts[entry.name] > 1]
    short = len({(e.name, e.origin.resolve().name) for e in twins}) == len(twins)
    for entry in twins:
        entry.label += f" ({entry.origin.resolve().name if short else entry.origin})"
