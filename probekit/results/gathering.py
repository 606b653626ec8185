"""The encoders of a report, gathered from studies, results and models."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from probekit.models.folder import CONFIG
from probekit.results import behaviour_folder, interventions_folder
from probekit.results.behaviour import Behaviour
from probekit.results.entries import Entry, Scored, Sweep
from probekit.results.folder import INDEX, Findings, other_test_folders
from probekit.results.interventions import InterventionsRecord
from probekit.results.runs import ResultsSource, Run, open_results, runs_of
from probekit.results.seeds import check_seeds
from probekit.results.study_index import (
    STUDY_INDEX,
    Failure,
    NLIScores,
    StudyIndex,
    nli_scores,
    read_study_index,
)
from probekit.runtime.errors import InputError

_log = logging.getLogger(__name__)
_OF_SENTENCE_VECTOR = {"sentence_vector", "sentence_steps"}  # settings that bear on no word

Source = ResultsSource | Behaviour | InterventionsRecord


@dataclass
class Gathered:
    """All that the sources of a report hold."""

    entries: list[Entry] = field(default_factory=list)
    studies: list[StudyIndex] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # the inputs, which no output may replace

    @property
    def failures(self) -> list[Failure]:
        return [failure for study in self.studies for failure in study.failures]


def gather(
    sources: Sequence[Source], seeds: Mapping[str, Sequence[ResultsSource]] | None = None
) -> Gathered:
    """Read folders and results, and list their encoders in order, each twin after its own.

    ``seeds`` has the results that are one encoder's, by its label.
    """
    found = Gathered()
    loose: list[Entry] = []
    behaviour: list[tuple[Behaviour | InterventionsRecord, Path | None]] = []
    for label, own in (seeds or {}).items():
        found.entries += _read_seeds(label, own, found)
        sources = [source for source in sources if not any(_same(source, seed) for seed in own)]
    distinct = {s.resolve() if isinstance(s, Path) else id(s): s for s in sources}
    for source in distinct.values():
        if isinstance(source, Findings):
            _merge(_read_results(source, found), loose)
        elif not isinstance(source, Path):
            behaviour.append((source, None))
        elif (source / STUDY_INDEX).is_file():
            _add_study(source, found)
        elif behaviour_folder.holds_scores(source):
            behaviour.append((_read_scores(source, found), source))
        elif interventions_folder.holds_interventions(source):
            behaviour.append((_read_sweep(source, found), source))
        elif (source / INDEX).is_file():
            _merge(_read_results(source, found), loose)
        elif (source / CONFIG).is_file():
            _add_model(source, found)
        else:
            raise InputError(
                f"{source} is not a folder with a {STUDY_INDEX}, {INDEX} or {CONFIG}. "
                "Name one that `run`, `probe`, `score`, `intervene` or `train nli` has finished."
            )
    found.entries += loose
    for content, origin in behaviour:
        _add_behaviour(content, origin, found.entries)
    _tell_apart(found.entries)
    _tell_series_apart(found.entries)
    order = list(dict.fromkeys(entry.label for entry in found.entries))
    found.entries.sort(key=lambda entry: (order.index(entry.label), entry.untrained))
    return found


def _same(source: Source, seed: ResultsSource) -> bool:
    if isinstance(seed, Path):
        return isinstance(source, Path) and source.resolve() == seed.resolve()
    return isinstance(source, Findings) and source.record is seed.record


def _read_seeds(label: str, sources: Sequence[ResultsSource], found: Gathered) -> list[Entry]:
    """Return the encoder's row, and its twin's if some of the results are of twins."""
    rows: dict[bool, Entry] = {}
    weights: set[str] = set()
    for source in sources:
        if isinstance(source, Path) and not (source / INDEX).is_file():
            raise InputError(
                f"{source}, a seed of {label}, is not a folder with a {INDEX}. "
                "Name one that `probe` has finished."
            )
        seed = _read_results(source, found)
        row = rows.setdefault(seed.untrained, Entry(label, seed.untrained, [], [], seed.origin))
        row.runs += seed.runs
        row.transfers += seed.transfers
        encoder = seed.runs[0].record.encoder
        if (own := encoder.weights_hash or encoder.name) not in weights:
            row.nli += seed.nli
            weights.add(own)
    for row in rows.values():
        check_seeds(label, row.runs)
    return list(rows.values())


def _add_study(folder: Path, found: Gathered) -> None:
    study = read_study_index(folder)
    found.studies.append(study)
    found.files.append((folder / STUDY_INDEX).absolute())
    for model in (*folder.glob("models/*"), *folder.glob("models/*/snapshots/*")):
        found.files += _model_files(model)
    for encoder in study.encoders:
        runs = []
        for listed in encoder.results:
            runs += _read_runs(folder / listed.folder, found, listed.corpus)
        transfers = []
        for further in encoder.transfers:
            transfers += _read_runs(folder / further.folder, found, further.test, further.corpus)
        nli = encoder.nli or _own_scores(runs)
        entry = Entry(
            encoder.label, encoder.untrained, nli, runs, folder, transfers, encoder.checkpoint
        )
        entry.nli_tests += encoder.nli_tests
        for each in encoder.scores:
            entry.scores.append(Scored(each.name, _read_scores(folder / each.folder, found)))
        for each in encoder.interventions:
            record = _read_sweep(folder / each.folder, found)
            entry.sweeps.append(Sweep(each.name, each.corpus, record))
        found.entries.append(entry)


def _read_scores(path: Path, found: Gathered) -> Behaviour:
    found.files += _files_of(path, behaviour_folder.FILES)
    return behaviour_folder.read_scores(path)


def _read_sweep(path: Path, found: Gathered) -> InterventionsRecord:
    found.files += _files_of(path, interventions_folder.FILES)
    return interventions_folder.read_folder(path)


def _files_of(path: Path, names: Sequence[str]) -> list[Path]:
    folder = path.parent if path.name == INDEX else path
    return [folder.absolute() / name for name in names]


def _add_behaviour(
    content: Behaviour | InterventionsRecord, origin: Path | None, entries: list[Entry]
) -> None:
    """Scores and edits join the row of the same encoder, if there is one."""
    encoder = content.record.encoder if isinstance(content, Behaviour) else content.encoder
    is_probe = isinstance(content, Behaviour) and content.record.probe
    ignored = set() if is_probe else _OF_SENTENCE_VECTOR

    def is_same(entry: Entry) -> bool:
        return any(ignored.issuperset(own.differences(encoder)) for own in entry.encoders)

    entry = next(filter(is_same, entries), None)
    if entry is None:
        untrained = bool(encoder.settings.get("untrained"))
        label = encoder.name.removeprefix("untrained ") if untrained else encoder.name
        entry = Entry(label, untrained, [], [], origin)
        entries.append(entry)
    if isinstance(content, Behaviour):
        files = content.record.pairs.files
        entry.scores.append(Scored(files[0] if len(files) == 1 else "the pairs", content))
    else:
        entry.sweeps.append(Sweep(None, None, content))


def _add_model(folder: Path, found: Gathered) -> None:
    scores = nli_scores(folder)
    if not scores:
        raise InputError(f"{folder} has no NLI accuracy to report. Name its probe results.")
    found.entries.append(Entry(folder.resolve().name, False, scores, [], folder))
    found.files += _model_files(folder)


def _read_results(source: ResultsSource, found: Gathered) -> Entry:
    runs = _read_runs(source, found)
    record = runs[0].record
    name = record.encoder.name
    label = name.removeprefix("untrained ") if record.untrained else name
    origin = source if isinstance(source, Path) else next(reversed(source.folders), None)
    entry = Entry(label, record.untrained, _own_scores(runs), runs, origin)
    for further in _further_tests(source, runs[0]):
        seen = entry.grounds  # a test set that was given twice is not a second seed
        entry.transfers += [run for run in _read_runs(further, found) if run.ground not in seen]
    return entry


def _further_tests(source: ResultsSource, run: Run) -> list[ResultsSource]:
    if isinstance(source, Findings):
        return list(source.other_tests.values())
    present: list[ResultsSource] = []
    for folder in other_test_folders(source, run.record):
        if folder.exists():
            present.append(folder)
        else:
            _log.warning(f"{folder} is gone, so the report lacks that test set.")
    return present


def _read_runs(
    source: ResultsSource, found: Gathered, corpus: str | None = None, trained_on: str | None = None
) -> list[Run]:
    findings = open_results(source)
    found.files += findings.files()
    return runs_of(findings, corpus, trained_on, source if isinstance(source, Path) else None)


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
    """Results of one encoder share a row, unless they answer the same question twice.

    Probes from another encoder's states have an identity of their own, so they never join these.
    """
    encoder = new.runs[0].record.encoder
    for entry in entries:
        same_encoder = not entry.runs[0].record.encoder.differences(encoder)
        if same_encoder and new.grounds.isdisjoint(entry.grounds):
            entry.runs += new.runs
            entry.transfers += new.transfers
            entry.nli = entry.nli or new.nli
            return
    entries.append(new)


def _tell_apart(entries: Sequence[Entry]) -> None:
    """Add its folder to each name that several entries have or, failing that, a number."""
    counts = Counter(entry.name for entry in entries)
    namesakes = [entry for entry in entries if counts[entry.name] > 1]
    names = [entry.name for entry in namesakes]
    origins = [entry.origin for entry in namesakes]
    short = [origin.resolve().name if origin else "unsaved" for origin in origins]
    long = [str(origin or "unsaved") for origin in origins]
    numbers = [str(names[: place + 1].count(name)) for place, name in enumerate(names)]
    marks = next(
        marks
        for marks in (short, long, numbers)
        if len(set(zip(names, marks, strict=True))) == len(names)
    )
    for entry, mark in zip(namesakes, marks, strict=True):
        entry.label += f" ({mark})"


def _tell_series_apart(entries: Sequence[Entry]) -> None:
    """Two studies' checkpoints are two models, even if the studies give them one name."""
    origins = {(entry.checkpoint.series, entry.origin) for entry in entries if entry.checkpoint}
    counts = Counter(series for series, _ in origins)
    for entry in entries:
        if entry.checkpoint and counts[entry.checkpoint.series] > 1:
            series = f"{entry.checkpoint.series} ({entry.origin})"
            entry.checkpoint = entry.checkpoint.replace(series=series)
