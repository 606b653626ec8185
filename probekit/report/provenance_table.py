"""Where a report's numbers come from."""

from collections.abc import Iterable, Iterator, Sequence

from probekit.report.blocks import Block, Paragraph, Table
from probekit.results.boards import Board
from probekit.results.entries import Entry, Gathered
from probekit.results.view import describe_probes
from probekit.text.trees.given import describe_trees


def provenance(gathered: Gathered, boards: Sequence[Board]) -> Iterator[Block]:
    if not boards:
        return
    files = {name: sides for study in gathered.studies for name, sides in study["corpora"].items()}
    header = ["task", "side", "files", "sentences", "examples", "labels", "SHA-256 of the words"]
    rows = [row for board in boards for row in _sides(board, files.get(board.first.corpus, {}))]
    yield _table("Corpora", header, rows)
    entries = [entry for entry in gathered.entries if entry.runs]
    header = ["encoder", "model", "weights", "settings", "unknown words", "probe"]
    yield _table("Encoders", header, list(map(_encoder, entries)))
    versions = (run.data["versions"] for entry in entries for run in entry.runs)
    lines = {", ".join(f"{name} {v}" for name, v in found.items()) for found in versions}
    yield Paragraph([f"Probed with {line}." for line in sorted(lines)], "legend")


def _sides(board: Board, files: dict[str, list[str]]) -> Iterator[list[str]]:
    for side in "train", "test":
        described, examples = board.first.data[side], board.first.view.summary[side]
        names = files.get(side) or [file["name"] for file in described["corpus"]["files"]]
        sources = ("given with the input" if s == "input" else s for s in examples["label_sources"])
        yield [
            board.title,
            side,
            "held out from these" if described.get("held_out") else ", ".join(names),
            f"{described['sentences']:,}",
            f"{examples['examples']:,}",
            ", ".join(sources),
            described["corpus"]["hash"][:12],
        ]


def _encoder(entry: Entry) -> list[str]:
    runs = [run.data for run in entry.runs]
    settings = (f"{k}={v}" for data in runs for k, v in data["encoder"]["settings"].items())
    trees = (f"given {describe_trees(t)}" for data in runs if (t := data["test"]["trees"]))
    return [
        entry.name,
        _distinct(data["encoder"]["name"] for data in runs),
        _distinct((data["encoder"]["weights_hash"] or "")[:12] for data in runs),
        _distinct([*settings, *trees]),
        _distinct(f"{data['test']['unknown_word_rate']:.1%}" for data in runs),
        _distinct(map(describe_probes, runs)),
    ]


def _table(title: str, header: list[str], rows: list[list[str]]) -> Table:
    records = [dict(zip(header, row, strict=True)) for row in rows]
    return Table(header, rows, title=title, name=title.lower(), records=records, prose=True)


def _distinct(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
