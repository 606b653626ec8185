"""A report's tables and figures as files, for a paper."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from probekit.report.blocks import Table
from probekit.report.markup import to_latex, to_markdown
from probekit.report.picture import Picture
from probekit.results.sheets import write_rows
from probekit.runtime.outputs import check_output, staging
from probekit.runtime.paths import file_name

_KINDS = {Table: ("md", "tex", "csv"), Picture: ("pdf", "png")}


def plan_files(
    folder: Path, items: Iterable[object], *, force: bool, inputs: Sequence[Path]
) -> dict[Path, Table | Picture]:
    """Name each file, and refuse before any is written."""
    exported = [item for item in items if isinstance(item, Table | Picture)]
    files = {
        folder / f"{stem}.{kind}": item
        for stem, item in zip(file_stems(exported), exported, strict=True)
        for kind in _KINDS[type(item)]
    }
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
            if partial.exists():  # an item's files are written together
                continue
            if isinstance(item, Table):
                for kind, text in table_texts(item, path.stem).items():
                    partial.with_suffix(f".{kind}").write_text(text, encoding="utf-8", newline="")
            else:
                item.save({kind: partial.with_suffix(f".{kind}") for kind in _KINDS[Picture]})
        for path in files:
            (scratch / path.name).replace(path)


def file_stems(items: Iterable[Table | Picture]) -> Iterator[str]:
    """Name each one's files, with a number if an earlier one has its name."""
    taken: set[tuple[type, str]] = set()  # in lower case, as some file systems have it
    for item in items:
        stem = file_name(item.name)
        number = 1
        while (type(item), stem.lower()) in taken:
            number += 1
            stem = f"{file_name(item.name)}_{number}"
        taken.add((type(item), stem.lower()))
        yield stem


def table_texts(table: Table, stem: str) -> dict[str, str]:
    """Return the content of each of a table's files, by its suffix."""
    sheet = io.StringIO()
    write_rows(sheet, table.sheet)
    return {"md": to_markdown(table), "tex": to_latex(table, stem), "csv": sheet.getvalue()}
