"""Runs as they are compared: one task of one set of results, and the runs that a study lists."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from probekit.api.results import Results
from probekit.results.caveats import notes_on
from probekit.results.mistakes import Mistakes
from probekit.results.view import Record, TaskView
from probekit.runtime.errors import InputError, check_version

STUDY_INDEX = "study.json"
STUDY_VERSION = 1
TWIN = "An untrained twin keeps the trained word vectors. Only its other weights are random."


@dataclass(frozen=True)
class Run:
    """One task of one set of results."""

    corpus: str
    folder: Path | None  # None for results that were never saved
    data: Record
    view: TaskView
    mistakes: Mistakes

    @property
    def ground(self) -> tuple[object, ...]:
        """Runs can stand side by side only if they were fitted and scored on the same examples."""
        words = self.data["train"]["corpus"]["hash"]
        labels = self.view.summary["train"]["labels_hash"]
        return self.mistakes.test_set, words, labels, self.view.name

    def load(self) -> Results:
        """Open its results again. A run keeps no predictions, as a report holds many."""
        assert self.folder is not None
        return Results.load(self.folder)

    @cached_property
    def notes(self) -> list[Record]:
        """The notes on the whole run and on this task, by today's rules."""
        return [note for note in notes_on(self.data) if note["task"] in (None, self.view.name)]


def runs_of(results: Results, corpus: str | None = None) -> list[Run]:
    """Return a run for each task. A corpus without a name is called after its test files."""
    test = results.data["test"]
    corpus = corpus or ", ".join(file["name"] for file in test["corpus"]["files"]) or test["file"]
    views = [TaskView(results.data, summary["task"]) for summary in results.data["tasks"]]
    folder = results._folders[-1] if results._folders else None
    return [Run(corpus, folder, results.data, view, Mistakes.of(results, view)) for view in views]


def encoder_name(label: str, *, untrained: bool) -> str:
    """Return the name by which tables show an encoder or its twin, and ``compare`` finds it."""
    return f"{label}, untrained" if untrained else label


@dataclass(frozen=True)
class StudyEncoder:
    """An encoder of a study, or its twin."""

    label: str
    untrained: bool
    nli: list[Record]
    results: list[tuple[str, Path]]  # the corpus and the folder, for each task and seed


def read_study_index(folder: Path) -> tuple[Record, list[StudyEncoder]]:
    """Return what a study says of itself, and its encoders."""
    path = folder / STUDY_INDEX
    if not path.is_file():
        raise InputError(
            f"{folder} is not a folder with a {STUDY_INDEX}. Name one that `run` wrote."
        )
    try:
        study = json.loads(path.read_bytes())
        check_version(path, study["format_version"], STUDY_VERSION)
        encoders = []
        for listed in study["encoders"]:
            results = [(found["corpus"], folder / found["folder"]) for found in listed["results"]]
            encoders.append(
                StudyEncoder(listed["label"], listed["untrained"], listed["nli"], results)
            )
        return {key: study[key] for key in ("title", "baseline", "corpora", "failures")}, encoders
    except (KeyError, OSError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Run `probekit run` again.") from error
