"""Where a report's numbers come from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from probekit.models.identity import EncoderRecord
from probekit.report.blocks import Block, Paragraph, Table
from probekit.report.wording import describe_probes
from probekit.results.boards import Board
from probekit.results.entries import Entry
from probekit.results.gathering import Gathered
from probekit.results.records import ExamplesRecord, HeldOutRecord, ResultsRecord, SplitRecord
from probekit.text.trees.given import describe_trees

_OWN_COLUMNS = ("commit", "precision")  # settings, each shown if any encoder states it


def provenance(gathered: Gathered, boards: Sequence[Board]) -> Iterator[Block]:
    """Yield the tables of corpora and of encoders, and the versions that did the probing."""
    if not boards:
        return
    files = {name: splits for study in gathered.studies for name, splits in study.corpora.items()}
    header = ["task", "side", "files", "sentences", "examples", "labels", "SHA-256 of the words"]
    rows = [row for board in boards for row in _splits(board, files.get(board.first.corpus, {}))]
    rows += _further_tests(gathered.entries, files)
    yield _table("Corpora", header, rows)
    entries = [entry for entry in gathered.entries if entry.runs]
    encoders = list(map(_encoder, entries))
    header = [
        key for key in encoders[0] if key not in _OWN_COLUMNS or any(e[key] for e in encoders)
    ]
    yield _table("Encoders", header, [[encoder[key] for key in header] for encoder in encoders])
    versions = (run.record.versions for entry in entries for run in entry.runs)
    lines = {", ".join(f"{name} {v}" for name, v in found.items()) for found in versions}
    yield Paragraph([f"Probed with {line}." for line in sorted(lines)], "legend")


def _splits(board: Board, files: Mapping[str, list[str]]) -> Iterator[list[str]]:
    record = board.first.record
    summary = board.view.summary
    yield [board.title, "train", *_split(record.train, summary.train, files.get("train"))]
    yield [board.title, "test", *_split(record.test, summary.test, files.get("test"))]


def _further_tests(
    entries: Sequence[Entry], files: Mapping[str, Mapping[str, list[str]]]
) -> list[list[str]]:
    """List the test sets that have no board of their own."""
    listed = {(r.view.name, r.mistakes.test_set) for entry in entries for r in entry.runs}
    rows = []
    for run in (run for entry in entries for run in entry.transfers):
        if (key := (run.view.name, run.mistakes.test_set)) not in listed:
            listed.add(key)
            names = files.get(run.trained_on, {}).get(f"test {run.corpus}")
            split = _split(run.record.test, run.view.summary.test, names)
            rows.append([f"{run.view.name} on {run.corpus}", "test", *split])
    return rows


def _split(split: SplitRecord, examples: ExamplesRecord, files: list[str] | None) -> list[str]:
    held_out = isinstance(split, HeldOutRecord) and split.held_out
    names = files or [file.name for file in split.corpus.files]
    sources = ("given with the input" if s == "input" else s for s in examples.label_sources)
    return [
        "held out from these" if held_out else ", ".join(names),
        f"{split.sentences:,}",
        f"{examples.examples:,}",
        ", ".join(sources),
        split.corpus.hash[:12],
    ]


def _encoder(entry: Entry) -> dict[str, str]:
    records = [run.record for run in entry.runs]
    tests = [record.test for record in records]

    def listed(describe: Callable[[EncoderRecord], str]) -> str:
        return _distinct(filter(None, (_of_encoders(record, describe) for record in records)))

    trees = (f"given {describe_trees(test.trees)}" for test in tests if test.trees)
    settings = (text for record in records for text in _settings(record))
    return {
        "encoder": entry.name,
        "model": listed(lambda encoder: encoder.name),
        "commit": listed(lambda encoder: str(encoder.settings.get("commit") or "")[:12]),
        "precision": listed(lambda encoder: str(encoder.settings.get("precision") or "")),
        "weights": listed(lambda encoder: (encoder.weights_hash or "")[:12]),
        "settings": _distinct([*settings, *trees]),
        "unknown words": _distinct(f"{test.unknown_word_rate:.1%}" for test in tests),
        "probe": _distinct(map(describe_probes, records)),
    }


def _of_encoders(record: ResultsRecord, describe: Callable[[EncoderRecord], str]) -> str:
    """Describe the encoder or, if the probes were transferred, both encoders."""
    if record.transfer is None:
        return describe(record.encoder)
    fitted_on = describe(record.transfer.fitted_on)
    applied_to = describe(record.transfer.applied_to)
    if fitted_on == applied_to:
        return fitted_on
    return f"fitted on {fitted_on or 'none'}; applied to {applied_to or 'none'}"


def _settings(record: ResultsRecord) -> list[str]:
    def written(encoder: EncoderRecord) -> list[str]:
        own = encoder.settings.items()
        return [f"{key}={value}" for key, value in own if key not in _OWN_COLUMNS]

    if record.transfer is None:
        return written(record.encoder)
    both = _of_encoders(record, lambda encoder: ", ".join(written(encoder)))
    return [both] if both else []


def _table(title: str, header: list[str], rows: list[list[str]]) -> Table:
    sheet = [dict(zip(header, row, strict=True)) for row in rows]
    return Table(header, rows, title=title, name=title.lower(), sheet=sheet, prose=True)


def _distinct(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
