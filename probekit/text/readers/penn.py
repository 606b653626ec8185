"""Reading Penn-style trees, each on one line or spread over several."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probekit.runtime.limits import LINE_CHARACTERS, too_long
from probekit.runtime.textfiles import read_lines
from probekit.text.sentence import Sentence
from probekit.text.trees.brackets import parse_penn

COMMENT_MARKS = ("#", ";", "*x*")  # between trees; the last frames the Penn Treebank's copyright


def read_penn(path: Path) -> Iterator[Sentence]:
    for number, text in _trees(path):
        yield replace(parse_penn(text, f"{path}:{number}"), id=f"{path.name}:{number}")


def _trees(path: Path) -> Iterator[tuple[int, str]]:
    lines: list[str] = []
    first = 0
    depth = 0
    size = 0
    for number, line in read_lines(path):
        is_comment = not lines and line.startswith(COMMENT_MARKS)
        if line.strip() and not is_comment:
            first = first if lines else number
            lines.append(line)
            depth += line.count("(") - line.count(")")
            size = size + len(line)
            if size > LINE_CHARACTERS:
                raise too_long(f"{path}:{first}", "tree", "Look for a bracket that is never closed")
        if lines and depth <= 0:
            yield first, " ".join(lines)
            lines = []
            depth = 0
            size = 0
    if lines:
        yield first, " ".join(lines)
