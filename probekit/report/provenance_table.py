"""Where a report's numbers come from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from probekit.report.blocks import Block, Paragraph, Table
from probekit.report.wording import describe_probes
from probekit.results.boards import Board
from probekit.results.entries import Entry, Gathered
from probekit.results.records import ExamplesRecord, HeldOutRecord, SplitRecord
from probekit.text.trees.given import describe_trees


def provenance(gathered: Gathered, boards: Sequence[Board]) -> Iterator[Block]:
    """Yield the tables of corpora and of encoders, and the versions that did the probing."""
    if not boards:
        return
    files = {name: splits for study in gathered.studies for name, splits in study.corpora.items()}
    header = ["task", "side", "files", "sentences", "examples", "labels", "SHA-256 of the words"]
    rows = [row for board in boards for row in _splits(board, files.get(board.first.corpus, {}))]
    yield _table("Corpora", header, rows)
    entries = [entry for entry in gathered.entries if entry.runs]
    header = ["encoder", "model", "weights", "settings", "unknown words", "probe"]
    yield _table("Encoders", header, list(map(_encoder, entries)))
    versions = (run.record.versions for entry in entries for run in entry.runs)
    lines = {", ".join(f"{name} {v}" for name, v in found.items()) for found in versions}
    yield Paragraph([f"Probed with {line}." for line in sorted(lines)], "legend")


def _splits(board: Board, files: Mapping[str, list[str]]) -> Iterator[list[str]]:
    record = board.first.record
    summary = board.view.summary
    yield [board.title, "train", *_split(record.train, summary.train, files.get("train"))]
    yield [board.title, "test", *_split(record.test, summary.test, files.get("test"))]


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


def _encoder(entry: Entry) -> list[str]:
    records = [run.record for run in entry.runs]
    encoders = [record.encoder for record in records]
    tests = [record.test for record in records]
    settings = (f"{key}={value}" for e in encoders for key, value in e.settings.items())
    trees = (f"given {describe_trees(test.trees)}" for test in tests if test.trees)
    return [
        entry.name,
        _distinct(encoder.name for encoder in encoders),
        _distinct((encoder.weights_hash or "")[:12] for encoder in encoders),
        _distinct([*settings, *trees]),
        _distinct(f"{test.unknown_word_rate:.1%}" for test in tests),
        _distinct(map(describe_probes, records)),
    ]


def _table(title: str, header: list[str], rows: list[list[str]]) -> Table:
    sheet = [dict(zip(header, row, strict=True)) for row in rows]
    return Table(header, rows, title=title, name=title.lower(), sheet=sheet, prose=True)


def _distinct(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
