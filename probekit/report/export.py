"""A report's tables and figures as files, for a paper."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from probekit.report.blocks import Table
from probekit.report.figures import Picture
from probekit.report.markup import to_latex, to_markdown
from probekit.results.sheets import write_csv
from probekit.runtime.outputs import check_output, staging
from probekit.runtime.paths import file_name

_KINDS = {Table: ("md", "tex", "csv"), Picture: ("pdf", "png")}


def plan_files(
    folder: Path, items: Iterable[object], *, force: bool, inputs: Sequence[Path]
) -> dict[Path, Table | Picture]:
    """Name each file, and refuse before any is written."""
    files: dict[Path, Table | Picture] = {}
    seen: Counter[tuple[type, str]] = Counter()
    for item in items:
        if isinstance(item, Table | Picture):
            stem = file_name(item.name)
            key = type(item), stem.lower()
            seen[key] += 1
            if seen[key] > 1:
                stem += f"_{seen[key]}"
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
            kind = path.suffix[1:]
            if isinstance(item, Picture):
                item.save(partial, kind)
            elif kind == "csv":
                write_csv(partial, item.sheet)
            else:
                text = (to_markdown if kind == "md" else to_latex)(item)
                partial.write_text(text, encoding="utf-8")
        for path in files:
            (scratch / path.name).replace(path)
