"""The encoders of a report, gathered from the folders of studies, results and models."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probekit.encoder import differences
from probekit.errors import InputError, check_version
from probekit.model_folder import CONFIG, NLI, ModelFolder
from probekit.results import folder as results_folder
from probekit.results.mistakes import Mistakes
from probekit.results.results import Results
from probekit.results.view import Record, TaskView

FORMAT, FORMAT_VERSION, INDEX = "probekit-study", 1, "study.json"


@dataclass(frozen=True)
class Run:
    """One task of one results folder."""

    corpus: str
    folder: Path
    data: Record
    view: TaskView
    mistakes: Mistakes

    @property
    def ground(self) -> tuple[object, ...]:
        """Runs can stand side by side only if they were fitted and scored on the same examples."""
        words, labels = (
            self.data["train"]["corpus"]["hash"],
            self.view.summary["train"]["labels_hash"],
        )
        return self.mistakes.test_set, words, labels, self.view.name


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
        return f"{self.label}, untrained" if self.untrained else self.label


@dataclass
class Gathered:
    entries: list[Entry] = field(default_factory=list)
    studies: list[Record] = field(default_factory=list)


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
            study, entries = _read_study(folder)
            found.studies.append(study)
            found.entries += entries
        elif (folder / results_folder.INDEX).is_file():
            _merge(_read_results(folder), loose)
        elif (folder / CONFIG).is_file():
            if not (scores := nli_scores(folder)):
                raise InputError(f"{folder} has no NLI accuracy to report. Name its probe results.")
            found.entries.append(Entry(folder.resolve().name, False, scores, [], folder))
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


def _read_study(folder: Path) -> tuple[Record, list[Entry]]:
    path = folder / INDEX
    try:
        study = json.loads(path.read_bytes())
        check_version(path, study["format_version"], FORMAT_VERSION)
        entries = []
        for listed in study["encoders"]:
            places = [(folder / found["folder"], found["corpus"]) for found in listed["results"]]
            runs = [run for place in places for run in _runs(*place)]
            nli = listed["nli"] or _own_scores(runs)
            entries.append(Entry(listed["label"], listed["untrained"], nli, runs, folder))
        return {key: study[key] for key in ("title", "baseline", "corpora", "failures")}, entries
    except (KeyError, OSError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Run `probekit run` again.") from error


def _read_results(folder: Path) -> Entry:
    runs = list(_runs(folder, None))
    encoder = runs[0].data["encoder"]
    untrained = bool(encoder["settings"].get("untrained"))
    label = encoder["name"].removeprefix("untrained ") if untrained else encoder["name"]
    return Entry(label, untrained, _own_scores(runs), runs, folder)


def _runs(folder: Path, corpus: str | None) -> Iterator[Run]:
    results = Results.load(folder)
    test = results.data["test"]
    corpus = corpus or ", ".join(file["name"] for file in test["corpus"]["files"]) or test["file"]
    for task in (summary["task"] for summary in results.data["tasks"]):
        view = TaskView(results.data, task)
        yield Run(corpus, folder, results.data, view, Mistakes.of(results, task))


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
