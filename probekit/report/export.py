"""A report's tables and figures as files, for a paper."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from probekit.report.blocks import Table
from probekit.report.markup import to_latex, to_markdown
from probekit.report.picture import Picture
from probekit.results.sheets import write_csv
from probekit.runtime.outputs import check_output, staging
from probekit.runtime.paths import file_name

_KINDS = {Table: ("md", "tex", "csv"), Picture: ("pdf", "png")}


def plan_files(
    folder: Path, items: Iterable[object], *, force: bool, inputs: Sequence[Path]
) -> dict[Path, Table | Picture]:
    """Name each file, and refuse before any is written."""
    files: dict[Path, Table | Picture] = {}
    taken: set[tuple[type, str]] = set()  # in lower case, as some file systems have it
    for item in items:
        if isinstance(item, Table | Picture):
            stem = file_name(item.name)
            number = 1
            while (type(item), stem.lower()) in taken:
                number += 1
                stem = f"{file_name(item.name)}_{number}"
            taken.add((type(item), stem.lower()))
            files |= {folder / f"{stem}.{kind}": item for kind in _KINDS[type(item)]}
    by_inode: dict[int, list[Path]] = {}  # so that each file is not held against every input
    for source in filter(Path.exists, inputs):
        by_inode.setdefault(source.stat().st_ino, []).append(source)
    for path in files:
        suspects = by_inode.get(path.stat().st_ino, []) if path.exists() else []
        check_output(path, force=force, inputs=suspects)
    return files


def write_files(folder: Path, files: dict[Path, Table | Picture]) -> None:
    """Write the planned files. None takes its place until all are written."""
    with staging(folder) as scratch:
        for path, item in files.items():
            partial = scratch / path.name
            if isinstance(item, Table):
                _write_table(item, partial)
            elif not partial.exists():  # one drawing serves all its formats
                item.save({kind: partial.with_suffix(f".{kind}") for kind in _KINDS[Picture]})
        for path in files:
            (scratch / path.name).replace(path)


def _write_table(table: Table, path: Path) -> None:
    if path.suffix == ".csv":
        write_csv(path, table.sheet)
    else:
        text = (to_markdown if path.suffix == ".md" else to_latex)(table)
        path.write_text(text, encoding="utf-8")
