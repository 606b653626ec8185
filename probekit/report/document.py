"""A report as one file: its sections, and the scripts and data with which it is explored."""

import base64
import gzip
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from probekit.report.blocks import Block, Table
from probekit.report.explorer.boards import explorer_data
from probekit.report.export import file_stems, table_texts
from probekit.report.markup import render
from probekit.report.page import Section, flatten
from probekit.results.boards import Board

_SCRIPTS = ("dom", "saving", "charts", "trees", "sentences", "explorer", "main")  # in this order


class _Script(NamedTuple):
    text: str
    hash: str  # by which the page's policy allows it, and no other script

    @classmethod
    def of(cls, source: str, *, packed: bool = False) -> "_Script":
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        return cls(_pack(source) if packed else source, f"'sha256-{digest}'")


def to_page(
    title: str, first_view: Sequence[Block], sections: Sequence[Section], boards: Sequence[Board]
) -> str:
    """Return a page that needs no other file. Only the charts and the saving need scripts."""
    tables = [item for item in (*first_view, *flatten(sections)) if isinstance(item, Table)]
    saved = [
        {"stem": stem, **table_texts(table, stem)}
        for stem, table in zip(file_stems(tables), tables, strict=True)
    ]
    data: dict[str, Any] = {"tables": saved, "explorer": explorer_data(boards) if boards else None}
    return render(
        "page.html",
        title=title,
        first_view=first_view,
        sections=sections,
        data=_pack(json.dumps(data, separators=(",", ":"))),
        script=_own_script(),
        plotly=_plotly() if boards else None,
    )


def to_notebook(
    first_view: Sequence[Block], tables: Sequence[Block], boards: Sequence[Board]
) -> str:
    """Return a fragment whose views run in a frame, apart from the notebook's own scripts."""
    views = to_page("", [], [], boards) if boards else None
    return render("notebook.html", first_view=first_view, views=views, tables=tables)


@cache
def _own_script() -> _Script:
    folder = files("probekit.report") / "scripts"
    parts = [(folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS]
    return _Script.of("\n".join(['"use strict";', *parts]))


@cache
def _plotly() -> _Script:
    from plotly.offline import get_plotlyjs

    return _Script.of(get_plotlyjs(), packed=True)


def _pack(text: str) -> str:
    """Besides being small, the result has no character that HTML could take for markup."""
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
