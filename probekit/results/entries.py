"""The encoders of a report, gathered from the folders of studies, results and models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from probekit.models.folder import CONFIG
from probekit.results.folder import INDEX, read_folder
from probekit.results.runs import Run, runs_of
from probekit.results.statistics import Average
from probekit.results.study_index import (
    STUDY_INDEX,
    Failure,
    NLIScores,
    StudyIndex,
    encoder_name,
    nli_scores,
    read_study_index,
)
from probekit.runtime.errors import InputError


@dataclass(eq=False)
class Entry:
    """An encoder, or its twin. Runs on the same ground differ in their seeds."""

    label: str
    untrained: bool
    nli: list[NLIScores]  # for each seed
    runs: list[Run]
    origin: Path

    @property
    def name(self) -> str:
        return encoder_name(self.label, untrained=self.untrained)

    def nli_accuracy(self, split: str = "test") -> Average | None:
        """Return the seeds' accuracy on "train", "dev" or "test", if it was measured."""
        return Average.of(scores.accuracy(split) for scores in self.nli)


@dataclass
class Gathered:
    """All that the folders of a report hold."""

    entries: list[Entry] = field(default_factory=list)
    studies: list[StudyIndex] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # the inputs, which no output may replace

    @property
    def failures(self) -> list[Failure]:
        return [failure for study in self.studies for failure in study.failures]


def gather(folders: Sequence[Path]) -> Gathered:
    """Read the folders, and list their encoders in order, each twin after its own."""
    found = Gathered()
    loose: list[Entry] = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if (folder / STUDY_INDEX).is_file():
            _add_study(folder, found)
        elif (folder / INDEX).is_file():
            _merge(_read_results(folder, found), loose)
        elif (folder / CONFIG).is_file():
            _add_model(folder, found)
        else:
            raise InputError(
                f"{folder} is not a folder with a {STUDY_INDEX}, {INDEX} or {CONFIG}. "
                "Name one that `run`, `probe` or `train nli` has finished."
            )
    found.entries += loose
    _tell_apart(found.entries)
    order = list(dict.fromkeys(entry.label for entry in found.entries))
    found.entries.sort(key=lambda entry: (order.index(entry.label), entry.untrained))
    return found


def _add_study(folder: Path, found: Gathered) -> None:
    study = read_study_index(folder)
    found.studies.append(study)
    found.files.append((folder / STUDY_INDEX).absolute())
    for model in folder.glob("models/*"):
        found.files += _model_files(model)
    for encoder in study.encoders:
        runs = []
        for listed in encoder.results:
            runs += _read_runs(folder / listed.folder, listed.corpus, found)
        nli = encoder.nli or _own_scores(runs)
        found.entries.append(Entry(encoder.label, encoder.untrained, nli, runs, folder))


def _add_model(folder: Path, found: Gathered) -> None:
    scores = nli_scores(folder)
    if not scores:
        raise InputError(f"{folder} has no NLI accuracy to report. Name its probe results.")
    found.entries.append(Entry(folder.resolve().name, False, scores, [], folder))
    found.files += _model_files(folder)


def _read_results(folder: Path, found: Gathered) -> Entry:
    runs = _read_runs(folder, None, found)
    record = runs[0].record
    name = record.encoder.name
    label = name.removeprefix("untrained ") if record.untrained else name
    return Entry(label, record.untrained, _own_scores(runs), runs, folder)


def _read_runs(folder: Path, corpus: str | None, found: Gathered) -> list[Run]:
    findings = read_folder(folder)
    found.files += findings.files()
    return runs_of(findings, corpus)


def _model_files(folder: Path) -> list[Path]:
    """Return the files that make up a model: its settings, scores, vocabulary and weights."""
    patterns = "*.json", "*.safetensors", "*.npy"
    return [path.absolute() for pattern in patterns for path in folder.glob(pattern)]


def _own_scores(runs: Sequence[Run]) -> list[NLIScores]:
    """Return the accuracy that came with the states."""
    if not runs:
        return []
    encoder = runs[0].record.encoder
    if encoder.nli_accuracy is None:
        return []
    unqualified = {"mode": "as the encoder states it", "test_file": "SNLI"}
    details = encoder.nli.to_json() if encoder.nli else unqualified
    scores = {"encoder": encoder.name, "test_accuracy": encoder.nli_accuracy, **details}
    return [NLIScores.from_json(scores)]


def _merge(new: Entry, entries: list[Entry]) -> None:
    """Results of one encoder share a row, unless they answer the same question twice."""
    encoder = new.runs[0].record.encoder
    grounds = {run.ground for run in new.runs}
    for entry in entries:
        same_encoder = not entry.runs[0].record.encoder.differences(encoder)
        if same_encoder and grounds.isdisjoint(run.ground for run in entry.runs):
            entry.runs += new.runs
            entry.nli = entry.nli or new.nli
            return
    entries.append(new)


def _tell_apart(entries: Sequence[Entry]) -> None:
    """Add its folder to each name that several entries have."""
    counts = Counter(entry.name for entry in entries)
    namesakes = [entry for entry in entries if counts[entry.name] > 1]
    short = len({(e.name, e.origin.resolve().name) for e in namesakes}) == len(namesakes)
    for entry in namesakes:
        entry.label += f" ({entry.origin.resolve().name if short else entry.origin})"
