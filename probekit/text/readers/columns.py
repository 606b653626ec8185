"""Reading files with a word on each line, its labels beside it, and a blank line at each end."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path

from probekit.runtime.errors import InputError, argument
from probekit.runtime.limits import SENTENCE_WORDS
from probekit.runtime.textfiles import first_lines, read_lines, warn_once
from probekit.text.column_names import SKIP
from probekit.text.readers.conllu import FIELD_NAMES, ConlluRow, is_word_id, sentence_from_rows
from probekit.text.readers.delimited import warn_of_repeated_header, warn_of_title
from probekit.text.readers.layouts import SPAN_TAG, ColumnLayout, find_layout, named_layout
from probekit.text.readers.preview import (
    DECLARATION,
    DOCUMENT_START,
    Cells,
    Preview,
    preview_rows,
    share,
    trimmed,
)
from probekit.text.sentence import Sentence

_SURELY_COMMENT = re.compile(r"# +(newdoc|newpar|id \S{8}|\w[\w.:-]* = )")
_PERHAPS_COMMENT = re.compile(r"#($|[ #]|(begin|end) |.*=)")
_TAG = re.compile(r"[^a-z]+|[BIESLU]-.+")
_FEW_WORDS = 20
_SELDOM = 0.1


@dataclass
class _Block:
    """The lines of one sentence."""

    start: int = 0  # the number of the first
    comments: list[str] = field(default_factory=list)
    rows: dict[int, Cells] = field(default_factory=dict)  # by line number
    sent_id: str = ""


def read_columns(path: Path, names: Sequence[str] = ()) -> Iterator[Sentence]:
    """Read the columns by these names or, without any, by the file's header or its shape."""
    lines = first_lines(path)
    if not lines:
        return
    preview = preview_rows(lines)
    layout = named_layout(names) if names else find_layout(preview)
    if not layout.known:
        raise InputError(
            f"{path}: its columns are in no layout that probekit knows. {naming_advice(preview)}"
        )
    if preview.has_title:
        warn_of_title(path, preview.header_line)
    if not preview.header_line and not layout.has_propositions:
        _check_first_row(path, preview, layout)
    sentences = 0
    words = 0
    for block in _blocks(path, preview, layout):
        if sentence := _sentence(path, block, layout):
            sentences += 1
            words += len(sentence)
            yield sentence
    if words > _FEW_WORDS and sentences in (1, words):
        reading = "one sentence" if sentences == 1 else "sentences of one word each"
        warn_once(
            f"{path} is read as {reading}. If that is wrong, put a blank line after each "
            "sentence, and nowhere else."
        )


def naming_advice(preview: Preview) -> str:
    """Show a file's first row, and the names that its columns are likely to have."""
    likely = list(find_layout(preview).names)
    shown = ", ".join(repr(cell[:30]) for row in preview.rows[:1] for cell in row[:15])
    return (
        f"The first row has {shown or 'no word'}. Name the columns in their order, with _ for one "
        f"to skip: {argument('format', 'columns')} {argument('columns', likely)} looks likely."
    )


def _check_first_row(path: Path, preview: Preview, layout: ColumnLayout) -> None:
    """A title, or a header that has no usual names, must not pass for a word."""
    if len(preview.rows) < 4 or not layout.fits(first := preview.rows[0]):
        return
    shown = " ".join(trimmed(first))[:50]
    filled = dropwhile(lambda row: "" in row, preview.rows)
    gaps = ["" in row for row in filled]
    if "" in first and len(gaps) > len(preview.rows) / 2 and not any(gaps):
        raise InputError(
            f"{path}: the first row, {shown!r}, has empty fields, as a title has. Remove any "
            "title, or write _ for no value."
        )
    labels = [
        (first[index], preview.column(index)[1:])
        for index, name in enumerate(layout.fixed_names)
        if name not in ("id", "form", SKIP)
    ]
    stands_alone = len(preview.blocks[0]) == 1 and len(preview.rows) > len(preview.blocks)
    has_own_labels = bool(labels) and not any(cell and cell in below for cell, below in labels)
    if (stands_alone and has_own_labels) or any(_stands_out(*label) for label in labels):
        warn_once(
            f"{path}: {shown!r} is read as a word's row. If it is a title or a header, remove it."
        )


def _stands_out(label: str, below: Sequence[str]) -> bool:
    """Tell whether a label is unlike those below it, or new where labels seldom are."""
    counts = Counter(below)
    if not label or label in counts:
        return False
    if share(counts[value] == 1 for value in below) < _SELDOM:
        return True
    shapes = (shape for shape in (_TAG, SPAN_TAG) if all(map(shape.fullmatch, counts)))
    return not all(shape.fullmatch(label) for shape in shapes)


def _blocks(path: Path, preview: Preview, layout: ColumnLayout) -> Iterator[_Block]:
    last_values = {row[-1] for row in preview.rows}
    block = _Block()
    for number, line in read_lines(path):
        if number <= preview.header_line:
            continue
        cells = preview.dialect.split(line)
        filled = trimmed(cells)
        repeats_header = preview.header_line and filled == preview.headings
        if repeats_header:
            warn_of_repeated_header(path, number)
        if not filled or repeats_header or DOCUMENT_START in cells[:2]:
            yield block
            block = _Block()
            continue
        block.start = block.start or number
        text = filled[0] if len(filled) == 1 else line
        if _is_comment(text, cells, layout, is_leading=not block.rows):
            if not DECLARATION.match(text):  # which would be untrue of a copy in CoNLL-U
                block.comments.append(text)
            continue
        _check_row(path, number, cells, layout, preview)
        may_be_comment = cells[0] == "#" and preview.dialect.separator == " " and not block.rows
        if may_be_comment and len(cells) > 1 and cells[-1] not in last_values:
            warn_once(f"{path}:{number} is read as the word #. If it is a comment, remove it.")
        sent_id = cells[layout.names.index("sent_id")] if "sent_id" in layout.names else ""
        if sent_id and block.rows and sent_id != block.sent_id:
            yield block
            block = _Block(start=number)
        block.sent_id = sent_id or block.sent_id
        block.rows[number] = cells
        if len(block.rows) > SENTENCE_WORDS:
            raise InputError(
                f"{path}:{block.start}: the sentence has over {SENTENCE_WORDS:,} words, which is "
                "the limit. Put a blank line after each sentence."
            )
    yield block


def _is_comment(text: str, cells: Cells, layout: ColumnLayout, *, is_leading: bool) -> bool:
    """Where the word comes first, # may be one. Then a row that has the right columns is a word."""
    if not text.startswith("#"):
        return False
    if layout.names[0] == "id" or _SURELY_COMMENT.match(text):
        return True
    return is_leading and not layout.fits(cells) and bool(_PERHAPS_COMMENT.match(text))


def _check_row(
    path: Path, number: int, cells: Cells, layout: ColumnLayout, preview: Preview
) -> None:
    if not layout.fits(cells):
        remedy = "Mend or remove the line."
        if not all(map(layout.fits, preview.rows[:1])) and find_layout(preview).fits(cells):
            remedy = naming_advice(preview)
        raise InputError(
            f"{path}:{number}: the row has {len(trimmed(cells))} fields, but the columns are "
            f"{len(layout.fixed_names)} ({', '.join(layout.fixed_names)}). {remedy}"
        )
    if not cells[layout.names.index("form")]:
        raise InputError(f"{path}:{number}: the row has no word. Mend or remove the line.")


def _sentence(path: Path, block: _Block, layout: ColumnLayout) -> Sentence | None:
    conllu_rows: dict[int, ConlluRow] = {}
    words: dict[int, dict[str, str]] = {}  # each one's values by name
    for number, cells in block.rows.items():
        named = dict(zip(layout.fixed_names, cells, strict=False))
        values = {name: cell for name, cell in named.items() if cell not in layout.no_value}
        values["form"] = named["form"]
        values["id"] = named.get("id", str(len(conllu_rows) + 1))
        conllu_rows[number] = [values.get(name, "_") for name in FIELD_NAMES]
        if is_word_id(values["id"]):
            words[number] = values

    own_names = [name for name in layout.fixed_names if name not in (*FIELD_NAMES, SKIP, "sent_id")]
    columns = {name: tuple(values.get(name) for values in words.values()) for name in own_names}
    if layout.has_propositions:
        role_cells = {number: block.rows[number][len(layout.fixed_names) :] for number in words}
        columns["roles"] = _roles(path, columns["predicate"], role_cells)
    comments = block.comments + ([f"# sent_id = {block.sent_id}"] if block.sent_id else [])
    return sentence_from_rows(path, block.start, comments, conllu_rows, columns)


def _roles(
    path: Path, senses: Sequence[str | None], role_cells: dict[int, Cells]
) -> tuple[str | None, ...]:
    """Join each word's roles, as in ``4:ARG0|9:ARG1``. The numbers are those of the predicates."""
    predicates = [word for word, sense in enumerate(senses, start=1) if sense]
    roles = []
    for number, cells in role_cells.items():
        if len(cells) < len(predicates) or set(cells[len(predicates) :]) - {"", "_"}:
            raise InputError(
                f"{path}:{number}: the sentence has {len(predicates)} predicates, but the row has "
                f"{len(trimmed(cells))} columns of roles. Give one for each predicate, with _ for "
                "no role."
            )
        own = [
            f"{predicate}:{role}"
            for predicate, cell in zip(predicates, cells, strict=False)
            for role in cell.split("|")
            if role not in ("", "_")
        ]
        roles.append("|".join(own) or None)
    return tuple(roles)
